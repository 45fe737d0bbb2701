"""Where a step's documents are. All paths are from the repository root."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from swarm.engine.directives import AbsentInput
from swarm.engine.graph import UNIT_FOLDER, Artifact
from swarm.engine.position import Position
from swarm.engine.route import artifacts_for, place
from swarm.engine.state import Step

KNOWLEDGE = ".swarm/knowledge/"


def folder(at: Position, step: Step) -> str:
    stage = at.graph.stages[step.stage]
    inside = f"construction/{UNIT_FOLDER}/{stage.slug}" if stage.per_unit else f"{stage.phase}/{stage.slug}"
    return f"{at.run.record}/{place(inside, step.unit)}"


def memory(at: Position, step: Step) -> str | None:
    return f"{folder(at, step)}/memory.md" if at.graph.stages[step.stage].produces else None


def contribution(at: Position, step: Step, agent: str) -> str:
    return f"{folder(at, step)}/contributions/{agent}.md"


def outputs(at: Position, step: Step) -> dict[str, Artifact]:
    artifacts = artifacts_for(at.graph.stages[step.stage], at.route.units.get(step.unit))
    return {f"{at.run.record}/{place(artifact.path, step.unit)}": artifact for artifact in artifacts}


def matching(patterns: Collection[str], present: Collection[str]) -> list[str]:
    """The present files that the paths name."""
    return [
        path
        for pattern in patterns
        for path in (sorted(p for p in present if fnmatchcase(p, pattern)) if "*" in pattern else [pattern])
        if path in present
    ]


def inputs(at: Position, step: Step, present: Collection[str]) -> tuple[list[str], list[AbsentInput]]:
    """The inputs that exist, and the required ones that don't."""
    run, found, absent = at.run, [], []
    project = "brownfield" if run.brownfield else "greenfield"
    for source in at.graph.stages[step.stage].consumes:
        if source.conditional_on not in (None, project):
            continue
        producer = at.graph.stages[source.producer]
        artifact = next(artifact for artifact in producer.produces if artifact.name == source.artifact)
        units = [step.unit] if step.unit else list(at.route.units)
        for unit in (producer.per_unit and units) or [""]:
            inside = place(artifact.path, unit)
            places = (matching([f"{record}/{inside}"], present) for record in (run.record, run.inputs_from))
            if paths := next(filter(None, places), None):
                found += paths
            elif source.required:
                maker = at.find(source.producer, unit)
                due = maker and maker.state != "skipped" and f"{run.record}/{inside}" in outputs(at, maker)
                absent.append(AbsentInput(path=f"{run.record}/{inside}", expected=not due or artifact.optional))
    if step.unit:
        for name in at.route.units[step.unit].depends_on:
            found += matching(outputs(at, at.step(step.stage, name)), present)
    return list(dict.fromkeys(found)), absent


def knowledge_for(at: Position, agents: Collection[str], paths: Collection[str]) -> list[str]:
    """All knowledge but what lies in another agent's folder."""
    others = tuple(f"{KNOWLEDGE}{name}/" for name in at.graph.agents if name not in agents)
    return [path for path in paths if not path.startswith(others)]


def condensed(paths: list[str], size: int) -> tuple[str, ...]:
    """The paths or, where they would take more than `size` bytes, the folders that hold them."""
    while sum(len(path.encode()) + 4 for path in paths) > size:
        deepest = max(map(_depth, paths))
        if not deepest:
            return tuple(paths[:20])
        paths = list(
            dict.fromkeys("/".join(p.split("/")[:deepest]) + "/" if _depth(p) == deepest else p for p in paths)
        )
    return tuple(paths)


def _depth(path: str) -> int:
    return path.rstrip("/").count("/")
