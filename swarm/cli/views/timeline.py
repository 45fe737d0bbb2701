"""Agent calls laid out by worker slot, and the chain of dependent work that took longest."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from swarm.engine.position import Position
from swarm.engine.state import Key, Spend, Step

PAUSE = 0.25  # of the busy time; a longer stretch with no agent at work, such as a night at a gate, is cut out
CUT = 0.03  # of the busy time; what is left of such a stretch


@dataclass(frozen=True)
class Bar:
    step: Step
    call: Spend
    left: float  # per cent
    width: float


@dataclass(frozen=True)
class Timeline:
    lanes: dict[str, list[Bar]]
    cuts: list[tuple[float, float, float]]  # left, width, and the seconds that it stands for
    began: float
    ended: float


def _stretches(calls: list[Spend]) -> list[tuple[float, float]]:
    """The spans of time in which any of the calls ran."""
    spans: list[tuple[float, float]] = []
    for call in sorted(calls, key=lambda call: call.started):
        start, end = spans.pop() if spans and call.started <= spans[-1][1] else (call.started, call.started)
        spans.append((start, max(end, call.started + call.seconds)))
    return spans


def busy_seconds(calls: list[Spend]) -> float:
    return sum(end - start for start, end in _stretches(calls))


def timeline(at: Position) -> Timeline | None:
    calls = [call for step in at.state.steps.values() for call in step.calls]
    if not (busy := busy_seconds(calls)):
        return None
    spans = _stretches(calls)
    gaps = [(end, start) for (_, end), (start, _) in pairwise(spans) if start - end > PAUSE * busy]

    def elapsed(moment: float) -> float:
        return moment - spans[0][0] - sum(end - start - CUT * busy for start, end in gaps if end <= moment)

    scale = 100 / elapsed(spans[-1][1])
    lanes = defaultdict(list)
    for step in at.state.steps.values():
        for call in step.calls:
            lanes[call.slot or "worker"].append(Bar(step, call, elapsed(call.started) * scale, call.seconds * scale))
    slots = sorted(lanes, key=lambda slot: re.sub(r"\d+", lambda number: number[0].zfill(6), slot))
    cuts = [(elapsed(start) * scale, CUT * busy * scale, end - start) for start, end in gaps]
    return Timeline({slot: lanes[slot] for slot in slots}, cuts, spans[0][0], spans[-1][1])


def critical_path(at: Position) -> list[Step]:
    """First step first. More workers could not have made the run shorter than this chain."""
    longest: dict[Key, tuple[float, list[Step]]] = {}
    for step in sorted((step for step in at.all_steps() if step.calls), key=lambda step: step.calls[0].started):
        before = (longest[other.key] for other in _prerequisites(at, step) if other.key in longest)
        seconds, chain = max(before, key=lambda found: found[0], default=(0.0, []))
        longest[step.key] = seconds + busy_seconds([*step.calls]), [*chain, step]
    return max(longest.values(), key=lambda found: found[0], default=(0.0, []))[1]


def _prerequisites(at: Position, step: Step) -> list[Step]:
    found = [at.step(step.stage, name) for name in at.route.units[step.unit].depends_on] if step.unit else []
    for slug in at.route.after[step.stage]:
        own = at.find(slug, step.unit)
        found += [own] if own else at.steps[slug]
    return found
