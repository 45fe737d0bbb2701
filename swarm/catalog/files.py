"""Where definitions are kept, and how their text is found."""

# ruff: noqa: PTH110, PTH112, PTH113
# The tests of os.path answer False where permission is denied; those of Path raise.

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from swarm.errors import BadInput
from swarm.inputs import read_text

PACKAGE = Path(__file__).parent.parent
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
PROJECT = ".swarm"
_KINDS = ("agents", "scopes", "sensors", "depths", "unit-templates")
# Its first line must be a key, so that prose between two horizontal rules isn't lost.
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(?:(?:#.*)?\n)*(?:[a-z]\w*:.*\n(?:.*\n)*?)?---[ \t]*$", re.MULTILINE)


class Source(NamedTuple):
    kind: str  # "stages", "conductor" or one of _KINDS
    file: str  # as shown to people
    text: str
    fault: str = ""  # why it has no text

    @property
    def shipped(self) -> bool:
        return not self.file.startswith(PROJECT)


def without_frontmatter(text: str) -> str:
    return _FRONTMATTER.sub("", text).strip()


def read_file(path: Path) -> str:
    if os.path.exists(path) and not os.path.isfile(path):  # reading a pipe would never end
        raise BadInput(f"{path} is not a file.")
    return read_text(path)


def walk(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """All that a folder holds, in order, hidden files aside. A folder that can't be listed stands for itself."""
    real = os.path.realpath(folder)
    if real in above or not os.path.lexists(folder):
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(entry.name for entry in listing if not entry.name.startswith("."))
    except OSError:
        yield folder
        return
    for name in entries:
        if os.path.isdir(folder / name):
            yield from walk(folder / name, above | {real})
        else:
            yield folder / name


def read_sources(checkout: Path) -> list[Source]:
    """Every file that the graph is compiled from: the shipped ones, then the project's."""
    project = checkout / PROJECT
    return [
        *_read(SHIPPED, "", ("stages", "unit-templates")),
        *_read(project, f"{PROJECT}/", ("stages", "conductor.md", *_KINDS)),
    ]


def _read(root: Path, prefix: str, entries: tuple[str, ...]) -> Iterator[Source]:
    for entry in entries:
        for path in walk(root / entry):
            parts = path.parts[len(root.parts) :]
            kind, file = _kind(parts), prefix + "/".join(parts)
            if kind is None or path.name.lower() == "readme.md":
                continue
            try:
                if path.suffix.lower() == ".md":
                    yield Source(kind, file, read_file(path))
                elif not os.path.isfile(path):
                    yield Source(kind, file, "", f"{file} can't be opened.")
            except BadInput as error:
                yield Source(kind, file, "", f"{error.message.replace(str(path), file)} {error.hint}".strip())


def _kind(parts: tuple[str, ...]) -> str | None:
    first = parts[1] if parts[0] == "stages" and len(parts) > 1 else parts[0]
    if first == "rules":
        return None
    return "conductor" if first == "conductor.md" else first if first in _KINDS else "stages"
