"""A person's part: gates, edits, learnings and questions."""

import os
import pty
import select
import subprocess
from contextlib import closing

import pytest

from swarm.journal import Journal
from tests.kit import PATIENCE, SWARM, eventually
from tests.lifecycle.flow import INTENT, PER_UNIT, PLANNER, SOURCE, step_of

ASKS = "if turn['feedback'] == '': answer['questions'] = [{'question': 'Which currency?', 'default': 'Euros'}]\n"


def approvals(flow):
    with closing(Journal(flow.repo / ".git/swarm/runs" / flow.run_id / "journal.sqlite")) as journal:
        return [entry.detail for entry in journal.entries() if entry.name == "approved"]


def test_a_gate_shows_what_changed_and_offers_as_it_is_after_three_rounds(flow):
    flow.create().stages(draft={"produces": ["one", "two"]})
    gate = flow.complete(flow.init())
    assert gate["changed"] == gate["documents"] and gate["options"] == ["approved", "rejected"]
    assert "--user-input" in flow.refused("report", *step_of(gate), "--result", "approved")
    for number in (1, 2, 3):
        assert "3 rounds" in flow.refused("report", *step_of(gate), "--result", "accepted", "--user-input", "Enough")
        turn = flow.decide(gate, "rejected", f"Change {number}")
        assert f"Change {number}" in turn["feedback"] and flow.stage_states() == {"draft": "revising"}
        flow.document("two").write_text(f"Same\nRound {number}")
        gate = flow.ask("report", *step_of(turn), "--result", "completed")
    assert gate["changed"] == gate["documents"][1:] and gate["diff"].endswith(" Same\n-Round 2\n+Round 3")
    assert "+Round 3" in flow.swarm("status").stdout and "accepted" in gate["options"]
    assert flow.decide(gate, "accepted", "Enough")["kind"] == "done"
    assert approvals(flow) == ["as it is, by relayed: Enough"]


def test_an_edit_before_approval_stands_and_one_after_it_raises_a_question(flow):
    flow.create().stages(needs={}, design={"consumes": ["needs-notes"]}, last={})
    gate = flow.complete(flow.init())
    flow.document("needs-notes").write_text("")
    assert "is empty" in flow.refused("report", *step_of(gate), "--result", "approved", "--user-input", "Yes")
    flow.document("needs-notes").write_text("My own words.\n")
    assert flow.decide(flow.complete(flow.decide(gate)))["stage"] == "last"

    for choice, following in (("keep", "last"), ("redo", "design")):
        flow.document("needs-notes").write_text(f"Second thoughts: {choice}.\n")
        ask = flow.ask("next")
        assert (ask["id"], ask["default"]) == ("edited:needs", "keep") and "needs-notes.md" in ask["question"]
        turn = flow.ask("report", "--ask", ask["id"], "--answer", choice)
        assert (turn["kind"], turn["stage"]) == ("run-stage", following)
    assert flow.stage_states()["needs"] == "completed"


def test_a_chosen_learning_becomes_a_rule_for_later_stages(flow):
    flow.create().stages(draft={}, later={})
    flow.behave("write(turn['memory_path'], '- Amounts are cents.\\n- Tabs are nice.\\n')")
    assert "Learning 2: Tabs are nice." in flow.run(exits=3)
    assert "no learning" in flow.swarm("approve", "--learn", "3", exits=1).stderr
    flow.swarm("approve", "--learn", "1")
    flow.run(exits=3)
    brief = flow.calls(stage="later")[0]["brief"]
    assert "Amounts are cents." in brief and "Tabs are nice." not in brief
    assert "- Amounts are cents.\n" in (flow.repo / ".swarm/rules/project.md").read_text()


def test_a_rejection_reopens_only_the_named_unit_and_its_correction_lands(flow):
    flow.create().stages(plan=PLANNER | {"gate": False}, build=PER_UNIT | SOURCE)
    flow.run(exits=3)
    store, api = flow.landed("store.sh"), flow.landed("api.sh")
    flow.swarm("reject", "--unit", "api", "-m", "Return 404.")
    flow.run(exits=3)
    assert flow.landed("store.sh") == store and flow.landed("api.sh") != api
    assert "Return 404." in flow.calls(unit="api")[1]["brief"]
    assert flow.git("rev-list", "--count", f"main..{flow.branch}") == "3"


def test_a_gate_is_approved_while_another_stage_is_still_at_work(flow):
    flow.create().stages(slow={}, quick={"requires_stage": []}, after={"gate": False})
    flow.behave("if stage != 'quick': meet(stage, 'slow', 'after')")
    process = flow.start("run", INTENT, "--scope", "own")
    flow.wait_for("slow")
    eventually(lambda: flow.status()["waiting"] == ["quick"])
    flow.swarm("approve")
    assert process.wait(PATIENCE) == 3
    assert flow.stage_states() == {"slow": "awaiting-approval", "quick": "completed", "after": "completed"}


def test_a_conductors_question_is_an_ask_and_its_answer_comes_back(flow):
    flow.create().stages(draft={})
    question = ("--question", "Which currency?", "--option", "Yen", "--default", "Euros")
    ask = flow.ask("report", *step_of(flow.init()), "--result", "asked", *question)
    assert (ask["kind"], ask["options"], ask["default"]) == ("ask", ["Yen", "Euros"], "Euros")
    assert flow.status()["state"] == "waiting"
    turn = flow.ask("report", "--ask", ask["id"], "--answer", "Both")
    assert "Answer: Both" in turn["feedback"]
    assert flow.complete(turn, *question)["kind"] == "present-gate"


def test_unattended_a_question_takes_its_default_until_a_person_answers(flow):
    flow.create().stages(draft={}).behave(ASKS)
    assert "Which currency? Assumed: Euros (to change it: swarm answer draft:1 TEXT)" in flow.run("--autonomous")
    assert len(flow.calls()) == 1 and approvals(flow) == ["by policy"]
    flow.swarm("answer", "draft:1", "Yen")
    assert "Assumed" not in flow.run()
    assert "Answer: Yen" in flow.calls()[1]["brief"]


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def test_at_a_terminal_a_person_answers_asks_for_changes_edits_and_approves(flow, terminal):
    flow.create().stages(draft={}).behave(ASKS + "write(turn['memory_path'], '- Amounts are cents.')")
    (flow.box / "edit.sh").write_text('echo "My own words." >> "$1"\n')
    ours, theirs = terminal
    command, env = [*SWARM, "run", INTENT, "--scope", "own"], flow.env | {"EDITOR": f"sh {flow.box / 'edit.sh'}"}
    process = subprocess.Popen(command, cwd=flow.repo, env=env, stdin=theirs, stdout=subprocess.DEVNULL, stderr=theirs)
    for prompt, reply in (
        (b"Your answer", b"Yen"),
        (b"Your decision", b"changes"),
        (b"What should change", b"Name the rate."),
        (b"Your decision", b"edit"),
        (b"Your decision", b"approve"),
        (b"Make learning 1", b"y"),
    ):
        shown = b""
        while prompt not in shown:
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 65536)
        os.write(ours, reply + b"\n")
    assert process.wait(PATIENCE) == 0 and approvals(flow) == ["by person"]
    _, answered, revised = flow.calls()
    assert "Answer: Yen" in answered["brief"] and "Name the rate." in revised["brief"]
    assert flow.document("draft-notes").read_text().endswith("My own words.\n")
    assert "Amounts are cents." in (flow.repo / ".swarm/rules/project.md").read_text()
