"""`swarm clean`."""

import os
from pathlib import Path

import click

from swarm.cli.common import result
from swarm.dispatcher import clean as cleaning
from swarm.dispatcher.intake import require_person
from swarm.git import Repo


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list.")
def clean(dry_run: bool) -> None:
    """Remove swarm's idle worktrees, and list what is kept and why. Unlanded work stays on its ref."""
    from rich.filesize import decimal

    repo = Repo.find(Path.cwd())
    require_person(repo, os.getpid())
    lines = [
        f"{'kept' if item.kept_because else 'would remove' if dry_run else 'removed':<13}{decimal(item.size):>10}"
        f"  {item.name}{f': {item.kept_because}' * bool(item.kept_because)}"
        for item in cleaning.clean(repo, dry_run=dry_run)
    ]
    result("\n".join(lines) or "There is nothing of swarm's in this repository.")
