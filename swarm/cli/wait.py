"""`swarm wait`."""

import time

import click
from filelock import FileLock

from swarm.cli import account
from swarm.cli.common import note, on_run, result
from swarm.cli.detach import ERROR, LOCK
from swarm.cli.progress import BOOKKEEPING, event_line
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.engine.status import run_state
from swarm.errors import FAILED, INTERRUPTED


@click.command()
@on_run
def wait(session: Session) -> int:
    """Join a detached run: show its progress, and exit with its status. Ctrl-C leaves it running."""
    live = True
    while live:
        live, seen = control.is_live(session), session.journal.state.sequence
        session.journal.refresh()
        for entry in session.journal.entries(after=seen)[: session.journal.state.sequence - seen]:
            if entry.name not in BOOKKEEPING:
                note(event_line(session, entry))
        if live:
            time.sleep(0.1)
    with FileLock(session.folder / LOCK):  # held until a detached run has merged and notified
        session.journal.refresh()
    result(account.closing(session))
    failure = session.folder / ERROR
    if failure.exists():
        note(f"error: {failure.read_text()}")
        return FAILED
    return INTERRUPTED if run_state(session.at, live=False) == "interrupted" else account.exit_status(session.at)
