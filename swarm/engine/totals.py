"""Sums of what calls have used. What is unknown stays unknown."""

from collections.abc import Iterable
from dataclasses import dataclass

from swarm.engine.state import Spend


@dataclass(frozen=True)
class Total:
    calls: int = 0
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    unpriced: int = 0  # calls whose cost is unknown
    uncounted: int = 0  # calls whose tokens are unknown

    def plus(self, spends: Iterable[Spend]) -> "Total":
        total = self
        for spend in spends:
            total = Total(
                total.calls + 1,
                total.seconds + spend.seconds,
                total.tokens + (spend.tokens or 0),
                total.cost + (spend.cost or 0),
                total.unpriced + (spend.cost is None),
                total.uncounted + (spend.tokens is None),
            )
        return total

    @property
    def price(self) -> str:
        if self.calls and self.unpriced == self.calls:
            return "unknown"
        return f"${self.cost:.2f}" + (f" + unknown for {self.unpriced} of {self.calls} calls" if self.unpriced else "")
