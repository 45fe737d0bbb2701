"""One call to a harness, from its brief to its result."""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarm.text import one_line, tail
from swarm.workers.access import access_for
from swarm.workers.contract import Call, CallResult, Ending, Place, Progress, Usage
from swarm.workers.environment import child_environment
from swarm.workers.harnesses import BUILT_IN, adapter_for, command_for, withheld_keys
from swarm.workers.harnesses.adapter import parse_object
from swarm.workers.output import LONGEST_ENTRY, TAIL, Log
from swarm.workers.process import Exit, Handle, Program, run_program

RENEWAL_TIMEOUT = 60.0
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
LONGEST_INSTRUCTIONS = 32 << 10

_renewing = threading.Lock()


def call_agent(
    call: Call, place: Place, handle: Handle, *, log: Path, on_progress: Callable[[Progress], None]
) -> CallResult:
    began = time.monotonic()
    with Log(log, place) as out:

        def process_for(call: Call, spent: Usage) -> _HarnessProcess:
            return _HarnessProcess(call, place, out, on_progress, began, spent)

        process = process_for(call, Usage())
        result = process.run(handle)
        if result.ending == "unusable" and process.renew_login():
            process = process_for(replace(call, session=result.session or call.session), result.usage)
            result = process.run(handle)
        if process.could_not_resume():
            out.write("The conversation could not be continued. Starting a new one.")
            result = process_for(replace(call, session=None), result.usage).run(handle)
        return result


