"""Compiles stage, scope, agent and sensor files into a graph, or lists all that is wrong with them."""

from collections.abc import Sequence
from typing import get_args

from swarm.catalog.agents import build_agent
from swarm.catalog.artifacts import outputs_of
from swarm.catalog.definitions import Definition, Findings, by_name, read_definitions
from swarm.catalog.edges import Linker
from swarm.catalog.files import Source, without_frontmatter
from swarm.catalog.ordering import stage_order
from swarm.catalog.schemas import AgentKeys, ScopeKeys, SensorKeys, StageKeys, agent_name, unprefixed
from swarm.catalog.scopes import scope_grid
from swarm.catalog.stages import SECTIONS_GUARD, build_stage
from swarm.engine.graph import ORCHESTRATOR, Depth, Graph, Scope, Sensor
from swarm.errors import BadInput

BUILT_IN_SENSORS = ("upstream-coverage", "no-placeholders")


def compile_graph(sources: Sequence[Source]) -> tuple[Graph, tuple[str, ...]]:
    """The graph, and warnings about what was left out of it."""
    findings = Findings([source.fault for source in sources if source.fault])
    stages = read_definitions(sources, "stages", StageKeys, "slug", str, findings)
    scopes = read_definitions(sources, "scopes", ScopeKeys, "name", unprefixed, findings)
    agents = read_definitions(sources, "agents", AgentKeys, "name", agent_name, findings)
    sensors = read_definitions(sources, "sensors", SensorKeys, "id", unprefixed, findings)
    templates = _texts(sources, "unit-templates", findings)
    if ORCHESTRATOR in agents.sound:
        findings.fault(agents.sound[ORCHESTRATOR].front.place(), f"'{ORCHESTRATOR}' is swarm's own name.")

    path2stage: dict[str, str] = {}
    shipped_first = sorted(stages.sound.values(), key=lambda stage: not stage.shipped)
    outputs = {stage.name: outputs_of(stage, templates, path2stage, findings) for stage in shipped_first}
    grid = scope_grid(scopes, stages, findings)
    linker = Linker(stages, outputs, grid, findings)
    edges = {slug: linker.edges_of(stage) for slug, stage in stages.sound.items()}
    order = stage_order(stages.sound, {slug: edges[slug].places for slug in edges}, findings)
    graph = Graph(
        stages={
            slug: build_stage(stages.sound[slug], outputs[slug], agents.names, sensors.names, findings).model_copy(
                update={"requires_stage": edges[slug].requires, "consumes": edges[slug].inputs}
            )
            for slug in order
        },
        scopes={name: _scope(scope, grid[name], order) for name, scope in scopes.sound.items()},
        agents={
            name: build_agent(name, agent.keys.description, agent.body, agent.keys.model)
            for name, agent in agents.sound.items()
        },
        sensors={name: _sensor(sensor, findings) for name, sensor in sensors.sound.items() if name != SECTIONS_GUARD},
        templates=templates,
        depths=_texts(sources, "depths", findings, get_args(Depth)),
        conductor_persona=_texts(sources, "conductor", findings).get("conductor", ""),
    )
    if findings.faults:
        raise BadInput("\n".join(dict.fromkeys(findings.faults)), "Mend the files, then run `swarm graph --check`.")
    return graph, tuple(findings.warnings)


def _texts(sources: Sequence[Source], kind: str, findings: Findings, only: Sequence[str] = ()) -> dict[str, str]:
    return {
        name: without_frontmatter(source.text)
        for name, source in by_name(sources, kind, findings)
        if not only or findings.expect(kind.removesuffix("s"), name, only, f"{source.file}:1")
    }


def _scope(scope: Definition[ScopeKeys], marks: dict[str, str], order: list[str]) -> Scope:
    return Scope(
        name=scope.name,
        description=scope.keys.description.strip(),
        depth=scope.keys.depth,
        skeleton=scope.keys.skeleton,
        keywords=scope.keys.keywords,
        stages=tuple(slug for slug in order if slug in marks),
        conditional=tuple(slug for slug in order if marks.get(slug) == "CONDITIONAL"),
    )


def _sensor(sensor: Definition[SensorKeys], findings: Findings) -> Sensor:
    keys = sensor.keys
    if keys.command is None and sensor.name not in BUILT_IN_SENSORS:
        findings.fault(sensor.front.place(), f"'command' is missing. Only {' and '.join(BUILT_IN_SENSORS)} need none.")
    return Sensor(
        id=sensor.name,
        description=keys.description.strip(),
        command=keys.command,
        matches=keys.matches,
        blocking=keys.default_severity == "blocking",
        timeout_seconds=keys.timeout_seconds,
    )
