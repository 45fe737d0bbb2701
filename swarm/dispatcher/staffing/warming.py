"""While the base is checked, gets ready the slots that the first steps and their checks will need."""

from swarm.dispatcher.jobs import Start
from swarm.dispatcher.landing.queue import LandingQueue
from swarm.dispatcher.staffing.crew import Crew
from swarm.workers.process import Handle


def warm_slots(crew: Crew, queue: LandingQueue) -> None:
    session = crew.session
    at, setup = session.at, session.run.proof.setup
    if at.run.conducted:
        return

    def warm(user: Crew | LandingQueue, slot: str, setup: str | None) -> None:
        start, handle, log = Start("", at.run.tip, setup=setup, slot=slot), Handle(), session.log_of("setup")
        user.warming += 1

        def finish(_: None) -> None:
            user.warming -= 1

        crew.tasks.start(handle, lambda: crew.site.warm(start, handle, log), finish)

    first = [step for slug in at.steps for step in at.open_steps(slug)][: crew.jobs]
    writes_source = [at.route.stages[step.stage].writes_source for step in first]
    for number, writes in enumerate(writes_source, 1):
        warm(crew, f"work-{number}", setup if writes else None)
    if setup:  # without one a check slot is quickly made, and often never needed
        checks_at_once = min(sum(writes_source), session.config.check_jobs)
        for number in range(2, checks_at_once + 1):  # the base has the first
            warm(queue, f"check-{number}", setup)
