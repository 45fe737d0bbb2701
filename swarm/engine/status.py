"""A run as people see it: one word for the run, each stage and each unit."""

import graphlib

from swarm.engine.graph import ORCHESTRATOR
from swarm.engine.position import Position
from swarm.engine.route import is_chosen
from swarm.engine.state import Step
from swarm.text import counted


def has_work(at: Position) -> bool:
    """Whether a dispatcher could do anything now."""
    last_check = at.finished and not at.done and not at.run.problem
    return last_check or bool(at.queued) or any(any(at.open_steps(slug)) for slug in at.steps)


def has_failed(at: Position) -> bool:
    return bool(at.run.problem) or any(step.state == "failed" for step in at.all_steps())


def run_state(at: Position, live: bool) -> str:
    run = at.run
    if at.done:
        return "done"
    if run.parked is not None:
        return "parked"
    if live:
        return "running"
    if has_work(at) and not run.halted:
        if not run.conducted:
            return "interrupted"
        return "waiting" if run.resuming is not None or any(g.stage == at.current for g in at.gates) else "running"
    return "failed" if has_failed(at) else "waiting"


def proof_line(at: Position) -> str:
    proof = at.run.proof
    landed = {step.unit for step in at.state.steps.values() if step.commits}
    own = sum(bool(unit.check) for unit in at.state.units if unit.name in landed)
    binding = [f"`{check}`" for check in proof.checks if check not in proof.excused or at.done]
    if own:
        binding.append(f"the own checks of {counted(own, 'unit')}")
    checks = ", ".join(binding)
    if proof.optional or not checks:
        return "unverified: " + (f"only {checks} ran" if checks else "no check has passed on it")
    return f"checked by {checks}"


def stage_states(at: Position) -> dict[str, str]:
    """Every stage of the scope, and any other that was turned on or has been worked on."""
    scope = at.graph.scopes.get(at.run.scope)
    states = {}
    for slug, stage in at.graph.stages.items():
        if slug in at.steps:
            states[slug] = _stage_state(at, slug)
        elif stage.lead_agent == ORCHESTRATOR and is_chosen(at.graph, at.state, slug):
            states[slug] = "completed"
        elif scope and slug in scope.stages:
            states[slug] = "skipped"
    return states


def _stage_state(at: Position, slug: str) -> str:
    steps = at.steps[slug]
    if slug in at.complete:
        return "completed" if any(step.state == "done" for step in steps) else "skipped"
    if any(step.state == "failed" for step in steps):
        return "failed"
    if any(gate.stage == slug for gate in at.gates):
        return "awaiting-approval"
    if any(step.rejections and not step.settled for step in steps):
        return "revising"
    current = at.run.conducted and slug == at.current
    begun = any(step.attempts or step.calls for step in steps if step.state != "skipped")
    return "running" if begun or current else "pending"


def unit_steps(at: Position, name: str) -> list[Step]:
    return [step for slug in at.steps if (step := at.find(slug, name))]


def current_step(at: Position, name: str) -> Step | None:
    """The step that stands for a unit: the one it is at, or else the last that did something."""
    steps = unit_steps(at, name)
    done = [step for step in steps if step.commits] or steps
    return next((step for step in steps if not step.settled), done[-1] if done else None)


def unit_states(at: Position, live: bool) -> dict[str, str]:
    states: dict[str, str] = {}
    for name in graphlib.TopologicalSorter({u.name: u.depends_on for u in at.state.units}).static_order():
        step = current_step(at, name)
        if step is None:
            states[name] = "pending"
        elif step.state != "pending":
            states[name] = "landed" if step.state == "done" else step.state
        elif (step.leases and live) or (step.workspace and at.run.conducted):
            states[name] = "running"
        else:
            stuck = any(states[other] in ("failed", "held", "blocked") for other in at.route.units[name].depends_on)
            states[name] = "blocked" if stuck else "pending"
    return {unit.name: states[unit.name] for unit in at.state.units}


def in_plan_order(at: Position) -> list[Step]:
    order = {name: index for index, name in enumerate(at.route.units)}
    return [step for steps in at.steps.values() for step in sorted(steps, key=lambda s: order.get(s.unit, 0))]
