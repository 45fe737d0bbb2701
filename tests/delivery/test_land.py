import shutil

import pytest

from tests.kit import BREAK, CHECK, WRITE

slow = pytest.mark.slow
NEW_PROJECT = "echo secret.cache > .gitignore; mkdir -p tests; echo true > tests/a.sh; echo 1 > a.txt"


def build(project, units=None, *options, exits=0):
    project.swarm("run", project.plan(units or {"a": WRITE, "b": WRITE}), *options, exits=exits)


def users_commit(project, path="mine.txt", text="mine\n"):
    project.write(path, text)
    project.commit(f"Change {path}")
    return project.git("rev-parse", "HEAD")


def refused(project, *options):
    before = project.users_things(), project.git("for-each-ref", "refs/heads")
    said = project.swarm("land", *options, exits=1).stderr
    assert (project.users_things(), project.git("for-each-ref", "refs/heads")) == before
    return said


def files(project, revision="main"):
    return {path for path in project.git("ls-tree", "--name-only", revision).split() if path.endswith(".txt")}


def test_files_in_the_way_stop_it_and_other_changes_survive_a_fast_forward(project):
    build(project.create(), {"a": f"{WRITE}; echo LIMIT=2 > settings.sh"})
    project.write("settings.sh", "LIMIT=3\n")
    project.git("config", "merge.autostash", "true")
    assert "settings.sh" in refused(project)
    project.git("restore", "settings.sh")
    project.write("a.txt", "precious")
    project.write(".git/info/exclude", "a.txt\n")
    assert "a.txt" in refused(project)
    assert (project.repo / "a.txt").read_text() == "precious"

    (project.repo / "a.txt").unlink()
    project.write("staged.txt", "staged")
    project.git("add", "staged.txt")
    assert "Merged 1 commit" in project.swarm("land").stdout
    assert project.git("rev-parse", "main") == project.git("rev-parse", project.branch)
    assert project.git("status", "--porcelain", "-uno") == "A  staged.txt"
    assert "Nothing" in project.swarm("land").stdout


def test_a_moved_branch_gets_only_a_merge_that_is_clean_and_green(project):
    build(project.create(), {"a": f"{WRITE}; echo LIMIT=2 > settings.sh"})
    users_commit(project, "a.txt", "theirs\n")
    assert "conflicts with" in refused(project)
    project.git("rm", "-q", "a.txt")
    users_commit(project, "tests/limit.sh", ". ./settings.sh; test $LIMIT = 1\n")
    assert "FAILED tests/limit.sh" in refused(project)
    mine = users_commit(project, "tests/limit.sh", ". ./settings.sh; test $LIMIT -gt 0\n")
    project.swarm("land")
    assert project.git("rev-parse", "main^1", "main^2").split() == [mine, project.git("rev-parse", project.branch)]
    assert (project.repo / "settings.sh").read_text() == "LIMIT=2\n"


@pytest.mark.parametrize(
    ("first", "second", "signed", "between"),
    [
        ("--squash", "--squash", False, "commit"),
        ("", "", True, "commit"),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                ("", "", False, "commit"),
                ("", "", True, ""),
                ("--squash", "", False, ""),
                ("--squash", "--squash", True, ""),
                ("--squash", "--squash", False, "reword"),
                ("--squash", "--squash", False, "undo"),
                ("", "", True, "undo"),
            ]
        ),
    ],
)
def test_landing_twice_from_one_run(project, sign, first, second, signed, between):
    project.create()
    base = project.git("rev-parse", "HEAD")
    if signed:
        sign()
    units = {"a": f"{WRITE}; echo LIMIT=2 > settings.sh"}
    build(project, units | {"b": {"script": "exit 1", "depends_on": "a"}}, exits=1)
    assert "have not landed: b" in project.swarm("land", *first.split()).stderr
    if between == "undo":
        project.git("reset", "-q", "--hard", base)
    if between == "reword":
        project.git("commit", "-q", "--amend", "-m", "In my own words")
    mine = users_commit(project) if between else base

    project.script("b", f"{WRITE}; echo LIMIT=3 > settings.sh")
    project.swarm("retry", "b")
    project.swarm("run")
    project.swarm("land", *second.split())
    assert files(project) == {"a.txt", "b.txt", *(["mine.txt"] if between else [])}
    assert (project.repo / "settings.sh").read_text() == "LIMIT=3\n"
    assert mine in project.git("rev-list", "--first-parent", "main")
    history = project.git("log", "--format=%B", "main")
    assert (history.count("a: Build a."), history.count("b: Build b.")) == (between != "reword", 1)
    assert set(project.git("log", "--format=%G?", f"{base}..main").split()) == {"G" if signed else "N"}
    head = project.git("rev-parse", "main")
    assert "Nothing" in project.swarm("land", *second.split()).stdout
    assert project.git("rev-parse", "main") == head


