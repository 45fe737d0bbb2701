"""The README's and the steering page's commands, run as they are written, with a scripted agent."""

import json
import re
from contextlib import closing

import pytest

from tests.docs.manual import ROOT, blocks
from tests.kit import SWARM
from tests.lifecycle.flow import Flow

[PLAN] = blocks("README.md", "yaml")
DRAFT = "```yaml\nunits:\n- {name: export, task: Add CSV export., check: test -f export.sh}\n```\n"


@pytest.fixture
def reader(tmp_path):
    with closing(Flow(tmp_path)) as made:
        programs = tmp_path / "bin"
        programs.mkdir()
        (programs / "swarm").symlink_to(*SWARM)
        # Stand-ins for the README's test runner and for a browser.
        for name, script in {"pytest": 'test -d "$2"', "browser": f'echo "$1" > {made.box}/opened'}.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        made.env |= {"PATH": f"{programs}:{made.env['PATH']}", "BROWSER": "browser"}
        yield made.create({"tests/billing/keep": ""})


def walk(reader, block):
    """Each line must exit 0, unless its comment says `exits N`."""
    script = "".join(
        f"{line}\n[ $? = {''.join(re.findall(r'#.*exits (.)', line)) or 0} ] || exit {number}\n"
        for number, line in enumerate(block.splitlines(), 1)
    )
    done = reader.call("sh", "-c", script)
    assert not done.returncode, f"line {done.returncode} of:\n{block}\n{done.stdout}{done.stderr}"


def readme_block(start):
    [block] = [block for block in blocks("README.md", "sh") if block.startswith(start)]
    return block


def test_from_an_idea_to_a_merged_branch(reader):
    reader.behave(f"if stage == 'write-plan': write(turn['produces'][0], {DRAFT!r})")
    walk(reader, readme_block("swarm plan"))
    assert (reader.repo / "export.sh").exists()

    status, reference = reader.status(), (ROOT / "docs/commands.md").read_text().partition("## Status as JSON")[2]
    assert status["merged"] and not [
        key for key in (*status, *status["units"]["export"]) if f"`{key}`" not in reference
    ]


def test_while_it_runs(reader):
    reader.write("plan.yaml", PLAN)
    reader.configure(notify={"command": f"cat > {reader.box}/notice"})
    reader.behave("if unit == 'ledger' and 'Try again' not in str(turn): time.sleep(600)")
    # The live view needs a terminal, and has its own tests.
    walk(reader, "swarm run plan.yaml --detach\n" + re.sub(r"swarm watch.*\n", "", readme_block("swarm status")))
    assert reader.states() == {"ledger": "landed", "billing-api": "landed"}
    assert "Use cents" in reader.calls(unit="ledger")[-1]["brief"]
    reader.wait_for("opened")

    [documented] = blocks("docs/unattended.md", "json")
    assert json.loads((reader.box / "notice").read_text().replace(reader.run_id, "plan-3f2a")) == json.loads(documented)


def test_without_a_plan(reader):
    walk(reader, readme_block('swarm run "'))
    assert reader.status()["state"] == "done" and "all.sh" in reader.landed_files()
    assert reader.calls(stage="requirements-analysis", agent="architect")
    assert (reader.repo / ".claude/skills/swarm/SKILL.md").exists()


def test_steering(reader):
    reader.write("plan.yaml", PLAN)
    reader.behave(f"if not os.path.exists('{reader.box}/stopped'): time.sleep(600)")
    for block in blocks("docs/steering.md", "sh"):
        walk(reader, block)
        if "swarm stop" in block:
            reader.mark("stopped")
    assert reader.states() == {"ledger": "landed", "billing-api": "skipped"}
    assert "Use cents" in reader.calls(unit="ledger")[-1]["brief"]
    assert reader.git("show", "--format=", "--name-status", reader.branch) == "D\tAPI.md"
