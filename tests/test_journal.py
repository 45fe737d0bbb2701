"""Whatever SQLite refuses reaches the user as a message."""

import sqlite3
from contextlib import closing

import pytest

from swarm.catalog import load_graph
from swarm.engine.state import Event, Run
from swarm.errors import SwarmError
from swarm.journal import Journal


def create(path, checkout):
    run = Run(id="run", checkout=str(checkout), base="0" * 40, tip="0" * 40)
    return Journal.create(path, load_graph(checkout), [Event("created", run=run)])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_journal_that_cannot_be_created_says_so(tmp_path):
    with pytest.raises(SwarmError, match="unable to open database file"):
        create(tmp_path / "missing" / "journal.sqlite", tmp_path)


@pytest.mark.parametrize("read", [Journal.refresh, Journal.entries])
def test_a_journal_that_is_damaged_while_open_says_so(tmp_path, read):
    with closing(create(tmp_path / "journal.sqlite", tmp_path)) as journal:
        with closing(sqlite3.connect(journal.path)) as other:
            other.execute("DROP TABLE events")

        with pytest.raises(SwarmError, match="no such table: events"):
            read(journal)
