"""`swarm hook`: a harness's Stop hook, which keeps a conductor going. No guard depends on it."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from swarm.dispatcher.conducting.conductor import next_directive
from swarm.dispatcher.session import Session
from swarm.engine.directives import Ask, Done, Error, Parked, PresentGate, to_json
from swarm.files import write_whole
from swarm.text import digest

PATIENCE = 3  # stops that are blocked while one and the same directive is due
_DIRECTIVE = re.compile(rb'\{\\*"kind\\*": \\*"(run-stage|load-steering|invoke-swarm|dispatch-subagent|print|ask)\\*"')


@click.command(hidden=True)
def hook() -> None:
    """Read a Stop hook's payload on stdin, and block the stop while a conducted run has work due."""
    with suppress(Exception):  # no fault of ours may trap a chat
        payload = None if sys.stdin.isatty() else json.load(sys.stdin.buffer)
        if payload and (reason := _reason_to_go_on(payload)):
            click.echo(json.dumps({"decision": "block", "reason": reason}))


def _reason_to_go_on(payload: dict[str, Any]) -> str:
    os.chdir(payload.get("cwd") or ".")
    session = Session.open()
    if not session.run.conducted:
        return ""
    directive = next_directive(session)
    if isinstance(directive, Done | Parked | Error | PresentGate | Ask) or not _may_be_conducting(payload):
        return ""
    from swarm.workers.callers import workers_above

    if workers_above(os.getpid()) or not _count_block(session, str(payload.get("session_id")), to_json(directive)):
        return ""
    return (
        f"The swarm run {session.run.id} has work due. Run `swarm next` and follow its directive. "
        "If the person has asked you to stop, run `swarm park`. If you aren't conducting this run, just stop."
    )


def _may_be_conducting(payload: dict[str, Any]) -> bool:
    """A chat whose transcript holds no directive is about something else."""
    transcript = Path(payload.get("transcript_path") or "")
    return not transcript.is_file() or bool(_DIRECTIVE.search(transcript.read_bytes()))


def _count_block(session: Session, chat: str, directive: str) -> bool:
    """Whether this chat may be blocked once more. Only a new directive starts the count again."""
    tally, due = session.folder / "blocks" / digest(chat)[:16], digest(directive)
    earlier = tally.read_text().split().count(due) if tally.exists() else 0
    if earlier < PATIENCE:
        write_whole(tally, f"{due}\n".encode() * (earlier + 1))
    return earlier < PATIENCE
