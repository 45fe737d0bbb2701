import textwrap

import pytest

from swarm.plans import read_plan


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return str(path)

    return write


@pytest.fixture
def read(write):
    def read(name, text):
        write(name, text)
        return read_plan(name)

    return read
