"""What a run will do and how it will be proved, worked out before anything is created or spent."""

from collections.abc import Sequence
from dataclasses import replace

from swarm.engine.graph import Graph
from swarm.engine.state import Proof
from swarm.engine.units import Unit
from swarm.errors import BadInput, unknown
from swarm.git import Git


def with_known_kinds(units: Sequence[Unit], graph: Graph, file: str) -> tuple[Unit, ...]:
    for unit in units:
        if unit.kind and unit.kind not in graph.templates:
            error = unknown("kind", unit.kind, graph.templates)
            raise BadInput(f"{file}: unit '{unit.name}': {error.message}", error.hint)
    return tuple(units)


def detected_proof(git: Git, commit: str, given: Proof, files: Sequence[str] | None = None) -> Proof:
    """Fill in the set-up and the checks that nobody gave."""
    from swarm.toolchains import detect

    if given.setup is not None and (given.checks or not given.detects):
        return given
    found = detect(
        set(git.files(commit) if files is None else files),
        lambda path: git.read(commit, path).decode("utf-8-sig", errors="replace"),
    )
    setup = (found.setup or "") if given.setup is None else given.setup
    return replace(given, setup=setup, checks=given.checks or (found.checks if given.detects else ()))
