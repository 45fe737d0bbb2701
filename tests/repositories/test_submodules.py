import re
import shutil

import pytest

from tests.kit import WRITE
from tests.repositories.support import WHERE, build, chain, refused, tree_of

FROM_FILES = ("-c", "protocol.file.allow=always")


def library(project, name, inner=None):
    folder = project.root / name
    project.git("init", "-q", str(folder))
    (folder / f"{name}.txt").write_text(f"{name}\n")
    if inner:
        project.git(*FROM_FILES, "submodule", "add", "-q", str(inner), "inner", cwd=folder)
    project.git("add", ".", cwd=folder)
    project.git("commit", "-qm", "Start", cwd=folder)
    return folder


@pytest.fixture
def project(project):
    """With a submodule that has one of its own. Their origins are gone, so nothing can be fetched."""
    project.create({"tests/modules.sh": "grep -qx outer 'libs/the lib/outer.txt' 'libs/the lib/inner/inner.txt'\n"})
    inner = library(project, "inner")
    outer = library(project, "outer", inner)
    project.git(*FROM_FILES, "submodule", "add", "-q", str(outer), "libs/the lib")
    project.git(*FROM_FILES, "submodule", "update", "-q", "--init", "--recursive")
    project.commit("Add a submodule")
    shutil.rmtree(inner)
    shutil.rmtree(outer)
    return project


def test_submodules_are_filled_from_the_checkout_and_may_be_built_in(project):
    setup = (
        f"git submodule update --init --recursive && echo o > 'libs/the lib/built.o' && echo >> {project.box}/setups"
    )
    project.configure(setup=setup, check_jobs=1)
    before = project.users_things(), (project.repo / ".git/modules/libs/the lib/config").read_text()
    look = f"git status && cd 'libs/the lib' && test -e built.o && test -e inner/inner.txt && cd - && {WRITE}; {WHERE}"
    chain(project, look, look)
    assert project.git("diff", "--name-only", "main", project.branch) == "u0.txt\nu1.txt"
    assert (project.box / "setups").read_text().count("\n") == 2
    project.swarm("clean")
    assert not tree_of(project, "u0").exists()
    assert (project.users_things(), (project.repo / ".git/modules/libs/the lib/config").read_text()) == before


@pytest.mark.parametrize(
    ("sandbox", "change"),
    [
        ("auto", "echo precious > new.txt"),
        ("off", "echo precious >> outer.txt; git commit -qam Mine"),
        pytest.param("auto", "echo precious > inner/new.txt", marks=pytest.mark.slow),
    ],
)
def test_a_change_inside_a_submodule_is_refused_and_saved(project, sandbox, change):
    project.configure(sandbox=sandbox)
    project.git("config", "-f", ".gitmodules", "submodule.libs/the lib.ignore", "all")
    project.commit("Hide it from diffs")
    build(project, script=f"{WRITE}; if [ $N = 1 ]; then cd 'libs/the lib'; {change}; else ! grep -r precious libs; fi")
    assert project.git("diff", "--name-only", "--ignore-submodules=none", "main", project.branch) == "a.txt"
    commit = re.search(r"libs/the lib is a submodule.*`git show (\w+)`", project.briefs("a")[1])[1]
    assert f"submodule-{commit}: work that has not landed" in project.swarm("clean").stdout
    project.git("gc", "-q", "--prune=now")
    assert "+precious" in project.git("show", *project.git("for-each-ref", "--format=%(refname)", "refs/swarm").split())
    if "inner" not in change:
        assert project.call("sh", "-c", f"git show --binary {commit} | git -C 'libs/the lib' apply").returncode == 0
        assert any("precious" in file.read_text() for file in project.repo.glob("libs/the lib/*.txt"))


def test_an_uninitialised_submodule_is_refused(project):
    project.git("submodule", "deinit", "-q", "inner", cwd=project.repo / "libs/the lib")
    message = refused(project)
    assert "libs/the lib/inner is not initialised" in message
    assert "git submodule update --init --recursive" in message
