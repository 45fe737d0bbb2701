"""What the dispatcher knows of a turn that is under way, beyond what the journal holds."""

import time
from dataclasses import dataclass, field

from swarm.dispatcher.staffing.budget import account_of
from swarm.dispatcher.staffing.providers import Cast
from swarm.engine.directives import Assignment
from swarm.engine.position import Position
from swarm.engine.reports import Finished
from swarm.engine.state import Spend, Step
from swarm.workers.contract import Progress, Usage
from swarm.workers.process import Handle


@dataclass(eq=False)
class Lease:
    """One agent's turn, while a worker has it."""

    at: Position  # as it was just before the lease
    step: Step
    directive: Assignment
    number: int
    cast: Cast
    cost_cap: float | None
    handle: Handle = field(default_factory=Handle)
    started: float = field(default_factory=time.time)
    clock: float = field(default_factory=time.monotonic)
    progress: Progress = field(default_factory=lambda: Progress("", Usage()))
    claim: Finished | None = None  # what it told `swarm report`

    @property
    def account(self) -> str:
        return account_of(self.step)

    def spend(self, usage: Usage, slot: str = "", session: str | None = None) -> Spend:
        seconds, model = time.monotonic() - self.clock, usage.model or self.cast.model
        role, harness = self.step.turn, self.cast.harness
        return Spend(role, harness, slot, self.started, seconds, model, usage.tokens, usage.cost, session)
