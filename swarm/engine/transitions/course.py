"""Changes to the course of a whole run: answers, scope, depth, autonomy and jumps."""

from dataclasses import replace
from functools import reduce

from swarm.engine.asks import agent_asks, open_asks
from swarm.engine.graph import ORCHESTRATOR, PLAN_SCOPE
from swarm.engine.position import Position, Refusal
from swarm.engine.reports import Answer, Evidence, Jump, Replanned, Reshape, Stance
from swarm.engine.state import Event, Step, apply
from swarm.engine.transitions.decisions import as_they_stand
from swarm.engine.transitions.moves import afresh, ended, with_units
from swarm.errors import did_you_mean, unknown

_STALE = "This step is being redone, as what it builds on may have changed. Bring its work up to date."


def answer(at: Position, report: Answer, evidence: Evidence) -> list[Event]:
    for step in at.all_steps():
        for index, (ask, given) in enumerate(agent_asks(step)):
            if ask.id == report.id and (given is None or step.questions[index].assumed):
                if not report.value.strip():
                    raise Refusal("The answer is empty.", f"The default is: {ask.default}")
                return [_answered(step, index, report)]
    asks = {ask.id: ask for ask in open_asks(at, evidence.documents)}
    if report.id not in asks:
        raise Refusal(f"No question '{report.id}' is open.", f"Open: {', '.join(asks) or 'none'}.")
    if report.value not in (options := asks[report.id].options):
        hint = f"{did_you_mean(report.value, options)} Choose from: {', '.join(options)}."
        raise Refusal(f"'{report.value}' is not an answer to that.", hint.strip())
    run, detail = at.run, f"{report.id} = {report.value}, by {report.by}"
    topic, _, slug = report.id.partition(":")
    match topic, report.value:
        case "scope", scope:
            return [Event("answered", detail, run=replace(run, scope=scope))]
        case "autonomy", choice:
            return [
                Event("answered", detail, run=replace(run, autonomy="gated" if choice == "gated" else "autonomous"))
            ]
        case "deploy", "run":
            if report.by == "policy":
                raise Refusal("Only a person can let a deployment go ahead.")
            return [Event("answered", detail, run=replace(run, cleared=(*run.cleared, slug)))]
        case "deploy", _:
            return [Event("answered", detail), *_skipped(at.steps[slug], "a person chose not to run it")]
        case "edited", choice:
            return [Event("answered", detail), *_edited(at, slug, choice == "redo", evidence)]
        case _, choice:
            redo = jump_effects(at, at.current)[1] if at.current else []
            stale = {"redo": redo, "fresh": list(at.steps)}.get(choice, [])
            return _then_redo(at, [Event("answered", detail, run=replace(run, resuming=None))], stale)


def _answered(step: Step, index: int, report: Answer) -> Event:
    asked = replace(step.questions[index], answer=report.value, assumed=report.by == "policy")
    step = replace(step, questions=(*step.questions[:index], asked, *step.questions[index + 1 :]))
    # The work was done on the default, so only another answer sends it back.
    step = step if report.value == asked.default else afresh(step)
    return Event("answered", f"{asked.question} = {report.value}, by {report.by}", step)


def _edited(at: Position, slug: str, redo: bool, evidence: Evidence) -> list[Event]:
    noted = [
        Event("edited", "", replace(step, documents=as_they_stand(at, step, evidence)))
        for step in at.steps[slug]
        if step.approved
    ]
    readers = [s for s, stage in at.route.stages.items() if any(read.producer == slug for read in stage.consumes)]
    stale = [s for s in at.steps if s in readers or set(readers) & set(at.route.after[s])] if redo else []
    return _then_redo(at, [*with_units(at, evidence.units), *noted], stale)


def stance(at: Position, report: Stance, evidence: Evidence) -> list[Event]:
    if at.run.skeleton is not None or not at.has_skeleton:
        raise Refusal("The skeleton stance is not open.", "Run `swarm next`.")
    on = at.graph.scopes[at.run.scope].skeleton if report.stance == "scope-dependent" else report.stance == "on"
    return [Event("skeleton", "on" if on else "off", run=replace(at.run, skeleton="on" if on else "off"))]


