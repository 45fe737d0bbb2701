import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.kit import WRITE

WHERE = 'pwd > "$BOX/$SWARM_UNIT.tree"'


def build(project, *flags, script=WRITE, **how):
    """Run a plan of the one unit `a`."""
    return project.swarm("run", project.plan({"a": script}), *flags, **how)


def chain(project, *scripts, **how):
    """Run units `u0`, `u1`... one after the other, so that they share a worktree."""
    units = {f"u{n}": {"script": s, "depends_on": [f"u{n - 1}"] if n else []} for n, s in enumerate(scripts)}
    return project.swarm("run", project.plan(units), "--jobs", "1", **how)


def refused(project, *flags):
    """The message of a run that stops before any agent is called."""
    message = build(project, *flags, exits=2).stderr
    assert not project.briefs("a")
    return message


def tree_of(project, unit):
    return Path((project.box / f"{unit}.tree").read_text().rstrip("\n"))


def worktrees(project):
    lines = project.git("worktree", "list", "--porcelain", "-z").split("\0")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def saved(project, unit, path):
    return project.git("show", f"{project.status()['units'][unit]['ref']}:{path}")


def all_objects(project):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.check_output(command, cwd=project.repo, env=project.env)


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def crash_with_unsaved_work(project):
    """Leave `draft.txt` in a worktree of unit `a`, with every process killed before it could save anything."""
    script = f"test $N = 2 && exit; echo draft > draft.txt; {WHERE}; mark working; await never"
    project.start("run", project.plan({"a": script}))
    project.wait_for("working")
    for process in project.processes():
        with suppress(psutil.NoSuchProcess):
            if process.name() != "sleep" and "sh" not in process.name():
                process.suspend()
    project.close()
    return tree_of(project, "a")
