import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit import SWARM

CHECKOUT = Path(__file__).parents[2]
NO_SANDBOX = """
import sys
from swarm.workers import sandbox
sandbox.sandbox_kind = lambda: None
from swarm.cli.main import main
main()
"""


def watch_demo(project, *swarm):
    (project.root / "tmp dir").mkdir()
    project.env["TMPDIR"] = str(project.root / "tmp dir")
    done = project.call(*swarm, "demo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SCRIPTED" in done.stderr
    events = re.findall(r"^[\d:]{8} (\S+) +(\S+)", done.stderr, re.MULTILINE)
    assert [unit for event, unit in events if event == "retrying"] == ["sentence-length"]
    assert [unit for event, unit in events if event == "conflict"] in (["frequency"], ["reading-time"])
    assert sum(event == "landed" for event, _ in events) == 6
    return done


def test_the_demo_needs_nothing_of_the_users_and_leaves_nothing_with_them(project, stub):
    stub("claude", f": > {project.box}/called")
    settings = "[commit]\ngpgsign = true\n[merge]\nconflictStyle = diff3\n[user]\nuseConfigOnly = true\n"
    (project.home / ".gitconfig").write_text(settings)
    project.env["XDG_STATE_HOME"] = str(project.home / "state")
    done = watch_demo(project, *SWARM)

    assert [path.name for path in project.home.iterdir()] == [".gitconfig"]
    assert not (project.box / "called").exists()
    assert f"{SWARM[0]} run plan.yaml" in done.stdout
    [built] = (project.root / "tmp dir").glob("swarm-demo-*/*")
    assert len(project.git("worktree", "list", cwd=built).splitlines()) == 1
    assert set((built / "README.md").read_text().splitlines()[4:]) == {"- the commonest word", "- the reading time"}
    assert "Ran 8 tests" in project.call(sys.executable, "-m", "unittest", cwd=built).stderr


@pytest.mark.slow
def test_the_demo_runs_where_there_is_no_sandbox(project):
    assert re.search(r"Sandbox +off", watch_demo(project, sys.executable, "-c", NO_SANDBOX).stderr)


@pytest.mark.real
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_swarm_runs_the_demo_and_brings_its_skill(project, source):
    def run(*argv):
        done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr

    # A copy, so that uncommitted work is tested too.
    copy, venv = project.root / "source", project.root / "venv"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0")[:-1]:
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", copy)
        [requirement] = (project.root / "dist").glob("*.whl")
    else:
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
            project.git(*command, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "-q", "--no-compile", requirement)
    shutil.rmtree(copy)

    swarm = str(venv / "bin/swarm")
    assert f"{swarm} run plan.yaml" in watch_demo(project, swarm).stdout
    project.create()
    assert project.call(swarm, "install").returncode == 0
    assert "present-gate" in (project.repo / ".agents/skills/swarm/SKILL.md").read_text()
    assert "Maintain" in project.call(swarm, "--help").stdout
