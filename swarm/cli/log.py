"""`swarm log` and `swarm diff`."""

import json
import os
import sys
import time
from dataclasses import asdict

import click

from swarm.cli.common import name_argument, note, on_run
from swarm.cli.views import changes
from swarm.cli.views.trail import Trail
from swarm.dispatcher.reporting.control import is_live
from swarm.dispatcher.session import Session
from swarm.engine.status import run_state

POLL = 0.2  # seconds


@click.command()
@name_argument(required=False)
@click.option("-f", "--follow", is_flag=True, help="Go on until the unit, the stage or the run ends.")
@click.option("--json", "as_json", is_flag=True, help="Print the events alone, one JSON object a line.")
@on_run
def log(session: Session, name: str | None, follow: bool, as_json: bool) -> None:
    """Show the audit trail, or what one unit's agents and checks printed.

    \b
    swarm log                  every event and decision
    swarm log -f billing-api   a unit's events, agent log and check log, as they come
    swarm log checks           the checks of the base and of the result
    swarm log -f --json        events for a script
    """
    trail = Trail(session, name)
    while True:
        last_round = not follow or _is_over(trail)  # asked first, so that the last lines are read after the end
        lines = (json.dumps(asdict(entry)) for entry in trail.new_events()) if as_json else trail.new_lines()
        for line in lines:
            sys.stdout.write(f"{line}\n")
        if last_round:
            return
        sys.stdout.flush()
        time.sleep(POLL)


def _is_over(trail: Trail) -> bool:
    live = is_live(trail.session)
    trail.session.journal.refresh()
    if not live and run_state(trail.session.at, live) != "running":
        return True
    steps = trail.steps
    return bool(steps) and (all(step.settled for step in steps) or {s.state for s in steps} == {"failed"})


@click.command()
@name_argument(required=False)
@click.option("--stat", is_flag=True, help="List the changed files, without their lines.")
@on_run
def diff(session: Session, name: str | None, stat: bool) -> None:
    """Show what a unit or a stage changed, landed or not. With no name: all that the run has landed.

    \b
    swarm diff billing-api
    swarm diff --stat
    swarm diff ledger | git apply
    """
    at_terminal, empty = sys.stdout.isatty(), True
    whole = "--patch" if at_terminal else "--binary"  # which `git apply` needs
    for line in changes.patch(session, name, "--stat" if stat else whole):
        empty = False
        if at_terminal or stat:
            text, colour = changes.shown(line)
            click.echo(click.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text)
        else:
            sys.stdout.buffer.write(line)
    if empty:
        note(f"{name} has changed no source. `swarm status` lists its documents." if name else "Nothing has landed.")
