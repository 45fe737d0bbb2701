"""Lays the units' dependencies out in columns, each unit to the right of all that it needs."""

import graphlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from swarm.engine.units import Unit
from swarm.text import one_line

# Pixels. The labels' font is monospaced.
LETTER, PADDING, GUTTER = 7.3, 34, 44
BOX, ROW, LANE = 26, 36, 10
LONGEST_LABEL = 26

_Place = tuple[str, int]  # a unit in its own column, or its line on the way through a later one


@dataclass(frozen=True)
class Node:
    name: str
    label: str
    x: float
    y: float  # of its middle
    width: float


@dataclass(frozen=True)
class Diagram:
    nodes: list[Node]
    edges: dict[tuple[str, str], str]  # a prerequisite and its dependent, to an SVG path
    loose: list[str]  # units that no line would touch
    width: float
    height: float


def _direct_needs(units: Sequence[Unit]) -> dict[str, list[str]]:
    """Prerequisites first, and without the dependencies that others imply."""
    needs = {unit.name: unit.depends_on for unit in units}
    above: dict[str, set[str]] = {}
    direct = {}
    for name in graphlib.TopologicalSorter(needs).static_order():
        implied = set[str]().union(*(above[other] for other in needs[name]))
        above[name] = implied.union(needs[name])
        direct[name] = [other for other in needs[name] if other not in implied]
    return direct


def diagram(units: Sequence[Unit]) -> Diagram:
    needs = _direct_needs(units)
    linked = {name for unit in units if unit.depends_on for name in (unit.name, *unit.depends_on)}
    depth: dict[str, int] = {}
    sources: dict[int, dict[str, list[str]]] = defaultdict(dict)  # by column: what each place there is joined to
    for name in filter(linked.__contains__, needs):
        depth[name] = 1 + max((depth[other] for other in needs[name]), default=-1)
        sources[depth[name]][name] = needs[name]
        for other in needs[name]:
            for column in range(depth[other] + 1, depth[name]):
                sources[column][other] = [other]

    nodes, left, bottom = [], 2.0, 0.0
    spans: list[tuple[float, float]] = []
    heights: dict[_Place, float] = {}
    for column in range(len(sources)):
        labels = {name: one_line(name, LONGEST_LABEL) for name in sources[column] if depth[name] == column}
        width = round(max(map(len, labels.values())) * LETTER + PADDING)
        wished = {
            name: fmean([heights[o, column - 1] for o in joined] or [0]) for name, joined in sources[column].items()
        }
        y = 0.0
        for name in sorted(wished, key=wished.__getitem__):
            room = ROW if name in labels else LANE
            heights[name, column] = max(y + room / 2, wished[name] // ROW * ROW - ROW / 2)
            y = heights[name, column] + room / 2
            if name in labels:
                nodes.append(Node(name, labels[name], left, heights[name, column], width))
        spans.append((left, left + width))
        left, bottom = left + width + GUTTER, max(bottom, y)

    def line(start: str, end: str) -> str:
        y = heights[start, depth[start]]
        path = f"M{spans[depth[start]][1]:g} {y:g}"
        for column in range(depth[start] + 1, depth[end] + 1):
            passing, (x, right) = column < depth[end], spans[column]
            before, y = y, heights[start if passing else end, column]
            path += f"C{x - GUTTER / 2:g} {before:g} {x - GUTTER / 2:g} {y:g} {x:g} {y:g}"
            if passing:
                path += f"H{right:g}"
        return path

    edges = {(other, name): line(other, name) for name in depth for other in needs[name]}
    return Diagram(nodes, edges, [unit.name for unit in units if unit.name not in linked], left - GUTTER + 2, bottom)
