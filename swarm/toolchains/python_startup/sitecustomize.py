"""Makes a Python started in a worktree import the project from there, whatever it has installed.

This folder is the PYTHONPATH of agents and checks, so the file runs in the project's interpreter, which may be old.
Putting the worktree itself on PYTHONPATH would shadow the standard library, and would leave deleted modules importable.
"""
# pathlib is too slow to import at every start.
# ruff: noqa: PTH110, PTH112, PTH113, PTH118, PTH120, PTH123

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TREE = os.path.realpath(os.environ.get("SWARM_TREE", "."))
STANDARD_LIBRARY = os.path.dirname(os.__file__)
PLAIN_FOLDER_FINDER = next(hook for hook in sys.path_hooks if "FileFinder" in repr(hook))


def is_installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path


def checkout_of(path: str) -> tuple[str, str]:
    """The root of the checkout that holds this path, and the git directory that its worktrees share."""
    while not os.path.exists(os.path.join(path, ".git")):
        if path == os.path.dirname(path):
            return "", ""
        path = os.path.dirname(path)
    git = os.path.join(path, ".git")
    for pointer, prefix in (("", "gitdir: "), ("/commondir", "")):
        if os.path.isfile(git + pointer):
            with open(git + pointer, "rb") as file:
                git = os.path.join(git if pointer else path, os.fsdecode(file.read()).strip()[len(prefix) :])
    return path, os.path.realpath(git)


ROOT, REPOSITORY = checkout_of(TREE)


def moved(path: str) -> str | None:
    """This worktree's counterpart of a path in another checkout of the same repository."""
    if is_installed(path) or path.startswith(STANDARD_LIBRARY):
        return None
    path = os.path.realpath(path)
    root, repository = checkout_of(path)
    return ROOT + path[len(root) :] if repository == REPOSITORY and root != ROOT else None


def spec_at(name: str, file: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, file) if os.path.exists(file) else None


def folder_finder(entry: str) -> Any:
    """Serves editable installs that add a folder to the import path."""
    folder = moved(entry) if os.path.isdir(entry) else None
    if folder is None:
        raise ImportError
    project, is_link_farm, _ = folder.partition("/build/__editable__.")  # setuptools' strict mode
    if is_link_farm:
        folder = project + "/src" if os.path.isdir(project + "/src") else project
    # Importing anything here would call this hook again.
    return PLAIN_FOLDER_FINDER(folder) if os.path.isdir(folder) else None


class MovedFinder:
    """Serves editable installs that bring a finder of their own."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self.finder.find_spec(name, path, target)
        file = spec and spec.origin and moved(spec.origin)
        return spec_at(name, file) if file else spec


class SourceFinder:
    """Prefers a package in src/ to a copy of it that is installed outside the worktree."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        file = os.path.join(TREE, "src", name, "__init__.py")
        if path is not None or not os.path.exists(file):
            return None
        origin = getattr(PathFinder.find_spec(name), "origin", None) or ""
        is_copy = is_installed(origin) and not os.path.realpath(origin).startswith(ROOT + os.sep)
        return spec_at(name, file) if is_copy else None


def see_bare_installs() -> None:
    """What a bare `pip install` put in the worktree is meant for the user's own programs too, such as their pytest."""
    packages = os.path.join(TREE, ".venv", "lib", "python{}.{}".format(*sys.version_info), "site-packages")
    if packages not in sys.path and os.path.exists(os.path.join(packages, "~inherited.pth")):
        import site

        first = next((index for index, entry in enumerate(sys.path) if is_installed(entry)), len(sys.path))
        theirs = sys.path[first:]
        del sys.path[first:]
        site.addsitedir(packages)
        sys.path += [entry for entry in theirs if entry not in sys.path]


def run_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if REPOSITORY and "SWARM_TREE" in os.environ:
    if "PYTHONNOUSERSITE" not in os.environ:  # as in pip's isolated builds
        see_bare_installs()
    sys.meta_path[:] = [
        MovedFinder(finder) if "editable" in getattr(finder, "__module__", "") else finder for finder in sys.meta_path
    ]
    if os.path.isdir(os.path.join(TREE, "src")):
        sys.meta_path.insert(0, SourceFinder)
    sys.path_hooks.insert(0, folder_finder)
    for known in [entry for entry in sys.path_importer_cache if moved(entry)]:
        del sys.path_importer_cache[known]
run_hidden_sitecustomize()
