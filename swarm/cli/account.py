"""A run in words: what landed, what didn't and why, what waits, what it cost, and what to do next."""

import shlex
import textwrap
from collections import Counter
from dataclasses import dataclass

from swarm.cli.common import command_on, command_to_go_on
from swarm.dispatcher.conductor import with_details
from swarm.dispatcher.session import Session
from swarm.engine.asks import agent_asks, open_asks
from swarm.engine.decide import present_gate
from swarm.engine.directives import Ask
from swarm.engine.facts import Facts
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Gate, Position
from swarm.engine.state import Step
from swarm.engine.status import has_failed, has_work, run_state, stage_states, unit_states
from swarm.engine.status import proof_line as proof_line
from swarm.engine.totals import Total
from swarm.text import counted, duration, one_line, tail


@dataclass(frozen=True)
class Decision:
    name: str
    kind: str
    text: str
    commands: tuple[str, ...] = ()
    source: str | None = None  # the unit or stage that it is about
    steps: tuple[Step, ...] = ()


def exit_status(at: Position) -> int:
    if at.done:
        return 0
    return 1 if has_failed(at) else 3


def headline(at: Position, state: str) -> str:
    units = Counter(unit_states(at, live=state == "running").values())
    parts = [f"{count} {name}" for name, count in units.most_common()]
    if at.run.scope != PLAN_SCOPE:
        parts = [
            f"{len(at.complete)} of {counted(len(at.steps), 'stage')}",
            *(f"units: {p}" for p in parts[:1]),
            *parts[1:],
        ]
    return f"{at.run.id}: {state} ({', '.join(parts)})"


def cost_line(at: Position) -> str:
    total = Total().plus(call for step in at.state.steps.values() for call in step.calls)
    tokens = f", {total.tokens:,} tokens" if total.uncounted < total.calls else ""
    return f"{duration(at.run.seconds)}, {counted(total.calls, 'agent call')}{tokens}, cost {total.price}"


def remarks(at: Position) -> list[str]:
    base = [f"On the base, flaky: `{check}` failed, then passed." for check in at.run.proof.flaky]
    return [*base, *(f"{at.name(step)}: {remark}" for step in at.all_steps() for remark in step.remarks)]


def assumptions(at: Position) -> list[str]:
    return [
        f"{one_line(asked.question)} Assumed: {one_line(asked.default)} (to change it: swarm answer {ask.id} TEXT)"
        for step in at.all_steps()
        for (ask, _), asked in zip(agent_asks(step), step.questions, strict=True)
        if asked.assumed
    ]


def gate_text(session: Session, gate: Gate) -> str:
    shown = with_details(session, present_gate(session.at, Facts(documents=session.documents()), gate))
    revised = any(step.seen for step in gate.steps)
    lines = [f"{path} (changed)" if revised and path in shown.changed else path for path in shown.documents]
    if shown.source_files:
        lines.append(f"Source: {one_line(', '.join(shown.source_files), 300)}")
    if shown.diff:
        lines.append(shown.diff.rstrip())
    lines += [f"Learning {number}: {text}" for number, text in enumerate(shown.learnings, 1)]
    message = _shortened(shown.message) if gate.held else shown.message.replace("\n", "\n  ")
    return "\n".join((message, *(textwrap.indent(line, "  ") for line in lines)))


def ask_text(ask: Ask) -> str:
    return f"{ask.question}\n  Options: {', '.join(ask.options)}. Default: {ask.default}."


def _shortened(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    end = "\n".join(tail(rest, 1500).splitlines()[-14:])
    return f"{first}\n{textwrap.indent(end, '  ')}".rstrip()


def in_plan_order(at: Position) -> list[Step]:
    order = {name: index for index, name in enumerate(at.route.units)}
    return [step for steps in at.steps.values() for step in sorted(steps, key=lambda s: order.get(s.unit, 0))]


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


def _next_commands(session: Session, waiting: list[Decision], live: bool) -> list[str]:
    at, run = session.at, session.run
    commands = [command for decision in waiting[:4] for command in decision.commands]
    if live:
        return commands or [command_on(run, "watch")]
    if not at.done and run.parked is None and (commands or has_work(at) or run.halted):
        going_on = command_to_go_on(run)
        commands.append(f"then {going_on}" if commands else going_on)
    if at.done and run.has_unmerged_work:
        commands.append(command_on(run, "land"))
    return commands


def _stage_list(at: Position) -> list[str]:
    uncounted = {"completed": " (swarm's own set-up; not counted)", "skipped": " (not part of this run; not counted)"}
    return [
        f"{state:<18}{slug}{'' if slug in at.steps else uncounted[state]}" for slug, state in stage_states(at).items()
    ]


def closing(session: Session, *, live: bool = False, in_full: bool = False) -> str:
    at, run = session.at, session.run
    units, waiting = unit_states(at, live), decisions(session)
    listed = {"skipped": "Skipped", "blocked": "Blocked by the above", "landed": "Landed"}
    sections = {
        "Stages": _stage_list(at) if in_full and session.has_record else [],
        "Units": [f"{state:<18}{name}" for name, state in units.items()] if in_full else [],
        "Parked": [run.parked] if run.parked else [],
        "Stopped": [text for text in (run.halted, run.problem) if text],
        "Failed": [f"{one.name}: {_shortened(one.text)}" for one in waiting if one.kind == "failed"],
        "Waiting for you": [one.text for one in waiting if one.kind in ("question", "held", "gate")],
        **{
            title: [one_line(", ".join(names), 2000)]
            for state, title in listed.items()
            if (names := [name for name in units if units[name] == state]) and not in_full
        },
        "Documents": [path for step in at.all_steps() for path in step.documents] if run.single else [],
        "Assumed": assumptions(at),
        "Worth a look": [one_line(remark, 400) for remark in remarks(at)],
    }
    lines = [headline(at, run_state(at, live))]
    if session.has_record and not run.single:
        lines.append(f"Scope {run.scope or 'not chosen'}, depth {at.depth}, {run.autonomy or 'gated'}; in {run.record}")
    for title, items in sections.items():
        if items:
            lines += [f"\n{title}:", *(textwrap.indent(item, "  ") for item in items)]
    lines.append("")
    if run.tip != run.base:
        merged = "; merged" if run.merged == run.tip else ""
        lines.append(f"Branch: {run.branch}, {proof_line(at)}{merged}")
    lines.append(f"Spent:  {cost_line(at)}")
    for index, command in enumerate(_next_commands(session, waiting, live)):
        label = "" if index else "Next:"
        lines.append(f"{label:<8}{command}")
    return "\n".join(lines)
