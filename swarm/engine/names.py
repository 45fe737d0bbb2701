"""What a person means by a name: a unit, a stage, or `stage/unit`."""

from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Gate, Position, Refusal
from swarm.engine.state import Step
from swarm.engine.status import current_step, unit_steps
from swarm.errors import BadInput, unknown


def steps_named(at: Position, name: str) -> list[Step]:
    stage, _, unit = name.partition("/")
    if name in at.route.units and (steps := unit_steps(at, name)):
        return steps
    if name in at.steps:
        return at.steps[name]
    if step := at.find(stage, unit):
        return [step]
    stages = [] if at.run.scope == PLAN_SCOPE else list(at.steps)
    raise unknown("unit or stage", name, [*at.route.units, *stages])


def step_named(at: Position, name: str) -> Step:
    """For a unit, the step that it is at."""
    steps = steps_named(at, name)
    if name in at.route.units and (step := current_step(at, name)):
        return step
    stuck = [step for step in steps if step.state in ("failed", "held")]
    if len(steps) > 1 and len(stuck) != 1:
        raise BadInput(f"{name} has a step for each unit.", f"Name one, such as '{at.name((stuck or steps)[0])}'.")
    return (stuck or steps)[0]


def gate_named(at: Position, name: str | None) -> Gate:
    """With no name, the first gate; but held work is never picked from among several."""
    gates = at.gates
    if name:
        keys = {step.key for step in steps_named(at, name)}
        exact = [gate for gate in gates if name in (at.name(gate), gate.unit)]
        gates = exact or [gate for gate in gates if any(step.key in keys for step in gate.steps)]
    if not gates:
        waiting = ", ".join(map(at.name, at.gates))
        hint = f"Waiting: {waiting}." if waiting else "`swarm status` shows where the run stands."
        raise Refusal(f"{name} is not waiting for approval." if name else "Nothing is waiting for approval.", hint)
    if len(gates) > 1 and gates[0].held:
        raise BadInput(f"Several things wait: {', '.join(map(at.name, gates))}.", "Name one.")
    return gates[0]
