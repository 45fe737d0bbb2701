"""A step's turns: leases, reports, support, review and questions."""

import pytest

from swarm.engine import reports as r
from swarm.engine.position import Refusal
from swarm.engine.state import Question, Spend
from tests.engine.world import World, graph_of, stage, units

SUPPORT = {"support_agents": ("first", "second")}
QUESTION = Question("Which currency?", "Euros")


def one_stage(**fields):
    return World(graph_of(stage("draft", **fields), stage("later", reads=["draft"])), attempts=2)


def test_a_step_is_leased_only_when_ready_and_only_to_the_agent_due():
    world = one_stage()
    for slug, unit, agent, refusal in [
        ("later", "", "developer", "later is not ready"),
        ("draft", "", "critic", "not critic's turn"),
        ("draft", "api", "developer", "no step for the unit 'api'"),
        ("other", "", "developer", "no stage 'other'"),
    ]:
        with pytest.raises(Refusal, match=refusal):
            world.send(r.Leased(stage=slug, unit=unit, agent=agent))
    world.lease("draft")
    assert world.directives() == []
    with pytest.raises(Refusal, match="not developer's turn"):
        world.lease("draft")
    with pytest.raises(Refusal, match="A worker is busy"):
        world.finish("draft")


@pytest.mark.parametrize(
    ("fields", "report", "refusal"),
    [
        ({}, {"found": {"faults": ("a.md is missing.",)}}, "a.md is missing"),
        ({}, {"agent": "critic"}, "not critic's turn"),
        ({}, {"verdict": "READY"}, "not up for review"),
        ({}, {"outcome": "skipped", "text": "No need."}, "can't be skipped"),
        ({}, {"outcome": "asked"}, "Only a lead may ask"),
        ({"execution": "CONDITIONAL"}, {"outcome": "skipped", "text": " "}, "needs a reason"),
        ({"workspace_requires": True}, {"found": {"files": ()}}, "No source was changed"),
    ],
)
def test_a_conductors_report_that_falls_short_is_refused(fields, report, refusal):
    with pytest.raises(Refusal, match=refusal):
        one_stage(**fields).finish("draft", **report)


@pytest.mark.parametrize(
    ("fields", "report", "state", "failures"),
    [
        ({}, {}, "done", 0),
        ({}, {"outcome": "interrupted"}, "pending", 0),
        ({}, {"outcome": "failed"}, "pending", 1),
        ({}, {"found": {"faults": ("Empty.",)}}, "pending", 1),
        ({}, {"found": {"faults": ("Empty.",)}, "questions": [QUESTION]}, "pending", 0),
        ({}, {"outcome": "skipped", "text": "No need."}, "pending", 1),
        ({}, {"found": {"work": "w", "files": ("a.py",)}}, "done", 0),
        ({"execution": "CONDITIONAL"}, {"outcome": "skipped", "text": "No need."}, "skipped", 0),
        ({"workspace_writes": True}, {"found": {"work": "w"}}, "done", 0),
        ({"workspace_writes": True}, {"found": {"work": "w", "files": ("a.py",)}}, "queued", 0),
        ({"workspace_requires": True}, {}, "queued", 0),
        ({"workspace_requires": True}, {"found": {"files": ()}}, "pending", 1),
        ({"workspace_requires": True}, {"found": {"suspects": {"key": "blob"}}}, "held", 0),
    ],
)
def test_what_a_workers_report_makes_of_its_step(fields, report, state, failures):
    world = one_stage(**fields)
    world.attempt("draft", **report)
    step = world.step("draft")
    assert (step.state, step.failures, step.leases) == (state, failures, {})


def test_the_last_attempt_fails_the_step_and_a_retry_renews_them_all():
    world = one_stage()
    for round_ in (1, 2):
        assert world.attempt("draft", outcome="failed", text="Crashed.") == ["retrying"]
        assert (world.next().attempt, world.next().feedback) == (2 * round_, "Crashed.")
        assert world.attempt("draft", outcome="failed", text="Crashed again.") == ["failed"]
        assert "Crashed again.\nTo try again: `swarm retry draft -m ADVICE`" in world.next().message
        world.send(r.Reopen(stage="draft"))
        assert world.next().feedback == "Crashed again."


def test_a_refund_gives_back_attempts_but_none_that_was_forgiven():
    world = one_stage()
    world.attempt("draft", outcome="failed")
    world.send(r.Reopen(stage="draft", note="Go on."))
    world.attempt("draft", outcome="failed")
    world.attempt("draft", outcome="failed")
    world.send(r.Refund(steps=[("draft", "")]))
    assert (world.step("draft").state, world.step("draft").failures) == ("pending", 2)
    world.send(r.Refund(steps=[("draft", "")] * 2))
    assert world.step("draft").failures == 1


def test_a_report_on_an_ended_lease_counts_only_as_spending():
    world, spend = one_stage(), Spend("lead", "mine", "work-1", 0, 1)
    old = world.lease("draft")
    world.send(r.Reopen(stage="draft", note="Otherwise."))
    new = world.lease("draft")
    assert world.finish("draft", spend=spend, **old) == ["recalled"]
    assert world.step("draft").calls == (spend,) and world.step("draft").leases == {"developer": new["lease"]}


