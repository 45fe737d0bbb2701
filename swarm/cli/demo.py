"""`swarm demo`."""

import shlex
import tempfile
from pathlib import Path

import click

from swarm.cli.common import note, result
from swarm.cli.driving import drive
from swarm.cli.install import program
from swarm.config import load_config
from swarm.demo import create_project, isolate
from swarm.dispatcher.slots.clean import clean
from swarm.dispatcher.starting import launch
from swarm.files import remove
from swarm.plans import read_plan

INTRODUCTION = """\
This builds a six-unit plan in a new project. The agent is SCRIPTED: it replays prepared edits and calls no model.
The worktrees, checks and landing queue are real. Watch for a failed check and a conflict, each sent back and repaired.
"""


@click.command()
def demo() -> int:
    """Watch a scripted agent build a small plan in a temporary folder. Needs no key."""
    root = Path(tempfile.mkdtemp(prefix="swarm-demo-")).resolve()
    (root / "home").mkdir()
    isolate(root / "home")
    note(INTRODUCTION)
    repo = create_project(root / "textstats")
    config, path = load_config(repo.checkout), str(repo.checkout / "plan.yaml")
    request = launch.Request(plan=read_plan(path), path=path)
    if status := drive(launch.prepare(repo, config, request), config, request, merge=True):
        return status
    list(clean(repo, dry_run=False))
    remove(root / "home")
    swarm = program()
    result(f"""
The result is yours to look at or delete: git -C {shlex.quote(str(repo.checkout))} log --stat

In your own repository, with Claude Code, Codex, Gemini CLI or OpenCode installed:
  {swarm} doctor
  {swarm} plan "What you want built"
  {swarm} run plan.yaml
  {swarm} land""")
    return 0
