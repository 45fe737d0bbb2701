"""Everything that can be told to the engine, and the evidence that the dispatcher gathers to go with it."""

from dataclasses import dataclass, field
from typing import Literal

from swarm.engine.graph import Depth
from swarm.engine.model import Model
from swarm.engine.state import Autonomy, Decider, Key, Landing, Options, Proof, Question, Spend
from swarm.engine.units import Unit


@dataclass(frozen=True)
class Evidence:
    """What was found by looking, as against what was claimed."""

    faults: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    documents: dict[str, str] = field(default_factory=dict)  # path to digest
    units: tuple[Unit, ...] | None = None
    work: str = ""  # the snapshot
    files: tuple[str, ...] = ()  # what it changes
    suspects: dict[str, str] = field(default_factory=dict)  # path to blob


class Report(Model):
    pass


class StepReport(Report):
    stage: str
    unit: str = ""


# From agents, by way of a worker or a conductor


class Finished(StepReport):
    outcome: Literal["completed", "skipped", "asked", "failed", "interrupted"]
    agent: str = ""  # default: the one whose turn it is
    lease: int | None = None  # None from a conductor or a person
    text: str = ""  # the summary, or the reason
    verdict: Literal["READY", "NOT-READY"] | None = None
    findings: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    scope: str = ""  # the composer's proposal
    spend: Spend | None = None


class Stance(Report):
    stance: Literal["on", "off", "scope-dependent"]


class Delegate(Report):
    steps: tuple[Key, ...]
    whole: bool  # to their end, and not only for their current turn


class Housed(StepReport):
    workspace: str
    by_hand: bool = False


# From the dispatcher


class Began(Report):
    conducted: bool
    attempts: int
    conflicts: int
    jobs: int = 4
    options: Options
    proof: Proof


class Replanned(Report):
    units: tuple[Unit, ...]


class BaseChecked(Report):
    red: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()


class Leased(StepReport):
    agent: str


class Refund(Report):
    steps: tuple[Key, ...]  # once for each attempt that the harness, not the agent, lost


class Advancing(Report):
    landings: tuple[Landing, ...]  # empty withdraws the intent
    proof: Proof | None = None


class Advanced(Report):
    pass


class Bounced(StepReport):
    cause: Literal["conflict", "check", "tests"]
    output: str
    flagged: dict[str, str] = {}


class Verified(Report):
    problem: str = ""
    culprit: Key | None = None
    check: str = ""


class Limited(Report):
    harness: str
    until: float


class Elapsed(Report):
    seconds: float
    ended: bool = False
    halted: str = ""


class Merged(Report):
    tip: str
    detail: str


# From people


class Approve(StepReport):
    by: Decider
    note: str = ""
    as_is: bool = False
    learn: tuple[int, ...] = ()


class Reject(StepReport):
    note: str
    units: tuple[str, ...] = ()  # at a stage's gate; default all


class Reopen(StepReport):
    note: str = ""


class Cancel(Report):
    steps: tuple[Key, ...]
    skip: bool = False
    note: str = ""


class Revert(StepReport):
    work: str


class Answer(Report):
    id: str
    value: str
    by: Decider


class Park(Report):
    note: str = ""


class Resume(Report):
    pass


class Jump(Report):
    stage: str


class Reshape(Report):
    scope: str | None = None
    depth: Depth | None = None
    autonomy: Autonomy | None = None
    stages: dict[str, bool] = {}
    jobs: int | None = None
