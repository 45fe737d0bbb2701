import os
import subprocess
import sys
from dataclasses import replace

import pytest

from swarm.errors import BadInput
from swarm.workers import sandbox
from tests.workers.support import ask, stub


@pytest.fixture(params=["landlock", pytest.param("bubblewrap", marks=pytest.mark.real)])
def kind(request, monkeypatch):
    if request.param == "bubblewrap":
        monkeypatch.setattr(sandbox, "_landlock_version", lambda: 0)
    elif sandbox._landlock_version() < 6:
        pytest.skip("this kernel lacks Landlock with a signal scope")
    sandbox.sandbox_kind.cache_clear()
    assert sandbox.sandbox_kind() == request.param
    yield request.param
    sandbox.sandbox_kind.cache_clear()


@pytest.fixture
def confined(kind, place):
    return replace(place, sandbox=True)


def plant(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("original\n")


def test_ordinary_work_succeeds(shell, confined):
    python = "import multiprocessing, os; multiprocessing.Lock(); os.openpty(); os.rename('a/file', 'b/file')"
    script = f"""set -e; mkdir a b; echo x > a/file; mktemp; echo x > /dev/null; echo x > /dev/stderr
        {sys.executable} -c "{python}"; rm -r a; cd; touch .cache/pip/x .npm/x .cargo/registry/x
        mkdir -p $PNPM_HOME/store"""
    result = shell(script, confined)
    assert result.status == 0, result.output


def test_nothing_else_can_be_changed(shell, confined, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CACHE_DIR", str(tmp_path))
    outside = [tmp_path / "checkout/file", confined.scratch / "file", confined.tree.parent.parent / "other/tree/file"]
    outside += [home / path for path in (".bashrc", ".cargo/bin/tool", ".cargo/config.toml", ".claude/settings.json")]
    plant(tmp_path, *outside)
    attempts = 'echo x > "$f"; ln -sf "$f" link; echo x > link; ln -f "$f" hard && echo x > hard; rm -f hard'
    attempts += '; truncate -s 0 "$f"; touch "$f.new"; mv "$f" .; rm -f "$f"'
    script = "".join(f"f='{path}'; {attempts}\n" for path in outside) + "true"
    assert shell(script, confined).status == 0
    assert ask(confined, tmp_path / "log", "claude", stub(script + "; touch ran")).ending == "unusable"
    assert (confined.tree / "ran").exists()
    assert [path.read_text() for path in outside] == ["original\n"] * len(outside)
    assert not list(tmp_path.rglob("*.new"))


def test_credentials_are_hidden_and_their_neighbours_are_not(shell, confined, home, tmp_path):
    stores = [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".claude/.credentials.json"]
    others = [".gitconfig", ".config/pip/pip.conf", ".claude/settings.json"]
    plant(home, *stores, *others)
    plant(tmp_path, "dotfiles/kube/config")
    (home / ".kube").symlink_to(tmp_path / "dotfiles/kube")
    (home / "keys").symlink_to(".ssh")
    script = f"cd; grep -ls original {' '.join(stores + others)} .kube/config keys/id_ed25519"
    assert shell(script, confined).output.split() == others
    assert ask(confined, tmp_path / "log", "mine", stub(script)).text.split() == [stores[-1], *others]


def test_the_lists_can_be_widened(shell, confined, home):
    plant(home, ".ssh/known_hosts", ".ssh/id_ed25519", ".aws/credentials", "data/file")
    place = replace(confined, writable=("~/data", "/no/such"), readable=("~/.aws", "~/.ssh/known_hosts"))
    result = shell("cd; echo x > data/file; grep -ls original .aws/credentials .ssh/known_hosts .ssh/id_ed25519", place)
    assert result.output.split() == [".aws/credentials", ".ssh/known_hosts"]
    assert (home / "data/file").read_text() == "x\n"


def test_a_reviewer_cannot_write_the_tree(confined, log):
    assert ask(confined, log, "mine", stub("touch made; mktemp"), read_only=True).ending == "finished"
    assert not (confined.tree / "made").exists()


def test_other_processes_can_be_neither_signalled_nor_read(shell, confined):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath, "NOTE": "private"}) as other:
        result = shell(f"cat /proc/{other.pid}/environ; kill {other.pid}", confined)
    assert "private" not in result.output
    assert other.returncode == 0


def test_without_a_sandbox_nothing_runs(shell, place, monkeypatch):
    monkeypatch.setattr(sandbox, "sandbox_kind", lambda: None)
    with pytest.raises(BadInput, match="no sandbox"):
        shell("touch ran", replace(place, sandbox=True))
    assert not (place.tree / "ran").exists()
