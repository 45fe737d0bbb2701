import pytest

from tests.kit import WRITE
from tests.repositories.support import build, executable


def test_a_hook_in_an_ignored_folder_sees_the_change_and_its_failure_goes_back(project):
    project.create({".gitignore": ".hooks/\n"})
    project.git("config", "core.hooksPath", ".hooks/_")
    project.git("config", "hooks.banned", "TODO")
    hook = 'if git diff --cached | grep "$(git config hooks.banned)"; then echo "Not finished."; exit 1; fi'
    executable(project.repo / ".hooks/_/pre-commit", hook)
    build(project, script="if [ $N = 1 ]; then echo TODO; else echo done; fi > a.txt")
    assert "Not finished." in project.briefs("a")[1]
    assert project.landed("a.txt") == "done"
    assert project.git("config", "core.hooksPath") == ".hooks/_"


@pytest.mark.slow
def test_a_fixer_that_fails_shows_the_agent_its_fixes(project):
    project.create({"a.txt": ""})
    executable(project.repo / ".git/hooks/pre-commit", "sed -i s/colour/color/ a.txt; git diff --quiet")
    build(project, script="if [ $N = 1 ]; then echo colour; else echo color; fi > a.txt")
    assert "+color" in project.briefs("a")[1]
    assert project.landed("a.txt") == "color"


def test_a_hook_that_stashes_and_rewrites_touches_neither_the_users_stash_nor_what_lands(project):
    project.create(sandbox="off")
    project.write("settings.sh", "LIMIT=9\n")
    project.git("stash", "-q")
    hook = f"set -e; echo '# edit' >> lib.sh; git stash -q; git stash apply -q; git add -u; touch {project.box}/hooked"
    executable(project.repo / ".git/hooks/pre-commit", hook)
    before = project.users_things()
    build(project)
    assert (project.box / "hooked").exists()
    assert project.git("diff", "--name-only", "main", project.branch) == "a.txt"
    assert project.users_things() == before


def test_a_signer_or_another_hook_that_blocks_never_holds_up_the_queue(project):
    project.create()
    blocking = f"touch {project.box}/asked; exec sleep 1000"
    for hook in ("post-checkout", "reference-transaction", "commit-msg"):
        executable(project.repo / ".git/hooks" / hook, blocking)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", executable(project.root / "signer", blocking))
    build(project, script=WRITE)
    assert "a.txt" in project.landed_files()
    assert not (project.box / "asked").exists()
