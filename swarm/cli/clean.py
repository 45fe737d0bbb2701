"""`swarm clean`."""

import os
from pathlib import Path

import click

from swarm.cli.common import result
from swarm.dispatcher.reporting.intake import require_person
from swarm.dispatcher.slots import clean as cleaning
from swarm.git import Repo


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list.")
def clean(dry_run: bool) -> None:
    """Remove swarm's idle worktrees, and list what is kept and why. Unlanded work stays on its ref."""
    from rich.filesize import decimal

    repo = Repo.find(Path.cwd())
    require_person(repo, os.getpid())
    lines = []
    for item in cleaning.clean(repo, dry_run=dry_run):
        if item.kept_because:
            verdict, what = "kept", f"{item.name}: {item.kept_because}"
        else:
            verdict, what = "would remove" if dry_run else "removed", item.name
        lines.append(f"{verdict:<13}{decimal(item.size):>10}  {what}")
    result("\n".join(lines) or "There is nothing of swarm's in this repository.")
