"""`swarm land`."""

import os

import click

from swarm.cli.common import note, on_run, result
from swarm.dispatcher import merge
from swarm.dispatcher.intake import require_person
from swarm.dispatcher.session import Session
from swarm.engine.status import unit_states


@click.command()
@click.option("--squash", is_flag=True, help="Make one commit of it all.")
@on_run
def land(session: Session, squash: bool) -> None:
    """Merge what has landed into the branch that the run started from.

    If that branch has moved, the merged result must pass the checks first.
    """
    require_person(session.repo, os.getpid())
    result(merge.land(session, squash=squash))
    if missing := [name for name, state in unit_states(session.at, live=False).items() if state != "landed"]:
        note(f"Not included, since they have not landed: {', '.join(missing)}.")
