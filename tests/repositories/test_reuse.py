"""A worktree goes from unit to unit with its dependencies, and with nothing else."""

import json
import os

import pytest

from tests import kit
from tests.kit import WRITE
from tests.repositories.support import WHERE, build, chain, refused, tree_of, worktrees


@pytest.fixture
def bound_by_permissions(project, monkeypatch):
    """Root would otherwise pass through a locked folder."""
    if os.geteuid() == 0:
        monkeypatch.setattr(kit, "SWARM", ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *kit.SWARM])


def test_setup_runs_again_only_when_a_manifest_changes(project):
    setup = f'echo "$SWARM_SLOT_NUMBER $(cat requirements.txt)" >> {project.box}/setups; mkdir -p .venv'
    project.create({"requirements.txt": "one\n"}, setup=setup, check_jobs=1)
    chain(project, WRITE, WRITE, "echo two > requirements.txt", WRITE, WRITE)
    assert sorted((project.box / "setups").read_text().splitlines()) == ["1 one", "1 two", "2 one", "2 two"]


def test_reuse_removes_every_trace_but_dependencies_and_what_is_kept(project, bound_by_permissions):
    ignored = "*.cache\nnode_modules/\nbuild/\nout/\nlogs/\n"
    project.create({".gitignore": ignored}, keep=["build/"], setup="mkdir -p out logs; echo made > out/made")
    litter = (
        "mkdir -p node_modules/x build locked.cache/in; git init -q tests; git init -q repo.cache; "
        "touch node_modules/x/y build/o old.cache out/stray logs/stray locked.cache/in/z tests/note $TMPDIR/left; "
        f"chmod -R a-w locked.cache; {WHERE}"
    )
    look = f"""{WRITE}; {WHERE}; find . "$TMPDIR" > $BOX/seen"""
    chain(project, litter, look)
    assert tree_of(project, "u0") == tree_of(project, "u1")
    seen = (project.box / "seen").read_text().splitlines()
    assert {"./node_modules/x/y", "./build/o", "./out/made", "./logs"} <= set(seen)
    assert not [path for path in seen if path.endswith((".cache", "stray", "left", "tests/.git"))]


def test_a_dependency_folder_that_only_a_failed_unit_ignored_is_not_the_next_ones_work(project):
    project.create(attempts=1)
    failing = "echo venv/ >> .gitignore; mkdir venv; touch venv/library; exit 1"
    project.swarm("run", project.plan({"a": failing, "b": WRITE}), "--jobs", "1", exits=1)
    assert project.git("diff", "--name-only", "main", project.branch) == "b.txt"


def test_what_the_setup_did_is_not_the_agents_change(project):
    setup = "echo x > generated.txt; echo '# local' >> lib.sh; rm -f settings.sh; git init -q fetched; touch fetched/f"
    project.create(setup=setup, attempts=1)
    build(project, script="echo x > generated.txt; touch lib.sh", exits=1)
    assert project.states() == {"a": "failed"}
    assert "No source was changed" in project.swarm("status").stdout
    project.script("a", WRITE)
    project.swarm("retry", "a")
    project.swarm("run")
    assert project.git("diff", "--name-only", "main", project.branch) == "a.txt"


def test_a_fresh_worktree_gets_copied_files_dependencies_and_generated_code(project):
    needs = "ls .env node_modules/dep code.cache"
    setup = "cp .env code.cache && mkdir -p node_modules/dep"
    project.create({"tests/needs.sh": needs}, setup=setup)
    project.write(".env", "A=1\n")
    assert "The set-up fails" in refused(project)
    project.configure(setup=setup, copy=[".env"])
    chain(project, f"{needs} && {WRITE} && rm -r node_modules code.cache .env", f"{needs} && {WRITE}")
    assert project.git("diff", "--name-only", "main", project.branch) == "u0.txt\nu1.txt"


def test_nested_repositories_odd_permissions_and_a_rewritten_pointer_lose_nothing(project, bound_by_permissions):
    project.create({"docs/page.md": "page\n", "tool": "file\n"})
    project.git("init", "-q", str(project.root / "other"))
    script = (
        "git init -q new/app; git init -q new/app/deep; echo 1 > new/app/main; echo 2 > new/app/deep/main; "
        "mkdir shut; echo 3 > shut/file; chmod 0 shut/file shut; mv docs manual; ln -s manual docs; "
        f"rm tool; mkdir tool; echo 4 > tool/main; echo 'gitdir: {project.root}/other/.git' > .git; chmod a-w ."
    )
    chain(project, script, f"git ls-files --error-unmatch shut/file && {WRITE}")
    made = {"new/app/main", "new/app/deep/main", "shut/file", "docs", "manual/page.md", "tool/main", "u1.txt"}
    assert made <= project.landed_files()
    assert project.git("count-objects", cwd=project.root / "other").startswith("0 objects")


def test_slots_have_their_own_ports_and_temporary_folders_and_share_an_exclusive_resource(project):
    project.create()
    tell = f'echo "[$SWARM_PORT, $SWARM_LAST_PORT, \\"$TMPDIR\\"]" > "$BOX/$SWARM_UNIT.json"; {WRITE}'
    together = f"{tell}; mark $SWARM_UNIT; await a; await b; await c"
    alone = f"mkdir $BOX/database || exit; {together}; rmdir $BOX/database"
    units = {name: {"script": alone, "exclusive": ["database"]} for name in ("a", "z")} | dict.fromkeys("bc", together)
    project.configure(
        attempts=1, checks=[f"mkdir {project.box}/checking && rmdir {project.box}/checking"], check_jobs=1
    )
    project.swarm("run", project.plan(units))
    told = [json.loads((project.box / f"{name}.json").read_text()) for name in "abc"]
    ports = [port for first, last, _ in told for port in range(first, last + 1)]
    assert len(set(ports)) == len(ports) == 60
    assert len({folder for _, _, folder in told}) == 3


@pytest.mark.parametrize(("count", "jobs"), [(8, 8), pytest.param(50, 3, marks=pytest.mark.slow)])
def test_worktrees_made_at_once_are_few_and_outside_the_repository(project, count, jobs):
    project.create()
    project.git("remote", "add", "origin", str(project.repo))
    project.git("fetch", "-q", "origin")
    before = project.users_things()
    units = {f"u{number}": f"git status && {WRITE}" for number in range(count)}
    project.swarm("run", project.plan(units), "--jobs", str(jobs), "--base", "origin/main")
    assert all(len(project.briefs(name)) == 1 for name in units)
    _, *trees = worktrees(project)
    assert len(trees) <= jobs + 2
    assert not any(tree.is_relative_to(project.repo) for tree in trees)
    assert project.users_things() == before
