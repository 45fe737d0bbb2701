"""What a live dispatcher does with each request that comes through its control socket."""

import os
from typing import Any

from swarm.dispatcher.loop import Dispatcher
from swarm.dispatcher.reporting import intake
from swarm.dispatcher.staffing.crew import Crew
from swarm.dispatcher.tasks import blocking
from swarm.engine.reports import Finished, Report
from swarm.workers.callers import workers_above


async def answer(dispatcher: Dispatcher, request: dict[str, Any], pid: int) -> dict[str, Any]:
    if request["command"] == "activity":
        return {"pid": os.getpid(), "ready": dispatcher.ready, **dispatcher.activity()}
    dispatcher.callers += 1
    try:
        return await _obey(dispatcher, request, pid)
    finally:
        dispatcher.callers -= 1
        dispatcher.tasks.wake()


async def _obey(dispatcher: Dispatcher, request: dict[str, Any], pid: int) -> dict[str, Any]:
    report = None
    if request["command"] == "report":
        report = intake.FROM_OUTSIDE[request["kind"]].model_validate(request["report"])
    if isinstance(report, Finished):
        report = report.model_copy(update={"lease": None, "spend": None})
        if await _take_as_claim(dispatcher.crew, report, pid):
            return {"claimed": True}
    await blocking(intake.require_person, dispatcher.session.repo, pid)
    if report:
        await _accept(dispatcher, report)
    elif request["command"] == "pause":
        dispatcher.crew.halted = "Paused by a person."
    elif request["command"] == "stop":
        dispatcher.interrupt()
    return {"pid": os.getpid()}


async def _take_as_claim(crew: Crew, report: Finished, pid: int) -> bool:
    """Whether it is an agent's report on its own step. That is kept with its lease, and judged when it finishes."""
    workers = {worker.pid for worker in await blocking(workers_above, pid)}
    for lease in crew.leases:
        if lease.handle.pid in workers and lease.step.key == (report.stage, report.unit):
            lease.claim = report
            return True
    return False


async def _accept(dispatcher: Dispatcher, report: Report) -> None:
    session = dispatcher.session
    async with dispatcher.tasks.turn:
        evidence = await blocking(intake.gather, session, session.at, report)
        intake.accept(session, report, evidence)
    intake.follow_policy(session, attended=dispatcher.sitting.attended)
