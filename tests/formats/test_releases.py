"""What any release has stored opens whole in this one, and goes on."""

import json
import sqlite3
from contextlib import closing
from functools import reduce
from importlib.metadata import version

import pytest

from swarm.engine.state import State, apply
from swarm.journal import FORMAT, Journal
from tests.formats.samples import SAMPLES, as_data, journal_of, restore
from tests.lifecycle.flow import Flow

every_release = pytest.mark.parametrize("release", sorted(SAMPLES.glob("[0-9]*")), ids=lambda folder: folder.name)


@pytest.fixture
def flow(tmp_path):
    with closing(Flow(tmp_path)) as made:
        yield made


def differences(then, now, place=""):
    """A later release may add keys. It may not drop or change any."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            yield from differences(then[key], now.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif then != now:
        yield place, then, now


def test_this_version_has_a_sample():
    assert (SAMPLES / version("aidlc-swarm")).is_dir(), "Run: python -m tests.formats.samples"


@every_release
@pytest.mark.parametrize("kind", ["plan", "lifecycle"])
def test_it_opens_whole_replays_and_shows(flow, release, kind):
    sample = restore(flow, release, kind)
    with closing(Journal(journal_of(flow, sample["run"]))) as journal:
        assert not list(differences(sample["read_as"], as_data(journal)))
        events = list(journal.events())
        assert reduce(apply, events, State(events[0].run)) == journal.state

    assert not list(differences(sample["status"], flow.status()))
    logged = [json.loads(line)["name"] for line in flow.swarm("log", "--json").stdout.splitlines()]
    assert logged == [event["name"] for event in sample["read_as"]["events"]]
    said = {"plan": "Out of ideas", "lifecycle": "Which currency"}[kind]
    flow.in_process = False  # a summary is written as bytes
    for view in (["status"], ["log"], ["summary"], ["summary", "--html"]):
        assert said in flow.swarm(*view).stdout, view


@every_release
def test_a_plan_goes_on_from_its_saved_work(flow, release):
    restore(flow, release, "plan")
    assert flow.states() == {"ledger": "landed", "held": "held", "failed": "failed", "blocked": "blocked"}
    flow.swarm("approve", "held")
    flow.swarm("retry", "failed")
    flow.swarm("run", "--land")
    assert [call["unit"] for call in flow.calls()] == ["failed", "blocked"]
    assert all((flow.repo / name).exists() for name in ("ledger.sh", "held.sh", "half-done", "blocked.sh"))


@every_release
def test_a_lifecycle_goes_on_from_its_gate(flow, release):
    restore(flow, release, "lifecycle")
    assert "-Version " in flow.swarm("status").stdout  # the diff, from the rejected document among the refs
    flow.swarm("approve")
    flow.swarm("run", "--autonomous")
    assert flow.status()["state"] == "done" and "all.sh" in flow.landed_files()
    assert not flow.calls(stage="requirements-analysis")


def test_a_newer_format_is_refused_untouched(flow):
    path = journal_of(flow, restore(flow, SAMPLES / "0.1.0", "plan")["run"])
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    assert "from a newer swarm" in flow.swarm("run", exits=2).stderr
    assert path.read_bytes() == before
