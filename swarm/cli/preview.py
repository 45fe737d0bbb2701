"""What a run will do, shown before anything is spent."""

import os
import textwrap

from swarm.config import Config, Harness
from swarm.dispatcher.launch import Launch, Request
from swarm.dispatcher.preflight import cast_harnesses
from swarm.dispatcher.repository import left_out
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Position
from swarm.engine.status import unit_states
from swarm.engine.units import by_priority
from swarm.text import counted
from swarm.workers.harnesses import who_pays
from swarm.workers.sandbox import sandbox_kind


def preview(launch: Launch, config: Config, request: Request, *, in_full: bool, agents: bool = True) -> str:
    at = launch.at
    run, proof = at.run, at.run.proof
    later = "detected from the first source that lands"
    rows = [
        ("Run", f"{run.id}{' (resuming)' * bool(launch.session)}, from {run.target or 'HEAD'} at {run.base[:10]}"),
        ("Work", _work(at)),
        ("Set-up", later if proof.setup is None else proof.setup or "none"),
        *(("Check", check) for check in proof.checks or [_without_checks(at, later)]),
    ]
    if agents:
        harness = cast_harnesses(config, at.graph, run.options.harness)
        castings = (*config.agents.values(), *config.stages.values())
        used = dict.fromkeys(filter(None, (harness, *(cast.harness for cast in castings), config.fallback)))
        rows.append(("Harness", f"{harness}, up to {run.options.jobs or config.jobs} at once"))
        rows += [("Who pays", who_pays(name, config.harnesses.get(name, Harness()))) for name in used]
    rows.append(("Sandbox", "off" if config.sandbox == "off" else sandbox_kind() or "none found; the run would stop"))
    plan = [os.path.relpath(run.plan, launch.repo.checkout)] if run.plan else []
    notes = (*launch.notes, *(request.plan.notes if request.plan else ()), *left_out(launch.repo, plan))
    lines = [f"{label:<9} {text}" for label, text in (*rows, *(("Note", text) for text in notes))]
    return "\n".join((*lines, *(_details(at) if in_full else ()), ""))


def _without_checks(at: Position, later: str) -> str:
    if at.run.new_project and at.run.proof.detects:
        return later
    return "only each unit's own" if any(unit.check for unit in at.state.units) else "none: the result is unverified"


def _work(at: Position) -> str:
    if at.run.scope == PLAN_SCOPE:
        landed = sum(state == "landed" for state in unit_states(at, live=False).values())
        return counted(len(at.state.units), "unit") + f", {landed} of them landed" * bool(landed)
    if not at.run.scope:
        return "the scope is still to be chosen"
    gates = 0 if at.run.autonomy == "autonomous" else sum(stage.gate for stage in at.route.stages.values())
    return f"scope {at.run.scope}, {at.depth} depth: {counted(len(at.steps), 'stage')}, {counted(gates, 'gate')}"


def _details(at: Position) -> list[str]:
    lines = []
    if at.run.scope != PLAN_SCOPE and at.run.scope:
        lines.append("\nStages, with the calls that each takes if all goes well:")
        for stage in at.route.stages.values():
            support = 0 if stage.mode == "inline" else len(stage.support_agents)
            calls = 1 + support + (support > 0 and stage.mode != "pipeline") + bool(stage.reviewer)
            lines.append(f"  {stage.slug:<26} {stage.lead_agent:<16} {calls}{' per unit' * stage.per_unit}")
    states = unit_states(at, live=False)
    lines += ["\nUnits, most urgent first. Each starts as soon as those that it follows have landed:"] * bool(states)
    for unit in by_priority(at.state.units):
        after = f"  (after {', '.join(unit.depends_on)})" * bool(unit.depends_on)
        lines.append(f"  {unit.name}{after}{f'  [{states[unit.name]}]' * (states[unit.name] != 'pending')}")
        lines.append(
            textwrap.indent("\n".join(filter(None, (unit.task, unit.check and f"check: {unit.check}"))), " " * 6)
        )
    return [line for line in lines if line]
