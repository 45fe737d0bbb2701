"""The few moves of a step that many reports share."""

from dataclasses import replace

from swarm.engine.position import Position
from swarm.engine.state import Event, Hold, Role, Step
from swarm.engine.units import Unit
from swarm.text import abridged

FEEDBACK_BYTES = 6000


def next_turn(step: Step, turn: Role) -> Step:
    return replace(step, turn=turn, heard=(), delegated="step" if step.delegated == "step" else None)


def to_lead(step: Step, feedback: str) -> Step:
    """Give the turn back to the lead. Whoever works on the step loses their lease."""
    return replace(
        next_turn(step, "lead"),
        state="pending",
        leases={},
        reason="",
        hold=None,
        flagged={},
        conflicted=False,
        reviewed=False,
        approved=None,
        reverting=False,
        feedback=abridged(feedback, FEEDBACK_BYTES),
    )


def afresh(step: Step, note: str = "") -> Step:
    """Reopen a step on a person's word, with all its allowances renewed."""
    return replace(
        to_lead(step, step.reason if step.state in ("failed", "held") and step.hold != "opened" else step.feedback),
        notes=(*step.notes, note) if note else step.notes,
        support_due=1 if step.turn == "support" else step.support_due,  # a round that is cut short is held again
        forgiven=step.failures,
        conflicts=0,
        objections=0,
        warned_of_tests=False,
        delegated=None,
    )


def has_attempt_left(at: Position, step: Step) -> bool:
    return step.failures + 1 - step.forgiven < at.run.attempts


def charged(at: Position, step: Step, cause: str) -> Event:
    """Spend an attempt. The step is tried again as it stands, or fails if that was its last."""
    spent = replace(step, failures=step.failures + 1)
    if has_attempt_left(at, step):
        return Event("retrying", cause, spent)
    return Event("failed", cause, ended(spent, cause))


def ended(step: Step, reason: str, *, skipped: bool = False) -> Step:
    return replace(
        step,
        state="skipped" if skipped else "failed",
        reason=abridged(reason, FEEDBACK_BYTES),
        leases={},
        hold=None,
        delegated=None,
        workspace="",
        questions=tuple(asked for asked in step.questions if asked.answer is not None),
    )


def held(step: Step, hold: Hold, reason: str, flagged: dict[str, str] | None = None) -> Event:
    step = replace(step, state="held", hold=hold, reason=reason, flagged=flagged or {}, leases={}, delegated=None)
    return Event("held", reason, step)


def toward_landing(step: Step) -> Event:
    """The step has passed its guards and its review."""
    step = replace(step, turn="lead", hold=None, reason="", flagged={}, feedback="", findings="")
    if not step.work:
        return Event("completed", step.summary, replace(step, state="done", delegated=None))
    suspects = {path: blob for path, blob in step.suspects.items() if step.accepted.get(f"secret:{path}") != blob}
    if suspects:
        return held(step, "secret", f"It may hold a secret, in {', '.join(suspects)}.", suspects)
    return Event("queued", step.summary, replace(step, state="queued"))


def with_units(at: Position, units: tuple[Unit, ...] | None) -> list[Event]:
    """Take on a new list of units. Each keeps its progress if its task is unchanged, and its work in any case."""
    if units is None or units == at.state.units:
        return []
    named = {unit.name: unit for unit in units}
    reopened = [] if at.state.units else _skips_spread_over(at, units)
    for step in at.state.steps.values():
        if unit := named.get(step.unit):
            if step.task != unit.task_digest:
                fresh = replace(afresh(step), task=unit.task_digest, feedback="", findings="", workspace="")
                reopened.append(Event("reopened", "its task changed", fresh))
            elif step.state in ("failed", "held") and _terms(unit) != _terms(at.route.units.get(step.unit, unit)):
                reopened.append(Event("reopened", "its terms changed", _on_new_terms(step)))
    run = replace(at.run, verified="", problem="")
    return [Event("planned", f"{len(units)} units", run=run, units=units), *reopened]


def _skips_spread_over(at: Position, units: tuple[Unit, ...]) -> list[Event]:
    """A per-unit stage that was skipped before there were units is skipped for each of them."""
    return [
        Event("skipped", step.reason, Step(step.stage, unit.name, unit.task_digest, "skipped", step.reason))
        for step in at.state.steps.values()
        if step.state == "skipped" and at.graph.stages[step.stage].per_unit
        for unit in units
    ]


def _terms(unit: Unit) -> tuple[object, ...]:
    return unit.check, unit.may_change, unit.depends_on


def _on_new_terms(step: Step) -> Step:
    return replace(step, state="queued", hold=None, reason="") if step.hold == "tests" else afresh(step)
