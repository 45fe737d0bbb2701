"""Gemini CLI."""

import re
from dataclasses import replace
from pathlib import Path

from swarm.workers.harnesses.adapter import Adapter, Event, count, field, home, made, string, tool_call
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


def _root() -> Path:
    return home("GEMINI_CLI_HOME", "") / ".gemini"


class Gemini(Adapter):
    program = "gemini"
    variables = (
        r"GEMINI_(API_KEY.*|MODEL|CLI_HOME|CLI_SYSTEM_.*|DEFAULT_AUTH_TYPE)|GOOGLE_(API_KEY|APPLICATION_CREDENTIALS)"
    )
    metered_keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    instructions = ("GEMINI.md",)
    _message = ""  # the chunks since the last tool call

    @classmethod
    def logins(cls) -> list[Path]:
        return [_root() / "oauth_creds.json"]

    def arguments(self) -> list[str]:
        call = self.call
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
        return [made(_root() / "tmp"), made(_root() / "history"), *self.logins()]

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

    def on_stderr(self, text: str) -> None:
        for attempt, status in re.findall(r"^Attempt (\d{1,3}) failed with status (\d{3})", text, re.MULTILINE):
            if status == "429" or int(attempt) >= 3:
                self.retrying = True
                self.end_by_http(int(status), f"The provider answered {status}.")

    def on_exit(self, status: int) -> None:
        if self.detail:  # after an error result, it exits with the HTTP status modulo 256
            self.end_by_http(status + 256 if status >= 144 else None, self.detail)
