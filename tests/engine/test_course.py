"""Gates, policy, the walking skeleton, and changes of course."""

import pytest

from swarm.engine import reports as r
from swarm.engine.directives import LARGEST, to_json
from swarm.engine.policy import by_policy
from swarm.engine.position import Refusal
from swarm.engine.state import Question
from swarm.engine.status import run_state, stage_states
from swarm.engine.transitions.course import jump_effects
from swarm.engine.units import Unit
from swarm.errors import SwarmError
from tests.engine.world import World, graph_of, shipped, stage, units

CHAIN = graph_of(
    stage("one"),
    stage("two", reads=["one"]),
    stage("aside"),
    stage("ship", reads=["two"], deploys=True),
    few=["aside"],
)
WITH_UNITS = graph_of(
    stage("plan"),
    stage("design", per_unit=True, kinds=("service",)),
    stage("code", reads=["design"], per_unit=True, workspace_requires=True),
    stage("test", reads=["code"]),
)


def planned(stance, **run):
    world = World(WITH_UNITS, units(a="", b=""), **run)
    world.pass_stage("plan")
    world.send(r.Stance(stance=stance))
    return world


def at_first_gate(**run):
    world = World(CHAIN, **run)
    world.finish("one")
    return world


@pytest.mark.parametrize(
    ("report", "refusal"),
    [
        (r.Approve(stage="two", by="person"), "two is not waiting.*Waiting: one"),
        (r.Approve(stage="one", unit="typo", by="person"), "one/typo is not waiting"),
        (r.Approve(stage="one", by="policy"), "Only a person"),
        (r.Approve(stage="one", by="person", as_is=True), "after 3 rounds"),
        (r.Reject(stage="one", note=" "), "must say what to change"),
        (r.Reject(stage="one", note="No.", units=["api"]), "does not cover api"),
        (r.Finished(stage="one", outcome="completed"), "one is done"),
        (r.Finished(stage="two", outcome="completed"), "two is not ready"),
        (r.Answer(id="deploy:ship", value="run", by="person"), "No question"),
        (r.Stance(stance="on"), "not open"),
        (r.Jump(stage="tow"), "Did you mean 'two'"),
        (r.Reshape(scope="units"), "no scope 'units'"),
        (r.Reshape(stages={"tow": True}), "Did you mean 'two'"),
        (r.Reshape(stages={"one": False}), "one has begun"),
    ],
)
def test_what_is_refused_at_a_gate(report, refusal):
    with pytest.raises(SwarmError, match=f"(?s){refusal}"):
        at_first_gate().send(report)


def test_a_gate_holds_back_only_what_follows_it():
    world = at_first_gate()
    assert world.open() == ["aside"]
    with pytest.raises(Refusal, match="It is empty"):
        world.send(r.Approve(stage="one", by="person"), faults=("It is empty.",))
    world.approve("one", by="relayed")
    assert world.open() == ["two", "aside"] and world.step("one").approved == "relayed"


def test_a_stage_that_is_being_revised_cannot_be_turned_off():
    world = at_first_gate()
    world.send(r.Reject(stage="one", note="More."))
    with pytest.raises(Refusal, match="has begun"):
        world.send(r.Reshape(stages={"one": False}))


def test_a_gate_lists_as_changed_only_what_a_person_has_not_seen():
    world = planned("on", autonomy="gated")
    world.finish("design", "a")
    world.build("code", "a")
    world.approve("code", "a")
    world.finish("design", "b")
    assert [path.split("/")[3] for path in world.next().documents] == ["a", "b"]
    assert [path.split("/")[3] for path in world.next().changed] == ["b"]


@pytest.mark.parametrize(("autonomy", "opened"), [("gated", ["design/b"]), ("autonomous", ["design/b", "code/a"])])
def test_only_a_gate_that_waits_for_a_person_is_a_barrier_between_units(autonomy, opened):
    world = planned("off", autonomy=autonomy)
    world.finish("design", "a")
    assert world.open() == opened


def test_a_unit_has_no_step_where_its_kind_has_nothing_to_write():
    world = World(WITH_UNITS, (Unit(name="a", kind="ui"), Unit(name="b", kind="service")), skeleton="off")
    world.pass_stage("plan")
    assert world.open() == ["design/b"]


def test_the_skeleton_is_gated_once_and_a_rejection_reopens_its_code():
    world = planned("on")
    assert world.open() == ["design/a"]
    with pytest.raises(Refusal, match="not open"):
        world.send(r.Stance(stance="off"))
    world.finish("design", "a")
    world.build("code", "a")
    world.send(r.Reject(stage="code", unit="a", note="Thinner."))
    assert world.open() == ["code/a"]
    world.build("code", "a")
    world.approve("code", "a")
    assert [directive.id for directive in world.directives()] == ["autonomy"]
    world.answer("autonomy", "gated")
    assert world.open() == ["design/b"] and world.run.autonomy == "gated"


def test_no_unit_starts_while_the_stance_is_open():
    world = World(WITH_UNITS, units(a=""), conducted=True)
    world.pass_stage("plan")
    world.follow_policy()
    assert world.next().gate == "unresolved"
    with pytest.raises(Refusal, match="not ready"):
        world.finish("design", "a")


