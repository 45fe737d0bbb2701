import os

import pytest

from swarm.workers.contract import Place
from swarm.workers.process import Handle, run_shell


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home, and none of the developer's variables."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return tmp_path / "home"


@pytest.fixture
def place(home):
    slot = home / ".local/state/swarm/slot é"
    (slot / "tree").mkdir(parents=True)
    (slot / "scratch/tmp").mkdir(parents=True)
    return Place(slot / "tree", slot / "scratch", sandbox=False)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs/unit.log"


@pytest.fixture
def shell(place, log):
    def run(command, place=place, handle=None, timeout=60, **options):
        return run_shell(command, place, handle or Handle(), timeout=timeout, log=log, **options)

    return run
