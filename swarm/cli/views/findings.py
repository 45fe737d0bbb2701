"""What a person wants to know of a run, sorted under the headings that the summaries and the live view share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from swarm.cli import account
from swarm.engine.assignments import own_checks
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Position
from swarm.engine.state import Spend, Step
from swarm.engine.status import in_plan_order, unit_states
from swarm.engine.totals import Total

_HEADINGS = {"flaky": "Flaky checks", "tests": "Changed tests", "other": "Worth a look"}
_APPROVERS = {"person": "approved by a person", "relayed": "approval relayed", "policy": "approved by policy"}


@dataclass(frozen=True)
class Finished:
    name: str
    step: Step
    proof: tuple[str, ...]  # what it passed besides the project's checks; commands are in backticks


def finished(at: Position) -> list[Finished]:
    """The steps that have landed source or, in a lifecycle run, written their documents."""
    steps = (step for step in in_plan_order(at) if step.commits or step.state == "done")
    return [Finished(at.name(step), step, tuple(_proof(at, step))) for step in steps]


def _proof(at: Position, step: Step) -> Iterator[str]:
    if step.commits and step.state == "done":
        yield from (f"passed `{check}`" for check in own_checks(at, step))
    if step.reviewed:
        yield "reviewed by a second agent"
    if step.approved:
        yield _APPROVERS[step.approved]
    if step.attempts > 1:
        yield f"took {step.attempts} attempts"
    if step.state != "done":
        yield "reopened since"


def left_over(at: Position, live: bool) -> dict[str, list[str]]:
    """By state, the units that have not landed and wait for no decision of their own."""
    found = defaultdict(list)
    for name, state in unit_states(at, live).items():
        if state not in ("landed", "failed", "held"):
            found[state].append(name)
    return found


def notes(at: Position) -> dict[str, list[str]]:
    """By heading; a heading with nothing under it is left out."""
    remarks, found = account.remarks(at), {"Assumptions": account.assumptions(at)}
    found |= {heading: [one.text for one in remarks if one.topic == topic] for topic, heading in _HEADINGS.items()}
    return {heading: lines for heading, lines in found.items() if lines}


def costs(at: Position) -> dict[str, dict[str, Total]]:
    """By model, stage and unit, dearest first. A plan has one stage, which would only repeat the total."""
    calls: dict[str, dict[str, list[Spend]]] = {by: defaultdict(list) for by in ("model", "stage", "unit")}
    for step in at.state.steps.values():
        stage = "" if at.run.scope == PLAN_SCOPE else step.stage
        for call in step.calls:
            model = call.model or f"{call.harness} (model unknown)"
            for by, name in (("model", model), ("stage", stage), ("unit", step.unit)):
                if name:
                    calls[by][name].append(call)
    totals = {by: [(name, Total().plus(each)) for name, each in named.items()] for by, named in calls.items()}
    return {by: dict(sorted(rows, key=lambda row: -row[1].cost)) for by, rows in totals.items() if rows}


def tokens(total: Total) -> str:
    if total.calls and total.uncounted == total.calls:
        return "unknown"
    return f"{total.tokens:,} + unknown" if total.uncounted else f"{total.tokens:,}"
