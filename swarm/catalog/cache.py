"""Keeps compiled graphs under a digest of all that went into them, so that no edit is missed."""

import json
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from swarm.catalog.files import PACKAGE, Source, read_sources
from swarm.engine.graph import Graph
from swarm.engine.model import Model
from swarm.text import digest

_KEPT = 16
_COMPILER = ("catalog/*.py", "engine/graph.py", "inputs.py", "yamltext.py")


class Compiled(Model):
    graph: Graph
    warnings: tuple[str, ...] = ()


def load_compiled(checkout: Path) -> Compiled:
    sources = read_sources(checkout)
    entry = user_cache_path("swarm") / "graphs" / _key(sources)
    with suppress(OSError, ValueError):
        checksum, _, content = entry.read_bytes().partition(b"\n")
        if checksum.decode() == digest(content):
            return Compiled.model_validate_json(content)

    from swarm.catalog.compiler import compile_graph

    graph, warnings = compile_graph(sources)
    compiled = Compiled(graph=graph, warnings=warnings)
    with suppress(OSError, ValueError):
        _store(entry, compiled.model_dump_json())
    return compiled


def _key(sources: list[Source]) -> str:
    code = [digest(path.read_bytes()) for pattern in _COMPILER for path in sorted(PACKAGE.glob(pattern))]
    return digest(json.dumps([code, sources]))


def _store(entry: Path, content: str) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = entry.with_suffix(f".{os.getpid()}")
    draft.write_text(f"{digest(content)}\n{content}", encoding="utf-8")
    draft.replace(entry)
    for old in sorted(entry.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_KEPT]:
        old.unlink()
