"""`swarm watch`."""

import sys

import click

from swarm.cli.common import on_run
from swarm.dispatcher.session import Session
from swarm.errors import BadInput


@click.command()
@on_run
def watch(session: Session) -> int:
    """See the run live, open logs and diffs, and approve, reject or retry. Leaving it stops nothing."""
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise BadInput("`swarm watch` needs a terminal.", "In a script, use `swarm log -f` or `swarm status --json`.")
    from swarm.cli.views.live import Watch

    app = Watch(session)
    app.run()
    return app.return_code or 0
