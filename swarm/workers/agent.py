"""One call to a harness, from its brief to its result."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarm.text import one_line, tail
from swarm.workers.access import access_for
from swarm.workers.contract import Call, CallResult, Ending, Place, Progress
from swarm.workers.environment import child_environment
from swarm.workers.harnesses import BUILT_IN, adapter_for, command_for, withheld_keys
from swarm.workers.harnesses.adapter import parse_object
from swarm.workers.output import LONGEST_ENTRY, TAIL, Log
from swarm.workers.process import Exit, Handle, Program, run_program

RESULT_GRACE = 5.0  # seconds that a harness has to save its conversation and exit
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
LONGEST_INSTRUCTIONS = 32 << 10


def call_agent(
    call: Call, place: Place, handle: Handle, *, log: Path, on_progress: Callable[[Progress], None]
) -> CallResult:
    began = time.monotonic()
    with Log(log, place) as out:
        launch = _Launch(call, place, out, on_progress, began)
        result = launch.run(handle)
        if call.session and launch.adapter.streams and launch.idle_handed and result.ending in ("failed", "unusable"):
            out.write("The conversation could not be continued. Starting a new one.")
            result = _Launch(replace(call, session=None), place, out, on_progress, began).run(handle)
        return result


class _Launch:
    """One process of a harness: its output, its deadlines and its result."""

    def __init__(self, call: Call, place: Place, log: Log, report: Callable[[Progress], None], began: float) -> None:
        self.call, self.place, self.log, self.report, self.began = call, place, log, report, began
        self.adapter = adapter_for(call.harness, call.settings)(call, place, self._say)
        self.launched = time.monotonic()
        self.heard: float | None = None  # when the last event came
        self.ended: float | None = None  # when the stream gave its verdict
        self.progress = Progress("", self.adapter.usage)
        self.activity = ""

    @property
    def idle_handed(self) -> bool:
        """Nothing was done, so that starting again repeats nothing."""
        return not self.activity and not self.adapter.usage.tokens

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
        env = child_environment(place, call.env | adapter.env, adapter.wanted_variables(call.model))
        for key in withheld_keys(call.harness, call.settings):
            env.pop(key, None)
        access = None
        if place.sandbox:
            owners = [type(adapter)] if adapter.streams else BUILT_IN.values()
            logins = [path for owner in owners for path in owner.logins()]
            access = access_for(place, env, own=adapter.state(), logins=logins, read_only=call.read_only)
        return Program(argv, env, access, self._unread_instructions() + call.brief)

    def _unread_instructions(self) -> str:
        """The project's instructions, if they are in a file that this harness would pass over."""
        tree = self.place.tree.resolve()
        if (
            not self.adapter.streams
            or self.call.session
            or any((tree / n).is_file() for n in self.adapter.instructions)
        ):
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
        self.log.write(text)
        self.adapter.on_stderr(text)
        self._tell()

    def _tell(self) -> None:
        if self.adapter.ending and self.ended is None:
            self.ended = time.monotonic()
        progress = Progress(one_line(self.log.redact(self.activity[:8192])), self.adapter.usage)
        if progress != self.progress:
            self.progress = progress
            self.report(progress)

    def _deadline(self) -> tuple[float, Ending, str]:
        """The next deadline, and what missing it means."""
        call = self.call
        due: list[tuple[float, Ending, str]] = [
            (self.began + call.timeout, "timeout", f"Timed out after {call.timeout:g} s.")
        ]
        if self.ended is not None:
            return self.ended + (0 if self.adapter.retrying else RESULT_GRACE), "finished", ""
        if self.heard is not None:
            due.append((self.heard + call.idle_timeout, "timeout", f"Timed out: silent for {call.idle_timeout:g} s."))
        elif self.adapter.streams:
            silent = f"{call.harness} did not start within {call.startup_timeout:g} s."
            due.append((self.launched + call.startup_timeout, "unusable", silent))
        return min(due)

    def _result(self, ended: Exit) -> CallResult:
        adapter, name = self.adapter, self.call.harness
        if ended.status is not None:
            adapter.on_exit(ended.status)
            how = f"exited with status {ended.status}" if ended.status >= 0 else f"was killed by signal {-ended.status}"
            never_began = adapter.streams and self.heard is None and ended.status >= 0
            unfinished = " before giving a result" if adapter.streams else ""
            last_words = tail(self.log.tail(), 2000)
            summary = f"{name} {how}{unfinished}."
            if adapter.ending is None:
                adapter.end("unusable" if never_began else "failed", f"{summary}\n{last_words}")
        elif ended.unstarted:
            adapter.end("unusable", f"Could not start {name}: {ended.unstarted}.")
        elif ended.overdue:
            adapter.end(*self._deadline()[1:])
        detail = tail(self.log.redact(adapter.detail), 4000).strip()
        if detail:
            self.log.write(detail.partition("\n")[0] if detail.startswith(f"{name} ") else detail)
        text = self.log.redact(adapter.text).strip()
        model = adapter.usage.model and one_line(self.log.redact(adapter.usage.model))
        session = adapter.session if re.fullmatch(r"\w[\w-]{0,199}", adapter.session or "") else None
        return CallResult(
            ending=adapter.ending or "stopped",
            seconds=time.monotonic() - self.began,
            detail=detail,
            text=tail(text, TAIL),
            answer=closing_object(text),
            session=session,
            usage=replace(adapter.usage, model=model),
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
