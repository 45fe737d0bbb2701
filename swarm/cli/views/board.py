"""What the live view shows: the journal's state, joined with what the dispatcher is doing this second."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from swarm.cli import account
from swarm.cli.common import command_on
from swarm.cli.views.timeline import busy_seconds
from swarm.cli.waiting import decisions
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.engine.position import Position
from swarm.engine.state import Step
from swarm.engine.status import in_plan_order, run_state, unit_states
from swarm.engine.totals import Total
from swarm.text import counted, duration

INTERVAL = 1.0  # seconds
SILENCE = 10  # seconds, after which a dispatcher is said not to answer
WAITING = ("question", "gate", "held", "failed", "stopped", "parked")
ORDER = (*WAITING, "running", "checking", "queued", "pending", "blocked", "landed", "done", "skipped")


@dataclass(frozen=True)
class Row:
    name: str
    state: str
    text: str = ""
    seconds: float = 0
    total: Total = field(default_factory=Total)
    source: str | None = None  # the unit or stage whose log and diff go with it
    subject: tuple[Step, ...] = ()  # the work that a decision would be about


class Pulse(threading.Thread):
    """Asks the dispatcher from a thread of its own, since one suspended with Ctrl-Z never replies."""

    def __init__(self, session: Session) -> None:
        super().__init__(daemon=True)
        self.session = session
        self.stopped = threading.Event()
        self.activity: dict[str, Any] | None = {} if control.is_live(session) else None
        self.heard = time.monotonic()

    def run(self) -> None:
        while not self.stopped.is_set():
            self.activity, self.heard = control.request(self.session, "activity"), time.monotonic()
            self.stopped.wait(INTERVAL)


class Board:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.pulse = Pulse(session)
        self.rows: dict[str, Row] = {}  # by name, most urgent first
        self.headline = self.spent = self.queue = self.notice = ""
        self._recorded: dict[str, Row] = {}
        self._known = (0, False)  # the last event, and whether a dispatcher was live

    def update(self) -> bool:
        """Says whether anything may have changed. With no dispatcher and no new event, it costs one query."""
        activity, session = self.pulse.activity, self.session
        session.journal.refresh()
        at, live = session.at, activity is not None
        if self._known != (at.state.sequence, live):
            self._known = (at.state.sequence, live)
            self._recorded = _recorded(session, live)
            self.headline = account.headline(at, run_state(at, live))
        elif not live:
            return False
        rows = self._recorded | _working(at, self._recorded, activity or {})
        self.rows = dict(sorted(rows.items(), key=lambda item: ORDER.index(item[1].state)))
        self.spent = account.cost_line(session, live=live)
        if running := sum(worker["cost"] or 0 for worker in (activity or {}).get("workers", ())):
            self.spent += f", and ${running:.2f} in running calls"
        queue = [(entry["stage"], entry["unit"]) for entry in (activity or {}).get("queue", ())]
        places = {key: place for place, key in enumerate(queue)}
        names = [at.name(step) for step in sorted(at.queued, key=lambda step: places.get(step.key, len(queue)))]
        self.queue = f"Landing queue ({len(names)}): {', '.join(names)}" if names else "Landing queue: empty"
        self.notice = self._notice(at, activity)
        return True

    def _notice(self, at: Position, activity: dict[str, Any] | None) -> str:
        run = at.run
        if activity is None:
            if at.done:
                return f"`{command_on(run, 'land')}` merges it." if run.has_unmerged_work else ""
            return "" if run.conducted else f"Nothing is running; `{command_on(run, 'run')}` goes on."
        if time.monotonic() - self.pulse.heard > SILENCE:
            return "The dispatcher is silent. Suspended?"
        for harness, until in at.run.paused.items():
            if until > time.time():
                return f"{harness} is at its usage limit for another {duration(until - time.time())}."
        return "" if activity.get("ready", True) else "Checking the base…"


def _recorded(session: Session, live: bool) -> dict[str, Row]:
    at = session.at
    units = unit_states(at, live)
    rows = {at.name(step): _row(at, step, units) for step in in_plan_order(at)}
    for decision in decisions(session):
        row = rows.get(decision.name, Row(decision.name, "", source=decision.source))
        rows[decision.name] = replace(row, state=decision.kind, text=decision.text, subject=decision.steps)
    return rows


def _row(at: Position, step: Step, units: dict[str, str]) -> Row:
    state: str = step.state
    text = step.reason or step.summary
    if step.state == "done" and step.commits:
        state = "landed"
    elif step.state == "pending" and step.workspace and at.run.conducted:
        state, text = "running", "in the conductor's hands"
    elif step.state == "pending":
        needs = at.route.units[step.unit].depends_on if step.unit else ()
        awaited = [name for name in needs if not at.step(step.stage, name).settled]
        state = "blocked" if units.get(step.unit) == "blocked" else "pending"
        text = _why_pending(step, awaited)
    name = at.name(step)
    return Row(name, state, text, busy_seconds([*step.calls]), Total().plus(step.calls), name)


def _why_pending(step: Step, awaited: list[str]) -> str:
    if step.asking:
        return "needs an answer"
    return f"after {', '.join(awaited)}" if awaited else step.feedback


def _working(at: Position, recorded: dict[str, Row], activity: dict[str, Any]) -> dict[str, Row]:
    """The rows that the dispatcher knows more about. It may be a moment behind the journal, which then wins."""
    if not activity:
        return {}
    rows, crews = {}, defaultdict(list)
    for worker in activity.get("workers", ()):
        crews[worker["stage"], worker["unit"]].append(worker)
    for step in at.state.steps.values():
        if step.leases and (row := recorded.get(at.name(step))):
            crew = crews[step.key]
            total = replace(
                row.total,
                calls=row.total.calls + len(crew),
                cost=row.total.cost + sum(one["cost"] or 0 for one in crew),
                unpriced=row.total.unpriced + sum(one["cost"] is None for one in crew),
            )
            text = "; ".join(_doing(step, worker) for worker in crew)
            if step.failures:
                text = f"(after {counted(step.failures, 'failure')}) {text}"
            seconds = row.seconds + max((one["seconds"] for one in crew), default=0)
            rows[row.name] = replace(row, state="running", text=text, seconds=seconds, total=total)
    checking = {(entry["stage"], entry["unit"]) for entry in activity.get("queue", ()) if entry["checking"]}
    names = (at.name(step) for step in at.queued if step.key in checking)
    return rows | {name: replace(recorded[name], state="checking") for name in names}


def _doing(step: Step, worker: dict[str, Any]) -> str:
    activity = worker["activity"] or "working"
    return activity if step.turn == "lead" else f"{worker['agent']}: {activity}"
