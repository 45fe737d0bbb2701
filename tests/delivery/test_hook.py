import json
import shlex

import pytest

from swarm.cli.hook import PATIENCE

STAGE = """\
---
slug: {slug}
name: {slug}
phase: inception
lead_agent: architect
gate: true
produces: [{slug}-notes]
requires_stage: [{after}]
scopes: [tiny]
---

Write some notes.
"""
TWO_STAGES = {
    ".swarm/scopes/tiny.md": "---\nname: tiny\ndescription: Two documents.\n---\n",
    ".swarm/stages/first.md": STAGE.format(slug="first", after=""),
    ".swarm/stages/second.md": STAGE.format(slug="second", after="first"),
}


def blocks(project, stdin=None, **payload):
    payload = {"session_id": "chat", "cwd": str(project.repo), "hook_event_name": "Stop"} | payload
    done = project.swarm("hook", stdin=json.dumps(payload) if stdin is None else stdin)
    assert done.stderr == ""
    return bool(done.stdout) and json.loads(done.stdout)["decision"] == "block"


def begin(project):
    return project.create(TWO_STAGES).swarm("init", "Take notes", "--scope", "tiny").stdout


def complete(project):
    directive = json.loads(project.swarm("next").stdout)
    project.write(directive["produces"][0], "Notes.\n")
    project.swarm("report", "--stage", directive["stage"], "--result", "completed")


def approve(project, stage):
    return project.swarm("report", "--stage", stage, "--result", "approved", "--user-input", "Yes").stdout


def test_it_blocks_while_work_is_due_but_not_for_ever(project):
    begin(project)
    assert [blocks(project) for _ in range(PATIENCE + 1)] == [True] * PATIENCE + [False]
    complete(project)
    assert not blocks(project), "at a gate"
    approve(project, "first")
    assert blocks(project), "progress starts the count again"
    complete(project)
    assert json.loads(approve(project, "second"))["kind"] == "done"
    assert not blocks(project)


def test_another_chat_and_a_bad_payload_are_let_go(project):
    directive, transcript = begin(project), project.root / "transcript.jsonl"
    transcript.write_text(json.dumps({"content": f"What is in aidlc-docs/{project.run_id}? Is it for `swarm next`?"}))
    assert not blocks(project, transcript_path=str(transcript))
    transcript.write_text(json.dumps({"content": directive}))
    assert blocks(project, transcript_path=str(transcript))
    assert not any(blocks(project, stdin=text) for text in ("", "{}", "[1]"))
    assert not blocks(project, cwd=str(project.home))


@pytest.mark.slow
def test_it_lets_go_when_parked_at_an_ask_at_an_error_and_on_a_broken_journal(project):
    begin(project)
    project.swarm("park")
    assert not blocks(project)
    assert json.loads(project.swarm("resume").stdout)["kind"] == "ask"
    assert not blocks(project)
    project.swarm("report", "--ask", "resume", "--answer", "continue")
    rule = project.repo / ".swarm/rules/project.md"
    rule.parent.mkdir()
    rule.write_bytes(b"\xff\xfe")
    assert json.loads(project.swarm("next", exits=1).stdout)["kind"] == "error"
    assert not blocks(project)
    rule.unlink()
    assert blocks(project)
    (project.repo / ".git/swarm/runs" / project.run_id / "journal.sqlite").write_text("broken")
    assert not blocks(project)


@pytest.mark.slow
def test_it_lets_go_with_no_run_and_in_a_run_that_nobody_conducts(project):
    project.create(TWO_STAGES)
    assert not blocks(project)
    project.script("first", "mark working; await never")
    project.start("run", "Take notes", "--scope", "tiny")
    project.wait_for("working")
    assert not blocks(project)
    project.swarm("stop")


@pytest.mark.slow
def test_it_lets_a_worker_go(project):
    begin(project)
    project.configure(sandbox="off")  # so that it is not the sandbox that stops the hook
    payload = shlex.quote(json.dumps({"session_id": "worker", "cwd": str(project.repo)}))
    project.script("second", f'echo {payload} | {project.swarm_command} hook > "$BOX/said"; exit 1')
    project.swarm("dispatch", "second", exits=1)
    assert (project.box / "said").read_text() == ""
    assert blocks(project)
