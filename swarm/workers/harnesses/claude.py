"""Claude Code."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from swarm.workers.harnesses.adapter import (
    Adapter,
    Event,
    count,
    field,
    home,
    http_ending,
    items,
    made,
    number,
    string,
    tool_call,
)

_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_IN_KEYCHAIN = ("/usr/bin/security", "find-generic-password", "-s", "Claude Code-credentials")  # prints no secret
_NEEDS_A_PERSON = ("authentication_failed", "billing_error", "oauth_org_not_allowed", "model_not_found")


class Claude(Adapter):
    program = "claude"
    variables = (
        r"ANTHROPIC_.*|CLAUDE_CONFIG_DIR|AWS_BEARER_TOKEN_BEDROCK"
        r"|CLAUDE_CODE_(OAUTH_TOKEN|(USE|SKIP|DISABLE|MAX|CLIENT)_.*|SUBAGENT_MODEL|EFFORT_LEVEL)"
    )
    metered_keys = ("ANTHROPIC_API_KEY",)
    instructions = ("CLAUDE.md", ".claude/CLAUDE.md")
    renewal = ("auth", "status")

    @classmethod
    def logins(cls) -> list[Path]:
        return [home("CLAUDE_CONFIG_DIR", ".claude") / ".credentials.json"]

    @classmethod
    def logged_in(cls) -> bool:
        if os.environ.get("CLAUDE_CODE_OAUTH_TOKEN") or super().logged_in():
            return True
        return sys.platform == "darwin" and subprocess.run(_IN_KEYCHAIN, capture_output=True).returncode == 0

    def arguments(self) -> list[str]:
        call = self.call
        self.env = {
            "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # or one unit could leave orders for the slot's next
            "CLAUDE_CODE_TMPDIR": str(self.place.scratch / "tmp"),
            "DISABLE_AUTOUPDATER": "1",
        }
        argv = ["-p", "--output-format", "stream-json", "--verbose", "--permission-prompts", "none"]
        # Leaving out the project's settings turns off its hooks and its CLAUDE.md; --add-dir brings back the latter.
        argv += ["--setting-sources", "user", "--strict-mcp-config", "--add-dir", str(self.place.tree)]
        if call.read_only:
            argv += ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob,Bash"]
        else:
            argv += ["--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write,Bash"]
            argv += ["--allowedTools", "Bash"]
        argv += ["--model", call.model] if call.model else []
        argv += ["--resume", call.session] if call.session else []
        argv += ["--max-budget-usd", f"{max(call.cost_cap, 0.0001):.4f}"] if call.cost_cap is not None else []
        return argv

    def state(self) -> list[Path]:
        conversations = re.sub(r"[^A-Za-z0-9]", "-", str(self.place.tree.resolve()))
        return [made(home("CLAUDE_CONFIG_DIR", ".claude") / "projects" / conversations)]

    @cached_property
    def _tokens_by_message(self) -> dict[str, int]:
        return {}

    def on_event(self, event: Event) -> None:
        match string(event, "type"), string(event, "subtype"):
            case "system", "init":
                self.session = string(event, "session_id")
                self.usage = replace(self.usage, model=string(event, "model") or self.call.model)
            case "system", "api_retry":
                self._on_retry(event)
            case "rate_limit_event", _ if string(event, "rate_limit_info", "status") == "rejected":
                self.resets_at = number(event, "rate_limit_info", "resetsAt")
            case "assistant", _:
                self._on_message(event)
            case "user", _:
                for block in items(event, "message", "content"):
                    if field(block, "is_error"):
                        self.say(f"error: {string(block, 'content')}")
            case "result", _:
                self._on_result(event)

    def _on_retry(self, event: Event) -> None:
        status, error = number(event, "error_status"), string(event, "error")
        attempt = count(event, "attempt")
        # A first 401 may only mean that it is about to refresh its login, and a server error is often over at once.
        if status == 429 or (status in (401, 403) and attempt >= 2) or attempt >= 4:
            detail = f"The provider answered {status or 'nothing'} ({error})."
            self.end(http_ending(status or 503), detail, retrying=True)

    def _on_message(self, event: Event) -> None:
        if error := string(event, "error"):  # its own report of a failed request, not the model's words
            said = " ".join(string(block, "text") for block in items(event, "message", "content"))
            if error in (*_NEEDS_A_PERSON, "rate_limit"):
                self.end("limit" if error == "rate_limit" else "unusable", said or error)
            return
        # One message arrives as an event for each of its blocks, each with the same usage.
        self._tokens_by_message[string(event, "message", "id")] = count(field(event, "message", "usage"), *_TOKENS)
        self.usage = replace(self.usage, tokens=sum(self._tokens_by_message.values()))
        for block in items(event, "message", "content"):
            if string(block, "type") == "tool_use":
                self.say(tool_call(string(block, "name"), field(block, "input")))
            elif text := string(block, "text"):
                self.text = text
                self.say(text)

    def _on_result(self, event: Event) -> None:
        total = number(event, "total_cost_usd")
        tokens = count(field(event, "usage"), *_TOKENS) or self.usage.tokens
        cost = None if total is None else self.increase(total) + (self.usage.cost or 0)
        self.usage = replace(self.usage, tokens=tokens, cost=cost)
        subtype, said = string(event, "subtype"), string(event, "result")
        if subtype == "error_max_budget_usd":
            self.end("stopped", "It reached its cost cap.")
        elif subtype != "success" or field(event, "is_error"):
            errors = [error for error in items(event, "errors") if isinstance(error, str)]
            self.end(http_ending(number(event, "api_error_status")), said or " ".join(errors) or subtype)
        else:
            self.text = said or self.text
            denied = [
                tool_call(string(denial, "tool_name"), field(denial, "tool_input"))
                for denial in items(event, "permission_denials")
            ]
            self.end("finished", f"Denied: {'; '.join(denied)}" if denied else "")
