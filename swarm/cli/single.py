"""One stage for one agent: `swarm dispatch`, and `swarm plan`, which dispatches the stage that writes a plan."""

from pathlib import Path
from typing import Any

import click

from swarm.cli.common import DEPTHS, TEXT
from swarm.cli.driving import drive, request_of, run_options
from swarm.config import load_config
from swarm.dispatcher.single import prepare_single
from swarm.git import Repo


@click.command()
@click.argument("stage")
@click.option("--agent", help="One of swarm's agents, or one from .claude/agents. Default: the stage's lead.")
@click.option("--unit", type=TEXT, help="The unit, for a stage that runs per unit.")
@click.option("--task", "intent", type=TEXT, default="", help="What it is about. Default: the current run's intent.")
@click.option("--depth", type=DEPTHS, help="How thorough the documents are. Default: standard.")
@run_options
def dispatch(stage: str, agent: str | None, unit: str | None, **flags: Any) -> int:
    """Have one named agent do one stage, under the usual guards. The current run does not move.

    \b
    swarm dispatch reverse-engineering
    swarm dispatch requirements-analysis --agent architect --task "Export to CSV"
    """
    repo = Repo.find(Path.cwd())
    config, request = load_config(repo.checkout), request_of(flags)
    return drive(prepare_single(repo, config, request, stage, agent, unit, ()), config, request, merge=False)
