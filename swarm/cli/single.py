"""One stage for one agent: `swarm dispatch`, and `swarm plan`, which dispatches the stage that writes a plan."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from swarm.cli import account
from swarm.cli.common import DEPTHS, TEXT, result
from swarm.cli.driving import begin, drive, request_of, run_options, sit
from swarm.config import load_config
from swarm.dispatcher.starting import drafting
from swarm.dispatcher.starting.launch import Request
from swarm.dispatcher.starting.single import prepare_single
from swarm.engine.state import Options
from swarm.engine.units import Unit
from swarm.errors import INTERRUPTED, BadInput
from swarm.git import Repo
from swarm.inputs import read_stream, read_text
from swarm.plans import looks_like_path
from swarm.plans.argument import no_such_plan
from swarm.plans.source import STDIN, Source
from swarm.text import counted, one_line, printable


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


@click.command()
@click.argument("what", metavar='"INTENT" | DOCUMENT', type=click.Path(allow_dash=True, readable=False))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="plan.yaml", help="Default: plan.yaml.")
@click.option("--harness", help="claude, codex, gemini, opencode, or one from swarm.toml.")
def plan(what: str, output: Path, harness: str | None) -> int:
    """Have an agent read the repository and write a plan for you to edit and run.

    \b
    swarm plan "Add CSV export"
    swarm plan docs/PRD.md -o export.yaml
    """
    repo = Repo.find(Path.cwd())
    intent, documents = _subject(what)
    drafting.require_free(output)
    config, request = load_config(repo.checkout), Request(intent=intent, options=Options(harness=harness))
    prepared = prepare_single(repo, config, request, drafting.STAGE, None, None, documents)
    session, sitting, former = begin(prepared, config, request)
    with drafting.leaving_no_record(session):
        while True:
            if sit(session, sitting, former) == "interrupted":
                return INTERRUPTED
            draft = drafting.collect(session)
            if not (correction := drafting.correction(session, draft)):
                break
            sitting = replace(sitting, before=(correction,))
        saved = drafting.save(draft, output)
    setup = [f"Set-up: {draft.plan.setup}"] if draft.plan.setup else []
    lines = [
        f"Wrote {saved}, with {counted(len(draft.plan.units), 'unit')}:",
        *map(_described, draft.plan.units),
        "",
        *setup,
        *(f"Check:  {check}" for check in draft.plan.checks or ()),
        *(f"Note:   {assumption}" for assumption in draft.assumptions),
        f"Spent:  {account.cost_line(session)}",
        f"Next:   read and edit it, then swarm run {shlex.quote(str(saved))}",
    ]
    result("\n".join(lines))
    return 0


def _subject(what: str) -> tuple[str, tuple[str, ...]]:
    """The intent, and the documents that go with it."""
    path = Path(what)
    documents: tuple[str, ...] = ()
    if what == "-":
        text = read_stream(sys.stdin.buffer, STDIN)
    elif not what.strip() or not looks_like_path(what):
        text = what
    elif not os.path.exists(what):  # noqa: PTH110 (Path.exists raises on a very long name)
        raise BadInput(f"There is no file '{what}'.", no_such_plan(what).hint)
    else:
        text = read_text(path)
        source = Source(text, what)
        beside = source.beside("unit-of-work.md") if path.name.lower().startswith("unit-of-work") else ()
        documents = tuple(dict.fromkeys(source.itself + beside)) if source.itself else ()
    if not text.strip():
        raise BadInput(
            f"{what if documents else 'The intent'} is empty.", 'Say what to build: swarm plan "Add export".'
        )
    intent = f"Plan the work that {Path(documents[0]).name}, among the inputs, describes." if documents else text
    return printable(intent).strip(), documents


def _described(unit: Unit) -> str:
    after = f"  (after {', '.join(unit.depends_on)})" if unit.depends_on else ""
    lines = [
        f"  {unit.name}{after}",
        f"      {one_line(unit.task, 100)}",
        f"      check: {unit.check}",
        *(f"      may rewrite: {pattern}" for pattern in unit.may_change),
    ]
    return "\n".join(lines)
