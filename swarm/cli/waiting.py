"""What waits for a person, in words, with the commands that would decide it."""

import shlex
import textwrap
from dataclasses import dataclass

from swarm.cli.common import command_on
from swarm.dispatcher.conducting.conductor import with_details
from swarm.dispatcher.session import Session
from swarm.engine.asks import open_asks
from swarm.engine.decide import present_gate
from swarm.engine.directives import Ask
from swarm.engine.facts import Facts
from swarm.engine.position import Gate
from swarm.engine.state import Step
from swarm.engine.status import in_plan_order
from swarm.text import counted, one_line, tail


@dataclass(frozen=True)
class Decision:
    name: str
    kind: str
    text: str
    commands: tuple[str, ...] = ()
    source: str | None = None  # the unit or stage that it is about
    steps: tuple[Step, ...] = ()


def gate_text(session: Session, gate: Gate) -> str:
    shown = with_details(session, present_gate(session.at, Facts(documents=session.documents()), gate))
    revised = any(step.seen for step in gate.steps)
    lines = [f"{path} (changed)" if revised and path in shown.changed else path for path in shown.documents]
    if shown.source_files:
        lines.append(f"Source: {one_line(', '.join(shown.source_files), 300)}")
    if shown.diff:
        lines.append(shown.diff.rstrip())
    lines += [f"Learning {number}: {text}" for number, text in enumerate(shown.learnings, 1)]
    message = shortened(shown.message) if gate.held else shown.message.replace("\n", "\n  ")
    return "\n".join((message, *(textwrap.indent(line, "  ") for line in lines)))


def ask_text(ask: Ask) -> str:
    return f"{ask.question}\n  Options: {', '.join(ask.options)}. Default: {ask.default}."


def shortened(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    end = "\n".join(tail(rest, 1500).splitlines()[-14:])
    return f"{first}\n{textwrap.indent(end, '  ')}".rstrip()


def decisions(session: Session) -> list[Decision]:
    at, run = session.at, session.run

    def command(*words: str) -> str:
        return command_on(run, shlex.join(words))

    found = [Decision("The run", "stopped", text) for text in (run.halted, run.problem) if text]
    if run.parked is not None:
        found.append(Decision("The run", "parked", run.parked, (command("resume" if run.conducted else "run"),)))
    for ask in open_asks(at, session.documents()):
        step = at.find(ask.stage or "", ask.unit or "")
        answers = [command("answer", ask.id, value) for value in (ask.options if ":" in ask.id else [ask.default])][:3]
        found.append(Decision(ask.id, "question", ask_text(ask), (*answers,), at.name(step) if step else None))
    for gate in at.gates:
        name = at.name(gate)
        choices = [command("approve", name), command("reject", name, "-m", "CHANGES")]
        if gate.held and gate.held.hold == "opened":
            choices = [command("open", name, "--done")]
        kind = "held" if gate.held else "gate"
        found.append(Decision(name, kind, gate_text(session, gate), (*choices,), name, gate.steps))
    for step in in_plan_order(at):
        if step.state == "failed":
            name, text = at.name(step), f"After {counted(step.attempts, 'attempt')}: {step.reason}"
            found.append(Decision(name, "failed", text, (command("retry", name, "-m", "ADVICE"),), name))
    return found
