import subprocess

import pytest

from swarm.toolchains import NEVER_COMMITTED, is_manifest, is_new_project, is_test_file, relock_command


def test_manifests():
    yes = ["uv.lock", "web/package.json", "requirements/dev.txt", "test-requirements.txt", "a/go.sum"]
    no = ["README.txt", "docs/requirements.md", "src/package.py"]
    assert list(filter(is_manifest, yes + no)) == yes


def test_only_lock_files_are_regenerated():
    assert relock_command("api/uv.lock") == "uv lock"
    assert relock_command("pyproject.toml") is None


def test_test_files():
    yes = ["tests/data/a.json", "a/b_test.go", "a/b.test.tsx", "test.js", "a/__snapshots__/b.snap", "spec/a.rb"]
    no = ["src/latest.py", "contests/a.py", "spec/api.md", "docs/testing.md", "pkg/testing/a.py", "openapi.spec.json"]
    assert list(filter(is_test_file, yes + no)) == yes


PAPERWORK = ["README.md", "LICENSE", ".gitignore", "swarm.toml", "plan.yaml", "docs/prd.md", ".claude/settings.json"]


def test_paperwork_is_a_new_project():
    assert is_new_project([])
    assert is_new_project([*PAPERWORK, "aidlc-docs/a/b.md", ".swarm/stages/a.md", "plans/first.yml"])


@pytest.mark.parametrize("source", ["a.py", "package.json", "requirements.txt", "docs/conf.py", "content/a.md"])
def test_one_source_file_is_not(source):
    assert not is_new_project([*PAPERWORK, source])


def test_git_leaves_litter_out_and_keeps_source(tmp_path):
    source = ["build/a.py", "src/target/debug/a.rs", "target/a.py", "venv/a.py"]
    for path in [*source, ".venv/a", "a/__pycache__/b.pyc", "src/a.egg-info/b", "target/debug/a"]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    (tmp_path / "node_modules").symlink_to("build")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    listing = ["git", "ls-files", "--others", *(f"--exclude={pattern}" for pattern in NEVER_COMMITTED)]
    assert subprocess.check_output(listing, cwd=tmp_path, text=True).split() == source
