"""A person's decisions: `approve`, `reject`, `answer` and `retry`."""

import os
import sys

import click

from swarm.cli.common import TEXT, command_to_go_on, message_option, name_argument, on_run, result
from swarm.dispatcher.conducting.conductor import make_ready
from swarm.dispatcher.reporting import control
from swarm.dispatcher.reporting.intake import require_person
from swarm.dispatcher.session import Session
from swarm.engine.asks import open_asks
from swarm.engine.names import gate_named, step_named, steps_named
from swarm.engine.reports import Answer, Approve, Reject, Reopen, Report
from swarm.engine.state import Decider
from swarm.errors import BadInput


def decider() -> Decider:
    return "person" if sys.stdin.isatty() else "relayed"


def deliver(session: Session, report: Report, done: str) -> None:
    """Submit a report, and say what was done and how the run goes on."""
    control.submit(session, report)
    at, run = session.at, session.run
    if run.conducted:
        make_ready(session)
    sentences = [done]
    if names := [*(ask.id for ask in open_asks(at, session.documents())), *map(at.name, at.gates)]:
        sentences.append(f"Still waiting: {', '.join(names)}.")
    if not control.is_live(session):
        sentences.append(f"To go on, run `{command_to_go_on(run)}`.")
    result(" ".join(sentences))


@click.command()
@name_argument(required=False)
@message_option("A note for the audit trail.")
@click.option("--learn", type=int, multiple=True, metavar="N", help="Make the gate's learning N a project rule.")
@click.option("--as-is", is_flag=True, help="After three rounds of changes: accept it as it is.")
@on_run
def approve(session: Session, name: str | None, message: str, learn: tuple[int, ...], as_is: bool) -> None:
    """Approve a gate, or let a held unit go on with exactly the edits for which it was held.

    To edit and approve, change the documents first. It also confirms a proposed scope, or a deployment.

    \b
    swarm approve
    swarm approve billing-api
    swarm approve requirements-analysis --learn 1
    """
    require_person(session.repo, os.getpid())
    at = session.at
    asks = [ask for ask in open_asks(at, session.documents()) if name in (ask.id, ask.stage) or not (name or at.gates)]
    if asks and not any(name == at.name(gate) for gate in at.gates):
        deploys = asks[0].id.startswith("deploy:")
        # One `swarm approve` too many must not deploy, so the run must just have stopped here, and said so.
        if deploys and not name and session.journal.entries(after=at.state.sequence - 1)[0].name != "ended":
            hint = f"`swarm approve {asks[0].stage}` runs it, and `swarm answer {asks[0].id} skip` leaves it out."
            raise BadInput(f"{asks[0].stage} acts on real environments, so it must be named.", hint)
        value = "run" if deploys else asks[0].default
        deliver(session, Answer(id=asks[0].id, value=value, by=decider()), f"Answered {asks[0].id}: {value}.")
        return
    gate = gate_named(at, name)
    report = Approve(stage=gate.stage, unit=gate.unit, by=decider(), note=message, learn=learn, as_is=as_is)
    deliver(session, report, f"Approved {at.name(gate)}.")


@click.command()
@name_argument(required=False)
@message_option("What should change.", required=True)
@click.option("--unit", "units", multiple=True, help="At a stage's gate: a unit to reopen. Default: all.")
@on_run
def reject(session: Session, name: str | None, message: str, units: tuple[str, ...]) -> None:
    """Send a gate's work, or a held unit, back to its agent.

    \b
    swarm reject -m "Cover two currencies"
    swarm reject code-generation --unit api -m "Return 404 for a missing invoice"
    """
    require_person(session.repo, os.getpid())
    at = session.at
    gate = gate_named(at, name)
    if name and name not in at.steps:
        units += (steps_named(at, name)[0].unit,)
    deliver(session, Reject(stage=gate.stage, unit=gate.unit, note=message, units=units), f"Sent {at.name(gate)} back.")


@click.command()
@click.argument("words", metavar="[ID] VALUE", nargs=-1, required=True, type=TEXT)
@on_run
def answer(session: Session, words: tuple[str, ...]) -> None:
    """Answer an open question, or replace an answer that was assumed.

    \b
    swarm answer scope bugfix
    swarm answer requirements-analysis:1 "Euros and dollars"
    """
    asks = [ask.id for ask in open_asks(session.at, session.documents())]
    if len(words) > 2 or (len(words) == 1 and (len(asks) != 1 or words[0] in asks)):
        raise BadInput("Give the question's id and one answer, in quotes.", f"Open: {', '.join(asks) or 'none'}.")
    ask = words[0] if len(words) == 2 else asks[0]
    deliver(session, Answer(id=ask, value=words[-1], by=decider()), f"Answered {ask}.")


@click.command()
@name_argument()
@message_option("Advice for the agent.")
@on_run
def retry(session: Session, name: str, message: str) -> None:
    """Give a failed unit or stage new attempts, starting from its saved work.

    \b
    swarm retry ledger -m "Amounts are integers, in cents"
    """
    step = step_named(session.at, name)
    deliver(session, Reopen(stage=step.stage, unit=step.unit, note=message), f"{session.at.name(step)} is reopened.")
