"""Reads the files of one kind by name, a project's in place of the shipped ones, and gathers what is wrong."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Generic, TypeVar

from swarm.catalog.documents import read_document
from swarm.catalog.files import Source
from swarm.catalog.schemas import Keys
from swarm.errors import BadInput, did_you_mean
from swarm.yamltext import Yaml

K = TypeVar("K", bound=Keys)


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fault(self, place: str, cause: str) -> None:
        self.faults.append(f"{place}: {cause}".strip())

    def warn(self, place: str, cause: str) -> None:
        self.warnings.append(f"{place}: {cause}".strip())

    def expect(self, what: str, name: str, known: Collection[str], place: str) -> bool:
        """Whether the name is known. If not, that is a fault."""
        if name not in known:
            hint = did_you_mean(name, known) or f"Known: {', '.join(known) or 'none'}."
            self.fault(place, f"there is no {what} '{name}'. {hint}")
        return name in known


@dataclass(frozen=True)
class Definition(Generic[K]):
    name: str
    keys: K
    front: Yaml
    body: str
    shipped: bool
    replaced: "Definition[K] | None"


@dataclass
class Definitions(Generic[K]):
    sound: dict[str, Definition[K]] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Those of broken files too, so that one fault doesn't cause others."""
        return list(dict.fromkeys([*self.sound, *self.broken]))


def by_name(
    sources: Sequence[Source], kind: str, findings: Findings, plain: Callable[[str], str] = str
) -> Iterator[tuple[str, Source]]:
    seen: dict[tuple[str, bool], str] = {}
    for source in sources:
        if source.kind == kind:
            name = plain(PurePosixPath(source.file).stem)
            if (first := seen.setdefault((name, source.shipped), source.file)) != source.file:
                findings.fault(f"{source.file}:1", f"'{name}' is already defined in {first}.")
            else:
                yield name, source


def read_definitions(
    sources: Sequence[Source],
    kind: str,
    schema: type[K],
    name_key: str,
    plain: Callable[[str], str],
    findings: Findings,
) -> Definitions[K]:
    found: Definitions[K] = Definitions()
    for name, source in by_name(sources, kind, findings, plain):
        if source.fault:
            found.broken.append(name)
            continue
        try:
            front, body = read_document(source.text, source.file)
            keys = front.parse_as(schema)
        except BadInput as error:
            findings.faults += error.message.splitlines()
            found.broken.append(name)
            continue
        if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
            findings.fault(front.place(), "name the file with a-z, 0-9 and '-', starting with a letter.")
        elif plain(written := getattr(keys, name_key) or name) != name:
            findings.fault(front.place(name_key), f"the {name_key} '{written}' differs from the file's name, '{name}'.")
        found.sound[name] = Definition(name, keys, front, body, source.shipped, found.sound.get(name))
    return found
