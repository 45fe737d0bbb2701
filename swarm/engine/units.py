"""Units, and the order in which they are worth starting."""

import graphlib
from collections.abc import Sequence

from swarm.engine.model import Model
from swarm.text import digest


class Unit(Model):
    name: str
    task: str = ""
    kind: str | None = None
    depends_on: tuple[str, ...] = ()
    check: str | None = None
    may_change: tuple[str, ...] = ()  # gitignore-style patterns
    estimate: float | None = None  # seconds
    exclusive: tuple[str, ...] = ()  # named resources that no two units use at once
    context: tuple[str, ...] = ()  # absolute paths of documents for its agent, such as the spec beside a task list

    @property
    def task_digest(self) -> str:
        return digest(self.task)[:16]


def by_priority(units: Sequence[Unit]) -> list[Unit]:
    """Longest remaining chain first; ties in plan order."""
    estimates = [unit.estimate for unit in units if unit.estimate]
    usual = sum(estimates) / len(estimates) if estimates else 1.0
    named = {unit.name: unit for unit in units}
    order = graphlib.TopologicalSorter({unit.name: unit.depends_on for unit in units}).static_order()
    behind = dict.fromkeys(named, 0.0)
    chain = {}
    for name in reversed(list(order)):
        chain[name] = (named[name].estimate or usual) + behind[name]
        for prerequisite in named[name].depends_on:
            behind[prerequisite] = max(behind[prerequisite], chain[name])
    return sorted(units, key=lambda unit: -chain[unit.name])
