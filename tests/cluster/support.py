import json
import secrets
from contextlib import suppress

import psutil

from tests.kit import eventually

# It says where it is, and waits there. A later call finds its first file, and adds a second.
LINGERS = """
if [ $N = 1 ]; then
  echo first > $SWARM_UNIT.first; cat /mnt/name > "$BOX/$SWARM_UNIT.at"; mark $SWARM_UNIT.began
  await $SWARM_UNIT.go; echo late > $SWARM_UNIT.late; mark $SWARM_UNIT.wrote; await never
fi
test -e $SWARM_UNIT.first && cat /mnt/name > $SWARM_UNIT.second
"""
OFTEN = {"checkpoint": "1s"}


def sleeper():
    """A command that no other test runs, and a way to find its processes."""
    seconds = f"600.{secrets.randbelow(10**9)}"

    def alive():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.cmdline() == ["sleep", seconds] else []
        return found

    return f"sleep {seconds}", alive


def streams_tokens(count):
    """Shell that reports usage as Claude Code does, for a harness whose adapter is `claude`."""
    message = {"id": "m", "usage": {"output_tokens": count}, "content": [{"type": "text", "text": "Thinking"}]}
    events = [{"type": "system", "subtype": "init", "session_id": "s"}, {"type": "assistant", "message": message}]
    return "; ".join(f"echo '{json.dumps(event)}'" for event in events)


def files_in(project, ref):
    return set(project.call("git", "ls-tree", "-r", "--name-only", ref).stdout.split())


def ref_of(project, unit):
    return project.git("for-each-ref", "--format=%(refname)", f"refs/swarm/*/*{unit}")


def side_refs(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/swarm/*/*.late-*").split()


def checkpointed(project, unit):
    """The node of a unit that `LINGERS`, once its first file has come back."""
    project.wait_for(f"{unit}.began")
    eventually(lambda: f"{unit}.first" in files_in(project, ref_of(project, unit)), "a checkpoint")
    return project.cluster.node_at((project.box / f"{unit}.at").read_text())


def landings(project):
    """The unit of each commit on the run's branch."""
    return project.git("log", "--format=%(trailers:key=Swarm-Unit,valueonly)", project.branch).split()


def logs(project):
    return "".join(path.read_text() for path in project.repo.glob(".git/swarm/runs/*/logs/*.log"))


def finishes(project, process):
    assert process.wait(600) == 0, (project.root / "background.log").read_text()
    return (project.root / "background.log").read_text()
