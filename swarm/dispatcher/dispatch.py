"""Sets up all that surrounds the loop: the run's lock, the site, signals and the control socket."""

import signal
from functools import partial
from typing import Literal

import anyio
import anyio.abc
from filelock import FileLock, Timeout

from swarm.dispatcher.jobs import Site
from swarm.dispatcher.loop import Dispatcher, Sitting
from swarm.dispatcher.reporting.reception import answer
from swarm.dispatcher.reporting.server import serving
from swarm.dispatcher.session import Session
from swarm.dispatcher.tasks import Halt, Tasks
from swarm.errors import SwarmError


class AlreadyRunning(SwarmError):
    @classmethod
    def of(cls, session: Session) -> "AlreadyRunning":
        hint = "`swarm watch` shows it, and `swarm stop` ends it."
        return cls(f"The run {session.run.id} has a dispatcher already.", hint)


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
        raise AlreadyRunning.of(session) from None
    if error and not isinstance(error, Halt):
        raise error
    return "interrupted" if interrupted else "idle"


async def _sit(session: Session, sitting: Sitting, site: Site) -> tuple[bool, Exception | None]:
    """Errors are returned, since a task group wraps any that is raised in an ExceptionGroup."""
    async with anyio.create_task_group() as group:
        tasks = Tasks(group, sitting.outfit.disks)
        try:
            dispatcher = Dispatcher(session, sitting, site, tasks)
            await group.start(_heed_signals, dispatcher)
            async with serving(session.folder, partial(answer, dispatcher)):
                await dispatcher.run()
        except (SwarmError, OSError) as error:
            return False, error
        finally:
            group.cancel_scope.cancel()
    return dispatcher.interrupted, tasks.error


async def _heed_signals(dispatcher: Dispatcher, task_status: anyio.abc.TaskStatus[None]) -> None:
    heeded = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, a closing terminal changes nothing
        heeded.append(signal.SIGHUP)
    with anyio.open_signal_receiver(*heeded) as signals:
        task_status.started()
        async for _ in signals:
            dispatcher.interrupt()
