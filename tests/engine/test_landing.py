"""Units: which may start, and what the landing queue's results do to them."""

import pytest

from swarm.engine import reports as r
from swarm.engine.position import Refusal
from swarm.engine.state import Landing, Remark
from swarm.engine.status import run_state, unit_states
from swarm.engine.units import Unit
from tests.engine.world import World, graph_of, units


def plan(planned, **run):
    return World(graph_of(), planned, "units", **run)


def bounce(world, cause, **flagged):
    world.attempt("build", "a")
    return world.send(r.Bounced(stage="build", unit="a", cause=cause, output="Red.", flagged=flagged))


def test_the_longest_chain_starts_first_and_a_unit_waits_for_landings():
    world = plan(units(alone="", a="", b="a"))
    assert world.open() == ["a", "alone"]
    world.attempt("build", "a")
    assert world.open() == ["alone"]
    world.land()
    assert world.open() == ["alone", "b"] and world.run.tip == world.step("build", "a").commits[0]


def test_a_unit_waits_through_a_skipped_one_and_is_blocked_by_a_failed_one():
    world = plan(units(a="", b="a", c="b", d=""))
    world.send(r.Cancel(steps=[("build", "b")], skip=True))
    assert world.open() == ["a", "d"]
    world.send(r.Cancel(steps=[("build", "a")]))
    world.send(r.Reopen(stage="build", unit="b"))
    assert unit_states(world.at, live=False) == {"a": "failed", "b": "blocked", "c": "blocked", "d": "pending"}
    assert run_state(world.at, live=False) == "interrupted"
    world.build("build", "d")
    assert run_state(world.at, live=False) == "failed"


def test_an_exclusive_resource_is_held_until_the_landing():
    world = plan((Unit(name="a", exclusive=["db"]), Unit(name="b", exclusive=["db"]), Unit(name="c")))
    assert world.open() == ["a", "c"]
    world.attempt("build", "a")
    assert world.open() == ["c"]
    world.land()
    assert world.open() == ["b", "c"]


def test_in_a_new_project_the_first_source_goes_alone():
    world = plan(units(a="", b="", c="b"), new_project=True)
    assert world.open() == ["a"]
    world.attempt("build", "a")
    assert world.open() == []
    world.land()
    assert world.open() == ["b"] and not world.run.new_project


@pytest.mark.parametrize(
    ("report", "refusal"),
    [
        (r.Advancing(landings=[Landing("build", "a", "commit")]), "not in the landing queue"),
        (r.Bounced(stage="build", unit="a", cause="check", output=""), "not in the landing queue"),
        (r.Advanced(), "No landing was announced"),
        (r.Revert(stage="build", unit="a", work="w"), "has not landed"),
        (r.Reopen(stage="build", unit="a"), "has not failed"),
        (r.Reshape(scope="all"), "began with an intent"),
        (r.Reshape(stages={"build": False}), "began with an intent"),
    ],
)
def test_what_is_refused_before_any_work(report, refusal):
    with pytest.raises(Refusal, match=refusal):
        plan(units(a="")).send(report)


@pytest.mark.parametrize(
    ("cause", "attempts", "events", "failures"),
    [
        ("conflict", 1, ["conflict", "conflict", "failed"], 0),
        ("check", 2, ["retrying", "failed"], 2),
        ("tests", 3, ["retrying", "held"], 1),
        ("tests", 1, ["held"], 0),
    ],
)
def test_what_each_kind_of_bounce_costs(cause, attempts, events, failures):
    world = plan(units(a=""), attempts=attempts, conflicts=2)
    assert [name for _ in events for name in bounce(world, cause)] == events
    assert world.step("build", "a").failures == failures and "Red." in world.step("build", "a").reason


def test_approval_accepts_exactly_the_flagged_edits():
    world = plan(units(a=""), attempts=1)
    bounce(world, "tests", old_test="blob")
    world.approve("build", "a")
    assert (world.step("build", "a").state, world.step("build", "a").accepted) == ("queued", {"tests:old_test": "blob"})


