"""Every way in which a run's state can change. A report gives events, or raises `Refusal`."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from swarm.engine import reports as r
from swarm.engine.graph import Graph
from swarm.engine.position import Position
from swarm.engine.state import Event, State, apply
from swarm.engine.transitions import course, decisions, landing, session, work

RULES: dict[type[r.Report], Callable[[Position, Any, r.Evidence], list[Event]]] = {
    r.Leased: work.leased,
    r.Delegate: work.delegate,
    r.Housed: work.housed,
    r.Refund: work.refund,
    r.Finished: work.finished,
    r.Advancing: landing.advancing,
    r.Advanced: landing.advanced,
    r.Bounced: landing.bounced,
    r.Verified: landing.verified,
    r.Merged: landing.merged,
    r.Approve: decisions.approve,
    r.Reject: decisions.reject,
    r.Reopen: decisions.reopen,
    r.Cancel: decisions.cancel,
    r.Revert: decisions.revert,
    r.Answer: course.answer,
    r.Stance: course.stance,
    r.Jump: course.jump,
    r.Reshape: course.reshape,
    r.Replanned: course.replanned,
    r.Began: session.began,
    r.BaseChecked: session.base_checked,
    r.Limited: session.limited,
    r.Elapsed: session.elapsed,
    r.Park: session.park,
    r.Resume: session.resume,
}


def transition(graph: Graph, state: State, report: r.Report, evidence: r.Evidence) -> list[Event]:
    events = RULES[type(report)](Position(graph, state), report, evidence)
    if state.run.persona_due and _answers_an_assignment(state, report):
        events.append(Event("conducted", run=replace(reduce(apply, events, state).run, persona_due=False)))
    return events


def _answers_an_assignment(state: State, report: r.Report) -> bool:
    """Then the conductor has read a directive that carried its persona."""
    if isinstance(report, r.Stance):
        return state.run.conducted  # or else policy reported it
    return isinstance(report, r.Delegate) or (isinstance(report, r.Finished) and report.lease is None)
