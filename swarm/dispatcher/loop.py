"""The dispatcher: one loop that asks the engine what is ready, starts it, and lands what comes back."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import anyio
import anyio.abc
from filelock import FileLock, Timeout

from swarm.dispatcher import branch, intake, milestones
from swarm.dispatcher.checker import Checker
from swarm.dispatcher.crew import Crew
from swarm.dispatcher.jobs import Site, Start
from swarm.dispatcher.preflight import Outfit
from swarm.dispatcher.queue import LandingQueue
from swarm.dispatcher.server import serving
from swarm.dispatcher.session import Session
from swarm.dispatcher.tasks import Halt, Tasks, blocking
from swarm.engine.reports import Began, Elapsed, Finished, Report
from swarm.errors import SwarmError
from swarm.workers.callers import workers_above
from swarm.workers.process import Handle

TICK = 30  # seconds between records of the time spent


class AlreadyRunning(SwarmError):
    pass


@dataclass(frozen=True)
class Sitting:
    """How this dispatcher was asked to work."""

    began: Began
    outfit: Outfit
    attended: bool = False
    before: tuple[Report, ...] = ()  # to report once the run is ours
    on_ready: Callable[["Dispatcher"], object] = lambda dispatcher: None


def dispatch(session: Session, sitting: Sitting) -> Literal["idle", "interrupted"]:
    """Work until nothing more can be done without a person."""
    try:
        with FileLock(session.folder / "lock", timeout=0.2):
            site = sitting.outfit.open_site(session)
            try:
                interrupted, error = anyio.run(_sit, session, sitting, site)
            finally:
                site.close()
    except Timeout:
        hint = "`swarm watch` shows it, and `swarm stop` ends it."
        raise AlreadyRunning(f"The run {session.run.id} has a dispatcher already.", hint) from None
    if error and not isinstance(error, Halt):
        raise error
    return "interrupted" if interrupted else "idle"


async def _sit(session: Session, sitting: Sitting, site: Site) -> tuple[bool, Exception | None]:
    async with anyio.create_task_group() as group:
        dispatcher = Dispatcher(session, sitting, site, Tasks(group, sitting.outfit.disks))
        await group.start(dispatcher.heed_signals)
        async with serving(session.folder, dispatcher.answer):
            await dispatcher.run()
        group.cancel_scope.cancel()
    return dispatcher.interrupted, dispatcher.tasks.error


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
        self._preparing = True
        self._verifying = False
        self._callers = 0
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

    async def _end(self) -> None:
        tasks = self.tasks
        if tasks.error:
            with suppress(SwarmError, OSError):  # a task that broke off has left its work in its slot
                await blocking(self.site.recover)
            try:
                tasks.require_room()
            except Halt as full:  # the cause of whatever broke
                tasks.error = full
        halted = str(tasks.error) if isinstance(tasks.error, Halt) else self.crew.halted or self.crew.withheld
        self._tick(ended=True, halted="" if self.interrupted or self.session.at.done else halted)

    async def _begin(self) -> None:
        session = self.session
        async with self.tasks.turn:
            await blocking(self.site.recover)
            branch.reconcile(session)
            for report in (self.sitting.began, *self.sitting.before):
                session.report(report)
        at, base = session.at, Handle()
        if at.run.proof.base_checked or at.run.new_project or not at.writes_source:
            self._ready()
            return
        self.tasks.require_room()

        def finish(checked: Report) -> None:
            if not base.stopped:
                session.report(checked)
                self._ready()

        self.tasks.start(base, lambda: milestones.check_base(session, at, self.checker, base), finish)
        self._warm_slots()

    def _warm_slots(self) -> None:
        """While the base is checked, get ready the slots that the first steps and their checks will need."""
        at, setup = self.session.at, self.session.run.proof.setup
        first = [] if at.run.conducted else [step for slug in at.steps for step in at.open_steps(slug)]
        sources = [at.route.stages[step.stage].writes_source for step in first[: self.crew.jobs]]
        for number, writes in enumerate(sources, 1):
            self._warm(self.crew, Start("", at.run.tip, setup=setup if writes else None, slot=f"work-{number}"))
        # Without a set-up a check slot is quickly made, and often never needed.
        for number in range(2, min(sum(sources), self.session.config.check_jobs) + 1) if setup else ():
            self._warm(self.queue, Start("", at.run.tip, setup=setup, slot=f"check-{number}"))

    def _warm(self, user: Crew | LandingQueue, start: Start) -> None:
        handle, log = Handle(), self.session.log_of("setup")
        user.warming += 1

        def finish(_: None) -> None:
            user.warming -= 1

        self.tasks.start(handle, lambda: self.site.warm(start, handle, log), finish)

    def _ready(self) -> None:
        self._preparing = False
        self.sitting.on_ready(self)

    async def _pass(self) -> bool:
        """Start all that can start. Says whether anything is left to wait for."""
        session, crew = self.session, self.crew
        if time.monotonic() - self._ticked >= TICK:
            self._tick()
        if self._preparing:
            return True
        while not self.tasks.stopping:
            intake.follow_policy(session, attended=self.sitting.attended)
            crew.staff()
            staffed = session.journal.state.sequence
            await self.queue.advance()
            if staffed == session.journal.state.sequence:
                break
        self._verify()
        return bool(self.tasks.handles or self._callers or crew.awaits_provider or self.tasks.pending)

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

    def _tick(self, *, ended: bool = False, halted: str = "") -> None:
        before, self._ticked = self._ticked, time.monotonic()
        self.session.report(Elapsed(seconds=self._ticked - before, ended=ended, halted=halted))

    def interrupt(self) -> None:
        self.interrupted = True
        self.tasks.stop()

    async def heed_signals(self, task_status: anyio.abc.TaskStatus[None]) -> None:
        # Under nohup, a closing terminal is meant to change nothing.
        hangup = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup) as signals:
            task_status.started()
            async for _ in signals:
                self.interrupt()

    async def answer(self, request: dict[str, Any], pid: int) -> dict[str, Any]:
        if request["command"] == "activity":
            return {"pid": os.getpid(), "ready": not self._preparing, **self.activity()}
        self._callers += 1
        try:
            return await self._obey(request, pid)
        finally:
            self._callers -= 1
            self.tasks.wake()

    async def _obey(self, request: dict[str, Any], pid: int) -> dict[str, Any]:
        session, report = self.session, None
        if request["command"] == "report":
            report = intake.FROM_OUTSIDE[request["kind"]].model_validate(request["report"])
        if isinstance(report, Finished):
            report = report.model_copy(update={"lease": None, "spend": None})
            workers = {worker.pid for worker in await blocking(workers_above, pid)}
            for lease in self.crew.leases:
                if lease.handle.pid in workers and lease.step.key == (report.stage, report.unit):
                    lease.claim = report
                    return {"claimed": True}
        await blocking(intake.require_person, session.repo, pid)
        if report:
            async with self.tasks.turn:
                intake.accept(session, report, await blocking(intake.gather, session, session.at, report))
            intake.follow_policy(session, attended=self.sitting.attended)
        elif request["command"] == "pause":
            self.crew.halted = "Paused by a person."
        elif request["command"] == "stop":
            self.interrupt()
        return {"pid": os.getpid()}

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
