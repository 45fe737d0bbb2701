"""The part of the graph that one run goes through, spread over its units."""

from dataclasses import dataclass, replace

from swarm.engine.graph import ORCHESTRATOR, UNIT_FILE, UNIT_FOLDER, Artifact, Graph, Stage
from swarm.engine.state import Key, State, Step
from swarm.engine.units import Unit, by_priority
from swarm.text import identifier

SCOPE_STAGE = "choose-scope"


@dataclass(frozen=True)
class Route:
    stages: dict[str, Stage]  # those that an agent performs, in stage order
    after: dict[str, tuple[str, ...]]  # for each, all of them that come before it, however indirectly
    units: dict[str, Unit]
    blank: dict[str, dict[Key, Step]]  # each stage's steps before they begin, most urgent first
    planner: str | None  # the stage that declares the units
    skeleton_unit: str | None
    skeleton_stages: tuple[str, ...]


def is_chosen(graph: Graph, state: State, slug: str) -> bool:
    run, stage = state.run, graph.stages[slug]
    if not run.scope:
        return slug == SCOPE_STAGE and not run.conducted
    fits = stage.only_on in (None, "brownfield" if run.brownfield else "greenfield") or run.single
    return run.overrides.get(slug, fits and slug in graph.scopes[run.scope].stages)


def artifacts_for(stage: Stage, unit: Unit | None) -> list[Artifact]:
    kind = unit.kind if unit else None
    return [artifact for artifact in stage.produces if not artifact.kinds or not kind or kind in artifact.kinds]


def place(path: str, unit: str) -> str:
    """A path in the record, for one unit or for none."""
    return path.replace(f"{UNIT_FOLDER}/", f"{identifier(unit)}/" if unit else "").replace(
        UNIT_FOLDER, identifier(unit) if unit else "all"
    )


_latest: list[tuple[tuple[object, ...], Graph, Route]] = []


def route_of(graph: Graph, state: State) -> Route:
    """Remembered, because it changes rarely and is needed after every report."""
    run = state.run
    key = (state.units, run.scope, run.overrides, run.conducted, run.brownfield, run.single)
    for known, known_graph, route in _latest:
        if known_graph is graph and known == key:
            return route
    route = _build(graph, state)
    _latest[:] = [(key, graph, route)]
    return route


def _build(graph: Graph, state: State) -> Route:
    stages = {
        slug: stage
        for slug, stage in graph.stages.items()
        if stage.lead_agent != ORCHESTRATOR and is_chosen(graph, state, slug)
    }
    planner = next((slug for slug, stage in stages.items() if any(a.name == UNIT_FILE for a in stage.produces)), None)
    before: dict[str, set[str]] = {}
    for slug, stage in graph.stages.items():
        direct = {*stage.requires_stage, *(source.producer for source in stage.consumes)}
        if stage.per_unit and planner:
            direct.add(planner)
        before[slug] = {earlier for near in direct & before.keys() for earlier in (near, *before[near])}
    after = {slug: tuple(earlier for earlier in stages if earlier in before[slug]) for slug in stages}

    urgent = by_priority(state.units)
    blank = {
        slug: {step.key: step for step in _blank_steps(stage, urgent if stage.per_unit else [])}
        for slug, stage in stages.items()
    }
    # The first unit can't pass alone beyond a stage that gathers the work of all units.
    gathers = {s for s in stages if not stages[s].per_unit and any(stages[e].per_unit for e in after[s])}
    return Route(
        stages=stages,
        after=after,
        units={unit.name: unit for unit in state.units},
        blank=blank,
        planner=planner,
        skeleton_unit=next((unit.name for unit in state.units if not unit.depends_on), None),
        skeleton_stages=tuple(s for s in stages if stages[s].per_unit and gathers.isdisjoint(after[s])),
    )


def _blank_steps(stage: Stage, units: list[Unit]) -> list[Step]:
    def blank(unit: Unit) -> Step:
        step = Step(stage.slug, unit.name, unit.task_digest)
        if stage.produces and not stage.workspace_requires and not artifacts_for(stage, unit):
            return replace(step, state="skipped", reason=f"nothing to write for a {unit.kind} unit")
        return step

    return [blank(unit) for unit in units] or [Step(stage.slug)]
