"""Git LFS, and other programs that files pass through."""

import pytest

from tests.kit import WRITE
from tests.repositories.support import WHERE, all_objects, build, refused, tree_of

LFS = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
ROT13 = "tr a-z n-za-m"


def with_filter(project, **commands):
    project.create({".gitattributes": "*.enc filter=vault\n", "key.enc": "uvqqra\n"})
    for name, command in ({"clean": ROT13, "smudge": ROT13, "required": "true"} | commands).items():
        project.git("config", f"filter.vault.{name}", command)


@pytest.mark.real
def test_lfs_files_are_whole_in_worktrees_and_pointers_in_commits(project):
    project.git("lfs", "install", "--skip-repo")
    project.create({".gitattributes": LFS, "old.bin": "payload\n", "tests/lfs.sh": "grep -q payload *.bin\n"})
    before = project.users_things(), sorted((project.repo / ".git/hooks").iterdir())
    build(project, script="echo more >> old.bin && git diff && cp old.bin new.bin")
    assert project.landed("new.bin").startswith("version https://git-lfs")
    assert (project.users_things(), sorted((project.repo / ".git/hooks").iterdir())) == before
    project.swarm("land")
    assert (project.repo / "new.bin").read_text() == "payload\nmore\n"


def test_lfs_without_git_lfs_is_refused(project):
    project.env["GIT_CONFIG_NOSYSTEM"] = "1"
    project.create({".gitattributes": LFS, "model.bin": "pointer\n"})
    assert "model.bin is kept in Git LFS" in refused(project)


@pytest.mark.parametrize("direction", ["smudge", "clean"])
def test_a_required_filter_that_fails_is_found_before_any_spending(project, direction):
    with_filter(project, **{direction: "false"})
    assert "The git filter 'vault' fails on key.enc" in refused(project)


def test_a_filter_that_fails_only_in_worktrees_is_never_taken_for_a_deletion(project):
    with_filter(project, smudge=f"test -d .git && {ROT13}")  # as one does that keeps its key in the git folder
    assert "key.enc" in refused(project)
    project.git("config", "filter.vault.smudge", ROT13)
    build(project, script=f"grep -x hidden key.enc && {WRITE}")
    assert project.git("diff", "--name-status", "main", project.branch) == "A\ta.txt"


@pytest.mark.slow
def test_work_that_a_filter_refuses_stays_in_its_worktree_until_it_can_be_saved(project):
    with_filter(project, clean=f"test ! -e {project.box}/locked && {ROT13}")
    done = build(project, script=f"test $N = 2 && exit; echo plaintext > new.enc; {WHERE}; mark locked", exits=1)
    assert f"The work in {tree_of(project, 'a')} could not be saved" in done.stderr
    assert "could not be saved" in project.swarm("clean").stdout
    assert (tree_of(project, "a") / "new.enc").exists()
    (project.box / "locked").unlink()
    project.swarm("run")
    assert project.landed("new.enc") == "cynvagrkg"
    assert b"plaintext" not in all_objects(project)
