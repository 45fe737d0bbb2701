"""The course of a run: its scope, the walking skeleton, autonomy, jumps and parking."""

import pytest

from tests.lifecycle.flow import INTENT, PER_UNIT, PLANNER, SOURCE


def test_the_first_unit_goes_alone_and_then_comes_the_one_question(flow):
    flow.create().stages("on", plan=PLANNER | {"gate": False}, design=PER_UNIT, build=PER_UNIT | SOURCE)
    flow.behave("if stage == 'plan': write(turn['produces'][0], UNITS.replace(', depends_on: [store]', ''))")
    assert "The walking skeleton, store" in flow.run(exits=3)
    assert [(call["stage"], call["unit"]) for call in flow.calls()[1:]] == [("design", "store"), ("build", "store")]
    flow.swarm("approve")
    flow.run(exits=3)
    assert flow.status()["waiting"] == ["autonomy"] and not flow.calls(unit="api")
    flow.swarm("answer", "autonomous")
    flow.run()
    assert flow.states() == {"store": "landed", "api": "landed"} and flow.status()["autonomy"] == "autonomous"


@pytest.mark.parametrize(("stance", "units"), [("on", ["a"]), ("off", ["a", "b"])])
def test_a_conductor_reports_the_stance(flow, stance, units):
    flow.create().stages("on" if stance == "off" else "off", plan=PLANNER, build=PER_UNIT | SOURCE)
    flow.units = "```yaml\nunits: [{name: a}, {name: b}]\n```\n"
    turn = flow.init()
    assert "not open" in flow.refused("report", "--skeleton-stance", stance)
    assert "workspace" not in flow.conduct(turn, "run-stage", gate="unresolved")
    assert flow.ask("report", "--skeleton-stance", stance)["units"] == units


def test_an_autonomous_run_stops_before_deploying_and_cannot_be_parked(flow):
    flow.create().stages(ship={"deploys": True}, later={})
    flow.run("--autonomous", exits=3)
    assert "can't be parked" in flow.refused("park")
    flow.swarm("set", "--depth", "comprehensive")
    assert "swarm approve ship" in flow.swarm("approve", exits=2).stderr
    flow.run(exits=3)
    assert not flow.calls()
    flow.swarm("answer", "deploy:ship", "skip")
    flow.run()
    assert flow.stage_states() == {"ship": "skipped", "later": "completed"}


def test_the_composer_proposes_a_scope_and_a_person_confirms(flow):
    flow.create().stages(draft={}).behave("answer.update(scope='own', summary='It is small.')")
    assert "Proposed: own. It is small." in flow.swarm("run", INTENT, exits=3).stdout
    (call,) = flow.calls()
    assert call["agent"] == "composer" and "- own: A short one." in call["brief"] and flow.status()["scope"] is None
    flow.swarm("approve")
    flow.swarm("run", exits=3)
    assert flow.stage_states() == {"draft": "awaiting-approval"}

    flow.swarm("run", INTENT, "--new", "--autonomous")
    assert flow.status()["scope"] == "own"


def test_a_conductor_is_asked_for_the_scope(flow):
    ask = flow.create().ask("init", "Fix the rounding bug")
    assert (ask["id"], ask["default"]) == ("scope", "bugfix") and "units" not in ask["options"]
    assert flow.follow(ask)["stage"] == "reverse-engineering"


def test_set_changes_scope_depth_and_stages_and_keeps_progress(flow):
    flow.create().stages(needs={}, design={})
    flow.decide(flow.complete(flow.init()))
    assert "has begun" in flow.swarm("set", "--off", "needs", exits=1).stderr
    flow.swarm("set", "--scope", "express", "--depth", "comprehensive", "--on", "design", "--off", "build-and-test")
    assert flow.stage_states() == {
        "requirements-analysis": "running",
        "needs": "completed",
        "design": "pending",
        "code-generation": "pending",
        "build-and-test": "skipped",
    }
    assert flow.ask("next")["depth"] == "comprehensive"
    assert "Scope express, depth comprehensive, gated" in flow.swarm("status").stdout


def test_a_jump_shows_its_effects_first(flow):
    flow.create().stages(one={}, two={}, three={})
    two = flow.decide(flow.complete(flow.init()))
    assert "Skipped: two\n" in flow.swarm("jump", "three", exits=3).stdout and flow.ask("next") == two
    flow.swarm("jump", "three", "--yes")
    assert flow.stage_states() == {"one": "completed", "two": "skipped", "three": "running"}
    assert "done again: one, two\n" in flow.swarm("jump", "one", "--yes").stdout
    flow.conduct(flow.ask("next"))
    assert set(flow.stage_states().values()) == {"completed"}


@pytest.mark.parametrize(
    ("choice", "kind", "stage"),
    [
        ("continue", "present-gate", "two"),
        ("redo", "run-stage", "two"),
        ("fresh", "run-stage", "one"),
        ("jump", "print", None),
    ],
)
def test_resume_shows_the_note_and_offers_four_ways_on(flow, choice, kind, stage):
    flow.create().stages(one={}, two={})
    flow.conduct(flow.init(), "present-gate", stage="two")
    parked = flow.ask("park", "-m", "Ask legal.")
    assert parked == flow.ask("next") == {"kind": "parked", "reason": "Ask legal.", "stage": "two"}
    flow.swarm("approve", exits=1)
    ask = flow.ask("resume")
    assert "Ask legal." in ask["question"] and ask["options"] == ["continue", "redo", "jump", "fresh"]
    after = flow.ask("report", "--ask", "resume", "--answer", choice)
    assert (after["kind"], after.get("stage")) == (kind, stage)
    assert ("conductor_persona" in after) == (kind == "run-stage")
    assert ("swarm jump STAGE" in after.get("message", "")) == (choice == "jump")
    assert flow.document("two-notes").exists()