def jump_effects(at: Position, target: str) -> tuple[list[str], list[str]]:
    """The stages that a jump skips, and those that it makes stale."""
    if target not in at.steps:
        raise unknown("stage in this run", target, at.steps)
    order = list(at.steps)
    skipped = [slug for slug in order[: order.index(target)] if slug not in at.complete]
    following = (slug for slug in order if slug == target or target in at.route.after[slug])
    return skipped, [slug for slug in following if any(step.key in at.state.steps for step in at.steps[slug])]


def jump(at: Position, report: Jump, evidence: Evidence) -> list[Event]:
    skipped, stale = jump_effects(at, report.stage)
    passed = [step for slug in skipped for step in at.steps[slug] if not step.approved]
    run = replace(at.run, parked=None, resuming=None)
    if at.has_skeleton and at.route.skeleton_stages[-1] in skipped:
        run = replace(run, skeleton="off")
    events = [Event("jumped", report.stage, run=run), *_skipped(passed, f"jumped to {report.stage}")]
    return _then_redo(at, events, stale)


def _skipped(steps: list[Step], reason: str) -> list[Event]:
    return [Event("skipped", reason, ended(step, reason, skipped=True)) for step in steps if step.state != "skipped"]


def _then_redo(at: Position, events: list[Event], stages: list[str]) -> list[Event]:
    """The events, and after them those that reopen the stages. A deployment among them needs a person's word again."""
    at = Position(at.graph, reduce(apply, events, at.state))
    run = replace(at.run, problem="", cleared=tuple(slug for slug in at.run.cleared if slug not in stages))
    steps = (step for slug in stages for step in at.steps[slug] if step.key in at.state.steps)
    return events + [
        Event("stale", "", replace(afresh(step), feedback=_STALE, support_due=1, support_rounds=0), run)
        for step in steps
        if at.route.blank[step.stage][step.key].state == "pending"
    ]


def reshape(at: Position, report: Reshape, evidence: Evidence) -> list[Event]:
    run, graph = at.run, at.graph
    if (report.scope or report.stages) and (run.scope == PLAN_SCOPE or run.single):
        raise Refusal("Only a run that began with an intent has a scope to change.")
    if report.scope and report.scope not in graph.intent_scopes:
        raise unknown("scope", report.scope, graph.intent_scopes)
    for slug in report.stages:
        if slug not in graph.stages or graph.stages[slug].lead_agent == ORCHESTRATOR:
            raise unknown("stage", slug, (name for name, s in graph.stages.items() if s.lead_agent != ORCHESTRATOR))
        if any(_has_begun(step) for step in at.state.steps.values() if step.stage == slug):
            raise Refusal(f"{slug} has begun.", f"`swarm skip {slug}` ends it, and `swarm jump {slug}` redoes it.")
    overrides = run.overrides | report.stages
    if report.scope:
        # A stage that has begun stays in the run, so that a change of scope loses nothing.
        begun = {slug: True for slug, _ in at.state.steps if slug in at.steps and run.scope}
        overrides = begun | overrides
    run = replace(
        run,
        scope=report.scope or run.scope,
        depth=report.depth or run.depth,
        autonomy=report.autonomy or run.autonomy,
        overrides=overrides,
        options=replace(run.options, jobs=report.jobs or run.options.jobs),
    )
    changes = ", ".join(f"{key} = {value}" for key, value in report.model_dump(exclude_defaults=True).items())
    return [Event("reshaped", changes, run=run)] if run != at.run else []


def _has_begun(step: Step) -> bool:
    return step.state != "pending" or bool(step.leases or step.documents or step.work or step.commits)


def replanned(at: Position, report: Replanned, evidence: Evidence) -> list[Event]:
    return with_units(at, report.units)
