"""A run's one source of truth: its events and their folded state, in one SQLite file."""

import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from swarm.engine.graph import Graph
from swarm.engine.state import Event, Run, State, Step, apply
from swarm.engine.units import Unit
from swarm.errors import BadInput, SwarmError

FORMAT = 1

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT};
CREATE TABLE graph (body TEXT NOT NULL);
CREATE TABLE events (sequence INTEGER PRIMARY KEY, at REAL NOT NULL, name TEXT NOT NULL, detail TEXT NOT NULL,
                     stage TEXT, unit TEXT, step TEXT, run TEXT, units TEXT);
CREATE TABLE steps (stage TEXT, unit TEXT, body TEXT NOT NULL, PRIMARY KEY (stage, unit));
CREATE TABLE head (sequence INTEGER NOT NULL, run TEXT NOT NULL);
CREATE TABLE plan (units TEXT NOT NULL);
INSERT INTO head VALUES (0, '');
INSERT INTO plan VALUES ('[]');
"""
_Units = tuple[Unit, ...]


@dataclass(frozen=True)
class Entry:
    """An event, as the audit trail shows it."""

    sequence: int
    at: float
    name: str
    detail: str
    stage: str | None
    unit: str | None


@cache
def _codec(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _dump(kind: Any, value: object) -> str | None:
    return None if value is None else _codec(kind).dump_json(value, exclude_defaults=True).decode()


def _load(kind: Any, text: str | None) -> Any:
    return None if text is None else _codec(kind).validate_json(text)


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA synchronous = NORMAL")  # a power cut may lose the last events, and never corrupts
    return db


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise SwarmError(f"The journal {path} failed: {error}.", "Mend that, then `swarm run`.") from None


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _explaining_errors(path):
            self._db = _connect(path)
            weakref.finalize(self, self._db.close)  # at exit too, so that a reader leaves no files behind
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                self.close()
                message = f"{path} has format {version}, from a newer swarm; this one reads up to {FORMAT}."
                raise BadInput(message, "Upgrade swarm. The run has not been touched.")
            with self._transaction("BEGIN"):
                self.graph = Graph.model_validate_json(self._db.execute("SELECT body FROM graph").fetchone()[0])
                sequence, run, units = self._db.execute("SELECT sequence, run, units FROM head, plan").fetchone()
                steps = [_load(Step, body) for (body,) in self._db.execute("SELECT body FROM steps")]
        planned = () if units == "[]" else _load(_Units, units)
        self.state = State(_load(Run, run), planned, {step.key: step for step in steps}, sequence)

    @classmethod
    def create(cls, path: Path, graph: Graph, events: Sequence[Event]) -> "Journal":
        """The file appears whole or not at all. The first event must carry the run."""
        draft = path.with_suffix(".draft")
        with _explaining_errors(path), closing(_connect(draft)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.executescript(_SCHEMA)
            db.execute("INSERT INTO graph VALUES (?)", (graph.model_dump_json(exclude_defaults=True),))
            _append(db, 0, events)
            db.execute("PRAGMA synchronous = NORMAL")  # so that closing it syncs it
        draft.rename(path)
        return cls(path)

    def write(self, decide: Callable[[State], Sequence[Event]]) -> Sequence[Event]:
        """Append the events that `decide` gives for the latest state. Other writers wait meanwhile."""
        with _explaining_errors(self.path), self._transaction("BEGIN IMMEDIATE"):
            self.refresh()
            events = decide(self.state)
            _append(self._db, self.state.sequence, events)
        self.state = reduce(apply, events, self.state)
        return events

    def refresh(self) -> None:
        self.state = reduce(apply, self.events(after=self.state.sequence), self.state)

    def events(self, after: int = 0) -> Iterator[Event]:
        query = "SELECT name, detail, step, run, units FROM events WHERE sequence > ? ORDER BY sequence"
        for name, detail, step, run, units in self._rows(query, after):
            yield Event(name, detail, _load(Step, step), _load(Run, run), _load(_Units, units))

    def entries(self, after: int = 0) -> list[Entry]:
        query = "SELECT sequence, at, name, detail, stage, unit FROM events WHERE sequence > ? ORDER BY sequence"
        return [Entry(*row) for row in self._rows(query, after)]

    def time_of_last(self, *names: str) -> float:
        """When an event with one of these names was last written; 0 if none was."""
        query = f"SELECT at FROM events WHERE name IN ({', '.join('?' * len(names))}) ORDER BY sequence DESC LIMIT 1"
        return next((at for (at,) in self._rows(query, *names)), 0.0)

    def close(self) -> None:
        self._db.close()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with _explaining_errors(self.path):
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self._db.execute(begin)
        with self._db:
            yield


def _append(db: sqlite3.Connection, sequence: int, events: Sequence[Event]) -> None:
    for number, event in enumerate(events, sequence + 1):
        step, run, units = _dump(Step, event.step), _dump(Run, event.run), _dump(_Units, event.units)
        stage, unit = event.step.key if event.step else (None, None)
        if step:
            db.execute("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", (stage, unit, step))
        if units:
            db.execute("UPDATE plan SET units = ?", (units,))
        db.execute("UPDATE head SET sequence = ?, run = coalesce(?, run)", (number, run))
        row = (number, time.time(), event.name, event.detail, stage, unit, step, run, units)
        db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
