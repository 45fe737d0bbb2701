"""A run's events and logs, read a piece at a time so that they can be followed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from swarm.cli.progress import BOOKKEEPING, event_heading
from swarm.dispatcher.session import Session
from swarm.engine.names import steps_named
from swarm.engine.state import Step
from swarm.journal import Entry
from swarm.text import printable

RUN_LOGS = {"checks": "checks of the base and the result", "setup": "set-up", "dispatcher": "dispatcher"}
LONGEST_PIECE = 1 << 20  # bytes


class Trail:
    """What belongs to a unit or a stage; with no name, the events of the whole run."""

    def __init__(self, session: Session, name: str | None, *, last_bytes: int | None = None) -> None:
        self.session = session
        self.name = name
        self._last_bytes = last_bytes  # of each log, when it is first read
        self._is_run_log = name in RUN_LOGS and name not in (*session.at.route.units, *session.at.steps)
        self._seen = 0
        self._read: dict[Path, int] = {}
        self._heading = ""

    @property
    def steps(self) -> list[Step]:
        return steps_named(self.session.at, self.name) if self.name and not self._is_run_log else []

    def new_events(self) -> list[Entry]:
        keys, entries = {step.key for step in self.steps}, self.session.journal.entries(after=self._seen)
        self._seen += len(entries)
        return [entry for entry in entries if not self.name or (entry.stage, entry.unit) in keys]

    def new_lines(self) -> Iterator[str]:
        """Safe for a terminal. A heading comes wherever the source changes."""
        events = (self._worded(entry) for entry in self.new_events() if entry.name not in BOOKKEEPING)
        for heading, lines in (("events", events), *((title, self._grown(path)) for title, path in self._logs())):
            for line in lines:
                if self.name and heading != self._heading:
                    gap = "\n" if self._heading else ""
                    yield printable(f"{gap}==> {heading} <==")
                    self._heading = heading
                yield printable(line)

    def _logs(self) -> Iterator[tuple[str, Path]]:
        session = self.session
        if self.name and self._is_run_log:
            yield RUN_LOGS[self.name], session.log_of(self.name)
        for step in self.steps:
            yield f"{session.at.name(step)}: agent", session.log_of(step)
            yield f"{session.at.name(step)}: checks", session.log_of(f"{step.id}.checks")

    def _worded(self, entry: Entry) -> str:
        moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
        # Indented, so that no line of an agent's can pass for an event.
        detail = "\n    ".join(entry.detail.strip().splitlines())
        return f"{moment} {event_heading(self.session, entry)}{detail}".rstrip()

    def _grown(self, path: Path) -> Iterator[str]:
        with suppress(FileNotFoundError), path.open("rb") as log:
            size = path.stat().st_size
            start = self._read.get(path, 0)
            wanted = size if size < start else max(start, size - (self._last_bytes or size))
            log.seek(wanted)
            if wanted != start:  # a log that has reached its limit shrinks
                log.readline(LONGEST_PIECE)
                yield "[… lines left out …]"
            while log.tell() < size and (line := log.readline(LONGEST_PIECE)):
                yield line.decode(errors="replace").removesuffix("\n")
            self._read[path] = log.tell()
