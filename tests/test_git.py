"""What swarm assumes of git's versions and formats."""

import os
import re
import shutil
import threading

import pytest

from swarm.git import Git, GitError, remove_ref_lock, require_recent_git
from tests.kit import WRITE

VERSION = tuple(map(int, re.findall(r"\d+", require_recent_git())[:2]))
with_reftable = pytest.mark.skipif(VERSION < (2, 47), reason="needs git 2.47; .ci/matrix has a newer one")

# Before 2.31, `rev-parse` printed this option back, as it does any that it doesn't know.
OLD_GIT = """#!/bin/sh
case "$*" in
  *--version) echo "git version 2.30.2" ;;
  *--path-format*) exec {git} rev-parse --unknown-option --show-toplevel --git-dir --git-common-dir ;;
esac
"""


def test_an_old_git_is_named_as_the_cause(project):
    project.create()
    old = project.box / "git"
    old.write_text(OLD_GIT.format(git=shutil.which("git")))
    old.chmod(0o755)
    project.env["PATH"] = f"{project.box}{os.pathsep}{project.env['PATH']}"

    assert "git version 2.30.2, and swarm needs git 2.38" in project.swarm("status", exits=2).stderr


def test_a_missing_commit_is_an_error_and_no_answer(project):
    with pytest.raises(GitError, match="merge-base failed"):
        Git(project.create().repo).is_ancestor("1" * 40, "HEAD")


def test_messages_stay_utf_8_whatever_the_repositorys_encoding(project):
    project.create().git("config", "i18n.commitEncoding", "ISO-8859-1")
    project.swarm("run", project.plan({"a": {"task": "Greet Zoë"}}))
    assert project.git("log", "-1", "--encoding=UTF-8", "--format=%s", project.branch) == "a: Greet Zoë"


def test_a_refs_lock_is_removed_where_refs_are_files_and_not_sought_in_a_reftable(tmp_path):
    lock = tmp_path / "files/refs/heads/swarm/run.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    stub = tmp_path / "reftable/refs/heads"
    stub.parent.mkdir(parents=True)
    stub.write_text("this repository uses the reftable format\n")

    for common_dir in ("files", "reftable"):
        remove_ref_lock(tmp_path / common_dir, "refs/heads/swarm/run")

    assert not lock.exists() and stub.is_file()


@with_reftable
def test_a_plan_lands_in_a_reftable_repository(project):
    project.create(init=("-b", "main", "--ref-format=reftable"))

    project.swarm("run", project.plan({"a": WRITE, "b": WRITE}), "--land")

    assert (project.repo / "a.txt").exists() and (project.repo / "b.txt").exists()


@with_reftable
def test_a_write_to_a_reftable_waits_for_another_writer(project):
    project.create(init=("-b", "main", "--ref-format=reftable"))
    lock, head = project.repo / ".git/reftable/tables.list.lock", project.git("rev-parse", "HEAD")
    lock.touch()
    other_writer = threading.Timer(1, lock.unlink)
    other_writer.start()

    Git(project.repo).set_refs(f"create refs/swarm/run/a {head}")

    other_writer.join()
    assert project.git("rev-parse", "refs/swarm/run/a") == head
