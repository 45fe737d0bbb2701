"""The edges of the engine's refusals and readiness rules: each case is one that a single condition decides."""

import pytest

from swarm.engine import reports as r
from swarm.engine.policy import by_policy
from swarm.engine.position import Refusal
from swarm.engine.state import Proof, Question
from swarm.engine.units import Unit
from swarm.errors import SwarmError
from tests.engine.world import World, graph_of, shipped, stage, units

CHAIN = graph_of(stage("one"), stage("two", reads=["one"]), few=["one"])
WITH_UNITS = graph_of(
    stage("plan"),
    stage("code", per_unit=True, workspace_requires=True),
    stage("test", reads=["code"]),
)
DEPLOYING = graph_of(stage("ship", deploys=True))
WHICH = [Question("Which?", "This")]
SECRET = {"suspects": {"key.txt": "blob"}}


def plan(planned, **run):
    return World(graph_of(), planned, "units", **run)


def decided(world, attended=True):
    return list(by_policy(world.at, world.documents, attended=attended))


def refused(world, report, refusal):
    with pytest.raises(Refusal, match=refusal):
        world.send(report)


# Changes of course


def test_a_person_can_overrule_an_answer_that_policy_assumed():
    world = World(CHAIN)
    world.finish("one", questions=WHICH)
    world.follow_policy(attended=False)
    world.answer("one:1", "That")
    assert world.open() == ["one"] and world.step("one").questions[0].answer == "That"


def test_a_single_stage_has_no_scope_to_change():
    refused(World(CHAIN, single=True), r.Reshape(scope="few"), "began with an intent")


def test_a_stage_that_swarm_performs_itself_cannot_be_turned_off():
    with pytest.raises(SwarmError, match="no stage 'state-init'"):
        World(shipped(), scope="feature").send(r.Reshape(stages={"state-init": False}))


@pytest.mark.parametrize("how", ["leased", "cancelled"])
def test_a_stage_has_begun_before_it_has_written_anything(how):
    world = World(CHAIN)
    world.lease("one") if how == "leased" else world.send(r.Cancel(steps=[("one", "")]))
    refused(world, r.Reshape(stages={"one": False}), "one has begun")


def test_a_jump_over_the_skeleton_leaves_no_gate_for_it():
    world = World(WITH_UNITS, units(a=""), skeleton="on")
    world.pass_stage("plan")
    world.send(r.Jump(stage="test"))
    assert world.at.gates == [] and world.open() == ["test"]


def test_a_proposed_scope_that_does_not_exist_is_not_offered():
    world = World(shipped(), scope="")
    world.attempt("choose-scope", scope="imagined")
    assert world.next().default == "feature"


def test_an_autonomous_run_cannot_be_parked():
    refused(World(CHAIN, autonomy="autonomous"), r.Park(), "can't be parked")


@pytest.mark.parametrize(("halted", "delegated"), [("", ["a", "b"]), ("The harness is broken.", ["b"])])
def test_only_a_halt_recalls_delegated_steps_and_only_idle_ones(halted, delegated):
    world = plan(units(a="", b=""), conducted=True)
    world.send(r.Delegate(steps=[("build", "a"), ("build", "b")], whole=True))
    world.lease("build", "b")
    world.send(r.Elapsed(seconds=1, halted=halted))
    world.send(r.Resume())
    assert [step.unit for step in world.at.all_steps() if step.delegated] == delegated


def test_a_blocked_step_cannot_be_delegated():
    assert "delegated" not in plan(units(a="", b="a")).send(r.Delegate(steps=[("build", "b")], whole=True))


# Decisions


def test_nothing_is_approved_while_the_run_is_parked():
    world = World(CHAIN)
    world.finish("one")
    world.send(r.Park())
    refused(world, r.Approve(stage="one", by="person"), "not waiting")


def test_approving_a_stage_lifts_no_units_hold():
    world = plan(units(a=""))
    world.attempt("build", "a", found=SECRET)
    refused(world, r.Approve(stage="build", by="person"), "not waiting")


def test_a_skeleton_that_was_skipped_cannot_be_sent_back():
    world = World(WITH_UNITS, units(a=""), skeleton="on")
    world.pass_stage("plan")
    world.send(r.Cancel(steps=[("code", "a")], skip=True))
    refused(world, r.Reject(stage="code", note="No."), "Nothing was done")


def test_good_work_is_reopened_only_with_a_note():
    world = plan(units(a=""))
    world.attempt("build", "a")
    refused(world, r.Reopen(stage="build", unit="a"), "has not failed")
    world.land()
    refused(world, r.Reopen(stage="build", unit="a"), "has not failed")


def test_a_skipped_step_cannot_be_cancelled():
    world = World(CHAIN)
    world.send(r.Cancel(steps=[("one", "")], skip=True))
    refused(world, r.Cancel(steps=[("one", "")]), "over already")


def test_only_a_step_that_is_done_and_has_commits_can_be_reverted():
    world = World(CHAIN)
    world.pass_stage("one")
    refused(world, r.Revert(stage="one", work="undo"), "has not landed")

    world = plan(units(a=""))
    world.build("build", "a")
    world.send(r.Reopen(stage="build", unit="a", note="More."))
    refused(world, r.Revert(stage="build", unit="a", work="undo"), "has not landed")


def test_work_that_is_redone_needs_a_new_approval():
    world = World(CHAIN)
    world.pass_stage("one")
    world.send(r.Reopen(stage="one", note="More."))
    world.finish("one")
    assert [gate.stage for gate in world.at.gates] == ["one"] and world.open() == []


