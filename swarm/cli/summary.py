"""`swarm summary`."""

import click

from swarm.cli.common import on_run
from swarm.dispatcher.session import Session


@click.command()
@on_run
def summary(session: Session) -> None:
    """Sum the run up: what landed and how it was proved, what needs you, and what it cost."""
    from swarm.cli.views.summary import markdown

    click.echo(markdown(session), nl=False)
