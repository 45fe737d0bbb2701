"""OpenCode."""

import json
import os
import re
import time
from dataclasses import replace
from pathlib import Path

from swarm.workers.environment import MODEL_KEYS
from swarm.workers.harnesses.adapter import (
    Adapter,
    Event,
    count,
    field,
    home,
    http_ending,
    made,
    number,
    parse_object,
    string,
    tool_call,
)

_REVIEWER = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow"}
_RETRY_PATIENCE = 30.0  # seconds; it honours a Retry-After of hours in silence
_BUILDER = {"*": "allow", "question": "deny"}


class OpenCode(Adapter):
    program = "opencode"
    variables = r"OPENCODE_(API_KEY|CONFIG.*|DISABLE_.*)"
    metered_keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    _failed_requests = 0  # in a row

    @classmethod
    def logins(cls) -> list[Path]:
        return [home("XDG_DATA_HOME", ".local/share") / "opencode/auth.json"]

    @classmethod
    def wanted_variables(cls, model: str | None) -> str:
        """Without a model of the form `provider/name`, it may need any provider's key."""
        provider, slash, _ = (model or "").partition("/")
        if not slash:
            return f"{cls.variables}|{MODEL_KEYS}|ANTHROPIC_BASE_URL"
        prefix = "(GOOGLE|GEMINI)" if provider == "google" else re.sub(r"\W", "_", provider.upper())
        return f"{cls.variables}|{prefix}_(.*API_KEY|BASE_URL)"

    def arguments(self) -> list[str]:
        call = self.call
        agent = {"mode": "primary", "permission": _REVIEWER if call.read_only else _BUILDER}
        config = parse_object(os.environ.get("OPENCODE_CONFIG_CONTENT", "")) or {}
        self.env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config | {"agent": {"swarm": agent}, "snapshot": False}),
            "OPENCODE_DB": str(self.folder() / "opencode.db"),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",  # drops the project's hooks, and its AGENTS.md with them
        }
        argv = ["run", "--format", "json", "--agent", "swarm", "--title", "swarm", "--dir", str(self.place.tree)]
        argv += ["--print-logs", "--log-level", "INFO"]  # nothing else tells of its start or of a retry
        argv += ["-m", call.model] if call.model else []
        return argv + (["--session", call.session] if call.session else [])

    def state(self) -> list[Path]:
        data = self.logins()[0].parent
        # It stops unless it finds these, but has no need to write them.
        made(home("XDG_CACHE_HOME", ".cache") / "opencode/bin")
        ignores = made(home("XDG_CONFIG_HOME", ".config") / "opencode") / ".gitignore"
        if not ignores.exists():
            ignores.write_text("node_modules\n")
        made(data / "repos")
        locks = home("XDG_STATE_HOME", ".local/state") / "opencode/locks"
        return [self.folder(), made(data / "log"), made(data / "tool-output"), made(locks), *self.logins()]

    def on_event(self, event: Event) -> None:
        self.session = self.session or string(event, "sessionID")
        self._failed_requests = 0
        if self.ending is None:
            self.quit_at = None
        part = field(event, "part")
        match string(event, "type"):
            case "text":
                self.text = string(part, "text")
                self.say(self.text)
            case "tool_use":
                self.say(tool_call(string(part, "tool"), field(part, "state", "input")))
            case "step_finish":
                tokens = count(field(part, "tokens"), "input", "output", "reasoning")
                tokens += count(field(part, "tokens", "cache"), "read", "write")
                cost = (self.usage.cost or 0) + (number(part, "cost") or 0)
                self.usage = replace(self.usage, tokens=(self.usage.tokens or 0) + tokens, cost=cost or None)
                if string(part, "reason") == "stop":
                    self.end("finished")
            case "error":
                error = field(event, "error", "data")
                detail = string(error, "message") or string(event, "error", "name")
                unknown_login = string(event, "error", "name") == "ProviderAuthError"
                self.end("unusable" if unknown_login else http_ending(number(error, "statusCode")), detail)

    def on_stderr(self, text: str) -> str:
        for model, session in re.findall(
            r"message=stream providerID=\S+ modelID=(\S+) session.id=(\S+) small=false", text
        ):
            self.session = self.session or session
            self.usage = replace(self.usage, model=self.usage.model or model)
        # It retries only limits, server errors and lost connections. For the rest an event follows at once.
        for cause in re.findall(r'message="stream error".* small=false .*?error.error=(.*)', text):
            self._failed_requests += 1
            if self._failed_requests >= 3 or re.search(r"(rate|usage).limit", cause, re.IGNORECASE):
                self.end("limit", cause, retrying=True)
            elif self.ending is None:
                self.detail, self.quit_at = cause, time.monotonic() + _RETRY_PATIENCE
        return re.sub(r"(?m)^timestamp=\S+ level=(INFO|WARN) .*\n?", "", text)
