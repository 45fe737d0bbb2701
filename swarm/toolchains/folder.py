"""The view of a commit that each ecosystem is given, and the answer that it gives."""

import json
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

# Folders whose manifests and tests are not the project's own.
ASIDE = frozenset({
    "__fixtures__", "_vendor", "bench", "benches", "benchmark", "benchmarks", "demo", "demos", "deps", "doc", "docs",
    "example", "examples", "external", "fixtures", "node_modules", "sample", "samples", "templates", "testdata",
    "third_party", "vendor", "venv",
})  # fmt: skip
MOST_FILES_READ = 200


@dataclass(frozen=True)
class Toolchain:
    setup: str | None = None
    checks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Folder:
    """Tracked files by their paths from one folder. A missing or malformed file reads as empty."""

    files: Collection[str]
    read: Callable[[str], str]

    def __contains__(self, path: str) -> bool:
        return path in self.files

    def below(self, name: str) -> "Folder":
        prefix = f"{name}/"
        files = {path.removeprefix(prefix) for path in self.files if path.startswith(prefix)}
        return Folder(files, lambda path: self.read(prefix + path))

    def own(self, *endings: str) -> list[str]:
        """The project's own files with these endings, shallowest first."""
        paths = (path for path in self.files if path.endswith(endings) and not is_aside(path))
        return sorted(paths, key=lambda path: (path.count("/"), path))

    def text(self, path: str) -> str:
        return self.read(path).removeprefix("\ufeff") if path in self.files else ""

    def data(self, path: str) -> Any:
        try:
            return (json.loads if path.endswith(".json") else tomllib.loads)(self.text(path))
        except (ValueError, RecursionError):
            return {}


def is_aside(path: str) -> bool:
    return any(name in ASIDE or name.startswith(".") for name in path.split("/")[:-1])


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys; empty if anything else is there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