@pytest.mark.parametrize(
    ("mode", "verdict", "rounds"),
    [
        ("inline", None, "developer, critic"),
        ("pipeline", None, "developer, first, second, critic"),
        ("subagent", "NOT-READY", "developer, first second, developer, critic"),
        ("mob", "READY", "developer, first second, developer, critic"),
        ("mob", "NOT-READY", "developer, first second, developer, first second, developer, critic"),
    ],
)
def test_who_speaks_when(mode, verdict, rounds):
    world, spoken = one_stage(mode=mode, reviewer="critic", **SUPPORT), []
    while not world.at.gates:
        turns = world.directives()
        spoken.append(" ".join(turn.agent for turn in turns))
        for turn in turns:
            objects = turn.agent == "first"
            world.attempt("draft", **({"verdict": verdict} if objects else {}))
    assert ", ".join(spoken) == rounds


def test_support_that_an_answer_cut_short_is_still_heard():
    world = one_stage(mode="subagent", **SUPPORT)
    world.finish("draft", questions=[QUESTION])
    world.answer("draft:1", "Yen")
    world.finish("draft")
    assert [turn.agent for turn in world.directives()] == ["first", "second"]


def test_support_can_neither_skip_the_stage_nor_ask():
    world = one_stage(mode="subagent", execution="CONDITIONAL", **SUPPORT)
    world.finish("draft")
    for report in ({"outcome": "skipped", "text": "No need."}, {"outcome": "asked", "questions": [QUESTION]}):
        with pytest.raises(Refusal, match=r"(?i)only (a|the) lead"):
            world.finish("draft", **report)


@pytest.mark.parametrize("cap", [1, 3])
def test_a_reviewers_objections_go_back_until_the_cap(cap):
    world = one_stage(reviewer="critic", reviewer_max_iterations=cap)
    for round_ in range(1, cap + 1):
        world.finish("draft")
        with pytest.raises(Refusal, match="no verdict"):
            world.finish("draft", verdict=None)
        events = world.finish("draft", verdict="NOT-READY", findings=["Too vague."])
        assert events == ["held" if round_ == cap else "not-ready"]
        assert "- Too vague." in (world.next().message if round_ == cap else world.next().feedback)
    assert (world.step("draft").hold, world.step("draft").failures) == ("review", 0)


@pytest.mark.parametrize(("value", "kind"), [("Euros", "present-gate"), ("Yen", "run-stage")])
def test_only_an_answer_other_than_the_default_sends_work_back(value, kind):
    world = one_stage()
    world.finish("draft", questions=[QUESTION])
    assert [directive.kind for directive in world.directives()] == ["ask"]
    with pytest.raises(Refusal, match="empty"):
        world.answer("draft:1", " ")
    world.answer("draft:1", value)
    assert world.next().kind == kind
    with pytest.raises(Refusal, match="No question 'draft:1' is open"):
        world.answer("draft:1", "Pounds")


def test_a_question_is_asked_once_and_a_step_has_only_twenty():
    world = one_stage()
    world.finish("draft", outcome="asked", questions=[QUESTION])
    world.answer("draft:1", "Euros")
    with pytest.raises(Refusal):
        world.finish("draft", outcome="asked", questions=[QUESTION])
    world.finish("draft", outcome="asked", questions=[Question(f"{n}?" * 900, "x" * 1900) for n in range(30)])
    assert len(world.directives()) == 19
    world.follow_policy(attended=False)
    assert len(world.next().feedback) < 7000
    with pytest.raises(Refusal):
        world.finish("draft", outcome="asked", questions=[Question("One more?", "No")])


@pytest.mark.parametrize(("whole", "then"), [(True, "step"), (False, None)])
def test_a_delegation_lasts_for_the_step_or_for_one_turn(whole, then):
    world = one_stage(reviewer="critic")
    assert world.send(r.Delegate(steps=[("draft", ""), ("later", "")], whole=whole)).count("delegated") == 1
    assert world.send(r.Delegate(steps=[("draft", "")], whole=not whole)) == []
    world.attempt("draft")
    assert world.step("draft").delegated == then


def test_a_worktree_is_no_leave_to_finish_once_a_prerequisite_is_reopened():
    world = World(graph_of(), units(a="", b="a"), "units")
    world.build("build", "a")
    world.send(r.Housed(stage="build", unit="b", workspace="/tree"))
    world.send(r.Reopen(stage="build", unit="a", note="Otherwise."))
    with pytest.raises(Refusal, match="b is not ready"):
        world.finish("build", "b")


def test_a_person_opens_only_stuck_work_whose_prerequisites_have_landed():
    world = World(graph_of(), units(a="", b="a"), "units")
    by_hand = {name: r.Housed(stage="build", unit=name, workspace="/tree", by_hand=True) for name in "ab"}
    with pytest.raises(Refusal, match="neither failed nor held"):
        world.send(by_hand["a"])
    world.send(r.Cancel(steps=[("build", "a"), ("build", "b")]))
    with pytest.raises(Refusal, match="waits for work"):
        world.send(by_hand["b"])
    world.send(by_hand["a"])
    assert world.next().options == ("rejected",)
    with pytest.raises(Refusal, match="open for a person"):
        world.approve("build", "a")
    assert world.finish("build", "a")[0] == "queued" and world.step("build", "a").workspace == ""