def test_what_is_said_of_a_stage_before_there_are_units_holds_for_each():
    world = World(WITH_UNITS, units(a="", b=""), skeleton="off")
    world.send(r.Cancel(steps=[("design", "")], skip=True))
    world.send(r.Reopen(stage="code", note="Use cents."))
    world.pass_stage("plan")
    assert [(turn.stage, turn.feedback) for turn in world.next().run_stages] == [
        ("code", "From a person: Use cents.")
    ] * 2


@pytest.mark.parametrize(("by", "lifted"), [("policy", ()), ("relayed", ("tests/",))])
def test_may_change_counts_only_in_a_plan_that_someone_has_vetted(by, lifted):
    world = World(WITH_UNITS, (Unit(name="a", may_change=["tests/"]),), skeleton="off", autonomy="autonomous")
    world.finish("plan")
    world.approve("plan", by=by)
    assert world.next().run_stages[0].may_change == lifted


@pytest.mark.parametrize(
    ("run", "attended", "decided"),
    [
        ({}, True, []),
        ({}, False, ["aside:1"]),
        ({"autonomy": "autonomous"}, True, ["aside:1", "one"]),
    ],
)
def test_what_policy_decides(run, attended, decided):
    world = at_first_gate(**run)
    world.finish("aside", questions=[Question("Which?", "This")])
    reports = by_policy(world.at, world.documents, attended=attended)
    assert [getattr(report, "id", None) or report.stage for report in reports] == decided


def test_policy_can_lift_no_hold_and_start_no_deployment():
    world = World(graph_of(stage("ship", deploys=True, reviewer="critic", reviewer_max_iterations=1)))
    world.send(r.Reshape(autonomy="autonomous"))
    assert not list(by_policy(world.at, {}, attended=False))
    with pytest.raises(Refusal, match="Only a person"):
        world.answer("deploy:ship", "run", by="policy")
    with pytest.raises(Refusal, match="Did you mean 'run'"):
        world.answer("deploy:ship", "rum")
    world.answer("deploy:ship", "run")
    world.finish("ship")
    world.finish("ship", verdict="NOT-READY")
    with pytest.raises(Refusal, match="Only a person"):
        world.approve("ship", by="policy")
    assert not list(by_policy(world.at, {}, attended=False))


@pytest.mark.parametrize("how", ["jump", "edited", "redo", "fresh"])
def test_a_deployment_that_is_redone_is_asked_about_again(how):
    world = World(CHAIN)
    world.run_until("present-gate", stage="ship", deploy="run")
    if how == "jump":
        world.send(r.Jump(stage="two"))
    elif how == "edited":
        world.write(*world.step("one").documents)
        world.answer("edited:one", "redo")
    else:
        world.send(r.Park())
        world.send(r.Resume())
        world.answer("resume", how)
    assert world.run_until("ask").id == "deploy:ship"


def test_a_jump_skips_what_is_unfinished_before_it_and_redoes_what_builds_on_it():
    world = World(CHAIN)
    for slug in ("one", "two", "aside"):
        world.pass_stage(slug)
    assert jump_effects(world.at, "one") == ([], ["one", "two"])
    world.send(r.Jump(stage="one"))
    assert jump_effects(world.at, "ship") == (["one", "two"], [])


def test_a_change_of_scope_keeps_the_stages_that_have_begun():
    world = at_first_gate()
    world.send(r.Reshape(scope="few"))
    assert stage_states(world.at) == {"one": "awaiting-approval", "aside": "pending"}
    assert world.send(r.Reshape(scope="few")) == []


def test_a_parked_run_takes_no_work_until_its_question_is_answered():
    world = at_first_gate(conducted=True)
    for report, kind, state in ((r.Park(note="Later."), "parked", "parked"), (r.Resume(), "ask", "waiting")):
        world.send(report)
        assert [directive.kind for directive in world.directives()] == [kind] and run_state(world.at, False) == state
        with pytest.raises(Refusal, match="parked"):
            world.finish("aside")
    world.answer("resume", "continue")
    world.run_until("done")
    with pytest.raises(Refusal, match="nothing to park"):
        world.send(r.Park())


def test_no_directive_outgrows_a_message_with_200_units():
    names = [f"a-unit-with-quite-a-long-name-{number}" for number in range(200)]
    last = Unit(name="last", depends_on=names[1:])
    world = World(shipped(), (last, *(Unit(name=name) for name in names[1:])), "feature", conducted=True)
    world.run_until("run-stage", gate="unresolved")
    world.send(r.Stance(stance="off"))
    sizes = {}

    def measure():
        directive = world.next(capacity=200)
        turns = getattr(directive, "run_stages", ())
        bare = directive.model_copy(update={"run_stages": (), "run_stage_paths": ("x" * 200,) * len(turns)})
        size = max(len(to_json(each).encode()) for each in ((bare, *turns) if turns else [directive]))
        sizes[directive.kind] = max(size, sizes.get(directive.kind, 0))
        return directive

    world.send(r.Cancel(steps=[s.key for s in world.at.all_steps() if s.stage.startswith(("nfr", "infra"))], skip=True))
    for slug in ("functional-design", "code-generation"):
        for name in (*names[1:], "last"):
            for _ in ("lead", "reviewer"):
                measure() if name in (names[1], "last") else None
                world.finish(slug, name)
            world.land() if name in (names[-1], "last") and world.at.queued else None
        measure()
        world.approve(slug)
    assert measure().stage == "build-and-test"
    assert sizes.keys() == {"run-stage", "dispatch-subagent", "invoke-swarm", "present-gate"}
    assert max(sizes.values()) < LARGEST - 5000  # room for the shipped rules and a gate's diff
