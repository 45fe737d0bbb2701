import os
import subprocess
import venv

import pytest

from swarm.toolchains import tree_environment

# What setuptools, PDM and others install when a path entry would expose too much.
EDITABLE_FINDER = """
import sys, importlib.util
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == "shop" else None
sys.meta_path.append(Finder)
"""


class Project:
    """A checkout, a worktree of it, and an interpreter that belongs to the user."""

    def __init__(self, root, folder):
        self.checkout, self.tree = root / "checkout", root / "my tree"
        self.module = f"{folder}/shop/__init__.py"
        write(self.checkout / self.module, "WHERE = 'checkout'")
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["worktree", "add", "--detach", self.tree]):
            subprocess.run(["git", *identity, *words], cwd=self.checkout, check=True, capture_output=True)
        write(self.tree / self.module, "WHERE = 'worktree'")
        venv.create(self.checkout / ".venv", symlinks=True)
        (self.site,) = self.checkout.glob(".venv/lib/*/site-packages")

    def install(self, how):
        file = self.checkout / self.module
        if how == "path":
            write(self.site / "shop.pth", str(file.parents[1]))
        elif how == "links":
            link = self.checkout / "build/__editable__.shop-1/shop/__init__.py"
            link.parent.mkdir(parents=True)
            link.symlink_to(file)
            write(self.site / "shop.pth", str(link.parents[1]))
        elif how == "finder":
            write(self.site / "editable_shop.py", EDITABLE_FINDER.format(file=str(file)))
            write(self.site / "shop.pth", "import editable_shop")
        else:
            write(self.site / "shop/__init__.py", file.read_text())

    def python(self, code, variables=None):
        variables = tree_environment(self.tree)[1] if variables is None else variables
        command = [self.checkout / ".venv/bin/python", "-P", "-c", code]
        done = subprocess.run(command, cwd=self.tree, env=variables, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


WHERE = "import shop; print(shop.WHERE)"


@pytest.mark.parametrize(
    ("folder", "how"),
    [
        ("src", "path"),
        (".", "path"),
        ("libs/a/src", "path"),
        (".", "finder"),
        ("src", "finder"),
        ("src", "copy"),
        ("src", "links"),
    ],
)
def test_the_project_is_imported_from_the_worktree(tmp_path, folder, how):
    project = Project(tmp_path, folder)
    project.install(how)
    assert project.python(WHERE, variables={}) == "checkout"
    assert project.python(WHERE) == "worktree"


def test_a_program_from_the_users_environment_imports_from_the_worktree(tmp_path):
    project = Project(tmp_path, ".")
    project.install("finder")
    write(project.checkout / ".venv/bin/runner", WHERE)
    command = [project.checkout / ".venv/bin" / name for name in ("python", "runner")]
    assert subprocess.check_output(command, cwd=project.tree, env=tree_environment(project.tree)[1]) == b"worktree\n"


@pytest.mark.parametrize("how", ["path", "finder"])
def test_a_deleted_package_is_not_found_in_the_checkout(tmp_path, how):
    project = Project(tmp_path, "src")
    project.install(how)
    (project.tree / project.module).unlink()
    (project.tree / "src/shop").rmdir()
    assert "No module named 'shop'" in project.python(WHERE)


def test_nothing_else_is_shadowed(tmp_path):
    project = Project(tmp_path, "src")
    project.install("path")
    for name in ("src/json/__init__.py", "src/random.py", "src/library.py", "random.py"):
        write(project.tree / name, "raise SystemExit('shadowed')")
    write(project.site / "library.py", "")
    write(tmp_path / "other/.git/HEAD", "")
    write(tmp_path / "other/neighbour.py", "")
    write(project.site / "other.pth", str(tmp_path / "other"))
    assert project.python("import json, random, library, neighbour; print('imported')") == "imported"


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path):
    project = Project(tmp_path, "src")
    project.install("path")
    file = project.tree / project.module
    for word in ("one", "two"):
        write(file, f"WHERE = '{word}'")
        os.utime(file, (1e9, 1e9))
        assert project.python(WHERE) == word


def test_each_tree_has_its_own_programs_and_build_folder(tmp_path):
    assert "VIRTUAL_ENV" not in tree_environment(tmp_path)[1]
    write(tmp_path / ".venv/pyvenv.cfg", "")
    write(tmp_path / "Cargo.toml", "")
    entries, variables = tree_environment(tmp_path)
    assert entries == (tmp_path / ".venv/bin", tmp_path / "node_modules/.bin")
    assert variables["VIRTUAL_ENV"] == str(tmp_path / ".venv")
    assert variables["CARGO_TARGET_DIR"] == str(tmp_path / "target")
