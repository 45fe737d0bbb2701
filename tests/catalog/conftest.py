from pathlib import Path
from textwrap import dedent

import pytest

from swarm.catalog import load_graph
from swarm.errors import BadInput


class Project:
    def __init__(self, root: Path):
        self.root = root

    def write(self, file, content):
        path = self.root / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def define(self, name, keys, body="Do the work."):
        """Writes .swarm/NAME.md. Its first key is on line 2."""
        return self.write(f".swarm/{name}.md", f"---\n{dedent(keys).strip()}\n---\n{body}\n")

    def graph(self):
        return load_graph(self.root)

    def faults(self):
        with pytest.raises(BadInput) as caught:
            self.graph()
        return caught.value.message.splitlines()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Project(tmp_path / "project")
