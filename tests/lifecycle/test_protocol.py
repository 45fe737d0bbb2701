"""A conductor's directives and reports."""

import gc
import json
from pathlib import Path

import pytest

from swarm.engine.directives import Directive
from tests.lifecycle.flow import PER_UNIT, PLANNER, SOURCE, step_of

BIG_RULES = "\n".join(f'- Règle {number}: write "{"é" * 60}".' for number in range(400))


def with_units(flow, *names, **build):
    flow.units = f"```yaml\nunits: {json.dumps([{'name': name} for name in names])}\n```\n"
    return flow.stages(plan=PLANNER | {"gate": False}, build=PER_UNIT | SOURCE | build)


def test_all_ten_directives_are_emitted(flow):
    with_units(flow.create(), "store", reviewer="architecture-reviewer")
    flow.write(".swarm/rules/phases/inception.md", BIG_RULES)
    flow.init(scope=None)
    flow.refused("report", "--ask", "scope", "--answer", "owl")
    flow.ask("report", "--ask", "scope", "--answer", "own")
    flow.ask("park")
    swarm = flow.conduct(flow.ask("resume"), "invoke-swarm")
    flow.conduct(flow.complete(flow.turns(swarm)[0]))
    kinds = {model.model_fields["kind"].default for model in Directive.__args__}
    assert len(kinds) == 10 and {directive["kind"] for directive in flow.seen} == kinds
    assert flow.seen[-2]["command"][-3:-1] == ["land", "--run"] and (flow.repo / "store.sh").exists()


@pytest.mark.slow
def test_a_whole_run_through_separate_processes(flow):
    flow.create().in_process = False
    flow.conduct(flow.init(scope="express"))
    assert (flow.repo / "all.sh").exists()


def test_init_refuses_with_an_error_directive(flow):
    assert "Did you mean 'express'?" in flow.create().refused("init", "Add it", "--scope", "expres")
    assert "No run has been started" in flow.refused("next")


def test_big_rules_arrive_whole_in_parts_and_small_ones_in_the_directive(flow):
    flow.create().stages(draft={})
    flow.write(".swarm/rules/team.md", "- Be brief.\n")
    rules = flow.init()["rules_content"]
    assert [Path(rule["path"]).name for rule in rules] == ["org.md", "team.md", "inception.md"]

    flow.write(".swarm/rules/team.md", BIG_RULES)
    first = flow.ask("next")
    assert flow.ask("next") == first
    flow.seen = [first]
    turn = flow.conduct(first, "run-stage")
    parts = flow.seen[:-1]
    assert [part["part"] for part in parts] == [*range(1, first["parts"] + 1)] and len(parts) > 2
    texts = [rule["text"] for part in parts for rule in part["rules_content"] if rule["path"].endswith("team.md")]
    assert "".join(texts) == BIG_RULES and turn["rules_content"] == []

    flow.write(".swarm/rules/team.md", BIG_RULES + "- One more.\n")
    assert "out of date" in flow.refused("continue", first["continue_token"])


def test_a_batch_with_big_rules_gives_its_stages_by_path(flow):
    with_units(flow.create(), "a", "b")
    flow.write(".swarm/rules/phases/construction.md", BIG_RULES)
    swarm = flow.conduct(flow.init(), "invoke-swarm")
    assert swarm["run_stages"] == [] and [turn["unit"] for turn in flow.turns(swarm)] == swarm["units"] == ["a", "b"]
    assert all(turn["rules_content"][-1]["text"] == BIG_RULES for turn in flow.turns(swarm))

    flow.write(".swarm/rules/phases/construction.md", BIG_RULES + "- One more.\n")
    renewed = flow.conduct(flow.ask("next"), "invoke-swarm")
    assert flow.turns(renewed)[0]["rules_content"][-1]["text"].endswith("One more.")


def test_an_unreadable_rule_stops_the_stage_and_unreadable_knowledge_warns(flow):
    flow.create().stages(draft={}).write(".swarm/knowledge/terms.md", "A ledger is a book.\n")
    (flow.repo / ".swarm/knowledge/gone.md").symlink_to("nowhere")
    turn = flow.init()
    assert turn["inline_context_paths"] == [".swarm/knowledge/terms.md"] and "gone.md" in turn["context_warnings"][0]

    flow.write(".swarm/rules/team.md", "")
    (flow.repo / ".swarm/rules/team.md").write_bytes(b"- Caf\xe9\n")
    assert "team.md" in flow.refused("next")
    assert "team.md" in flow.swarm("run", exits=3).stdout and not flow.calls()

    flow.write(".swarm/rules/team.md", "- Say café.\n")
    flow.swarm("run", exits=3)
    (call,) = flow.calls(unreadable=[])
    assert all(text in call["brief"] for text in ("Say café.", "terms.md", "gone.md can't be read"))


