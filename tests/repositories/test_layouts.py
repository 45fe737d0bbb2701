"""Clones, formats and starting points as people have them."""

import json
import os
import shutil

import pytest

from tests.kit import WRITE, Project, eventually
from tests.repositories.support import build, chain, refused


def clone(project, *options):
    origin = project.root / "origin"
    project.git("config", "uploadpack.allowFilter", "true")
    project.repo.rename(origin)
    project.git("clone", "-q", *options, origin.as_uri(), str(project.repo), cwd=project.root)
    shutil.copy(origin / "swarm.toml", project.repo)


def test_sha256_with_index_version_4_and_a_conflict(project):
    project.create(init=("-b", "trunk", "--object-format=sha256"))
    project.git("config", "index.version", "4")
    project.git("update-index", "--index-version", "4")
    script = "mark $SWARM_UNIT; await a; await b; echo $SWARM_UNIT$N > settings.sh"
    project.swarm("run", project.plan({"a": script, "b": script}), "--land")
    assert (project.repo / "settings.sh").read_text() in ("a2\n", "b2\n")
    project.git("fsck", "--strict")


def test_a_sparse_shallow_partial_clone_gets_whole_worktrees_and_stays_sparse(project):
    project.create({"near/x": "1\n", "far/y": "1\n"})
    project.commit("More history")
    clone(project, "--depth=1", "--filter=blob:none", "--sparse")
    project.git("sparse-checkout", "set", "--sparse-index", "near")
    build(project, "--land", script='test -z "$(git status --porcelain)" && echo 2 >> far/y')
    assert project.git("show", "main:far/y") == "1\n2"
    assert project.git("diff", "--name-only", "main^", "main") == "far/y"
    assert not (project.repo / "far").exists()
    assert project.git("rev-parse", "--is-shallow-repository") == "true"


def test_a_run_from_a_subfolder_of_a_linked_worktree_lands_on_its_branch(project):
    project.create()
    main, linked = project.git("rev-parse", "main"), project.root / "linked"
    project.git("worktree", "add", "-q", "-b", "feature", str(linked))
    shutil.copy(project.repo / "swarm.toml", linked)
    build(project, "--land", cwd=linked / "tests")
    assert (linked / "a.txt").exists()
    assert project.git("rev-parse", "main") == main


def test_a_detached_head_without_a_git_identity(project):
    project.create()
    project.git("switch", "-q", "--detach")
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    before = project.users_things()
    build(project)
    assert "a.txt" in project.landed_files()
    assert project.git("log", "-1", "--format=%an", project.branch) == "swarm"
    assert project.users_things() == before


def test_base_names_the_commit_to_start_from(project):
    project.create()
    project.git("branch", "release")
    project.write("later.txt", "")
    project.commit("Later")
    assert "'relaese' names no commit" in refused(project, "--base", "relaese")
    build(project, "--base", "release", "--land", script=f"test ! -e later.txt && {WRITE}")
    assert project.git("diff", "--name-only", "release^", "release") == "a.txt"
    assert not (project.repo / "a.txt").exists()


def test_each_unit_starts_from_what_has_landed_on_an_unpushed_branch(project):
    project.create(init=("-b", "trunk"))
    project.git("switch", "-qc", "feature")
    project.write("unpushed.txt", "")
    project.commit("Unpushed")
    project.git("branch", "swarm/plan", "trunk")  # as if left by an earlier try
    project.git("branch", "upstream", project.git("commit-tree", "-p", "HEAD", "-m", "Ahead", "HEAD^{tree}"))
    project.git("branch", "-qu", "upstream")
    project.write("uncommitted.txt", "")
    done = chain(project, f"test -e unpushed.txt && {WRITE}", f"test -e u0.txt && {WRITE}")
    assert {"unpushed.txt", "u0.txt", "u1.txt"} <= project.landed_files()
    assert "uncommitted.txt" in done.stderr
    assert "1 commit behind" in done.stderr


