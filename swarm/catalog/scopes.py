"""Which stages each scope holds. Stage files and scope files may both say."""

from swarm.catalog.definitions import Definition, Definitions, Findings
from swarm.catalog.schemas import ScopeKeys, StageKeys, unprefixed
from swarm.engine.graph import ORCHESTRATOR

Grid = dict[str, dict[str, str]]  # scope -> stage -> EXECUTE or CONDITIONAL


def scope_grid(scopes: Definitions[ScopeKeys], stages: Definitions[StageKeys], findings: Findings) -> Grid:
    for stage in stages.sound.values():
        listed = not isinstance(stage.front.data.get("scopes"), dict)
        for index, written in enumerate(stage.keys.scopes):
            place = stage.front.place("scopes", index if listed else written)
            findings.expect("scope", unprefixed(written), scopes.names, place)
    grid = {}
    for name, scope in scopes.sound.items():
        for index, slug in enumerate(scope.keys.stages or ()):
            findings.expect("stage", slug, stages.names, scope.front.place("stages", index))
        marks = {slug: _mark(stage, scope) for slug, stage in stages.sound.items()}
        grid[name] = {slug: mark for slug, mark in marks.items() if mark != "SKIP"}
        if not stages.broken and all(_sets_up(stages.sound[slug]) for slug in grid[name]):
            findings.fault(scope.front.place(), f"the scope '{name}' has no stages. List them under 'stages'.")
    return grid


def _sets_up(stage: Definition[StageKeys]) -> bool:
    original = stage.replaced or stage
    return original.shipped and original.keys.lead_agent == ORCHESTRATOR


def _mark(stage: Definition[StageKeys], scope: Definition[ScopeKeys]) -> str:
    own = {unprefixed(name): mark for name, mark in stage.keys.scopes.items()}.get(scope.name)
    if own and not stage.shipped:
        return own
    if not scope.shipped and not scope.replaced and _sets_up(stage):
        return "EXECUTE"
    if scope.keys.stages is not None:
        return "EXECUTE" if stage.name in scope.keys.stages or (_sets_up(stage) and own) else "SKIP"
    # A list names all of a stage's scopes. A map can say SKIP, so what it leaves out stays as it was.
    if stage.replaced and not isinstance(stage.front.data.get("scopes"), list | str):
        return _mark(stage.replaced, scope)
    return own or "SKIP"
