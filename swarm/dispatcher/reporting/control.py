"""The way to a run: through its live dispatcher's socket or, when it has none, straight to the journal."""

import json
import os
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from swarm.dispatcher.session import Session
from swarm.errors import BadInput, SwarmError

if TYPE_CHECKING:
    from swarm.engine.reports import Report

LINK = "control"  # in the run's folder. The socket is elsewhere, since its path must be short.


def _connect(session: Session) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    with suppress(FileNotFoundError, ConnectionError):
        connection.connect(str((session.folder / LINK).readlink()))
        return connection
    connection.close()
    return None


def is_live(session: Session) -> bool:
    if connection := _connect(session):
        connection.close()
    return connection is not None


def request(session: Session, command: str, **fields: Any) -> dict[str, Any] | None:
    """The dispatcher's reply; None if the run has no dispatcher, or it ended before replying."""
    if not (connection := _connect(session)):
        return None
    line = b""
    with connection, suppress(ConnectionError):
        connection.sendall(json.dumps({"command": command, **fields}).encode() + b"\n")
        line = connection.makefile("rb").readline()
    if not line:
        return None
    reply: dict[str, Any] = json.loads(line)
    if "error" in reply:
        raise (BadInput if reply["status"] == BadInput.status else SwarmError)(reply["error"], reply["hint"])
    return reply


def submit(session: Session, report: "Report") -> dict[str, Any]:
    """Deliver a person's or a conductor's report, and bring the session up to date."""
    reply = request(session, "report", kind=type(report).__name__, report=report.model_dump(mode="json"))
    session.journal.refresh()
    if reply is not None:
        return reply
    from swarm.dispatcher.reporting.intake import accept, follow_policy, gather, require_person

    require_person(session.repo, os.getpid())
    accept(session, report, gather(session, session.at, report))
    follow_policy(session, attended=True)
    return {}
