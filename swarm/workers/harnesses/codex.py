"""Codex."""

import re
import tomllib
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from swarm.workers.harnesses.adapter import Adapter, Event, count, field, home, http_ending, items, made, string


def _settings() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads((home("CODEX_HOME", ".codex") / "config.toml").read_text())
    return {}


class Codex(Adapter):
    program = "codex"
    variables = r"OPENAI_.*|AZURE_OPENAI_.*|CODEX_(HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)"
    metered_keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    instructions = ("AGENTS.md", "AGENTS.override.md")
    renewal = ("debug", "models")
    _login_is_stale = False

    @classmethod
    def logins(cls) -> list[Path]:
        return [home("CODEX_HOME", ".codex") / "auth.json"]

    @classmethod
    def logged_in(cls) -> bool:
        """A keyring can't be looked into, so one that is chosen is taken to hold a login."""
        return string(_settings(), "cli_auth_credentials_store") in ("keyring", "auto") or super().logged_in()

    @classmethod
    def wanted_variables(cls, model: str | None) -> str:
        """Also the key of the provider that the user configured."""
        config = _settings()
        key = string(config, "model_providers", string(config, "model_provider"), "env_key")
        return f"{cls.variables}|{re.escape(key)}" if key else cls.variables

    def arguments(self) -> list[str]:
        call = self.call
        self.env = {"CODEX_SQLITE_HOME": str(self.folder())}
        mode = "read-only" if call.read_only else "workspace-write"
        if self.place.sandbox:  # its own sandbox can't start inside ours, which keeps a reviewer from writing too
            mode = "danger-full-access"
        argv = ["exec", "--json", "--skip-git-repo-check", "-s", mode, "-C", str(self.place.tree)]
        for setting in (
            'approval_policy="never"',
            "features.hooks=false",
            "sandbox_workspace_write.network_access=true",
        ):
            argv += ["-c", setting]
        argv += ["-m", call.model] if call.model else []
        argv += ["resume", call.session] if call.session else []
        return [*argv, "-"]

    def state(self) -> list[Path]:
        root = made(home("CODEX_HOME", ".codex"))
        # Or it would spend its single-use refresh token, fail to save the next, and so log the user out.
        self.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = "swarm:renews-outside-the-sandbox"
        identity = root / "installation_id"
        identity.touch()
        return [self.folder(), made(root / "sessions"), made(root / "thread-writer-locks"), identity]

    def on_stderr(self, text: str) -> str:
        self._login_is_stale |= "Failed to refresh token" in text
        return re.sub(r"(?m)^.*(failed to install system skills|could not (update|create) PATH).*\n?", "", text)

    def on_event(self, event: Event) -> None:
        item = field(event, "item")
        match string(event, "type"), string(item, "type"):
            case "thread.started", _:
                self.session = string(event, "thread_id")
            case "item.started", "command_execution":
                self.say(f"shell: {string(item, 'command')}")
            case "item.completed", "command_execution" if string(item, "status") == "failed":
                self.say(f"error: {string(item, 'aggregated_output')}")
            case "item.completed", "file_change":
                self.say(f"edit: {', '.join(string(change, 'path') for change in items(item, 'changes'))}")
            case "item.completed", "agent_message":
                self.text = string(item, "text")
                self.say(self.text)
            case "turn.completed", _:
                total = count(field(event, "usage"), "input_tokens", "output_tokens")
                self.usage = replace(self.usage, tokens=int(self.increase(total)))
                self.end("finished")
            case "error", _ if self._login_is_stale:
                self.end("unusable", f"Its login has expired. {string(event, 'message')}", retrying=True)
            case "turn.failed", _:
                self._on_failure(string(event, "error", "message"))

    def _on_failure(self, message: str) -> None:
        """The event is Codex's own, but it gives the cause only in words."""
        if re.search(r"usage limit|rate limit|high demand|at capacity|stream disconnected", message, re.IGNORECASE):
            self.resets_at = _reset_time(message)
            self.end("limit", message)
        elif re.search(r"(log|sign) ?in again|refresh token|Missing environment variable|Quota exceeded", message):
            self.end("unusable", message)
        else:
            status = re.search(r"status:? (\d{3})\b", message)
            self.end(http_ending(int(status[1]) if status else None), message)


def _reset_time(message: str) -> float | None:
    """From "try again at 5:49 PM" or "at Jan 3rd, 2027 5:49 PM", in local time and rounded up to the minute."""
    found = re.search(r"again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)", message)
    with suppress(ValueError, OverflowError):
        if found:
            day = found[1] + found[2] if found[1] else f"{datetime.now():%b %d, %Y}"
            return (datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p") + timedelta(minutes=1)).timestamp()
    return None
