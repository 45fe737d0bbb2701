"""Puts stages in order: by phase and number, but always after their prerequisites."""

import graphlib
import math
from collections.abc import Mapping
from itertools import pairwise

from swarm.catalog.definitions import Definition, Findings
from swarm.catalog.files import PROJECT
from swarm.catalog.schemas import PHASES, StageKeys

Position = tuple[float, ...]


def stage_order(
    stages: Mapping[str, Definition[StageKeys]], places: Mapping[str, Mapping[str, str]], findings: Findings
) -> list[str]:
    """`places` holds each stage's prerequisites, with the line that names each."""
    before = {slug: dict(places[slug]) for slug in stages}
    order = _sort_without_cycles(before, findings)
    position: dict[str, Position] = {}
    level: dict[str, int] = {}
    for slug in order:
        position[slug] = _position(stages[slug], [position[other] for other in before[slug]])
        level[slug] = 1 + max((level[other] for other in before[slug]), default=0)
    needed_at = dict(position)
    for slug in reversed(order):
        for other in before[slug]:
            needed_at[other] = min(needed_at[other], needed_at[slug])
    return sorted(order, key=lambda slug: (needed_at[slug], level[slug], position[slug], slug))


def _position(stage: Definition[StageKeys], prerequisites: list[Position]) -> Position:
    keys = stage.replaced.keys if stage.replaced and not stage.keys.number else stage.keys
    phase = PHASES.index(keys.phase)
    if keys.number:
        return (phase, *map(int, keys.number.split(".")))
    return (*max((other for other in prerequisites if other[0] == phase), default=(phase,)), math.inf)


def _sort_without_cycles(before: dict[str, dict[str, str]], findings: Findings) -> list[str]:
    """Reports each cycle at one of its edges, and cuts it there to find the next."""
    while True:
        try:
            return list(graphlib.TopologicalSorter(before).static_order())
        except graphlib.CycleError as error:
            edges = list(pairwise(reversed(error.args[1])))
            start = max(range(len(edges)), key=lambda at: before[edges[at][0]][edges[at][1]].startswith(PROJECT))
            slug, other = edges[start]
            chain = " -> ".join([slug, *(needed for _, needed in edges[start:] + edges[:start])])
            findings.fault(before[slug].pop(other), f"these stages wait for each other in a cycle: {chain}.")
