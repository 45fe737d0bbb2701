"""The user's checkout is theirs, and what is private in it stays private."""

import pytest

from tests.kit import WRITE
from tests.repositories.support import all_objects, build, crash_with_unsaved_work, saved

PRIVATE = "a-value-known-to-this-machine-only"


def test_uncommitted_edits_and_agent_settings_survive_a_run_and_a_refused_merge(project):
    project.create({"AGENTS.md": "Ours.\n"}, setup="echo generated > AGENTS.md")
    project.write("settings.sh", "LIMIT=7\n")
    project.write(".claude/settings.json", "{}")
    before = project.users_things()
    done = build(project, "--land", script="echo LIMIT=2 > settings.sh", exits=1)
    assert "settings.sh" in done.stderr
    assert project.users_things() == before
    assert project.landed("settings.sh") == "LIMIT=2"
    assert project.landed("AGENTS.md") == "Ours."


def test_a_target_that_is_checked_out_elsewhere_moves_with_its_files(project):
    project.create()
    build(project)
    project.git("switch", "-qc", "other")
    project.git("worktree", "add", "-q", str(project.root / "linked"), "main")
    project.swarm("land")
    assert (project.root / "linked/a.txt").exists()
    assert project.git("status", "--porcelain", cwd=project.root / "linked") == ""
    assert not (project.repo / "a.txt").exists()


def test_copied_files_and_dependency_links_enter_no_git_object(project):
    project.create({".gitignore": "node_modules/\n"})
    project.configure(copy=[".env", "config/*.json"], setup=f"ln -sfn {project.box} node_modules")
    project.write(".env", f"SETTING={PRIVATE}\n")
    project.write("config/local.json", f'"{PRIVATE}"')
    build(project, script=f"rm .gitignore; echo MORE=1 >> .env; cat config/local.json && {WRITE}; test $N = 2")
    assert project.git("diff", "--name-only", "main", project.branch) == ".gitignore\na.txt"
    assert PRIVATE.encode() not in all_objects(project)


def test_a_rescue_leaves_copied_files_out_too(project):
    project.create({".gitignore": ""})
    project.configure(copy=[".env"])
    project.write(".env", f"SETTING={PRIVATE}\n")
    crash_with_unsaved_work(project)
    project.swarm("clean")
    assert saved(project, "a", "draft.txt") == "draft"
    assert PRIVATE.encode() not in all_objects(project)


@pytest.mark.slow
def test_a_copied_file_that_an_agent_commits_does_not_land(project):
    project.create(sandbox="off", copy=[".env"])
    project.write(".env", f"SETTING={PRIVATE}\n")
    build(project, script=f"{WRITE}; git add -f .; git commit -qm Everything")
    assert PRIVATE not in project.git("log", "-p", "--branches", "--glob=refs/swarm")


@pytest.mark.parametrize(
    ("script", "exits", "said"),
    [
        ("echo 'Use ghp_'Zk3vQ9xLm2Tn8RbW5yHc7JdF4sGa6PeU1oXi > notes.md", 3, "notes.md"),
        ("ln -s ../../elsewhere link", 1, "leads out of the tree"),
        pytest.param("truncate -s 51M big", 1, "over 50 MB", marks=pytest.mark.slow),
    ],
)
def test_keys_outward_links_and_huge_files_do_not_land(project, script, exits, said):
    project.create(attempts=1)
    assert said in build(project, script=script, exits=exits).stdout
    assert project.git("rev-parse", project.branch) == project.git("rev-parse", "main")
