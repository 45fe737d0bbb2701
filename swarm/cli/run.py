"""`swarm run`, and the dispatcher that works for a conductor."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from swarm.cli import detach as detaching
from swarm.cli.common import DEPTHS, note, on_run, result, run_option
from swarm.cli.driving import drive, request_of, run_options
from swarm.cli.preview import preview
from swarm.config import load_config
from swarm.dispatcher.dispatch import AlreadyRunning, dispatch
from swarm.dispatcher.loop import Sitting
from swarm.dispatcher.notify import Notifier
from swarm.dispatcher.session import Session
from swarm.dispatcher.starting import launch, preflight
from swarm.errors import INTERRUPTED, BadInput
from swarm.git import Repo
from swarm.plans import looks_like_path, read_plan
from swarm.text import printable


@click.command()
@click.argument("what", metavar='[PLAN | "INTENT"]', required=False, type=click.Path(allow_dash=True, readable=False))
@click.option("--scope", help="For an intent: the stages to go through. Default: an agent proposes a scope.")
@click.option("--depth", type=DEPTHS, help="For an intent: how thorough its documents are. Default: the scope's.")
@click.option("--autonomous", is_flag=True, help="Approve gates by policy. Failed guards and deployments still stop.")
@click.option("--review", is_flag=True, help="Have a second agent review each unit of a plan before it lands.")
@click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing.")
@click.option("--land", "merge", is_flag=True, help="When it is done, merge the result into your branch.")
@click.option("--new", is_flag=True, help="Start a new run even if this command has begun one before.")
@click.option("--detach", is_flag=True, help="Go on in the background once the base has passed its checks.")
@run_options
@run_option
def run(what: str | None, run_id: str | None, dry_run: bool, merge: bool, detach: bool, **flags: Any) -> int:
    """Build a plan's units in parallel, or take an intent through its stages.

    With no argument it resumes the current run, as does repeating the first command.

    \b
    swarm run plan.yaml --jobs 8
    swarm run specs/001-export/tasks.md --dry-run
    gh issue list --json number,title,body | swarm run -
    swarm run "Fix the rounding in invoices" --scope bugfix --autonomous
    """
    let_go = detaching.fork() if detach and not dry_run else None
    repo = Repo.find(Path.cwd())
    request = request_of(flags)
    if what is None:
        if request.new:
            raise BadInput("--new needs a plan or an intent.")
        session = Session.open(run_id)
        config, path = session.config, session.run.plan
        if path and Path(path).is_file() and not session.at.done:
            request = replace(request, plan=read_plan(path), path=path)
        prepared = launch.resume(session, config, request)
    else:
        if run_id:
            raise BadInput("--run resumes a run as it is, so it takes no plan or intent.")
        config, request = load_config(repo.checkout), _with_subject(request, what)
        prepared = launch.prepare(repo, config, request)
    if dry_run:
        result(preview(prepared, config, request, in_full=True))
        return 0
    return drive(prepared, config, request, merge=merge, let_go=let_go)


def _with_subject(request: launch.Request, what: str) -> launch.Request:
    if not what.strip():
        raise BadInput("The intent is empty.", 'Give a plan file, or say what to build: swarm run "Add CSV export".')
    if what != "-" and not looks_like_path(what):
        return replace(request, intent=printable(what).strip())
    plan = read_plan(what)
    if request.scope or request.depth:
        raise BadInput("--scope and --depth are for an intent; a plan is built as it is written.")
    return replace(request, plan=plan, path=what if what == "-" else str(Path(what).resolve()))


@click.command(hidden=True)
@on_run
def serve(session: Session) -> int:
    """Do what a conductor has delegated, and check what is queued."""
    prepared = launch.resume(session, session.config, launch.Request(conducted=True))
    try:
        kit = preflight.outfit(session.repo, session.config, session.at)
    except BadInput as error:  # a conductor that uses its own subagents needs no harness
        note(error.message)
        kit = preflight.outfit(session.repo, session.config, session.at, agents=False)
    notifier = Notifier(session)
    try:
        return INTERRUPTED if dispatch(session, Sitting(prepared.began, kit, attended=True)) == "interrupted" else 0
    except AlreadyRunning:
        return 0
    finally:
        notifier.close("paused" if session.run.halted else "", session.run.halted)
