"""What comes next: every directive that is ready, the most pressing first."""

import shlex
from collections.abc import Iterator
from itertools import islice

from swarm.engine import paths
from swarm.engine.asks import open_asks
from swarm.engine.assignments import dispatch_subagent, next_stage, report_command, run_stage, work_command
from swarm.engine.directives import Directive, Done, Error, InvokeSwarm, Parked, PresentGate, Print
from swarm.engine.facts import Facts
from swarm.engine.graph import Graph
from swarm.engine.position import Gate, Position, Refusal
from swarm.engine.state import State, Step
from swarm.text import abridged, one_line

AS_IS_AFTER = 3  # rejections
LARGEST_BATCH = 32  # units in one directive to a conductor, so that it fits


def decide(graph: Graph, state: State, facts: Facts) -> Iterator[Directive]:
    """Lazy, because a conductor takes only the first. Yields nothing while all that is left is under way."""
    at = Position(graph, state)
    if at.run.parked is not None:
        yield Parked(reason=at.run.parked or "Parked. `swarm resume` goes on.", stage=at.current)
        return
    yield from open_asks(at, facts.documents)
    if at.run.resuming is not None:
        return
    for slug in at.steps:
        try:
            yield from _work(at, facts, slug)
        except Refusal as refusal:
            yield Error(message=str(refusal))
        if facts.conductor and any(step.stage == slug for step in at.queued):
            yield Print(message="Finished work is being checked.", command=work_command(at, facts))
        yield from (present_gate(at, facts, gate) for gate in at.gates if gate.stage == slug)
    yield from _ending(at, facts)


def _work(at: Position, facts: Facts, slug: str) -> Iterator[Directive]:
    stage = at.route.stages[slug]
    swarms = stage.per_unit and bool(at.route.units) and (stage.writes_source or not facts.conductor)
    batch: list[Step] = []
    others: list[Step] = []
    # A conductor sees what is under way again, until it is over. The dispatcher sees only what it can start.
    steps = (s for s in at.open_steps(slug) if facts.conductor or len(s.leases) < len(at.agents_due(s)))
    for step in islice(steps, min(facts.capacity, LARGEST_BATCH) if facts.conductor else facts.capacity):
        if at.stance_open(step):
            yield run_stage(at, facts, step, stage.lead_agent)
            return
        in_batch = swarms and (step.turn == "lead" or (facts.conductor and step.delegated == "step"))
        (batch if in_batch else others).append(step)
    if batch:
        units = [step.unit for step in batch]
        yield InvokeSwarm(
            stage=slug,
            stage_file=stage.file,
            units=tuple(units),
            reviewer=stage.reviewer,
            reviewer_max_iterations=stage.reviewer_max_iterations if stage.reviewer else None,
            run_stages=tuple(
                run_stage(at, facts, step, stage.lead_agent).model_copy(update={"conductor_persona": None})
                for step in batch
                if step.turn == "lead"
            ),
            command=work_command(at, facts, slug, units),
            conductor_persona=at.graph.conductor_persona if facts.conductor and at.run.persona_due else None,
        )
    for step in others:
        for agent in at.agents_due(step):
            if facts.conductor or agent not in step.leases:
                yield (run_stage if step.turn == "lead" else dispatch_subagent)(at, facts, step, agent)


def present_gate(at: Position, facts: Facts, gate: Gate) -> PresentGate:
    stage = at.route.stages[gate.stage]
    documents = [path for step in gate.steps for path in paths.matching(paths.outputs(at, step), facts.documents)]
    seen = {path: digest for step in gate.steps for path, digest in step.seen.items()}
    if gate.held:
        message = f"{at.name(gate)} is held: {abridged(gate.held.reason, 4000)}"
    elif gate.skeleton:
        message = f"The walking skeleton, {gate.unit}, is built on {at.run.branch}. The other units wait for approval."
    else:
        message = f"{stage.name} is ready for approval."
    return PresentGate(
        stage=gate.stage,
        phase=stage.phase,
        unit=gate.unit or None,
        message=message,
        documents=paths.condensed(documents, 4000),
        changed=paths.condensed([path for path in documents if seen.get(path) != facts.documents[path]], 4000),
        source_files=paths.condensed([path for step in gate.steps for path in step.files], 2000),
        remarks=tuple(one_line(remark, 300) for step in gate.steps for remark in step.remarks)[:8],
        memory_path=paths.memory(at, gate.steps[0]) if gate.steps else None,
        options=gate_options(gate),
        next_stage=next_stage(at, gate.stage),
        report=report_command(gate.stage, gate.unit, f"--result {'|'.join(gate_options(gate))} --user-input WORDS"),
    )


def gate_options(gate: Gate) -> tuple[str, ...]:
    if gate.held and gate.held.hold == "opened":
        return ("rejected",)
    return ("approved", "rejected", *["accepted"] * any(step.rejections >= AS_IS_AFTER for step in gate.steps))


def _ending(at: Position, facts: Facts) -> Iterator[Directive]:
    run = at.run
    if not at.finished:
        if failed := next((step for step in at.all_steps() if step.state == "failed"), None):
            retry = f"swarm retry {shlex.quote(at.name(failed))} -m ADVICE"
            yield Error(message=f"{at.name(failed)} failed: {abridged(failed.reason, 4000)}\nTo try again: `{retry}`.")
    elif run.problem:
        yield Error(message=run.problem)
    elif not at.done:
        yield Print(message="The result gets its last check.", command=work_command(at, facts))
    elif facts.conductor and run.tip not in (run.base, run.merged):
        message = f"The work is approved and checked on {run.branch}. This merges it into your branch."
        yield Print(message=message, command=(*facts.program, "land", "--run", run.id))
    else:
        yield Done(reason="The stage is complete." if run.single else "Every stage is complete.")
