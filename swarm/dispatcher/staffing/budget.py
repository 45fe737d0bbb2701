"""Caps on money, tokens and time. Totals come from the journal, so a restart resets nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from swarm.config import Budget
from swarm.engine.state import Spend, State, Step
from swarm.engine.totals import Total
from swarm.text import duration


def account_of(step: Step) -> str:
    """The name under which the caps for a unit count the step's spending."""
    return step.unit or step.stage


class Ledger:
    def __init__(self, caps: Budget, state: State) -> None:
        self.caps = caps
        self.run = Total()
        self.units: dict[str, Total] = defaultdict(Total)
        for step in state.steps.values():
            self.add(account_of(step), step.calls)

    def add(self, unit: str, spends: Sequence[Spend]) -> None:
        self.run = self.run.plus(spends)
        self.units[unit] = self.units[unit].plus(spends)

    def run_over(self, seconds: float, running: Iterable[Spend]) -> str:
        total, caps = self.run.plus(running), self.caps
        return _over("The run", "", total, seconds, caps.cost, caps.tokens, caps.time)

    def unit_over(self, unit: str, running: Iterable[Spend]) -> str:
        total, caps = self.units[unit].plus(running), self.caps
        return _over(unit, "unit_", total, total.seconds, caps.unit_cost, caps.unit_tokens, caps.unit_time)

    def cost_left(self, unit: str) -> float | None:
        pairs = ((self.caps.cost, self.run), (self.caps.unit_cost, self.units[unit]))
        return min((cap - total.cost for cap, total in pairs if cap), default=None)


def _over(
    who: str, prefix: str, total: Total, seconds: float, cost: float | None, tokens: int | None, time: float | None
) -> str:
    if cost and total.cost >= cost:
        used, key = f"${total.cost:.2f} of ${cost:.2f}", "cost"
    elif tokens and total.tokens >= tokens:
        used, key = f"{total.tokens:,} of {tokens:,} tokens", "tokens"
    elif time and seconds >= time:
        used, key = f"{duration(seconds)} of {duration(time)}", "time"
    else:
        return ""
    return f"{who} has used its budget: {used}. To go on, raise `{prefix}{key}` under [budget] in swarm.toml."
