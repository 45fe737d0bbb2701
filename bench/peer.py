"""The same uneven plan and scripted agent through `ralphy-cli`, which runs level by level and checks nothing."""

import functools
import json
import shutil
import subprocess
from pathlib import Path

from bench.rows import CHECK_SECONDS, ratio
from bench.scenes import project_of, timed, uneven_plan, with_swarm

VERSION = "4.7.2"
TOOLS = Path(__file__).parents[1] / ".tools/peer"

# It looks for a program named `claude`, and leaves committing to the agent.
AGENT = """#!/bin/sh
SWARM_UNIT=$({{ echo "$*"; cat; }} | grep -o 'Build u[0-9]*' | head -n 1 | cut -c7-)
. "{box}/scripts/$SWARM_UNIT"
git add "$SWARM_UNIT.txt" && git commit -qm "$SWARM_UNIT"
echo '{{"type": "result", "subtype": "success", "result": "Done.", "usage": {{"input_tokens": 1, "output_tokens": 1}}}}'
"""


def _with_ralphy(project, plan):
    @functools.cache
    def level(name):
        return 1 + max(map(level, plan[name].needs), default=0)

    programs = project.box / "bin"
    programs.mkdir()
    (programs / "claude").write_text(AGENT.format(box=project.box))
    (programs / "claude").chmod(0o755)
    (programs / "node").symlink_to(shutil.which("node"))
    project.env["PATH"] = f"{programs}:{project.env['PATH']}"
    for name, job in plan.items():
        project.script(name, job.script)
    tasks = [{"title": f"Build {name}.", "parallel_group": level(name)} for name in sorted(plan, key=level)]
    project.write("tasks.json", json.dumps({"tasks": [task | {"completed": False} for task in tasks]}))
    (project.repo / "swarm.toml").unlink()
    project.commit("Plan")
    offline = ("unshare", "--net", "--map-root-user")
    ralphy = (str(TOOLS / "node_modules/.bin/ralphy"), "--json", "tasks.json", "--parallel", "--max-parallel", "8")
    seconds = timed(project.call, *offline, *ralphy, "--no-browser")
    assert all((project.repo / f"{name}.txt").exists() for name in plan), "the peer did not merge every unit"
    return seconds


def peer():
    if not (TOOLS / "node_modules/.bin/ralphy").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", TOOLS, f"ralphy-cli@{VERSION}"], check=True)
    plan = uneven_plan(1)
    with project_of() as project:
        theirs = _with_ralphy(project, plan)
    for label, check in ((f"a {CHECK_SECONDS} s check", f"sleep {CHECK_SECONDS}"), ("an instant check", "true")):
        with project_of(jobs=8, check_jobs=8, checks=[check]) as project:
            yield ratio(f"Beside the peer, with {label}", with_swarm(project, plan), theirs, "ralphy-cli", 1)