@slow
def test_a_squash_is_one_commit_that_lists_the_units_and_can_be_redone_after_a_reset(project):
    build(project.create())
    mine = users_commit(project)
    for _ in range(2):
        project.git("reset", "-q", "--hard", mine)
        project.swarm("land", "--squash")
        assert project.git("rev-parse", "main^@") == mine
        assert files(project) == {"a.txt", "b.txt", "mine.txt"}
    assert {"Build a, b", "- a: Build a.", "- b: Build b."} <= set(project.git("log", "-1", "--format=%B").split("\n"))


@slow
def test_a_key_that_cannot_sign_changes_nothing(project, sign):
    build(project.create())
    sign().unlink()
    assert "user.signingkey" in refused(project)


@slow
def test_signing_leaves_the_users_own_commits_as_they_are(project, sign):
    project.create()
    project.git("switch", "-qc", "side")
    mine = users_commit(project)
    project.git("switch", "-q", "main")
    build(project, None, "--base", mine)
    sign()
    project.swarm("land")
    assert project.git("rev-parse", "main~2") == mine


@slow
def test_the_target_may_be_checked_out_elsewhere_or_nowhere(project):
    build(project.create())
    base, other = project.git("rev-parse", "HEAD"), project.root / "other"
    project.git("switch", "-qc", "aside")
    project.swarm("land")
    assert (files(project), files(project, "HEAD")) == ({"a.txt", "b.txt"}, set())

    project.git("branch", "-f", "main", base)
    project.git("worktree", "add", "-q", str(other), "main")
    project.swarm("land")
    assert (other / "a.txt").exists()
    assert not (project.repo / "a.txt").exists()
    assert project.git("status", "--porcelain", cwd=other) == ""

    project.git("reset", "-q", "--hard", base, cwd=other)
    shutil.rmtree(other)
    assert "git worktree prune" in refused(project)
    project.git("worktree", "prune")
    project.git("branch", "-qD", "main")
    assert "is gone" in refused(project)


@slow
def test_a_rebase_or_a_commit_made_during_the_checks_is_not_run_over(project):
    project.create(checks=[CHECK, f"[ ! -e {project.box}/hold ] || sh {project.box}/wait"])
    (project.box / "wait").write_text(f": > {project.box}/held; until [ -e {project.box}/go ]; do sleep 0.05; done")
    build(project)
    users_commit(project)
    project.call("git", "rebase", "--exec", "false", "HEAD~")
    assert "being rebased" in refused(project)
    project.git("rebase", "--abort")

    project.mark("hold")
    landing = project.start("land")
    project.wait_for("held")
    mine = users_commit(project, "later.txt")
    project.mark("go")
    assert landing.wait() == 1
    assert project.git("rev-parse", "main") == mine
    assert "moved while" in (project.root / "background.log").read_text()


@slow
def test_a_run_from_a_detached_head_lands_once_there_is_a_branch(project):
    project.create().git("switch", "-q", "--detach")
    build(project)
    assert "detached HEAD" in refused(project)
    project.git("switch", "-qc", "new")
    project.swarm("land")
    assert (files(project, "new"), files(project)) == ({"a.txt", "b.txt"}, set())


@slow
@pytest.mark.parametrize("how", ["plain", "squashed", "signed", "after a first commit"])
def test_a_branch_with_no_commit(project, sign, how):
    project.git("init", "-q", "-b", "main")
    build(project.configure(), {"a": NEW_PROJECT})
    project.write("a.txt", "precious")
    project.write(".git/info/exclude", "a.txt\n")
    assert "a.txt" in project.swarm("land", exits=1).stderr
    assert (project.repo / "a.txt").read_text() == "precious"
    (project.repo / "a.txt").unlink()
    project.write("mine.txt", "mine")
    project.git("add", "mine.txt")
    if how == "signed":
        sign()
    if how == "after a first commit":
        project.commit("Mine")
    project.swarm("land", *["--squash"] * (how == "squashed"))
    assert set(project.git("ls-files", "*.txt").split()) == {"a.txt", "mine.txt"}
    assert (project.repo / "a.txt").read_text() == "1\n"
    assert set(project.git("log", "--format=%G?").split()) == {"G" if how == "signed" else "N"}


@slow
def test_only_what_swarm_checked_is_merged(project):
    build(project.create(), {"a": BREAK}, exits=1)
    assert "Nothing has landed" in refused(project)
    build(project, {"b": WRITE})
    project.git("switch", "-q", project.branch)
    users_commit(project)
    project.git("switch", "-q", "main")
    assert "nothing vouches for it" in refused(project)
