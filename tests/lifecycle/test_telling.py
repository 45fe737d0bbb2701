"""What briefs, gates and the ending tell agents and people."""

import json
import shlex

from tests.lifecycle.flow import INTENT, PER_UNIT, PLANNER, SOURCE, step_of

REVIEWED = {"reviewer": "product-lead"}
QUESTION = ("--question", "Which currency?", "--default", "Euros")


def test_a_second_review_gets_the_round_and_the_first_findings(flow):
    flow.create().stages(draft=REVIEWED)
    first = flow.complete(flow.init())
    revision = flow.ask("report", *step_of(first), "--verdict", "NOT-READY", "--finding", "No currency is named.")
    second = flow.complete(revision)
    assert first["feedback"] == "" and second["role"] == "reviewer"
    assert "round 2 of 2" in second["feedback"] and "No currency is named." in second["feedback"]
    gate = flow.complete(second)
    assert "READY in round 2" in gate["message"]
    assert "No currency" not in flow.complete(flow.decide(gate, "rejected", "Shorter"))["feedback"]


def test_a_gate_tells_what_happened_and_later_stages_get_the_answers(flow):
    flow.create().stages(screens={"execution": "CONDITIONAL", "condition": "If it has any."}, needs={}, later={})
    screens = flow.init()
    assert "If it has any." in screens["brief"].splitlines()[0]
    needs = flow.ask("report", *step_of(screens), "--result", "skipped", "--reason", "It has none.")
    gate = flow.follow(flow.complete(needs, "--summary", "Three needs.", *QUESTION))
    confirmed = "Confirmed by a person (needs): Which currency? Answer: Euros"
    for line in ("Summary: Three needs.", confirmed, "Skipped screens: It has none."):
        assert line in gate["message"].splitlines() and line in flow.swarm("status").stdout
    later = flow.decide(gate)
    assert later["decisions"] == [confirmed]
    assert flow.complete(later)["message"] == "Later is ready for approval."


def test_assumed_answers_reach_later_workers_marked_and_bounded(flow):
    flow.create().stages(needs={}, later={})
    flow.behave("""
        if stage == "needs":
            answer["questions"] = [{"question": f"Rate {n}?", "default": "é" * 900} for n in range(20)]
    """)
    flow.run("--autonomous")
    (call,) = flow.calls(stage="later")
    assert "Assumed, not confirmed (needs): Rate 0?" in call["brief"] and "17 more answers" in call["brief"]


def test_the_skeleton_from_its_stance_to_the_end(flow):
    flow.create().stages(
        "on", plan={"produces": [*PLANNER["produces"], "team-practices"]}, design=PER_UNIT, build=PER_UNIT | SOURCE
    )
    flow.own_subagents = True
    stance = flow.conduct(flow.init(), "run-stage", gate="unresolved")
    (practices,) = stance["consumes"]
    assert practices.endswith("/team-practices.md") and practices in stance["brief"]
    assert stance["produces"] == [] and "for own that means `on`" in stance["brief"]

    gate = flow.conduct(stance, "present-gate")
    assert gate["next_stage"] == "Design" and f"{flow.branch}, checked by `for test in" in gate["message"]
    assert "store.sh" in flow.swarm(*shlex.split(gate["message"].rpartition(": swarm ")[2]), "--stat").stdout

    build = flow.conduct(flow.decide(gate), "invoke-swarm")
    (turn,) = flow.turns(build)
    flow.write(f"{turn['workspace']}/store.sh", "CHANGED=1\n")
    both = flow.conduct(flow.complete(turn), "present-gate")
    assert sorted(both["source_files"]) == ["api.sh", "store.sh"]
    reason = flow.conduct(both)["reason"]
    assert all(part in reason for part in (flow.branch, "merged", f"aidlc-docs/{flow.run_id}/", "yours to commit"))


def test_init_says_when_no_harness_can_be_launched(flow):
    flow.create().stages(draft={})
    assert "can't launch" not in flow.swarm("init", INTENT, "--scope", "own").stderr
    flow.configure(["no-such-agent"])
    said = flow.swarm("init", INTENT, "--scope", "own", "--new").stderr
    assert "no-such-agent" in said and "don't run the `command`" in said and "up to 1 stage and 1 gate" in said


def test_status_marks_the_stages_that_it_does_not_count(flow):
    flow.create().stages(draft={}).init()
    status = flow.swarm("status").stdout
    assert "0 of 1 stage" in status and status.count("not counted") == len(flow.status()["stages"]) - 1


def test_only_minimal_depth_allows_a_one_line_document(flow):
    flow.create().stages(draft={"produces": ["a", "b"], "required_sections": {"a": ["Aims"], "b": ["Bounds"]}})
    turn = flow.init()
    report = ("report", *step_of(turn), "--result", "completed")
    for path in turn["produces"]:
        flow.write(path, "Not applicable: it has no screens.\n")
    flow.swarm("set", "--depth", "minimal")
    assert "`Not applicable: REASON`" in flow.ask("next")["brief"] and "## Aims" in flow.refused(*report)

    flow.write(turn["produces"][0], "## Aims\n\nTo add.\n")
    flow.swarm("set", "--depth", "standard")
    assert "## Bounds" in flow.refused(*report)
    flow.swarm("set", "--depth", "minimal")
    gate = flow.ask(*report)
    flow.swarm("set", "--depth", "standard")
    assert flow.decide(gate)["kind"] == "done"


def test_the_brief_and_the_sensor_want_the_same_inputs_named(flow):
    flow.create().stages(needs={}, later={"consumes": [{"artifact": "needs-notes"}], "sensors": ["upstream-coverage"]})
    later = flow.conduct(flow.init(), "run-stage", stage="later")
    assert "no bearing: needs-notes.md." in later["brief"]
    gate = flow.complete(later | {"consumes": []})
    assert "may not have been read: needs-notes.md." in json.dumps(gate["remarks"])
