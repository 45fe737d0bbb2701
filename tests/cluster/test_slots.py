"""What a run does, wherever its slots are."""

import os

import pytest

from tests.cluster.support import files_in, landings, logs, ref_of, sleeper, streams_tokens
from tests.kit import BREAK, MEND, eventually

pytestmark = pytest.mark.real


def test_a_plan_lands_through_dependencies_failures_and_conflicts(anywhere):
    project = anywhere.create()
    before = project.users_things()
    clashes = 'mark $SWARM_UNIT; await left; await right; echo "LIMIT=$SWARM_UNIT$N" > settings.sh'
    plan = {
        "first": "echo 1 > first.txt; echo said-aloud; echo '{\"cost\": 0.25}'",
        "second": {"script": "cp first.txt second.txt", "depends_on": ["first"]},
        "clumsy": f"if [ $N = 1 ]; then echo kept > kept.txt; {BREAK}; else {MEND}; fi",
        "left": clashes,
        "right": clashes,
    }
    project.swarm("run", project.plan(plan))

    assert sorted(landings(project)) == sorted(plan)
    assert (project.landed("second.txt"), project.landed("kept.txt")) == ("1", "kept")
    assert "FAILED tests/add.sh" in project.briefs("clumsy")[1]
    assert project.landed("settings.sh") in ("LIMIT=left2", "LIMIT=right2")
    assert "said-aloud" in logs(project)
    assert "$0.25" in project.swarm("status").stdout
    assert project.users_things() == before


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_an_ended_dispatcher_leaves_no_process_and_loses_no_work(anywhere, how):
    project, (sleep, alive) = anywhere.create(attempts=1), sleeper()
    lingers = f"echo early > early.txt; echo still-working; (setsid {sleep} &); {sleep}"
    running = project.start("run", project.plan({"a": f"if [ $N = 1 ]; then {lingers}; fi; echo 2 > late.txt"}))
    eventually(lambda: len(alive()) == 2 and "still-working" in logs(project), "the agent and its live log")

    if how == "stopped":
        project.swarm("stop")
        assert running.wait(120) == 130
        assert not alive()
        assert "early.txt" in files_in(project, ref_of(project, "a"))
    else:
        project.kill(running) if hasattr(project, "cluster") else running.kill()
        eventually(lambda: not alive(), "the agent's processes to end")
        for node in project.cluster.nodes if hasattr(project, "cluster") else ():
            eventually(lambda node=node: not node.running("swarm") and not node.running("ray::Relay"), "the slots")

    project.swarm("run")
    assert {"early.txt", "late.txt"} <= project.landed_files()


def test_live_usage_stops_an_agent_at_its_budget(anywhere):
    project, (sleep, alive) = anywhere, sleeper()
    command = ["sh", str(project.box / "agent.sh"), str(project.box)]
    harnesses = {"scripted": {"adapter": "claude", "command": command}}
    project.create(harnesses=harnesses, budget={"tokens": 100})
    project.swarm("run", project.plan({"a": f"echo 1 > a.txt; {streams_tokens(500)}; {sleep}"}), exits=3)
    assert not alive()
    assert "a.txt" in files_in(project, ref_of(project, "a"))


def test_documents_come_back_to_the_record(anywhere):
    project = anywhere.create()
    writes = """
import json, os, pathlib
directive = json.load(open(os.environ["SWARM_DIRECTIVE"]))
for name in directive["produces"]:
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    sections = directive["required_sections"].get(name, [])
    pathlib.Path(name).write_text("# Title\\n" + "".join(f"\\n## {s}\\n\\nWritten afar.\\n" for s in sections))
print('{"verdict": "READY", "findings": []}')
"""
    (project.box / "writes.py").write_text(writes)
    project.script("requirements-analysis", 'python3 "$BOX/writes.py"')
    project.swarm("dispatch", "requirements-analysis", "--task", "Add subtraction")
    (document,) = project.repo.glob("aidlc-docs/**/requirements.md")
    assert "Written afar." in document.read_text()


def test_copies_hook_ignore_rules_and_a_shallow_history_are_there(anywhere):
    secret = f"k{os.urandom(12).hex()}"
    project = anywhere.create(copy=[".env"], slots={"send": ["copy", "hook"]}, setup="cp .env set-up.cache")
    project.commit("Second")
    project.write(".git/shallow", project.git("rev-parse", "HEAD") + "\n")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("prune")
    project.write(".env", f"API_KEY={secret}\n")
    project.write(".git/info/exclude", "*.mine\n")
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached | grep FORBIDDEN\n")
    (project.repo / ".git/hooks/pre-commit").chmod(0o755)
    script = "cat .env set-up.cache || exit 1; : > x.mine; echo ok > a.txt; [ $N = 2 ] || echo FORBIDDEN > a.txt"

    project.swarm("run", project.plan({"a": script}))

    assert project.landed("a.txt") == "ok"
    assert "+FORBIDDEN" in project.briefs("a")[1]
    assert not {".env", "x.mine"} & project.landed_files()
    assert "API_KEY=[redacted]" in logs(project)
    assert secret not in logs(project)
