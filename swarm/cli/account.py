"""A run in words: what landed, what didn't and why, what waits, what it cost, and what to do next."""

import textwrap
import time
from collections import Counter

from swarm.cli.common import command_on, command_to_go_on
from swarm.cli.waiting import Decision, decisions, shortened
from swarm.dispatcher.session import Session
from swarm.engine.asks import agent_asks
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Position
from swarm.engine.state import Remark
from swarm.engine.status import has_failed, has_work, proof_line, run_state, stage_states, unit_states
from swarm.engine.totals import Total
from swarm.errors import FAILED, NEEDS_A_PERSON
from swarm.text import counted, duration, one_line


def exit_status(at: Position) -> int:
    if at.done:
        return 0
    return FAILED if has_failed(at) else NEEDS_A_PERSON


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


def cost_line(session: Session, *, live: bool = False) -> str:
    at, seconds = session.at, session.run.seconds
    if live and (counted_until := session.journal.time_of_last("began", "ticked")):
        seconds += max(0, time.time() - counted_until)
    total = Total().plus(call for step in at.state.steps.values() for call in step.calls)
    tokens = f", {total.tokens:,} tokens" if total.uncounted < total.calls else ""
    return f"{duration(seconds)}, {counted(total.calls, 'agent call')}{tokens}, cost {total.price}"


def remarks(at: Position) -> list[Remark]:
    base = [Remark(f"On the base, flaky: `{check}` failed, then passed.", "flaky") for check in at.run.proof.flaky]
    own = (Remark(f"{at.name(step)}: {one.text}", one.topic) for step in at.all_steps() for one in step.remarks)
    return [*base, *own]


def assumptions(at: Position) -> list[str]:
    return [
        f"{one_line(asked.question)} Assumed: {one_line(asked.default)} (to change it: swarm answer {ask.id} TEXT)"
        for step in at.all_steps()
        for (ask, _), asked in zip(agent_asks(step), step.questions, strict=True)
        if asked.assumed
    ]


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
        "Failed": [f"{one.name}: {shortened(one.text)}" for one in waiting if one.kind == "failed"],
        "Waiting for you": [one.text for one in waiting if one.kind in ("question", "held", "gate")],
        **{
            title: [one_line(", ".join(names), 2000)]
            for state, title in listed.items()
            if (names := [name for name in units if units[name] == state]) and not in_full
        },
        "Documents": [path for step in at.all_steps() for path in step.documents] if run.single else [],
        "Assumed": assumptions(at),
        "Worth a look": [one_line(remark.text, 400) for remark in remarks(at)],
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
    lines.append(f"Spent:  {cost_line(session, live=live)}")
    for index, command in enumerate(_next_commands(session, waiting, live)):
        label = "" if index else "Next:"
        lines.append(f"{label:<8}{command}")
    return "\n".join(lines)
