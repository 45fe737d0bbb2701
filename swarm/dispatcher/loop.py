"""The dispatcher: one loop that asks the engine what is ready, starts it, and lands what comes back."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from swarm.dispatcher.jobs import Site
from swarm.dispatcher.landing import branch, milestones
from swarm.dispatcher.landing.checker import Checker
from swarm.dispatcher.landing.queue import LandingQueue
from swarm.dispatcher.reporting import intake
from swarm.dispatcher.session import Session
from swarm.dispatcher.staffing.crew import Crew
from swarm.dispatcher.staffing.warming import warm_slots
from swarm.dispatcher.starting.preflight import Outfit
from swarm.dispatcher.tasks import Halt, Tasks, blocking
from swarm.engine.reports import Began, Elapsed, Report
from swarm.errors import SwarmError
from swarm.workers.process import Handle

TICK = 30  # seconds between records of the time spent


@dataclass(frozen=True)
class Sitting:
    """How this dispatcher was asked to work."""

    began: Began
    outfit: Outfit
    attended: bool = False
    before: tuple[Report, ...] = ()  # to report once the run is ours
    on_ready: Callable[["Dispatcher"], object] = lambda dispatcher: None


class Dispatcher:
    def __init__(self, session: Session, sitting: Sitting, site: Site, tasks: Tasks) -> None:
        session.journal.refresh()
        self.session = session
        self.sitting = sitting
        self.site = site
        self.tasks = tasks
        self.checker = Checker(site, sitting.outfit.hook)
        self.crew = Crew(session, site, tasks, sitting.outfit.harness, sitting.outfit.furnishing.secrets)
        self.queue = LandingQueue(session, self.checker, tasks)
        self.interrupted = False
        self.ready = False  # until the base has been checked
        self._verifying = False
        self.callers = 0  # those who wait for an answer, and so keep the loop going
        self._ticked = time.monotonic()

    async def run(self) -> None:
        tasks = self.tasks
        try:
            await self._begin()
            while not tasks.stopping and await self._pass():
                await tasks.changed(within=min(self.crew.next_deadline(), TICK))
        except Exception as error:
            tasks.stop(error)
        while tasks.handles:
            await tasks.changed(within=TICK)
        try:
            await self._end()
        except (SwarmError, OSError) as error:
            tasks.error = tasks.error or error

    async def _begin(self) -> None:
        session = self.session
        async with self.tasks.turn:
            await blocking(self.site.recover)
            branch.reconcile(session)
            for report in (self.sitting.began, *self.sitting.before):
                session.report(report)
        at, base = session.at, Handle()
        if at.run.proof.base_checked or at.run.new_project or not at.writes_source:
            self._become_ready()
            return
        self.tasks.require_room()

        def finish(checked: Report) -> None:
            if not base.stopped:
                session.report(checked)
                self._become_ready()

        self.tasks.start(base, lambda: milestones.check_base(session, at, self.checker, base), finish)
        warm_slots(self.crew, self.queue)

    def _become_ready(self) -> None:
        self.ready = True
        self.sitting.on_ready(self)

    async def _pass(self) -> bool:
        """Start all that can start. Says whether anything is left to wait for."""
        session, crew = self.session, self.crew
        if time.monotonic() - self._ticked >= TICK:
            self._tick()
        if not self.ready:
            return True
        while not self.tasks.stopping:
            intake.follow_policy(session, attended=self.sitting.attended)
            crew.staff()
            staffed = session.journal.state.sequence
            await self.queue.advance()
            if staffed == session.journal.state.sequence:
                break
        self._verify()
        return bool(self.tasks.handles or self.callers or crew.awaits_provider or self.tasks.pending)

    def _verify(self) -> None:
        at, handle = self.session.at, Handle()
        if self._verifying or not at.finished or at.done or at.run.problem:
            return
        self._verifying = True

        def finish(report: Report) -> None:
            self._verifying = False
            if not handle.stopped and self.session.at.finished and self.session.run.tip == at.run.tip:
                self.session.report(report)

        self.tasks.start(handle, lambda: milestones.check_result(self.session, at, self.checker, handle), finish)

    async def _end(self) -> None:
        tasks = self.tasks
        if tasks.error:
            with suppress(SwarmError, OSError):  # a task that broke off has left its work in its slot
                await blocking(self.site.recover)
            try:
                tasks.require_room()
            except Halt as full:  # the cause of whatever broke
                tasks.error = full
        self._tick(ended=True, halted=self._why_halted())

    def _why_halted(self) -> str:
        if self.interrupted or self.session.at.done:
            return ""
        if isinstance(self.tasks.error, Halt):
            return str(self.tasks.error)
        return self.crew.halted or self.crew.withheld

    def _tick(self, *, ended: bool = False, halted: str = "") -> None:
        before, self._ticked = self._ticked, time.monotonic()
        self.session.report(Elapsed(seconds=self._ticked - before, ended=ended, halted=halted))

    def interrupt(self) -> None:
        self.interrupted = True
        self.tasks.stop()

    def activity(self) -> dict[str, Any]:
        """What the journal doesn't know: what each worker and the queue are doing at this moment."""
        workers = [
            {
                "stage": lease.step.stage,
                "unit": lease.step.unit,
                "agent": lease.directive.agent,
                "activity": lease.progress.activity,
                "seconds": time.monotonic() - lease.clock,
                "cost": lease.progress.usage.cost,
                "tokens": lease.progress.usage.tokens,
            }
            for lease in sorted(self.crew.leases, key=lambda lease: lease.number)
        ]
        queue = [
            {"stage": entry.step.stage, "unit": entry.step.unit, "checking": entry.trial in self.queue.trials}
            for entry in list(self.queue.entries)
        ]
        return {"workers": workers, "queue": queue}
