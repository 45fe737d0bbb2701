"""Puts open questions and gates to the person at the terminal."""

import click

from swarm.cli.common import TEXT, note
from swarm.cli.waiting import ask_text, gate_text
from swarm.dispatcher.conducting.conductor import learnings
from swarm.dispatcher.reporting.control import submit
from swarm.dispatcher.session import Session
from swarm.engine.asks import open_asks
from swarm.engine.decide import gate_options
from swarm.engine.position import Gate
from swarm.engine.reports import Answer, Approve, Reject, Report
from swarm.engine.status import has_work
from swarm.errors import SwarmError


def ask_person(session: Session) -> bool:
    """Says whether something was decided that lets the run go on."""
    decided = False
    while not session.run.halted and session.run.parked is None and (report := _next_decision(session)):
        try:
            submit(session, report)
            decided = True
        except SwarmError as error:
            note(str(error))
        if has_work(session.at):
            break
    return decided


def _next_decision(session: Session) -> Report | None:
    if ask := next(open_asks(session.at, session.documents()), None):
        note(f"\n{ask_text(ask)}")
        value = click.prompt("Your answer (Enter for the default)", "", type=TEXT, show_default=False, err=True)
        return Answer(id=ask.id, value=value or ask.default, by="person")
    gates = (gate for gate in session.at.gates if "approved" in gate_options(gate))
    return next(filter(None, (_at_gate(session, gate) for gate in gates)), None)


def _at_gate(session: Session, gate: Gate) -> Report | None:
    note(f"\n{gate_text(session, gate)}")
    documents = [str(session.repo.checkout / path) for step in gate.steps for path in step.documents]
    choices = ["approve", "edit", "changes", "later"] if documents else ["approve", "changes", "later"]
    if "accepted" in gate_options(gate):
        choices.append("as-is")
    while (choice := click.prompt("Your decision", type=click.Choice(choices), err=True)) == "edit":
        click.edit(filename=documents)
    if choice == "later":
        return None
    if choice == "changes":
        return Reject(stage=gate.stage, unit=gate.unit, note=click.prompt("What should change", type=TEXT, err=True))
    offered = range(1, len(learnings(session, session.at, gate)) + 1)
    learn = tuple(number for number in offered if click.confirm(f"Make learning {number} a project rule?", err=True))
    return Approve(stage=gate.stage, unit=gate.unit, by="person", as_is=choice == "as-is", learn=learn)
