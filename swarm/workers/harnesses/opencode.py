"""OpenCode."""

import json
import os
from dataclasses import replace
from pathlib import Path

from swarm.workers.environment import MODEL_KEYS
from swarm.workers.harnesses.adapter import (
    Adapter,
    Event,
    count,
    field,
    home,
    made,
    number,
    parse_object,
    string,
    tool_call,
)

_REVIEWER = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow"}
_BUILDER = {"*": "allow", "question": "deny"}


class OpenCode(Adapter):
    program = "opencode"
    variables = r"OPENCODE_(API_KEY|CONFIG.*|DISABLE_.*)"
    metered_keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    instructions = ("AGENTS.md", "CLAUDE.md")

    @classmethod
    def logins(cls) -> list[Path]:
        return [home("XDG_DATA_HOME", ".local/share") / "opencode/auth.json"]

    @classmethod
    def wanted_variables(cls, model: str | None) -> str:
        return f"{cls.variables}|{MODEL_KEYS}"

    def arguments(self) -> list[str]:
        call = self.call
        config = parse_object(os.environ.get("OPENCODE_CONFIG_CONTENT", "")) or {}
        agent = {"mode": "primary", "permission": _REVIEWER if call.read_only else _BUILDER}
        self.env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config | {"agent": {"swarm": agent}})}
        argv = ["run", "--format", "json", "--agent", "swarm", "--title", "swarm", "--dir", str(self.place.tree)]
        argv += ["-m", call.model] if call.model else []
        return argv + (["--session", call.session] if call.session else [])

    def state(self) -> list[Path]:
        return [made(self.logins()[0].parent)]

    def on_event(self, event: Event) -> None:
        self.session = self.session or string(event, "sessionID")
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
                self.end_by_http(
                    number(event, "error", "data", "statusCode"), string(event, "error", "data", "message")
                )