class _HarnessProcess:
    """One process of a harness: its output, its deadlines and its result."""

    def __init__(
        self, call: Call, place: Place, log: Log, report: Callable[[Progress], None], began: float, spent: Usage
    ) -> None:
        self.call, self.place, self.log, self.report = call, place, log, report
        self.began, self.spent = began, spent  # by the call as a whole
        self.adapter = adapter_for(call.harness, call.settings)(call, place, self._say)
        self.launched = time.monotonic()
        self.heard: float | None = None  # when the last event came
        self.activity = ""
        self.progress = Progress("", self._usage())

    def could_not_resume(self) -> bool:
        """It gave up before doing anything, and not for the provider's sake."""
        adapter = self.adapter
        refused = adapter.ending == "failed" or (adapter.ending == "unusable" and self.heard is None)
        return refused and bool(self.call.session) and adapter.streams and not (self.activity or adapter.usage.tokens)

    def renew_login(self) -> bool:
        """Has the harness renew its login outside the sandbox, with no model and nothing from the worktree."""
        adapter, command = self.adapter, command_for(self.call.harness, self.call.settings)
        if not (self.place.sandbox and adapter.renewal and command[0].startswith(os.sep) and adapter.logged_in()):
            return False
        place = Place(self.place.scratch, self.place.scratch, sandbox=False, pass_env=self.place.pass_env)
        program = Program([*command, *adapter.renewal], self._environment(place, {}), None)
        self.log.write(f"Renewing the login of {self.call.harness}.")
        with _renewing:  # and not by the job's handle: a login that is stopped half renewed is lost
            deadline = time.monotonic() + RENEWAL_TIMEOUT
            return run_program(program, place, Handle(), lambda: deadline, lambda _: None).status == 0

    def run(self, handle: Handle) -> CallResult:
        try:
            program = self._program()
        except OSError as error:
            return self._result(Exit(unstarted=str(error)))
        on_stdout = self._on_events if self.adapter.streams else self._on_text
        return self._result(
            run_program(program, self.place, handle, lambda: self._deadline()[0], on_stdout, self._on_stderr)
        )

    def _program(self) -> Program:
        call, place, adapter = self.call, self.place, self.adapter
        argv = [*command_for(call.harness, call.settings), *adapter.arguments()]
        state = adapter.state() if place.sandbox else []
        env = self._environment(place, call.env | adapter.env)
        access = None
        if place.sandbox:
            owners = [type(adapter)] if adapter.streams else BUILT_IN.values()
            logins = [path for owner in owners for path in owner.logins()]
            access = access_for(place, env, own=state, logins=logins, read_only=call.read_only)
        return Program(argv, env, access, self._unread_instructions() + call.brief)

    def _environment(self, place: Place, extra: dict[str, str]) -> dict[str, str]:
        call = self.call
        env = child_environment(place, extra, self.adapter.wanted_variables(call.model))
        withheld = withheld_keys(call.harness, call.settings)
        return {name: value for name, value in env.items() if name not in withheld}

    def _unread_instructions(self) -> str:
        """The project's instructions, if they are in a file that this harness would pass over."""
        tree = self.place.tree.resolve()
        if not self.adapter.streams or self.call.session:
            return ""
        if any((tree / name).is_file() for name in self.adapter.instructions):
            return ""
        for name in INSTRUCTION_FILES:
            if (path := tree / name).is_file() and path.resolve().is_relative_to(tree):
                with path.open(encoding="utf-8-sig", errors="replace") as file:
                    return f"The project's instructions, from {name}:\n\n{file.read(LONGEST_INSTRUCTIONS)}\n\n---\n\n"
        return ""

    def _say(self, text: str) -> None:
        if text.strip():
            self.log.write(text)
            self.activity = text

    def _on_events(self, text: str) -> None:
        for line in text.split("\n"):
            if (event := parse_object(line)) is not None:
                self.heard = time.monotonic()
                self.adapter.on_event(event)
            elif line.strip():
                self.log.write(line)
        self._tell()

    def _on_text(self, text: str) -> None:
        self.adapter.text = (self.adapter.text + self.log.write(text))[-LONGEST_ENTRY:]
        self.activity = text.rstrip().rpartition("\n")[2] or self.activity
        self._tell()

    def _on_stderr(self, text: str) -> None:
        if worth_logging := self.adapter.on_stderr(text):
            self.log.write(worth_logging)
        if self.adapter.session and self.heard is None:
            self.heard = time.monotonic()
        self._tell()

    def _tell(self) -> None:
        progress = Progress(one_line(self.log.redact(self.activity[:8192])), self._usage())
        if progress != self.progress:
            self.progress = progress
            self.report(progress)

    def _usage(self) -> Usage:
        now, before = self.adapter.usage, self.spent
        return Usage(
            now.model and one_line(self.log.redact(now.model)),
            before.tokens if now.tokens is None else now.tokens + (before.tokens or 0),
            before.cost if now.cost is None else now.cost + (before.cost or 0),
        )

    def _deadline(self) -> tuple[float, Ending, str]:
        """The next deadline, and what missing it means."""
        call, adapter = self.call, self.adapter
        if adapter.quit_at is not None:
            return adapter.quit_at, adapter.ending or "limit", adapter.detail
        due: list[tuple[float, Ending, str]] = [
            (self.began + call.timeout, "timeout", f"Timed out after {call.timeout:g} s.")
        ]
        if self.heard is not None:
            due.append((self.heard + call.idle_timeout, "timeout", f"Timed out: silent for {call.idle_timeout:g} s."))
        elif adapter.streams:
            silent = f"{call.harness} did not start within {call.startup_timeout:g} s."
            due.append((self.launched + call.startup_timeout, "unusable", silent))
        return min(due)

    def _end_without_result(self, status: int) -> str:
        """Returns the end of its log, which is all that can tell why."""
        adapter = self.adapter
        how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        if adapter.streams:
            how += " and no result"
        never_began = adapter.streams and self.heard is None and status >= 0
        adapter.end("unusable" if never_began else "failed", f"{self.call.harness} {how}.")
        return tail(self.log.tail(), 8000 if never_began else 2000)

    def _result(self, ended: Exit) -> CallResult:
        adapter, name, last_words = self.adapter, self.call.harness, ""
        if ended.status is not None:
            adapter.on_exit(ended.status)
            if adapter.ending is None:
                last_words = self._end_without_result(ended.status)
        elif ended.unstarted:
            adapter.end("unusable", f"Could not start {name}: {ended.unstarted}.")
        elif ended.overdue:
            adapter.end(*self._deadline()[1:])
        detail = tail(self.log.write(adapter.detail), 4000) if adapter.detail else ""
        text = self.log.redact(adapter.text).strip()
        return CallResult(
            ending=adapter.ending or "stopped",
            seconds=time.monotonic() - self.began,
            detail=(detail + last_words).strip(),
            text=tail(text, TAIL),
            answer=closing_object(text),
            session=adapter.session if re.fullmatch(r"\w[\w-]{0,199}", adapter.session or "") else None,  # never a flag
            usage=self._usage(),
            resets_at=adapter.resets_at if adapter.ending == "limit" else None,
        )


def closing_object(text: str) -> dict[str, Any] | None:
    """The JSON object with which the text ends, bare or in a fence."""
    text = text[-LONGEST_ENTRY:].rstrip().rstrip("`~").rstrip()
    if not text.endswith("}"):
        return None
    starts = [match.start() for match in re.finditer(r'\{\s*["}]', text)]
    for start in reversed(starts[-2000:]):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError:
            continue
        except RecursionError:
            return None
        if end == len(text):
            return dict(value)
    return None
