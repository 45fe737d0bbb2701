"""What the dispatcher hands to a worker, and what it gets back. Plain data, so that it can travel."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from swarm.config import Harness


@dataclass(frozen=True)
class Place:
    """The slot in which a harness, a set-up or a check runs."""

    tree: Path
    scratch: Path  # the slot's own folder beside the tree; TMPDIR is its `tmp`, which the pool makes and empties
    sandbox: bool
    env: dict[str, str] = field(default_factory=dict)  # set last, such as the slot's ports
    path: tuple[Path, ...] = ()  # put in front of PATH
    pass_env: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()  # values to redact from logs, besides those found in the environment
    rescue: tuple[str, ...] = ()  # what the worker runs, unconfined, after ending its tree because the dispatcher died


@dataclass(frozen=True)
class ShellResult:
    status: int | None  # None if it was stopped or ran out of time
    output: str  # the redacted end of stdout and stderr; says so if time ran out


@dataclass(frozen=True)
class Call:
    """One call to a harness."""

    harness: str
    settings: Harness
    brief: str
    env: dict[str, str]  # SWARM_STAGE and its like
    timeout: float
    startup_timeout: float
    idle_timeout: float
    model: str | None = None
    read_only: bool = False
    session: str | None = None  # a conversation to continue, begun in this same tree
    cost_cap: float | None = None  # for harnesses that can stop themselves


@dataclass(frozen=True)
class Usage:
    """What one call used, never counting earlier calls of its conversation. None means unknown."""

    model: str | None = None
    tokens: int | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Progress:
    activity: str  # one redacted, printable line, such as the current tool call
    usage: Usage  # so far


Ending = Literal[
    "finished",  # the agent claims that the work is done
    "failed",  # the attempt is lost: an error exit, a crash, a turn limit
    "timeout",
    "limit",  # usage limit or an overloaded provider: wait and try again
    "unusable",  # lost login, rejected flag, program missing or silent at start: needs a person
    "stopped",  # by `Handle.stop`, by the cost cap, or because the worker itself was killed
]


@dataclass(frozen=True)
class CallResult:
    ending: Ending
    seconds: float
    detail: str = ""  # why it did not finish, or which tools were denied; redacted
    text: str = ""  # the end of the agent's last message; redacted
    answer: dict[str, Any] | None = None  # the JSON object with which that message ends
    session: str | None = None
    usage: Usage = Usage()
    resets_at: float | None = None  # epoch seconds, after a limit
