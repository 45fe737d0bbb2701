"""Who works on a stage, in what order, and side by side with whom."""

import pytest

from tests.lifecycle.flow import PER_UNIT, PLANNER


@pytest.mark.parametrize(
    ("mode", "turns"),
    [("inline", "L"), ("pipeline", "LSS"), ("subagent", "LSSL"), ("mob", "LSSLSSL")],
)
def test_each_mode_calls_its_agents(flow, mode, turns):
    flow.create().stages(draft={"mode": mode, "support_agents": ["quality", "design"]})
    flow.behave("""
        if role == 'support' and turn['mode'] != 'pipeline':
            meet(agent, 'quality', 'design')
            answer['verdict'] = 'NOT-READY'
    """)
    flow.run("--autonomous")
    calls = flow.calls(unreadable=[])
    assert "".join(call["role"][0].upper() for call in calls) == turns
    assert ("- quality: " in calls[0]["brief"]) == (mode == "inline")
    notes = flow.document("draft-notes").read_text()
    assert ("By design." if mode == "pipeline" else "By developer.") in notes
    assert ("contributions/quality.md" in notes) == (mode in ("subagent", "mob"))


def test_units_designs_and_independent_stages_run_side_by_side(flow):
    flow.create().stages(left={}, right={"requires_stage": []}, plan=PLANNER, design=PER_UNIT)
    flow.behave("""
        if stage in ('left', 'right'):
            meet(stage, 'left', 'right')
        elif stage == 'plan':
            write(turn['produces'][0], UNITS.replace(', depends_on: [store]', ''))
        else:
            meet(unit, 'store', 'api')
    """)
    flow.run("--autonomous")
    assert len(flow.calls()) == 5


def test_harness_and_model_are_set_by_agent_and_by_stage(flow):
    flow.create(
        harnesses={"other": {"command": flow.harness("other"), "model": "usual"}},
        agents={"product-lead": {"harness": "other"}, "developer": {"model": "small"}},
        stages={"second": {"harness": "other", "model": "large"}},
    ).stages(first={"reviewer": "product-lead"}, second={"reviewer": "architecture-reviewer"})
    flow.run("--autonomous")
    cast = [(call["harness"], call["model"]) for call in flow.calls()]
    assert cast == [("scripted", "small"), ("other", "usual"), ("other", "large"), ("scripted", "")]


def test_dispatch_gives_one_stage_to_the_users_own_agent_and_moves_nothing(flow):
    flow.create().stages(needs={}, design={}, audit={"consumes": ["needs-notes", "design-notes"]})
    flow.write(".claude/agents/dba.md", "---\nname: dba\ndescription: Use for: schemas\n---\nMind the indexes.\n")
    gate = flow.complete(flow.init())
    before = flow.status()
    assert "dba" in flow.swarm("dispatch", "audit", "--agent", "dbx", exits=2).stderr

    assert "audit-notes.md" in flow.swarm("dispatch", "audit", "--agent", "dba").stdout
    (call,) = flow.calls(stage="audit", agent="dba", unreadable=[])
    assert "Mind the indexes." in call["brief"] and gate["documents"][0] in call["brief"]

    flow.behave("write(turn['produces'][0], '')")
    assert "is empty" in flow.swarm("dispatch", "audit", "--agent", "dba", exits=1).stdout
    assert flow.status() == before and flow.ask("next") == gate
