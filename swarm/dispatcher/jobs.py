"""The two kinds of job, and the interface of anything that can run them. Jobs are plain data, so they can travel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from swarm.workers.contract import Call, CallResult, Progress
from swarm.workers.process import Handle

SETUP = "(set-up)"  # stands for the failed check when the set-up failed
HOOK = "(pre-commit hook)"


@dataclass(frozen=True)
class Furnishing:
    """What every worktree of a run needs."""

    run: str
    record: str
    sandbox: bool
    timeout: float
    copies: dict[str, Path] = field(default_factory=dict)  # path in the worktree, to the user's file
    secrets: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Start:
    """Where a piece of work begins: at the tip, with its earlier work merged in."""

    ref: str  # takes the snapshot
    tip: str
    earlier: str = ""
    setup: str | None = None
    slot: str = ""  # the one that it would rather have


@dataclass(frozen=True)
class Attempt:
    start: Start
    call: Call
    directive: str
    files: dict[str, bytes]  # copies of its inputs
    outputs: tuple[str, ...]
    merge_only: bool = False  # no agent is needed if only lock files conflict


@dataclass(frozen=True)
class Attempted:
    slot: str
    result: CallResult
    work: str = ""
    documents: dict[str, bytes] = field(default_factory=dict)
    called: bool = True
    remarks: tuple[str, ...] = ()  # for the person, such as what an unconfined agent changed outside its tree


@dataclass(frozen=True)
class Check:
    commit: str
    setup: str | None
    commands: tuple[str, ...]
    excused: tuple[str, ...] = ()  # the check goes on when one of these fails
    hook: str = ""  # the program that HOOK stands for
    since: str = ""  # the commit against which the hook sees changes as staged


@dataclass(frozen=True)
class Checked:
    passed: tuple[str, ...] = ()
    failed: dict[str, str] = field(default_factory=dict)  # command to output


class Site(Protocol):
    """Somewhere that has slots. Each call blocks until its processes are gone."""

    def attempt(self, job: Attempt, handle: Handle, log: Path, on_progress: Callable[[Progress], None]) -> Attempted:
        """On return, the job's ref holds its work, however the attempt ended."""

    def check(self, job: Check, handle: Handle, log: Path) -> Checked: ...

    def warm(self, start: Start, handle: Handle, log: Path) -> None:
        """Get a slot ready for an attempt that is about to come."""

    def recover(self) -> None:
        """Save whatever a crashed dispatcher of this run left in its slots."""

    def close(self) -> None: ...
