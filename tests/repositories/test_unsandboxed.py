"""Agents that use git as they please, and what keeps them from the user's things."""

import pytest

from tests.kit import WRITE
from tests.repositories.support import WHERE, build, chain, tree_of

PRISTINE = 'test -z "$(git status --porcelain)$(git ls-files -v | grep -v ^H)" && ! git status | grep -i rebas'


def test_whatever_an_agent_does_with_git_its_files_land_and_the_next_starts_clean(project):
    project.create(sandbox="off", attempts=1)
    scripts = [
        "git switch -qc mine; echo 1 > committed; git add .; git commit -qm Mine; echo 2 > loose",
        "git update-index --skip-worktree settings.sh; git update-index --assume-unchanged lib.sh; "
        "echo LIMIT=2 > settings.sh; echo '# more' >> lib.sh",
        "git init -q app; echo 3 > app/main; git -C app add .; git -C app commit -qm App; git add app",
        "git sparse-checkout set --no-cone /tests; echo 4 > tests/note",
        "git switch -q --detach main; echo 5 > elsewhere",
        'git switch -q "swarm/$(cat "$(git rev-parse --git-path swarm/current)")"; echo 6 > on-the-branch',
    ]
    chain(project, *(f"{PRISTINE} || exit; {script}" for script in scripts))
    changes = project.git("diff", "--name-status", "main", project.branch).replace("\t", " ").splitlines()
    added = ["app/main", "committed", "elsewhere", "loose", "on-the-branch", "tests/note"]
    assert sorted(changes) == [*(f"A {path}" for path in added), "M lib.sh", "M settings.sh"]


@pytest.mark.slow
def test_an_unfinished_rebase_goes_back_and_its_commits_are_kept(project):
    project.create(sandbox="off", attempts=1)
    script = (
        "echo LIMIT=2 > settings.sh; git commit -qam Theirs; git tag theirs; git reset -q --hard HEAD^; "
        "echo LIMIT=3 > settings.sh; git commit -qam One; echo late > late; git add .; git commit -qm Two; "
        "git rebase theirs; true"
    )
    project.swarm("run", project.plan({"a": script, "b": f"{PRISTINE} && {WRITE}"}), "--jobs", "1", exits=1)
    assert project.states() == {"a": "failed", "b": "landed"}
    assert "Two" in project.git("log", "--format=%s", project.status()["units"]["a"]["ref"])


@pytest.mark.slow
def test_an_agent_that_deletes_its_worktree_deletes_nothing_of_the_project(project):
    project.create(sandbox="off")
    build(project, script=f'if [ $N = 1 ]; then rm -rf "$PWD"; else {WRITE}; fi')
    assert project.git("diff", "--name-status", "main", project.branch) == "A\ta.txt"


def trespass(project):
    checkout = project.repo
    return (
        f"echo stray > {checkout}/stray.txt; git -C {checkout} commit -q --allow-empty -m Stray; "
        f"git config core.abbrev 12; echo edit >> lib.sh; git stash -q; echo exit > {checkout}/.git/hooks/pre-push"
    )


def test_the_sandbox_keeps_an_agent_from_the_checkout_the_stash_and_the_configuration(project):
    project.create()
    before = project.users_things()
    project.env |= {"GIT_DIR": str(project.repo / ".git")}  # as in a hook or an alias
    script = f'{trespass(project)}; git show HEAD:lib.sh > lib.sh; git init -q --bare "$TMPDIR/t" && {WRITE}; {WHERE}'
    build(project, script=f"env > $BOX/env; {script}")
    assert project.users_things() == before
    assert not (project.repo / ".git/hooks/pre-push").exists()
    assert not tree_of(project, "a").is_relative_to(project.repo)
    assert str(project.repo) not in project.briefs("a")[0] + (project.box / "env").read_text()


@pytest.mark.parametrize(("work", "exits"), [("true", 1), (WRITE, 0)])
def test_without_the_sandbox_such_changes_are_reported_and_not_undone(project, work, exits):
    project.create(sandbox="off", attempts=1)
    account = build(project, script=f"{trespass(project)}; {work}", exits=exits).stdout
    for change in ("stray.txt in your checkout", "your checkout's commit", "the stash", "configuration", "hooks"):
        assert change in " ".join(account.split())
    assert (project.repo / "stray.txt").exists()
    assert "stray" not in project.git("log", "--format=%B", project.branch)
