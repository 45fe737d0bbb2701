"""`swarm clean`, and repositories and pools that are moved, copied or deleted."""

import re
import shutil
from pathlib import Path

import pytest

from swarm.dispatcher.slots.slot import LOCK_REASON
from tests.kit import WRITE
from tests.repositories.support import WHERE, build, chain, crash_with_unsaved_work, saved, tree_of, worktrees


def test_clean_keeps_unlanded_work_and_the_users_worktrees(project):
    project.create(sandbox="off", attempts=1)
    project.git("switch", "-q", "--detach")
    theirs = project.root / "theirs"
    project.git("worktree", "add", "-q", "--lock", "--detach", str(theirs))
    (theirs / "note").write_text("mine")
    project.git("worktree", "add", "-q", "--detach", str(project.root / "unmounted"))
    shutil.rmtree(project.root / "unmounted")
    build(project, script=f"echo 1 > one; git add .; git commit -qm One; echo 2 > two; {WHERE}; exit 1", exits=1)
    tree = tree_of(project, "a")
    assert re.search(rf"would remove +[\d.]+ \w+ +{tree}", project.swarm("clean", "--dry-run").stdout)
    assert tree.exists()
    assert re.search(r"kept +[\d.]+ \w+ +refs/swarm/\S+: work that has not landed", project.swarm("clean").stdout)
    project.git("gc", "-q", "--prune=now")
    assert (saved(project, "a", "one"), saved(project, "a", "two")) == ("1", "2")
    assert not tree.exists()
    assert set(worktrees(project)) == {project.repo, theirs, project.root / "unmounted"}
    assert (theirs / "note").exists()


def test_clean_keeps_a_runs_branch_and_says_whether_it_is_merged(project):
    build(project.create())
    assert f"branch {project.branch}: landed work that is not merged" in project.swarm("clean").stdout
    project.swarm("land")
    assert f"branch {project.branch}: merged" in project.swarm("clean").stdout


def test_clean_leaves_a_worktree_that_is_in_use(project):
    project.create()
    run = project.start("run", project.plan({"a": f"{WRITE}; {WHERE}; mark working; await go"}))
    project.wait_for("working")
    assert f"{tree_of(project, 'a')}: in use" in project.swarm("clean").stdout
    project.mark("go")
    assert run.wait() == 0
    assert "a.txt" in project.landed_files()


def test_neither_reuse_nor_removal_follows_a_link(project):
    outside = project.box / "outside"
    outside.mkdir(mode=0o750)
    (outside / "sentinel").write_text("here")
    project.create(setup="rm -rf node_modules/*")
    links = f"ln -s {outside} node_modules; ln -s {outside} x.cache; ln -s {outside} $TMPDIR/link; {WHERE}"
    chain(project, f"{links}; echo {{}} > package.json", f"{links}; {WRITE}")
    project.swarm("clean")
    assert not tree_of(project, "u1").exists()
    assert (outside / "sentinel").exists()
    assert outside.stat().st_mode & 0o777 == 0o750


def test_a_deleted_pool_is_made_again_and_leaves_no_entries(project):
    project.create()
    build(project, script=f"{WRITE}; {WHERE}")
    pool = tree_of(project, "a").parents[1]
    shutil.rmtree(pool)
    build(project, "--new")
    assert "a.txt" in project.landed_files()
    shutil.rmtree(pool)
    project.swarm("clean")
    assert worktrees(project) == [project.repo]


def test_a_resume_removes_a_worktree_that_a_killed_git_left_half_made(project):
    build(project.create(), script=f"{WHERE}; {WRITE}")
    slot = tree_of(project, "a").parents[1] / "work-9"
    project.git("worktree", "add", "-q", "--detach", "--lock", f"--reason={LOCK_REASON}", str(slot / "half"))
    (slot / ".state").write_text('{"busy": true}')
    (project.repo / ".git/worktrees/half/HEAD").write_text("0" * 40 + "\n")
    assert project.call("git", "fsck").returncode
    project.swarm("run")
    project.git("fsck")
    assert not slot.exists()


def test_a_moved_repository_resumes_with_its_unsaved_work(project):
    project.create()
    tree = crash_with_unsaved_work(project)
    project.repo = project.repo.rename(project.root / "moved")
    project.swarm("run")
    assert project.landed("draft.txt") == "draft"
    project.swarm("clean")
    assert not tree.exists()
    assert worktrees(project) == [project.repo]


@pytest.mark.slow
def test_a_copied_repository_leaves_the_originals_worktrees_alone(project):
    project.create()
    tree = crash_with_unsaved_work(project)
    original, project.repo = project.repo, shutil.copytree(project.repo, project.root / "copy", ignore=sockets)
    project.swarm("clean")
    assert worktrees(project) == [project.repo]
    assert (tree / "draft.txt").exists()
    project.repo = original
    project.swarm("run")
    assert project.landed("draft.txt") == "draft"


def sockets(folder, names):
    return [name for name in names if Path(folder, name).is_socket()]


@pytest.mark.slow
def test_a_new_clone_in_the_same_place_keeps_the_old_ones_unsaved_work(project):
    project.create()
    tree = crash_with_unsaved_work(project)
    shutil.rmtree(project.repo / ".git")
    project.create()
    build(project)
    assert "unsaved work of a repository that was moved or deleted" in project.swarm("clean").stdout
    assert (tree / "draft.txt").exists()
