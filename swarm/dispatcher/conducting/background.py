"""The detached dispatcher that works for a conductor."""

import subprocess
import time
from pathlib import Path

from swarm.dispatcher.conducting.conductor import has_delegated_work
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import PROGRAM, Session
from swarm.errors import INTERRUPTED, SwarmError
from swarm.text import tail

LONGEST_WAIT = 90  # seconds; a harness ends commands that take much longer


def let_dispatcher_work(session: Session) -> None:
    """Start or join the detached dispatcher, until the conductor has something to do or the wait is up."""
    deadline, seen = time.monotonic() + LONGEST_WAIT, -1
    started: subprocess.Popen[bytes] | None = None
    log = session.log_of("dispatcher")
    while time.monotonic() < deadline:
        status = started.poll() if started else None
        session.journal.refresh()
        if seen != session.journal.state.sequence or status is not None:
            seen = session.journal.state.sequence
            if session.run.halted or status == INTERRUPTED or not has_delegated_work(session):
                return
            if status and not control.is_live(session):
                raise SwarmError(f"The dispatcher stopped:\n{tail(log.read_text(errors='replace'), 3000)}")
            if status is not None:
                started = None
        if not started and not control.is_live(session):
            started = _start_dispatcher(session, log)
        time.sleep(0.03)


def _start_dispatcher(session: Session, log: Path) -> subprocess.Popen[bytes]:
    log.parent.mkdir(exist_ok=True)
    with log.open("wb") as out:
        return subprocess.Popen(
            (*PROGRAM, "serve", "--run", session.run.id),
            cwd=session.repo.checkout,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
