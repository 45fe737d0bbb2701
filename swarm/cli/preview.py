"""What a run will do, shown before anything is spent."""

import os
import textwrap
from collections.abc import Iterator

from swarm.config import Config, Harness
from swarm.dispatcher.starting.launch import Launch, Request
from swarm.dispatcher.starting.preflight import cast_harnesses, cluster_of, other_harnesses
from swarm.dispatcher.starting.repository import left_out
from swarm.engine.graph import PLAN_SCOPE, Stage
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
    name = f"{run.id} (resuming)" if launch.session else "a new one" if in_full else run.id  # a dry run's id is unused
    rows = [
        ("Run", f"{name}, from {run.target or 'HEAD'} at {run.base[:10]}"),
        ("Work", _work(at)),
    ]
    if at.writes_source:
        rows.append(("Set-up", later if proof.setup is None else proof.setup or "none"))
        rows += [("Check", check) for check in proof.checks or [_without_checks(at, later)]]
    rows += _means(at, config, agents)
    plan = [os.path.relpath(run.plan, launch.repo.checkout)] if run.plan else []
    plans_notes = request.plan.notes if request.plan else ()
    rows += [("Note", text) for text in (*launch.notes, *plans_notes, *left_out(launch.repo, plan))]
    lines = [f"{label:<9} {text}" for label, text in rows]
    if in_full:
        lines += [*_stages(at), *_units(at)]
    return "\n".join(lines) + "\n"


def _means(at: Position, config: Config, agents: bool) -> list[tuple[str, str]]:
    name, at_once = at.run.options.harness, f"up to {at.run.options.jobs or config.jobs} at once"
    if cluster := cluster_of(config, at.run):
        harness, sandbox = name or config.harness or "the first one found on the nodes", "each node's own"
        rows = [("Cluster", cluster), ("Harness", f"{harness}, {at_once}"), ("Who pays", "each node's login or key")]
    else:
        rows, sandbox = [], sandbox_kind() or "none found; the run would stop"
        if agents:
            harness = cast_harnesses(config, at.graph, name)
            used = dict.fromkeys((harness, *other_harnesses(config)))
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
        units = counted(len(at.state.units), "unit")
        return f"{units}, {landed} of them landed" if landed else units
    if at.run.single:
        return ", ".join(f"{stage.slug}, by {stage.lead_agent}" for stage in at.route.stages.values())
    if not at.run.scope:
        return "the scope is still to be chosen"
    gates = 0 if at.run.autonomy == "autonomous" else sum(stage.gate for stage in at.route.stages.values())
    return (
        f"scope {at.run.scope}, {at.depth} depth: up to {counted(len(at.steps), 'stage')} and {counted(gates, 'gate')}"
    )


def _stages(at: Position) -> Iterator[str]:
    if at.run.scope in ("", PLAN_SCOPE):
        return
    yield "\nStages, with the calls that each takes if all goes well:"
    for stage in at.route.stages.values():
        each = " per unit" if stage.per_unit else ""
        yield f"  {stage.slug:<26} {stage.lead_agent:<16} {_fewest_calls(stage)}{each}"


def _fewest_calls(stage: Stage) -> int:
    support = 0 if stage.mode == "inline" else len(stage.support_agents)
    lead = 2 if support and stage.mode != "pipeline" else 1  # the second works the contributions in
    return lead + support + (1 if stage.reviewer else 0)


def _units(at: Position) -> Iterator[str]:
    states = unit_states(at, live=False)
    if states:
        yield "\nUnits, most urgent first. Each starts as soon as those that it follows have landed:"
    for unit in by_priority(at.state.units):
        after = f"  (after {', '.join(unit.depends_on)})" if unit.depends_on else ""
        state = "" if states[unit.name] == "pending" else f"  [{states[unit.name]}]"
        yield f"  {unit.name}{after}{state}"
        if unit.task:
            yield textwrap.indent(unit.task, " " * 6)
        if unit.check:
            yield textwrap.indent(f"check: {unit.check}", " " * 6)
