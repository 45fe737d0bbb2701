"""Gemini CLI."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from swarm.files import remove
from swarm.text import digest
from swarm.workers.harnesses.adapter import Adapter, Event, count, field, home, http_ending, made, string, tool_call
from swarm.workers.output import LONGEST_ENTRY

# Its plan mode is no reviewer mode: the model may leave it.
_REVIEWER_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "glob", "grep_search", "list_directory"]
decision = "allow"
priority = 950
"""
_NOISE = re.compile(r"    at |YOLO mode|Warning: .*(terminal|color)|Ripgrep is not")
_CONVERSATIONS = {"tmp", "history", "projects.json"}


def _root() -> Path:
    return home("GEMINI_CLI_HOME", "") / ".gemini"


class Gemini(Adapter):
    program = "gemini"
    variables = r"GEMINI_(API_KEY.*|MODEL|CLI_HOME|CLI_SYSTEM_.*|DEFAULT_AUTH_TYPE)|GOOGLE_API_KEY"
    metered_keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    instructions = ("GEMINI.md",)
    _message = ""  # the chunks since the last tool call

    @classmethod
    def logins(cls) -> list[Path]:
        return [_root() / "oauth_creds.json", _root() / "gemini-credentials.json", _root() / "swarm"]

    @classmethod
    def logged_in(cls) -> bool:
        with suppress(OSError):  # set to use a key, it ignores a login
            if re.search(rb'"selectedType":\s*"(?!oauth)', (_root() / "settings.json").read_bytes()):
                return False
        return os.access(_root() / "oauth_creds.json", os.F_OK)

    def arguments(self) -> list[str]:
        call = self.call
        # It reads settings before its flags, so it starts untrusted and takes none of the project's.
        self.env = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
        argv = ["-o", "stream-json", "--skip-trust"]
        if call.read_only:
            policy = self.place.scratch / "gemini-reviewer.toml"
            policy.write_text(_REVIEWER_POLICY)
            argv += ["--approval-mode", "default", "--policy", str(policy)]
        else:
            argv += ["--approval-mode", "yolo"]
        argv += ["-m", call.model] if call.model else []
        return argv + (["--resume", call.session] if call.session else [])

    def state(self) -> list[Path]:
        """It replaces files beside its settings, so each slot gets a folder of links to the user's, made anew."""
        own = made(_root() / "swarm" / digest(str(self.place.scratch))[:16] / ".gemini")
        for entry in own.iterdir():
            if entry.name not in _CONVERSATIONS:
                remove(entry)
        for entry in _root().iterdir():
            if entry.name not in {*_CONVERSATIONS, "swarm"} and entry.suffix != ".lock":
                (own / entry.name).symlink_to(entry)
        self.env["GEMINI_CLI_HOME"] = str(own.parent)
        return [own]

    def on_event(self, event: Event) -> None:
        match string(event, "type"):
            case "init":
                self.session = string(event, "session_id")
                self.usage = replace(self.usage, model=string(event, "model") or self.call.model)
            case "message" if string(event, "role") == "assistant":
                self.text = self._message = (self._message + string(event, "content"))[-LONGEST_ENTRY:]
            case "tool_use":
                self._close_message()
                self.say(tool_call(string(event, "tool_name"), field(event, "parameters")))
            case "tool_result" if string(event, "status") == "error":
                self.say(f"error: {string(event, 'error', 'message')}")
            case "result":
                self._close_message()
                self.usage = replace(self.usage, tokens=count(field(event, "stats"), "input_tokens", "output_tokens"))
                if string(event, "status") == "success":
                    self.end("finished")
                else:
                    self.detail = string(event, "error", "message")

    def _close_message(self) -> None:
        self.say(self._message)
        self._message = ""

    def on_stderr(self, text: str) -> str:
        for attempt, cause in re.findall(r"^Attempt (\d{1,3}) failed(.*)Retrying", text, re.MULTILINE):
            if " 429" in cause or int(attempt) >= 3:
                self.end("limit", f"Its request failed{cause}", retrying=True)
        return "\n".join(line for line in text.splitlines() if not _NOISE.match(line))

    def on_exit(self, status: int) -> None:
        if self.detail:  # after an error result, it exits with the HTTP status modulo 256
            self.end(http_ending(status + 256 if status >= 144 else None), self.detail)
