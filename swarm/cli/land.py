"""`swarm land`."""

import os

import click

from swarm.cli.common import note, on_run, result
from swarm.dispatcher.delivery import forge, merge
from swarm.dispatcher.reporting.intake import require_person
from swarm.dispatcher.session import Session
from swarm.engine.status import unit_states
from swarm.errors import BadInput


@click.command()
@click.option("--squash", is_flag=True, help="Make one commit of it all.")
@click.option("--pr", is_flag=True, help="Instead, push the run's branch and open or update a pull request.")
@click.option("--remote", metavar="NAME", help="With --pr: where to push. Default: your branch's remote, or origin.")
@click.option("--forge", "kind", type=click.Choice(list(forge.FORGES)), help="With --pr. Default: by the remote's URL.")
@on_run
def land(session: Session, squash: bool, pr: bool, remote: str | None, kind: str | None) -> None:
    """Merge what has landed into the branch that the run started from.

    If that branch has moved, the merged result must pass the checks first. Only --pr pushes anything.

    \b
    swarm land --squash
    swarm land --pr --remote upstream
    """
    require_person(session.repo, os.getpid())
    if pr:
        from swarm.cli.views.summary import markdown

        result(forge.propose(session, markdown(session), remote=remote, kind=kind, squash=squash))
    elif remote or kind:
        raise BadInput("--remote and --forge are for a pull request.", "Add --pr, or leave them out to merge here.")
    else:
        result(merge.land(session, squash=squash))
    states = unit_states(session.at, live=False)
    included = {step.unit for step in session.at.all_steps() if step.commits}
    if missing := [name for name, state in states.items() if state != "landed" and name not in included]:
        note(f"Not included, since they have not landed: {', '.join(missing)}.")
