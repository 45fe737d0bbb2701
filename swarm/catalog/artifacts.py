"""A stage's outputs as paths in the record, and the outputs that an input refers to."""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from swarm.catalog.definitions import Definition, Findings
from swarm.catalog.schemas import StageKeys
from swarm.engine.graph import UNIT_FOLDER, Artifact

_STATE_FILE = "aidlc-state.md"


def is_path(written: str) -> bool:
    return any(mark in written for mark in "/*.")


def _path(written: str) -> str:
    path = written.replace("{unit-name}", UNIT_FOLDER).removeprefix("./")
    return f"{path}*" if path.endswith("/") else path


def _name(path: str) -> str:
    """The file's stem; for a pattern, the nearest part of the path that has a name."""
    pure = PurePosixPath(path)
    names = (part.replace(UNIT_FOLDER, "").replace("*", "").strip("-_. ") for part in (pure.stem, *pure.parts[-2::-1]))
    return next(filter(None, names), "files")


def is_valid(written: str, place: str, findings: Findings) -> bool:
    """Whether this is a name or a path that stays in the record. If not, that is a fault."""
    parts = _path(written).replace(UNIT_FOLDER, "unit").split("/")
    if written.startswith(("/", "~")) or ".." in parts:
        findings.fault(place, f"'{written}' leaves the record. Give a path from the record's folder.")
    elif not all(re.fullmatch(r"[\w*][\w*. +-]{0,199}", part) for part in parts):
        findings.fault(place, f"'{written}' is not a name or path of letters, digits, '-', '*' and '{{unit-name}}'.")
    else:
        return True
    return False


def is_per_unit(keys: StageKeys) -> bool:
    return bool(keys.for_each) or any(UNIT_FOLDER in _path(path) for path in keys.produces + keys.optional_produces)


def outputs_of(
    stage: Definition[StageKeys], kinds: Collection[str], path2stage: dict[str, str], findings: Findings
) -> tuple[Artifact, ...]:
    """The stage's outputs. Their paths are claimed in `path2stage`."""
    keys, place, per_unit = stage.keys, stage.front.place, is_per_unit(stage.keys)
    folder = f"construction/{UNIT_FOLDER}/{stage.name}" if per_unit else f"{keys.phase}/{stage.name}"
    outputs: dict[str, Artifact] = {}
    for key, listed in (("produces", keys.produces), ("optional_produces", keys.optional_produces)):
        for index, written in enumerate(listed):
            if not is_valid(written, place(key, index), findings):
                continue
            path = _path(written) if is_path(written) else f"{folder}/{_path(written)}.md"
            if path.lower() == _STATE_FILE:
                findings.fault(place(key, index), f"swarm writes {_STATE_FILE} itself.")
            elif per_unit and UNIT_FOLDER not in path:
                findings.fault(place(key, index), f"every unit would write '{path}'. Put {{unit-name}} in the path.")
            elif "*" not in path and path.lower() in path2stage:
                findings.fault(place(key, index), f"'{path}' is already written by '{path2stage[path.lower()]}'.")
            path2stage[path.lower()] = stage.name
            name = path if _name(path) in outputs else _name(path)
            outputs[name] = Artifact(name=name, path=path, optional=key != "produces")

    names = {output.path: name for name, output in outputs.items()}
    for key, field, given in (
        ("produces_kinds", "kinds", keys.produces_kinds),
        ("required_sections", "sections", keys.required_sections),
    ):
        for written, values in given.items():
            name = names.get(_path(written), written)
            if not written:
                findings.fault(place(key), f"'{key}' needs an artifact under 'produces'.")
            elif findings.expect("output", name, outputs, place(key, written)):
                plain = tuple(re.sub(r"^#+ +", "", value) for value in values)
                outputs[name] = outputs[name].model_copy(update={field: plain})
    for written, values in keys.produces_kinds.items():
        for index, kind in enumerate(values):
            findings.expect("kind of unit", kind, kinds, place("produces_kinds", written, index))
    return tuple(outputs.values())


def matching(written: str, outputs: Mapping[str, Sequence[Artifact]]) -> list[tuple[str, str]]:
    """The (producer, artifact) pairs that a name, path or pattern stands for."""
    name = written
    if is_path(written):
        path = _path(written)
        by_path = [
            (producer, output.name)
            for producer, made in outputs.items()
            for output in made
            if fnmatchcase(output.path, path) or fnmatchcase(path, output.path)
        ]
        if by_path or "*" in path:
            return by_path
        name = _name(path)  # the dialects keep the same document in different folders
    return [(producer, name) for producer, made in outputs.items() for output in made if output.name == name]
