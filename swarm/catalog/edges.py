"""Resolves what each stage requires and consumes, and finds starved inputs."""

import difflib
from dataclasses import dataclass

from swarm.catalog.artifacts import is_path, is_valid, matching, outputs_of
from swarm.catalog.definitions import Definition, Definitions, Findings
from swarm.catalog.schemas import GATES, PHASES, InputKeys, StageKeys
from swarm.catalog.scopes import Grid
from swarm.engine.graph import Artifact, Input
from swarm.errors import did_you_mean


@dataclass(frozen=True)
class Edges:
    requires: tuple[str, ...]
    inputs: tuple[Input, ...]
    places: dict[str, str]  # each stage that comes before, and the line that says so


@dataclass(frozen=True)
class Linker:
    stages: Definitions[StageKeys]
    outputs: dict[str, tuple[Artifact, ...]]
    grid: Grid
    findings: Findings

    def edges_of(self, stage: Definition[StageKeys]) -> Edges:
        places: dict[str, str] = {}
        for index, slug in enumerate(stage.keys.requires_stage):
            place = stage.front.place("requires_stage", index)
            if _in_path_dialect(stage) and not difflib.get_close_matches(slug, self.stages.names, cutoff=0.8):
                self.findings.warn(place, f"there is no stage '{slug}', so '{stage.name}' doesn't wait for it.")
            elif self.findings.expect("stage", slug, self.stages.names, place) and slug in self.stages.sound:
                places.setdefault(slug, place)
        requires = tuple(places)
        inputs: dict[tuple[str, str], Input] = {}
        for index, wanted in enumerate(stage.keys.consumes):
            place = stage.front.place("consumes", index)
            for producer, artifact in self._resolve(stage, wanted, place):
                places.setdefault(producer, place)
                # A pattern takes what there is: it can't demand what its producer may leave out.
                optional = any(made.name == artifact and made.optional for made in self.outputs[producer])
                required = wanted.required and not (optional and "*" in wanted.artifact)
                if required or (producer, artifact) not in inputs:
                    inputs[producer, artifact] = Input(
                        producer=producer, artifact=artifact, required=required, conditional_on=wanted.conditional_on
                    )
        return Edges(requires, tuple(inputs.values()), places)

    def _scopes_of(self, slug: str) -> set[str]:
        return {scope for scope, members in self.grid.items() if slug in members}

    def _resolve(self, stage: Definition[StageKeys], wanted: InputKeys, place: str) -> list[tuple[str, str]]:
        if not is_valid(wanted.artifact, place, self.findings):
            return []
        found = matching(wanted.artifact, {slug: made for slug, made in self.outputs.items() if slug != stage.name})
        # Where there is a choice, don't wait for a stage that is in no scope, or in a later phase.
        found = [pair for pair in found if self._scopes_of(pair[0])] or found
        phases = PHASES[: PHASES.index(stage.keys.phase) + 1]
        found = [pair for pair in found if self.stages.sound[pair[0]].keys.phase in phases] or found
        if self.stages.broken:  # what a broken file produces is unknown
            return found
        scopes = self._scopes_of(stage.name)
        if not found:
            self._report_unproduced(stage, wanted, place)
        elif wanted.required and scopes and not any(scopes & self._scopes_of(producer) for producer, _ in found):
            producer = self.stages.sound[found[0][0]]
            self.findings.fault(
                place,
                f"the input '{wanted.artifact}' is starved: its producer '{producer.name}' ({producer.front.file}) "
                f"is in none of this stage's scopes ({', '.join(sorted(scopes))}).",
            )
        return found

    def _report_unproduced(self, stage: Definition[StageKeys], wanted: InputKeys, place: str) -> None:
        written = wanted.artifact
        known = [made.path if is_path(written) else made.name for each in self.outputs.values() for made in each]
        dropped_by = [
            other.front.file
            for other in self.stages.sound.values()
            if other.replaced and matching(written, {other.name: outputs_of(other.replaced, (), {}, Findings())})
        ]
        hint = f"The stage that {dropped_by[0]} replaces did." if dropped_by else did_you_mean(written, known)
        if wanted.required:
            self.findings.fault(place, f"the input '{written}' is starved: no other stage produces it. {hint}")
        elif _in_path_dialect(stage):
            self.findings.warn(place, f"no other stage produces the optional input '{written}', so it is left out.")
        elif not dropped_by:
            self.findings.fault(place, f"no other stage produces '{written}'. {hint}")


def _in_path_dialect(stage: Definition[StageKeys]) -> bool:
    """Files in this dialect come from a workflow with other stages, and may name some that swarm lacks."""
    data, keys = stage.front.data, stage.keys
    artifacts = (*keys.produces, *keys.optional_produces, *(wanted.artifact for wanted in keys.consumes))
    words = {str(data.get(key) or "").lower() for key in ("gate", "depth", "phase")}
    return (
        isinstance(data.get("scopes"), dict)
        or not words.isdisjoint({*GATES, "adaptive", "operations"})
        or any(map(is_path, artifacts))
    )
