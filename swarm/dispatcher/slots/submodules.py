"""Submodules come from those in the user's checkout, without the network. No change inside one lands."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from swarm.errors import BadInput
from swarm.git import GITLINK, Git
from swarm.text import printable


class Submodule(NamedTuple):
    path: str  # from the root of the outermost repository
    commit: str
    source: Path  # the user's git folder for it


def submodules(git: Git, commit: str, checkout: Path, prefix: str = "") -> Iterator[Submodule]:
    """Those of the commit, each followed by its own."""
    entries = [line.partition("\t") for line in git.fields("ls-tree", "-rz", "--full-tree", commit)]
    if not any(path == ".gitmodules" for _, _, path in entries):
        return
    for facts, _, name in entries:
        if facts.startswith(GITLINK):
            path, wanted = prefix + name, facts.split()[2]
            source = _source(checkout, path, wanted)
            yield Submodule(path, wanted, source)
            yield from submodules(Git(checkout / path), wanted, checkout, f"{path}/")


def outermost(modules: Collection[str], prefix: str) -> list[str]:
    """The submodules under the prefix that are in no other one under it."""
    below = [path for path in modules if path.startswith(prefix)]
    return [path for path in below if not any(path.startswith(f"{outer}/") for outer in below)]


def _source(checkout: Path, path: str, commit: str) -> Path:
    hint = "Run `git submodule update --init --recursive` at the commit from which the run starts."
    if not (checkout / path / ".git").exists():
        raise BadInput(f"The submodule {printable(path)} is not initialised in {checkout}.", hint)
    git = Git(checkout / path)
    if not git.commit_of(commit):
        raise BadInput(f"The submodule {printable(path)} lacks the commit {commit[:10]}.", hint)
    return Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"))


def settings_of(source: Path) -> dict[str, str]:
    """With these, `git submodule update --init` in a set-up finds nothing to write, and filters work."""
    listed = Git(source.parent).optional(
        "config", "-zf", str(source / "config"), "--get-regexp", r"^(submodule|filter)\."
    )
    entries = (entry.partition("\n") for entry in listed.split("\0")[:-1])
    return {"lfs.storage": str(source / "lfs")} | {name: value if given else "true" for name, given, value in entries}


def save_change(inner: Git, outer: Git, commit: str, ref: str) -> str:
    """Copy what is staged in a submodule to a ref of the outer repository. Returns the commit that stands for it."""
    tree, pristine = inner("write-tree"), inner.tree_of(commit)
    if tree == pristine:
        return commit
    saved = inner.commit(tree, [inner.commit(pristine, [], f"The files of {commit}")], "Work inside a submodule")
    pack = inner.raw("pack-objects", "-q", "--revs", "--stdout", stdin=f"{saved}\n".encode())
    outer("index-pack", "--stdin", stdin=pack)
    outer("update-ref", f"{ref}.submodule-{saved[:10]}", saved)
    return saved
