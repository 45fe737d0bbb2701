import re
import sys

import pytest

from tests.kit import SWARM

PATCHED = "import sys, types\n{}\nfrom swarm.cli.main import main\nmain()"


def faults(done):
    return re.findall(r"^FAULT (\S+)", done.stdout, re.MULTILINE)


def patched_doctor(project, patch, *arguments):
    return project.call(sys.executable, "-c", PATCHED.format(patch), "doctor", *arguments)


def test_a_ready_project_is_described_and_left_as_it_was(project, stub, sign):
    project.create({"Makefile": "test:\n\ttrue\n"}, harness=None, checks=None)
    stub("claude", '[ "$*" = --version ] && echo "9.9.9 (stub)"')
    stub("codex", "echo broken >&2; exit 1")
    project.env["ANTHROPIC_API_KEY"] = "dummy-key-for-tests"
    sign()
    project.swarm("install")
    before = project.users_things()
    shown = project.swarm("doctor").stdout
    for fact in ("claude (default): 9.9.9", "metered, through ANTHROPIC_API_KEY", "make test (detected)", "GB free"):
        assert fact in shown
    assert "a trial signature worked" in shown
    assert "Stop hook in .codex/hooks.json" in shown
    assert re.search(r"^note +harness .*exited 1: broken", shown, re.MULTILINE)
    assert "dummy-key" not in shown
    assert project.users_things() == before


def test_every_fault_is_listed_with_its_fix(project, stub, sign):
    project.create({".swarm/stages/bad.md": "---\nslug: [\n---\n"}, harness=None, checks=None)
    sign().unlink()
    project.swarm("install")
    settings = project.repo / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(SWARM[0], "/moved/swarm"))
    patch = """
import shutil
from swarm.workers import sandbox
sandbox.sandbox_kind = lambda: None
shutil.disk_usage = lambda path: types.SimpleNamespace(free=2**20)
"""
    done = patched_doctor(project, patch)
    assert done.returncode == 2
    assert faults(done) == ["checks", "stages", "harness", "sandbox", "hook", "signing", "disk", "disk"]
    for fix in ("checks = [", "bad.md:", "Install one", "bubblewrap", "install --remove", "signingkey", "Make room"):
        assert fix in done.stdout


def test_a_misspelt_setting_is_the_only_fault_reported(project, stub):
    project.create(harnes="mine")
    done = project.swarm("doctor", exits=2)
    assert faults(done) == ["swarm.toml"]
    assert "Did you mean 'harness'?" in done.stdout


@pytest.mark.slow
def test_no_repository_and_old_git(project, stub):
    stub("claude", "echo 1.0")
    assert faults(project.swarm("doctor", exits=2)) == ["repository"]
    stub("git", "echo git version 2.30.1")
    assert faults(project.swarm("doctor", exits=2)) == ["git"]


@pytest.mark.slow
def test_a_cluster_is_examined_in_place_of_this_machines_harness(project, stub):
    project.create(harness=None, cluster="from-settings")
    patch = """
examine = lambda address, config: [(True, f"reached {address}"), (False, "a node lacks git")]
sys.modules["swarm.dispatcher.cluster"] = types.SimpleNamespace(examine=examine)
"""
    done = patched_doctor(project, patch)
    assert (done.returncode, faults(done)) == (2, ["cluster"])
    assert "reached from-settings" in done.stdout
    assert "reached given" in patched_doctor(project, patch, "--cluster", "given").stdout
