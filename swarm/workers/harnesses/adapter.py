"""What every harness adapter provides. An instance starts one process and makes sense of what it prints."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from swarm.workers.contract import Call, Ending, Place, Usage

Event = dict[str, Any]
RESULT_GRACE = 5.0  # seconds that a harness has, after its result, to save its conversation and exit


class Adapter:
    program: ClassVar[str] = ""
    streams: ClassVar[bool] = True  # prints JSON events, so that silence means trouble
    variables: ClassVar[str] = ""  # a pattern for its keys and settings, which other children don't get
    metered_keys: ClassVar[tuple[str, ...]] = ()
    instructions: ClassVar[tuple[str, ...]] = ()  # the project's instruction files that it reads unaided
    # Arguments that make it renew its login and do nothing else. To save a login, some need the right to write beside
    # their settings, which the sandbox can't give: a hook planted there would later run unconfined.
    renewal: ClassVar[tuple[str, ...]] = ()

    def __init__(self, call: Call, place: Place, say: Callable[[str], None]) -> None:
        self.call = call
        self.place = place
        self.say = say  # to the log, and to the progress display
        self.env: dict[str, str] = {}  # what `arguments` adds to the environment
        self.session: str | None = None
        self.text = ""
        self.usage = Usage(call.model)
        self.ending: Ending | None = None  # once known from the stream, nothing more is waited for
        self.quit_at: float | None = None  # when to stop waiting for it to exit, on the monotonic clock
        self.detail = ""
        self.resets_at: float | None = None

    @classmethod
    def logins(cls) -> list[Path]:
        """Where it keeps a login. swarm asks only whether these exist."""
        return []

    @classmethod
    def logged_in(cls) -> bool:
        return any(os.access(path, os.F_OK) for path in cls.logins())

    @classmethod
    def wanted_variables(cls, model: str | None) -> str:
        return cls.variables

    def arguments(self) -> list[str]:
        return []

    def state(self) -> list[Path]:
        """Makes and lists what it must be able to write in the sandbox."""
        return []

    def on_event(self, event: Event) -> None:
        raise NotImplementedError

    def on_stderr(self, text: str) -> str:
        """For a harness that tells of its retries only there. Returns what is worth logging."""
        return text

    def on_exit(self, status: int) -> None:
        """For a harness whose stream has no closing event."""

    def end(self, ending: Ending, detail: str = "", *, retrying: bool = False) -> None:
        """The first verdict stands. A harness that is `retrying` won't exit by itself, so it gets no time to."""
        if self.ending is None:
            self.ending, self.detail = ending, detail
            self.quit_at = time.monotonic() + (0 if retrying else RESULT_GRACE)

    def folder(self) -> Path:
        """Its own folder in the slot, which lasts from call to call."""
        return made(self.place.scratch / self.program)

    def increase(self, total: float) -> float:
        """How much of a conversation's running total is this call's."""
        record = self.place.scratch / f"{self.program}.totals"
        totals = (parse_object(record.read_text()) if record.exists() else None) or {}
        before = number(totals, self.session or "") or 0
        record.write_text(json.dumps(dict([*totals.items(), (self.session, total)][-100:])))
        return total - before if total >= before else total


def http_ending(status: float | None) -> Ending:
    """Only an error that the request itself caused costs an attempt."""
    if status in (401, 402, 403, 404):
        return "unusable"
    return "limit" if status and (status == 429 or status >= 500) else "failed"


def made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def parse_object(text: str) -> Event | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


# Streams change from version to version, so a field that is missing or of another type reads as empty.


def field(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any, *path: str) -> str:
    return found if isinstance(found := field(value, *path), str) else ""


def items(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := field(value, *path), list) else []


def number(value: Any, *path: str) -> float | None:
    found = field(value, *path)
    return found if type(found) in (int, float) and 0 <= found < 1e15 else None


def count(value: Any, *keys: str) -> int:
    return int(sum(number(value, key) or 0 for key in keys))


def tool_call(name: str, arguments: Any) -> str:
    """A tool call as a person would write it down."""
    keys = ("command", "file_path", "filePath", "pattern", "path", "url", "query", "description")
    return f"{name}: {next(filter(None, (string(arguments, key) for key in keys)), '')}".removesuffix(": ")
