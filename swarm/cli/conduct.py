"""A conductor's commands. Each prints one directive as JSON, and exits 1 only with an `error` directive.

`next` is called at every turn of a conversation, so what only the other commands need is imported inside them.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from swarm.cli.common import DEPTHS, TEXT, message_option, note, run_option
from swarm.dispatcher.conducting import background, conductor
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.engine.directives import Directive, Error, Print, to_json
from swarm.errors import BadInput, SwarmError
from swarm.git import Repo
from swarm.text import printable, tail

if TYPE_CHECKING:
    from swarm.engine.reports import Report


def prints_directive(command: Callable[..., Directive], *, error_status: int = 1) -> Callable[..., int]:
    """`error_status` is for an `error` that is the run's state. A refusal of the command itself always exits 1."""

    @functools.wraps(command)
    def printing(**arguments: Any) -> int:
        try:
            directive, status = command(**arguments), error_status
        except (SwarmError, OSError) as error:
            directive, status = Error(message=tail(printable(str(error)), 12_000)), 1
            if isinstance(error, BadInput):  # a person may have typed this one
                note(f"error: {directive.message}")
        click.echo(to_json(directive))
        return status if isinstance(directive, Error) else 0

    return printing


def _after(session: Session, report: "Report") -> Directive:
    if control.submit(session, report).get("claimed"):
        return Print(message="Noted. Your work is judged when you finish.")
    return _going_on(session)


def _going_on(session: Session) -> Directive:
    background.let_dispatcher_work(session)
    conductor.make_ready(session)
    return conductor.next_directive(session)


@click.command()
@click.argument("intent", type=TEXT)
@click.option("--scope", help="The stages to go through. Default: you are asked.")
@click.option("--depth", type=DEPTHS, help="How thorough the documents are. Default: the scope's.")
@click.option("--autonomous", is_flag=True, help="Approve gates by policy.")
@click.option("--new", is_flag=True, help="Start a new run even if this intent has one.")
@click.option("--harness", help="The harness for delegated work.")
@click.option("--base", metavar="REF", help="The commit to start from. Default: HEAD.")
@click.option("--allow-red-base", is_flag=True, help="Start although a check fails; it binds from its first pass.")
@click.option("--no-check", is_flag=True, help="Run without the project's checks. The result is unverified.")
@prints_directive
def init(**flags: Any) -> Directive:
    """Start a run that your own agent chat conducts.

    \b
    swarm init "Add CSV export" --scope express
    """
    from swarm.cli import driving
    from swarm.config import load_config
    from swarm.dispatcher.starting import launch
    from swarm.engine.reports import Resume

    if not flags["intent"].strip():
        raise BadInput("The intent is empty.", "Say what to build.")
    repo = Repo.find(Path.cwd())
    config, request = load_config(repo.checkout), driving.request_of({**flags, "conducted": True})
    prepared = launch.prepare(repo, config, request)
    session, sitting, former = driving.begin(prepared, config, request, agents=False)
    if not control.is_live(session) and driving.sit(session, sitting, former) == "interrupted":
        raise click.Abort
    return _after(session, Resume()) if prepared.session else _going_on(session)


@click.command("next")
@run_option
@prints_directive
def next_command(run_id: str | None) -> Directive:
    """Print the directive that is due. Changes nothing, so it repeats itself."""
    session = Session.open(run_id)
    if warning := session.record.view_warning():
        note(f"warning: {warning}")
    return conductor.next_directive(session)


@click.command("continue")
@click.argument("token")
@run_option
@prints_directive
def continue_command(token: str, run_id: str | None) -> Directive:
    """Print what follows a load-steering directive."""
    return conductor.next_directive(Session.open(run_id), token)


@click.command()
@click.option("--stage", help="The directive's stage.")
@click.option("--unit", default="", help="The directive's unit, if it has one.")
@click.option("--agent", default="", help="The support agent that has finished. Default: the directive's.")
@click.option("--result", type=click.Choice(["completed", "skipped", "asked", "approved", "rejected", "accepted"]))
@click.option("--summary", "--reason", "text", type=TEXT, default="", help="What was done, or why it is skipped.")
@click.option("--user-input", type=TEXT, default="", help="At a gate: the person's own words.")
@click.option("--learn", type=int, multiple=True, metavar="N", help="With an approval: make learning N a rule.")
@click.option("--verdict", type=click.Choice(["READY", "NOT-READY"], case_sensitive=False), help="A review's.")
@click.option("--finding", "findings", type=TEXT, multiple=True, help="A review's finding.")
@click.option("--question", type=TEXT, help="A question for the person, with --default and any --option.")
@click.option("--option", "options", type=TEXT, multiple=True)
@click.option("--default", type=TEXT)
@click.option("--ask", metavar="ID", help="The ask that --answer answers.")
@click.option("--answer", type=TEXT)
@click.option("--skeleton-stance", type=click.Choice(["on", "off", "scope-dependent"]))
@run_option
@prints_directive
def report(run_id: str | None, **given: Any) -> Directive:
    """Report a result, and print the directive that follows.

    \b
    swarm report --stage requirements-analysis --result completed
    swarm report --stage requirements-analysis --result approved --user-input "Looks right"
    swarm report --ask scope --answer bugfix
    """
    from swarm.cli.claims import report_of

    session = Session.open(run_id)
    directive = _after(session, report_of(**given))
    if (given["ask"], given["answer"]) == ("resume", "jump"):
        stages = ", ".join(session.at.steps)
        return Print(message=f"Ask which stage ({stages}). `swarm jump STAGE` shows the effects, and --yes jumps.")
    return directive


@click.command()
@click.option("--stage", help="The stage of the steps to hand over.")
@click.option("--unit", "units", multiple=True, help="Their units.")
@click.option("--role", help="Hand over only this turn, and not the rest of each step.")
@run_option
@functools.partial(prints_directive, error_status=0)
def work(run_id: str | None, stage: str | None, units: tuple[str, ...], role: str | None) -> Directive:
    """Have the dispatcher do what a directive names, and print the directive that follows.

    Returns within 100 seconds. The work goes on, and running it again waits again.
    """
    from swarm.dispatcher.reporting.intake import require_person
    from swarm.engine.reports import Delegate

    session = Session.open(run_id)
    require_person(session.repo, os.getpid())
    steps = [session.at.step(stage, unit) for unit in units or [""]] if stage else []
    if due := tuple(step.key for step in steps if step.state == "pending" and role in (None, step.turn)):
        from swarm.cli.preview import OWN_SUBAGENTS
        from swarm.dispatcher.starting.preflight import cast_harnesses

        try:
            cast_harnesses(session.config, session.graph, session.run.options.harness)
        except BadInput as error:
            raise BadInput(error.message, f"{OWN_SUBAGENTS} `swarm next` repeats the step.") from None
        control.submit(session, Delegate(steps=due, whole=role is None))
    return _going_on(session)


@click.command()
@message_option("A note for whoever resumes.")
@run_option
@prints_directive
def park(message: str, run_id: str | None) -> Directive:
    """Put the run aside until `swarm resume`."""
    from swarm.engine.reports import Park

    return _after(Session.open(run_id), Park(note=message))


@click.command()
@run_option
@prints_directive
def resume(run_id: str | None) -> Directive:
    """Take a run up again, after parking it or in a new conversation."""
    from swarm.engine.reports import Resume

    return _after(Session.open(run_id), Resume())
