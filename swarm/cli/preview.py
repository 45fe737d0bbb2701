"""What a run will do, shown before anything is spent."""

import os
import textwrap

from swarm.config import Config, Harness
from swarm.dispatcher.launch import Launch, Request
from swarm.dispatcher.preflight import cast_harnesses, cluster_of, other_harnesses
from swarm.dispatcher.repository import left_out
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Position
from swarm.engine.status import unit_states
from swarm.engine.units import by_priority
from swarm.errors import BadInput
from swarm.text import counted
from swarm.workers.harnesses import who_pays
from swarm.workers.sandbox import sandbox_kind

OWN_SUBAGENTS = (
    "swarm can't launch a harness. For the rest of this run, don't run the `command` of a dispatch-subagent or "
    "invoke-swarm directive: do those steps with your own subagents, or yourself, and report them."
)


def preview(launch: Launch, config: Config, request: Request, *, in_full: bool, agents: bool = True) -> str:
    at = launch.at
    run, proof = at.run, at.run.proof
    later = "detected from the first source that lands"
    rows = [
        ("Run", f"{run.id}{' (resuming)' * bool(launch.session)}, from {run.target or 'HEAD'} at {run.base[:10]}"),
        ("Work", _work(at)),
    ]
    if at.writes_source:
        rows.append(("Set-up", later if proof.setup is None else proof.setup or "none"))
        rows += [("Check", check) for check in proof.checks or [_without_checks(at, later)]]
    rows += _means(at, config, agents)
    plan = [os.path.relpath(run.plan, launch.repo.checkout)] if run.plan else []
    notes = (*launch.notes, *(request.plan.notes if request.plan else ()), *left_out(launch.repo, plan))
    lines = [f"{label:<9} {text}" for label, text in (*rows, *(("Note", text) for text in notes))]
    return "\n".join((*lines, *(_details(at) if in_full else ()), ""))


def _means(at: Position, config: Config, agents: bool) -> list[tuple[str, str]]:
    name, at_once = at.run.options.harness, f"up to {at.run.options.jobs or config.jobs} at once"
    if cluster := cluster_of(config, at.run):
        harness, sandbox = name or config.harness or "the first one found on the nodes", "each node's own"
        rows = [("Cluster", cluster), ("Harness", f"{harness}, {at_once}"), ("Who pays", "each node's login or key")]
    else:
        rows, sandbox = [], sandbox_kind() or "none found; the run would stop"
        if agents:
            used = dict.fromkeys((harness := cast_harnesses(config, at.graph, name), *other_harnesses(config)))
            rows = [("Harness", f"{harness}, {at_once}")]
            rows += [("Who pays", who_pays(one, config.harnesses.get(one, Harness()))) for one in used]
        elif at.run.conducted:
            try:
                cast_harnesses(config, at.graph, name)
            except BadInput as error:
                rows = [("Harness", f"{error.message} {OWN_SUBAGENTS}")]
    return [*rows, ("Sandbox", "off" if config.sandbox == "off" else sandbox)]


def _without_checks(at: Position, later: str) -> str:
    if at.run.new_project and at.run.proof.detects:
        return later
    return "only each unit's own" if any(unit.check for unit in at.state.units) else "none: the result is unverified"


def _work(at: Position) -> str:
    if at.run.scope == PLAN_SCOPE:
        landed = sum(state == "landed" for state in unit_states(at, live=False).values())
        return counted(len(at.state.units), "unit") + f", {landed} of them landed" * bool(landed)
    if at.run.single:
        return ", ".join(f"{stage.slug}, by {stage.lead_agent}" for stage in at.route.stages.values())
    if not at.run.scope:
        return "the scope is still to be chosen"
    gates = 0 if at.run.autonomy == "autonomous" else sum(stage.gate for stage in at.route.stages.values())
    return (
        f"scope {at.run.scope}, {at.depth} depth: up to {counted(len(at.steps), 'stage')} and {counted(gates, 'gate')}"
    )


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