def test_next_and_status_write_nothing(flow):
    def everything():
        files = (path for top in (flow.repo, flow.home) for path in top.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    with_units(flow.create(), "a", "b")
    swarm = flow.conduct(flow.init(), "invoke-swarm")
    view = flow.document("aidlc-state")
    view.write_text(view.read_text().replace("- [-]", "- [x]"))
    flow.in_process = False
    gc.collect()  # closes the journal, as the end of each command's process would have
    before = everything()
    printed = flow.swarm("next")
    flow.swarm("status")
    assert json.loads(printed.stdout) == swarm and "aidlc-state.md was edited" in printed.stderr
    assert everything() == before

    flow.in_process = True
    flow.complete(flow.turns(swarm)[0])
    assert "- [-] build" in view.read_text() and not flow.swarm("next").stderr


def test_a_conductor_with_no_harness_finishes_by_its_own_subagents(flow):
    flow.create(harness=None).stages(
        plan=PLANNER | {"mode": "mob", "support_agents": ["quality", "design"], "reviewer": "product-lead"},
        build=PER_UNIT | SOURCE | {"reviewer": "architecture-reviewer"},
    )
    flow.write("swarm.toml", 'checks = ["sh tests/add.sh"]\n')
    flow.own_subagents = True
    support = flow.conduct(flow.init(), "dispatch-subagent")
    assert "your own subagents" in flow.refused(*support["command"][support["command"].index("work") :])
    review = flow.conduct(support, "dispatch-subagent", unit="api")
    assert (Path(review["workspace"]) / "api.sh").exists() and (Path(review["workspace"]) / "store.sh").exists()
    flow.conduct(review)
    assert {"store.sh", "api.sh"} <= set(flow.git("ls-files").split()) and not flow.calls()


def test_a_conductors_failed_check_comes_back_with_its_work(flow):
    flow.create().stages(build=SOURCE)
    turn = flow.init()
    assert turn["workspace"] in flow.refused("report", *step_of(turn), "--result", "completed")
    Path(turn["workspace"], "lib.sh").write_text("add() { echo 0; }\n")
    again = flow.complete(turn)
    assert (again["kind"], again["attempt"]) == ("run-stage", 2) and "FAILED tests/add.sh" in again["feedback"]
    assert "all.sh" not in flow.landed_files() and Path(again["workspace"], "all.sh").exists()

    Path(again["workspace"], "lib.sh").write_text("add() { echo 5; }\n")
    assert flow.complete(again)["source_files"] == ["all.sh", "lib.sh"]
    assert flow.landed("lib.sh") == "add() { echo 5; }" and not (flow.repo / "all.sh").exists()


def test_an_unattended_run_takes_over_a_conductors_unfinished_work(flow):
    flow.create().stages(build=SOURCE, more=SOURCE)
    Path(flow.init()["workspace"], "begun.sh").write_text("true\n")
    flow.swarm("run", exits=3)
    assert {"begun.sh", "all.sh"} <= flow.landed_files()
    flow.conduct(flow.ask("resume"))
    assert len(flow.calls()) == 1 and (flow.repo / "begun.sh").exists()


def test_a_command_does_only_the_work_that_it_names(flow):
    relay = {"mode": "pipeline", "support_agents": ["quality", "design"], "reviewer": "product-lead"}
    flow.create().stages(draft=relay, beside={"requires_stage": []})
    directive = flow.conduct(flow.init(), "run-stage", stage="draft")
    directive, called = flow.complete(directive), []
    for agent in ("quality", "design", "product-lead"):
        assert directive["workers"] == [agent]
        directive = flow.follow(directive)
        assert [call["agent"] for call in flow.calls()] == (called := [*called, agent])
    assert directive["kind"] == "present-gate"


def test_a_batchs_command_leaves_later_units_alone_and_exits_0_when_a_unit_fails(flow):
    flow.create().stages(plan=PLANNER, build=PER_UNIT | SOURCE)
    flow.behave("if unit == 'api': write('tests/red.sh', 'false')")
    second = flow.follow(flow.conduct(flow.init(), "invoke-swarm", units=["store"]))
    assert second["units"] == ["api"] and [call["unit"] for call in flow.calls()] == ["store"]
    assert flow.follow(second)["kind"] == "error"
    assert "`swarm retry build/api -m ADVICE`" in flow.refused("next")
    flow.swarm("retry", "build/api", "-m", "Drop that test.")
    assert "Drop that test." in flow.turns(flow.ask("next"))[0]["feedback"]


def test_after_a_harness_breaks_the_conductor_can_do_the_work_itself(flow):
    flow.create().stages(draft={"reviewer": "product-lead"})
    review = flow.complete(flow.init())
    (flow.box / "broken").write_text("#!/no/such/shell\n")
    (flow.box / "broken").chmod(0o755)
    flow.configure(command=[str(flow.box / "broken")])
    assert "swarm resume" in flow.follow(review)["message"]
    assert flow.complete(flow.ask("resume"))["kind"] == "present-gate"


def test_the_persona_comes_once_and_again_after_resume(flow):
    flow.create().stages(draft={"reviewer": "product-lead", "gate": False}, more={})
    first = flow.init()
    review = flow.complete(first)
    assert "conductor" in first["conductor_persona"] and "conductor_persona" not in review
    review = flow.ask("resume")
    assert review["conductor_persona"] == first["conductor_persona"]
    assert "conductor_persona" not in flow.follow(review)


def test_a_batch_of_200_units_fits(flow):
    with_units(flow.create(), *(f"a-unit-with-a-long-name-{number}" for number in range(200)))
    swarm = flow.conduct(flow.init(), "invoke-swarm")
    assert len(flow.turns(swarm)) == 8 and len(flow.status()["units"]) == 200
