"""What passes between the dispatcher and a node, besides the jobs themselves."""

from dataclasses import dataclass, field

from swarm.dispatcher.jobs import Attempted, Checked, Furnishing
from swarm.errors import SwarmError
from swarm.workers.contract import Progress

Files = dict[str, tuple[int, bytes]]  # path, to mode and content


@dataclass(frozen=True)
class Origin:
    """The user's repository, as far as a node needs it to keep a clone."""

    key: str  # the same for every run of that repository
    name: str
    object_format: str
    git_files: dict[str, bytes]  # for the clone's own folder, such as `shallow`


@dataclass(frozen=True)
class Luggage:
    """All that a slot is given once, before its first job."""

    version: str
    origin: Origin
    furnishing: Furnishing
    checkpoint: float  # seconds between two of them
    copies: Files = field(default_factory=dict)
    hooks: Files = field(default_factory=dict)
    hook: str = ""  # which of those is the pre-commit hook
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    commit: str
    bundle: bytes


@dataclass(frozen=True)
class Update:
    """What has happened in a job since the last one."""

    lease: str
    log: bytes
    progress: Progress | None
    work: Work | None  # a checkpoint or, once it is over, the result
    over: bool
    outcome: Attempted | Checked | SwarmError | None
