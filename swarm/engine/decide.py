"""What comes next: every directive that is ready, the most pressing first."""

import shlex
from collections.abc import Iterator
from itertools import islice

from swarm.engine import briefing, paths
from swarm.engine.asks import open_asks
from swarm.engine.assignments import dispatch_subagent, next_stage, report_command, run_stage, work_command
from swarm.engine.directives import Directive, Done, Error, InvokeSwarm, Parked, PresentGate, Print
from swarm.engine.facts import Facts
from swarm.engine.graph import Graph
from swarm.engine.position import Gate, Position, Refusal
from swarm.engine.state import State, Step
from swarm.engine.status import proof_line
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
                directive_for = run_stage if step.turn == "lead" else dispatch_subagent
                yield directive_for(at, facts, step, agent)


def present_gate(at: Position, facts: Facts, gate: Gate) -> PresentGate:
    stage = at.route.stages[gate.stage]
    documents = [path for step in gate.steps for path in paths.matching(paths.outputs(at, step), facts.documents)]
    seen = {path: digest for step in gate.steps for path, digest in step.seen.items()}
    unfinished = (at.route.stages[slug].name for slug in at.route.skeleton_stages if slug not in at.worked)
    return PresentGate(
        stage=gate.stage,
        phase=stage.phase,
        unit=gate.unit or None,
        message="\n".join(_gate_message(at, gate)),
        documents=paths.condensed(documents, 4000),
        changed=paths.condensed([path for path in documents if seen.get(path) != facts.documents[path]], 4000),
        source_files=paths.condensed(list(dict.fromkeys(path for step in gate.steps for path in step.files)), 2000),
        remarks=tuple(one_line(remark.text, 300) for step in gate.steps for remark in step.remarks)[:8],
        memory_path=paths.memory(at, gate.steps[0]) if gate.steps else None,
        options=gate_options(gate),
        next_stage=(gate.skeleton and next(unfinished, None)) or next_stage(at, gate.stage),
        report=report_command(gate.stage, gate.unit, f"--result {'|'.join(gate_options(gate))} --user-input WORDS"),
    )


def _gate_message(at: Position, gate: Gate) -> Iterator[str]:
    to_read = f"To read the code: swarm diff {shlex.quote(at.name(gate))}"
    if gate.held:
        yield f"{at.name(gate)} is held: {abridged(gate.held.reason, 4000)}"
        if gate.held.work:
            yield to_read
        return
    if gate.skeleton:
        yield f"The walking skeleton, {gate.unit}, is built. This one gate covers each stage that it went through."
        choice = "you choose whether later gates stop for you, and " if at.run.autonomy is None else ""
        yield f"Once it is approved, {choice}any other units go through the same stages."
    else:
        yield f"{at.route.stages[gate.stage].name} is ready for approval."
    yield from briefing.within(2000, [line for step in gate.steps for line in _outcome(at, step)], "results")
    yield from briefing.answers(gate.steps)
    skips = [f"Skipped {at.name(step)}: {one_line(step.reason, 160)}" for step in _skipped_before(at, gate)]
    yield from briefing.within(1000, skips, "skips")
    if any(step.commits for step in gate.steps):
        yield f"The code is on the branch {at.run.branch}, {one_line(proof_line(at), 400)}."
        yield to_read


def _outcome(at: Position, step: Step) -> Iterator[str]:
    which = f" of {at.name(step)}" if step.unit else ""
    if step.summary:
        yield f"Summary{which}: {one_line(step.summary, 400)}"
    if reviewer := at.route.stages[step.stage].reviewer:
        verdict = f"READY in round {step.objections + 1}" if step.reviewed else "not passed, but a person let it go on"
        yield f"Review{which} by {reviewer}: {verdict}."


def _skipped_before(at: Position, gate: Gate) -> list[Step]:
    """The steps that were skipped in the gate's own stages, and back to the last stage that had a gate."""
    order, found = list(at.steps), list[Step]()
    own = at.route.skeleton_stages if gate.skeleton else (gate.stage,)
    for slug in reversed(order[: order.index(gate.stage) + 1]):
        steps = at.steps[slug]
        if slug not in own and at.route.stages[slug].gate and any(step.state == "done" for step in steps):
            break
        found[:0] = (s for s in steps if s.state == "skipped" and (not gate.unit or s.unit in ("", gate.unit)))
    return found


def gate_options(gate: Gate) -> tuple[str, ...]:
    if gate.held and gate.held.hold == "opened":
        return ("rejected",)
    if any(step.rejections >= AS_IS_AFTER for step in gate.steps):
        return ("approved", "rejected", "accepted")
    return ("approved", "rejected")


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
    elif facts.conductor and run.has_unmerged_work:
        message = f"The work is approved and checked on {run.branch}. This merges it into your branch."
        yield Print(message=message, command=(*facts.program, "land", "--run", run.id))
    else:
        yield Done(reason=" ".join(_farewell(at, facts)))


def _farewell(at: Position, facts: Facts) -> Iterator[str]:
    run = at.run
    yield "The stage is complete." if run.single else "Every stage is complete."
    if run.tip != run.base:
        merged = ", which has been merged" if run.merged == run.tip else ""
        yield f"The code is on the branch {run.branch}{merged}."
    if facts.documents:
        yield f"The documents are in {run.record}/."
        yield "swarm commits neither aidlc-docs/ nor any rules in .swarm/rules/: those are yours to commit."
