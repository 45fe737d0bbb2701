"""Changing one's mind halfway: corrections, cancellations, reverts, jumps, settings, pausing and stopping."""

import time

import click

from swarm.cli.common import DEPTHS, TEXT, at_terminal, message_option, name_argument, note, on_run, result
from swarm.cli.decide import deliver
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.engine.graph import Depth
from swarm.engine.names import step_named, steps_named
from swarm.engine.reports import Cancel, Finished, Jump, Reopen, Reshape, Revert
from swarm.engine.state import Autonomy
from swarm.engine.transitions.course import jump_effects
from swarm.errors import NEEDS_A_PERSON, BadInput

yes_option = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")


def _confirmed(yes: bool) -> bool:
    if yes or (at_terminal() and click.confirm("Go ahead?", err=True)):
        return True
    note("Nothing was changed." + ("" if at_terminal() else " Pass --yes to go ahead."))
    return False


@click.command()
@name_argument()
@click.argument("correction", type=TEXT)
@on_run
def tell(session: Session, name: str, correction: str) -> None:
    """Send a unit a correction. A running agent is stopped and goes on with it, at no cost in attempts.

    \b
    swarm tell billing-api "Use the existing Money type"
    """
    step = step_named(session.at, name)
    deliver(
        session,
        Reopen(stage=step.stage, unit=step.unit, note=correction),
        f"{session.at.name(step)} starts again from its saved work, with your correction.",
    )


@click.command()
@name_argument()
@message_option("Why.")
@on_run
def cancel(session: Session, name: str, message: str) -> None:
    """Stop a unit and save its work. What depends on it waits until you retry or skip it."""
    step = step_named(session.at, name)
    deliver(session, Cancel(steps=(step.key,), note=message), f"Cancelled {session.at.name(step)}.")


@click.command()
@name_argument()
@message_option("Why.")
@on_run
def skip(session: Session, name: str, message: str) -> None:
    """Leave a unit or a stage out. What depends on it goes ahead without it."""
    steps = tuple(step.key for step in steps_named(session.at, name))
    deliver(session, Cancel(steps=steps, skip=True, note=message), f"Skipped {name}.")


@click.command("open")
@name_argument()
@click.option("--done", is_flag=True, help="Hand the worktree back, for its work to be checked and landed.")
@message_option("With --done: what you changed.")
@on_run
def open_step(session: Session, name: str, done: bool, message: str) -> None:
    """Take over a failed or held unit in a worktree. Your fix goes through the same checks.

    \b
    cd "$(swarm open ledger)"
    swarm open ledger --done
    """
    from swarm.dispatcher.conducting import workspaces

    step = step_named(session.at, name)
    if not done:
        result(workspaces.open_by_hand(session, step))
        note("The unit's work is in that worktree. When it is mended, run this command again with --done.")
        return
    if step.hold != "opened":
        raise BadInput(f"{name} has not been opened.", "Run this command without --done first.")
    report = Finished(stage=step.stage, unit=step.unit, outcome="completed", text=message or "Mended by a person.")
    deliver(session, report, f"{name} is handed back.")
    workspaces.release_unused(session)


@click.command()
@name_argument()
@yes_option
@on_run
def revert(session: Session, name: str, yes: bool) -> int:
    """Take a landed unit out again, by a commit that must pass the checks like any other."""
    from swarm.dispatcher.landing.candidates import undoing

    at = session.at
    step = step_named(at, name)
    work, dependents = undoing(session.repo.committer, at, step), at.dependents(step)
    landed = [at.name(other) for other in dependents if other.state == "done"]
    waiting = [at.name(other) for other in dependents if other.state != "done"]
    result(f"Reverting {name} undoes its changes to {', '.join(step.files)}.")
    result(f"Landed units that depend on it, and stay: {', '.join(landed) or 'none'}.")
    result(f"Units that depend on it, and will be skipped: {', '.join(waiting) or 'none'}.")
    if not _confirmed(yes):
        return NEEDS_A_PERSON
    deliver(session, Revert(stage=step.stage, unit=step.unit, work=work), "The revert is queued for its checks.")
    return 0


@click.command()
@name_argument()
@yes_option
@on_run
def jump(session: Session, name: str, yes: bool) -> int:
    """Go forward or back to a stage, seeing first what that skips or makes stale."""
    skipped, stale = jump_effects(session.at, name)
    result(f"Skipped: {', '.join(skipped) or 'nothing'}\nStale, and done again: {', '.join(stale) or 'nothing'}")
    if not _confirmed(yes):
        return NEEDS_A_PERSON
    deliver(session, Jump(stage=name), f"Jumped to {name}.")
    return 0


@click.command("set")
@click.option("-j", "--jobs", type=click.IntRange(min=1), help="Agents at once.")
@click.option("--scope", help="The scope. Stages that have begun stay in the run.")
@click.option("--depth", type=DEPTHS, help="How thorough further documents are.")
@click.option("--autonomy", type=click.Choice(["gated", "autonomous"]), help="Who approves gates.")
@click.option("--on", multiple=True, metavar="STAGE", help="Add a stage.")
@click.option("--off", multiple=True, metavar="STAGE", help="Leave out a stage that has not begun.")
@on_run
def set_course(
    session: Session,
    jobs: int | None,
    scope: str | None,
    depth: Depth | None,
    autonomy: Autonomy | None,
    on: tuple[str, ...],
    off: tuple[str, ...],
) -> None:
    """Change the run's jobs, scope, depth, autonomy or stages, keeping its progress.

    \b
    swarm set --jobs 8
    swarm set --scope mvp --off rough-mockups
    """
    stages = dict.fromkeys(on, True) | dict.fromkeys(off, False)
    report = Reshape(scope=scope, depth=depth, autonomy=autonomy, stages=stages, jobs=jobs)
    if not report.model_dump(exclude_defaults=True):
        raise BadInput("Nothing to set.", "See `swarm set --help`.")
    deliver(session, report, "Changed.")


@click.command()
@on_run
def pause(session: Session) -> None:
    """Start nothing more: running agents finish, their work lands, and the dispatcher ends."""
    live = control.request(session, "pause")
    result(
        "Pausing once the running agents have finished. To go on, run `swarm run`." if live else "Nothing is running."
    )


@click.command()
@on_run
def stop(session: Session) -> None:
    """End the dispatcher and its agents now. Their work is saved, and no attempt is spent."""
    if not control.request(session, "stop"):
        result("Nothing is running.")
        return
    while control.is_live(session):
        time.sleep(0.05)
    result(f"Stopped {session.run.id}. To go on, run `swarm run`.")