@pytest.mark.parametrize(("blob", "state"), [("same", "queued"), ("other", "held")])
def test_an_allowed_secret_is_held_again_if_it_changes(blob, state):
    world = plan(units(a=""))
    world.attempt("build", "a", found={"suspects": {"key": "same"}})
    world.approve("build", "a")
    world.send(r.Reopen(stage="build", unit="a", note="Tidy it."))
    world.attempt("build", "a", found={"suspects": {"key": blob}})
    assert world.step("build", "a").state == state


def test_a_revert_skips_only_the_dependents_that_have_not_landed():
    world = plan(units(a="", landed="a", landing="a", waiting="landed", other=""))
    world.build("build", "a")
    world.build("build", "landed")
    with pytest.raises(Refusal, match="over already"):
        world.send(r.Cancel(steps=[("build", "a")]))
    world.attempt("build", "landing")
    world.send(r.Revert(stage="build", unit="a", work="undoing"))
    world.land([world.step("build", "landing"), world.step("build", "a")])
    states = {"a": "skipped", "landed": "landed", "landing": "landed", "waiting": "skipped", "other": "pending"}
    assert unit_states(world.at, live=False) == states and world.step("build", "a").commits == ()


def test_a_revert_that_fails_its_checks_leaves_the_unit_landed():
    world = plan(units(a=""))
    world.build("build", "a")
    world.send(r.Revert(stage="build", unit="a", work="undoing"))
    assert world.send(r.Bounced(stage="build", unit="a", cause="check", output="Red.")) == ["kept"]
    assert world.at.done and world.step("build", "a").remarks == (Remark("It could not be reverted: Red."),)


def test_a_run_is_done_only_when_every_units_check_has_passed_on_its_tip():
    world = plan((Unit(name="a", check="test a"), Unit(name="b")))
    world.build("build", "a")
    world.build("build", "b")
    assert world.at.final_checks == ["test a"] and world.next().kind == "print"
    world.send(r.Verified(problem="Red.", culprit=("build", "b"), check="test a"))
    (turn,) = world.next().run_stages
    assert (turn.unit, turn.attempt, turn.checks, turn.feedback) == ("b", 2, ("test a",), "Red.")
    world.build("build", "b")
    world.send(r.Verified(problem="Nobody's fault."))
    assert world.next().message == "Nobody's fault."
    world.send(r.Verified())
    assert world.next().kind == "done"


@pytest.mark.parametrize(
    ("change", "landed", "held"),
    [
        ({"estimate": 60}, "done", "held"),
        ({"may_change": ["tests/"]}, "done", "queued"),
        ({"task": "Otherwise."}, "pending", "pending"),
    ],
)
def test_a_new_plan_keeps_what_it_does_not_change(change, landed, held):
    world = plan(units(a="", b=""), attempts=1)
    world.build("build", "b")
    bounce(world, "tests")
    world.send(r.Replanned(units=[Unit(name=name, **change) for name in "ab"]))
    assert (world.step("build", "b").state, world.step("build", "a").state) == (landed, held)
    assert world.step("build", "b").commits


def test_a_new_dispatcher_ends_old_leases_and_spends_nothing():
    world = plan(units(a=""), halted="Disk full.")
    world.lease("build", "a")
    world.send(r.Began(conducted=False, attempts=5, conflicts=1, options=world.run.options, proof=world.run.proof))
    assert world.next().run_stages[0].attempt == 1 and (world.run.halted, world.run.attempts) == ("", 5)


def test_a_usage_limit_never_gets_shorter():
    world = plan(units(a=""))
    for harness, until in (("mine", 20), ("mine", 10), ("other", 5)):
        world.send(r.Limited(harness=harness, until=until))
    assert world.run.paused == {"mine": 20, "other": 5}
