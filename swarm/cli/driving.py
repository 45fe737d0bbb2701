"""Sees a launched run through: preview, dispatcher, a person's decisions at the terminal, and the closing account."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from filelock import FileLock

from swarm.cli import account, prompts
from swarm.cli.common import F, at_terminal, note, result
from swarm.cli.detach import ERROR, LOCK
from swarm.cli.preview import preview
from swarm.cli.progress import showing_progress
from swarm.config import Config
from swarm.dispatcher.delivery.merge import land
from swarm.dispatcher.dispatch import AlreadyRunning, dispatch
from swarm.dispatcher.loop import Dispatcher, Sitting
from swarm.dispatcher.notify import Notifier
from swarm.dispatcher.reporting.control import is_live
from swarm.dispatcher.reporting.intake import require_person
from swarm.dispatcher.session import Session, current_run
from swarm.dispatcher.starting.launch import Launch, Request, discard
from swarm.dispatcher.starting.preflight import outfit
from swarm.engine.state import Options
from swarm.engine.status import run_state
from swarm.errors import INTERRUPTED, BadInput, SwarmError

_OPTIONS = (
    click.option("-j", "--jobs", type=click.IntRange(min=1), help="Agents at once. Default: from swarm.toml, or 4."),
    click.option("--harness", help="claude, codex, gemini, opencode, or one from swarm.toml."),
    click.option("--cluster", metavar="ADDRESS", help="Run attempts and checks on this Ray cluster."),
    click.option("--base", metavar="REF", help="The commit to start from. Default: HEAD."),
    click.option("--allow-red-base", is_flag=True, help="Start although a check fails; it binds from its first pass."),
    click.option("--no-check", is_flag=True, help="Run without the project's checks. The result is unverified."),
)


def run_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def request_of(flags: dict[str, Any]) -> Request:
    options = {name: flags.pop(name, None) for name in ("harness", "jobs", "cluster")}
    return Request(options=Options(**options), **flags)


def begin(launch: Launch, config: Config, request: Request, *, agents: bool = True) -> tuple[Session, Sitting, str]:
    """The open run, how to dispatch it, and the run that was current before."""
    require_person(launch.repo, os.getpid())
    if launch.session and not request.conducted and is_live(launch.session):
        raise AlreadyRunning.of(launch.session)
    at = launch.at
    kit = outfit(launch.repo, config, at, agents=agents and not at.done)
    if not at.done:
        note(preview(launch, config, request, in_full=False, agents=agents))
    former = current_run(launch.repo)
    return launch.open(), Sitting(launch.began, kit, attended=request.conducted, before=launch.before), former


def sit(session: Session, sitting: Sitting, former: str) -> str:
    """Dispatch with progress shown. A run that is refused before any step has begun is taken back."""
    try:
        with showing_progress(session, live=sitting.attended) as show_activity:

            def on_ready(dispatcher: Dispatcher) -> None:
                sitting.on_ready(dispatcher)
                show_activity(dispatcher)

            return dispatch(session, replace(sitting, on_ready=on_ready))
    except BadInput:
        if {entry.name for entry in session.journal.entries() if entry.stage} <= {"carried"}:
            discard(session, former)
        raise


def drive(
    launch: Launch, config: Config, request: Request, *, merge: bool, let_go: Callable[[Path], None] | None = None
) -> int:
    """`let_go` is for a detached run: it frees the terminal once the base has passed."""
    session, sitting, former = begin(launch, config, request)
    in_background = FileLock(session.folder / LOCK)

    def detach(_: object) -> None:
        (session.folder / ERROR).unlink(missing_ok=True)
        if let_go:
            in_background.acquire()
            result(f"{session.run.id} goes on in the background. `swarm wait` joins it, and `swarm stop` ends it.")
            let_go(session.log_of("dispatcher"))

    attended = at_terminal() and not let_go
    sitting, notifier = replace(sitting, attended=attended, on_ready=detach), Notifier(session)
    try:
        while (ending := sit(session, sitting, former)) == "idle" and attended and prompts.ask_person(session):
            began = sitting.began.model_copy(update={"proof": session.run.proof, "options": session.run.options})
            sitting = replace(sitting, began=began, before=())
        if ending == "idle" and merge and session.at.done:
            note(land(session))
    except (BadInput, AlreadyRunning):
        raise
    except (SwarmError, OSError) as error:
        with suppress(OSError):
            (session.folder / ERROR).write_text(str(error), errors="replace")
        notifier.close("failed", str(error))
        raise
    state = run_state(session.at, live=False)
    event = "paused" if session.run.halted or state == "parked" else state
    notifier.close(
        "" if ending == "interrupted" else event, f"{account.headline(session.at, state)} {session.run.halted}".strip()
    )
    result(account.closing(session))
    return INTERRUPTED if ending == "interrupted" else account.exit_status(session.at)