def test_a_checkout_whose_own_path_is_not_utf_8_is_refused(tmp_path):
    project = Project(tmp_path, os.fsdecode(b"caf\xe9")).create()
    assert "is not plain UTF-8 text" in refused(project)


def test_spaces_and_other_alphabets_in_every_path(tmp_path):
    project = Project(tmp_path, "my projét 日本")
    project.env["XDG_STATE_HOME"] = str(tmp_path / "état de swarm")
    project.create({"dossier é/[x] *.txt": "1\n"}, setup="echo made > \"$(printf 'made\\377')\"")
    odd = '"$(printf \'caf\\351 \\n"\')"'
    chain(project, f"echo 2 >> 'dossier é/[x] *.txt'; echo odd > {odd}", f"test -e {odd} && echo dash > ./-rf")
    project.swarm("land")
    assert (project.repo / "dossier é/[x] *.txt").read_text() == "1\n2\n"
    assert (project.repo / os.fsdecode(b'caf\xe9 \n"')).exists()
    assert (project.repo / "-rf").exists()
    assert not list(project.repo.glob("made*"))
    assert "removed" in project.swarm("clean").stdout


def test_a_huge_task_and_huge_output_that_is_not_text(project):
    project.create()
    project.script("a", f"head -c 5000000 /dev/zero | tr '\\0' '\\377'; {WRITE}")
    task = "Größe " * 30_000
    (project.root / "plan.yaml").write_text(json.dumps({"units": [{"name": "a", "task": task}]}))
    project.swarm("run", str(project.root / "plan.yaml"))
    assert task.strip() in project.briefs("a")[0]
    assert "a.txt" in project.landed_files()


@pytest.mark.slow
def test_autocrlf_changes_only_the_lines_that_the_agent_changed(project):
    project.create({".gitattributes": "*.sh eol=lf\n", "notes.txt": "one\n", "other.txt": "same\n"})
    project.git("config", "core.autocrlf", "true")
    project.git("config", "core.safecrlf", "true")
    build(project, script="test $(wc -c < notes.txt) = 5 && echo two >> notes.txt; touch other.txt")
    assert project.git("diff", "--numstat", "main", project.branch) == "1\t0\tnotes.txt"
    assert project.git("cat-file", "-s", f"{project.branch}:notes.txt") == "8"


@pytest.mark.slow
def test_a_monorepo_is_checked_in_each_of_its_projects(project):
    test = "import unittest, core\nclass T(unittest.TestCase):\n    def test(self): assert core.OK\n"
    parts = {"core.py": "OK = True\n", "test_core.py": test}
    files = {f"services/{name}/{path}": text for name in ("api", "web") for path, text in parts.items()}
    project.create(files, checks=None)
    build(project, script='echo "OK = $((N - 1))" > services/web/core.py', cwd=project.repo / "services/api")
    assert len(project.briefs("a")) == 2
    assert project.landed("services/web/core.py") == "OK = 1"


def test_two_runs_at_once_with_the_same_unusual_names(project):
    project.create()
    names = ["日本語", "🚀", "a/b", "A B", "a b"]
    script = 'echo x > "$(printf %s "$SWARM_UNIT" | tr / _).txt"; touch "$BOX/began.$$"; await go'
    plans = [project.plan(dict.fromkeys(names, script), file=f"{title}.yaml") for title in ("計画", "予定")]
    runs = [project.start("run", plan, "--jobs", "2") for plan in plans]
    eventually(lambda: len(list(project.box.glob("began.*"))) >= 4, "both runs to be at work")
    project.mark("go")
    assert [run.wait() for run in runs] == [0, 0]
    branches = project.git("for-each-ref", "--format=%(refname)", "refs/heads/swarm").split()
    assert len(branches) == 2
    for branch in branches:
        assert len(project.git("diff", "--name-only", "main", branch).splitlines()) == len(names)
