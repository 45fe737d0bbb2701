"""What is known about a run, and the events that change it.

An event carries the records that it replaces, not the reasoning that led to them. So `apply` has no rules, and a
journal replays to the same state whatever a later release decides differently.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from swarm.engine.graph import Depth
from swarm.engine.units import Unit
from swarm.text import identifier

Key = tuple[str, str]  # stage, and unit or ""
Role = Literal["lead", "support", "reviewer"]
Decider = Literal["person", "relayed", "policy"]
Hold = Literal["tests", "secret", "review", "opened"]
Autonomy = Literal["gated", "autonomous"]


@dataclass(frozen=True)
class Question:
    question: str
    default: str
    options: tuple[str, ...] = ()
    answer: str | None = None
    assumed: bool = False


@dataclass(frozen=True)
class Remark:
    """Something that a person should know, though it stopped nothing."""

    text: str
    topic: Literal["flaky", "tests", "other"] = "other"


@dataclass(frozen=True)
class Spend:
    """One harness call. None means unknown."""

    role: Role
    harness: str
    slot: str
    started: float
    seconds: float
    model: str | None = None
    tokens: int | None = None
    cost: float | None = None
    session: str | None = None


@dataclass(frozen=True)
class Step:
    stage: str
    unit: str = ""
    task: str = ""  # the digest of the unit's task, when the step began
    state: Literal["pending", "queued", "held", "failed", "done", "skipped"] = "pending"
    reason: str = ""  # why it is held, failed or skipped

    # Whose turn it is, while it is pending
    turn: Role = "lead"
    leases: dict[str, int] = field(default_factory=dict)  # by agent
    heard: tuple[str, ...] = ()  # support agents who have had their say this round
    support_due: int = 1  # rounds of support still to come
    support_rounds: int = 0
    delegated: Literal["turn", "step"] | None = None  # how much of it a conductor handed to the dispatcher
    workspace: str = ""  # the worktree that a conductor or a person holds

    # What the lead must hear next
    feedback: str = ""
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()

    failures: int = 0
    forgiven: int = 0  # failures before a person last reopened it
    conflicts: int = 0
    conflicted: bool = False  # a merge is all that is left to do
    objections: int = 0  # NOT-READY verdicts
    findings: str = ""  # the last of them, for the next review
    rejections: int = 0
    warned_of_tests: bool = False

    hold: Hold | None = None
    flagged: dict[str, str] = field(default_factory=dict)  # path to blob: the edits for which it is held
    accepted: dict[str, str] = field(default_factory=dict)  # "hold:path" to blob: the edits that a person allowed
    suspects: dict[str, str] = field(default_factory=dict)  # path to blob: files that may hold a secret

    summary: str = ""
    work: str = ""  # the commit to land
    reverting: bool = False
    files: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()  # as landed
    extra_checks: tuple[str, ...] = ()  # other units' checks, which it once broke
    remarks: tuple[Remark, ...] = ()
    documents: dict[str, str] = field(default_factory=dict)  # path to digest, as written or approved
    seen: dict[str, str] = field(default_factory=dict)  # the same, when a person last looked
    reviewed: bool = False
    approved: Decider | None = None
    calls: tuple[Spend, ...] = ()

    @property
    def key(self) -> Key:
        return self.stage, self.unit

    @property
    def id(self) -> str:
        return f"{self.stage}.{identifier(self.unit)}" if self.unit else self.stage

    @property
    def asking(self) -> bool:
        return bool(self.questions) and any(question.answer is None for question in self.questions)

    @property
    def settled(self) -> bool:
        return self.state in ("done", "skipped") and not self.asking

    @property
    def attempts(self) -> int:
        counts = self.state in ("queued", "held", "done") or bool(self.leases) or self.turn != "lead"
        return self.failures + (counts and self.state != "failed")


@dataclass(frozen=True)
class Proof:
    """How a commit is checked."""

    setup: str | None = None
    checks: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()  # red on the base: binding from their first pass, and at the end
    optional: bool = False  # the user accepts work without any check
    detects: bool = True  # nobody gave checks, not even an empty list
    allow_red: bool = False
    base_checked: bool = False
    flaky: tuple[str, ...] = ()  # on the base


@dataclass(frozen=True)
class Options:
    """Command-line choices that outlive the command."""

    harness: str | None = None
    jobs: int | None = None
    cluster: str | None = None


@dataclass(frozen=True)
class Landing:
    stage: str
    unit: str
    commit: str
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class Run:
    id: str
    checkout: str
    base: str
    tip: str
    target: str = ""  # the branch that it started from; empty on a detached HEAD
    merged: str = ""  # the tip, when it was last merged
    intent: str = ""
    plan: str = ""
    single: bool = False
    inputs_from: str = ""  # another run's record, for a single stage
    attachments: tuple[str, ...] = ()  # absolute paths of documents for every agent

    scope: str = ""  # empty until it is chosen
    proposal: str = ""
    depth: Depth | None = None  # None follows the scope
    overrides: dict[str, bool] = field(default_factory=dict)
    brownfield: bool = True
    new_project: bool = False  # until its first source lands
    autonomy: Autonomy | None = None
    skeleton: Literal["on", "off", "passed"] | None = None
    cleared: tuple[str, ...] = ()  # deploying stages that a person let go ahead

    proof: Proof = Proof()
    attempts: int = 3
    conflicts: int = 10
    jobs: int = 4
    options: Options = Options()

    landing: tuple[Landing, ...] = ()  # recorded before the branch moves
    next_proof: Proof | None = None  # in force once it has
    verified: str = ""  # the tip on which every check, the units' own included, last passed
    problem: str = ""  # why that failed
    halted: str = ""  # why the dispatcher stopped for a person
    paused: dict[str, float] = field(default_factory=dict)  # harness to the end of its usage limit
    seconds: float = 0

    conducted: bool = False
    persona_due: bool = True
    parked: str | None = None
    resuming: str | None = None  # the note, while a person chooses how to go on

    @property
    def branch(self) -> str:
        return f"swarm/{self.id}"

    @property
    def record(self) -> str:
        return f"aidlc-docs/{self.id}"

    @property
    def has_unmerged_work(self) -> bool:
        return self.tip not in (self.base, self.merged)

    def ref(self, name: str) -> str:
        return f"refs/swarm/{self.id}/{name}"


@dataclass(frozen=True)
class State:
    run: Run
    units: tuple[Unit, ...] = ()
    steps: dict[Key, Step] = field(default_factory=dict)  # those that have begun
    sequence: int = 0  # events so far


@dataclass(frozen=True)
class Event:
    name: str
    detail: str = ""
    step: Step | None = None
    run: Run | None = None
    units: tuple[Unit, ...] | None = None


def apply(state: State, event: Event) -> State:
    return replace(
        state,
        run=event.run or state.run,
        units=state.units if event.units is None else event.units,
        steps={**state.steps, event.step.key: event.step} if event.step else state.steps,
        sequence=state.sequence + 1,
    )