def test_a_review_vets_a_plan_until_the_plan_is_redone():
    world = World(graph_of(stage("plan", reviewer="critic")), units(a=""))
    world.finish("plan")
    world.finish("plan")
    assert world.at.plan_vetted
    world.send(r.Reopen(stage="plan", note="More."))
    assert not world.at.plan_vetted


# Landing


def test_work_with_an_open_question_does_not_land():
    world = plan(units(a=""))
    world.attempt("build", "a", questions=WHICH)
    assert world.step("build", "a").state == "queued" and world.at.queued == []
    with pytest.raises(Refusal, match="not in the landing queue"):
        world.land([world.step("build", "a")])


def test_a_hold_waits_for_the_steps_open_question():
    world = plan(units(a=""))
    world.attempt("build", "a", questions=WHICH, found=SECRET)
    assert world.at.gates == []
    world.answer("build.a:1", "This")
    assert [gate.unit for gate in world.at.gates] == ["a"]


def test_a_correction_between_a_landing_and_its_record_is_kept():
    world = plan(units(a=""))
    world.attempt("build", "a")
    world.announce(world.at.queued)
    world.send(r.Reopen(stage="build", unit="a", note="More."))
    world.send(r.Advanced())
    assert world.open() == ["a"] and world.step("build", "a").commits == (world.run.tip,)


def test_a_correction_to_a_unit_without_documents_must_change_source():
    world = plan(units(a=""))
    world.build("build", "a")
    world.send(r.Reopen(stage="build", unit="a", note="More."))
    assert world.attempt("build", "a", found={"files": ()}) == ["retrying"]


def test_a_correction_to_landed_work_may_change_only_its_documents():
    world = World(graph_of(stage("code", workspace_requires=True)))
    world.build("code")
    world.send(r.Reopen(stage="code", note="Say more."))
    assert world.attempt("code", found={"files": ()}) == ["completed"]


def test_a_result_for_a_unit_that_has_left_the_plan_is_set_aside():
    world = plan(units(a="", b=""))
    lease = world.lease("build", "a")
    world.send(r.Replanned(units=units(b="")))
    assert world.finish("build", "a", **lease) == ["interrupted"]


@pytest.mark.parametrize("change", ["landing", "plan"])
def test_the_final_checks_are_due_again_after_any_change(change):
    world = plan((Unit(name="a", check="old"),))
    world.build("build", "a")
    world.send(r.Verified())
    assert world.at.done
    if change == "plan":
        world.send(r.Replanned(units=(Unit(name="a", check="new"),)))
    else:
        world.send(r.Reopen(stage="build", unit="a", note="More."))
        world.build("build", "a")
    assert world.at.finished and not world.at.done


def test_a_check_that_was_red_on_the_base_is_due_at_the_end():
    world = plan(units(a=""), proof=Proof(checks=("test",), excused=("test",)))
    world.build("build", "a")
    assert world.at.final_checks == ["test"] and not world.at.done


# Readiness


@pytest.mark.parametrize(("single", "opened"), [(False, []), (True, ["ship"])])
def test_a_deployment_waits_for_clearance_unless_it_was_asked_for_alone(single, opened):
    assert World(DEPLOYING, single=single).open() == opened


def test_a_resource_stays_with_the_unit_that_is_using_it():
    world = plan(tuple(Unit(name=name, exclusive=["database"]) for name in "ab"))
    world.lease("build", "a")
    assert world.open() == ["a"]


def test_a_conductors_worktree_waits_for_an_answer():
    world = plan(units(a=""), conducted=True)
    world.send(r.Housed(stage="build", unit="a", workspace="/tree"))
    world.finish("build", "a", "asked", questions=WHICH)
    assert world.step("build", "a").workspace and world.open() == []


def test_a_new_projects_first_unit_keeps_its_place_while_it_is_held():
    world = plan(units(a="", b=""), new_project=True)
    world.attempt("build", "a", found=SECRET)
    assert world.open() == []


def test_a_new_projects_first_unit_keeps_its_place_when_an_earlier_one_is_retried():
    world = plan(units(a="", b=""), new_project=True)
    world.send(r.Cancel(steps=[("build", "a")]))
    world.lease("build", "b")
    world.send(r.Reopen(stage="build", unit="a"))
    assert world.open() == ["b"]


# Policy


def test_policy_decides_nothing_in_a_run_that_is_parked_or_resuming():
    world = World(CHAIN)
    world.finish("one", questions=WHICH)
    for report in (r.Park(), r.Resume()):
        world.send(report)
        assert decided(world, attended=False) == []


def test_policy_takes_a_stance_only_once_the_units_are_approved():
    world = World(WITH_UNITS, units(a=""))
    world.finish("plan")
    assert decided(world) == []
    world.approve("plan")
    assert decided(world) == [r.Stance(stance="scope-dependent")]


def test_policy_neither_runs_nor_skips_a_deployment():
    assert decided(World(DEPLOYING, autonomy="autonomous")) == []


def test_policy_leaves_the_scope_to_a_person_even_when_none_is_at_hand():
    world = World(shipped(), scope="", conducted=True)
    assert world.next().id == "scope" and decided(world, attended=False) == []


def test_policy_offers_no_approval_for_held_work():
    world = plan(units(a=""), autonomy="autonomous")
    world.attempt("build", "a", found=SECRET)
    assert world.at.gates and decided(world) == []
