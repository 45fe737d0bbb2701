"""Tells the files that swarm or a set-up put in a tree from an agent's work."""

import hashlib
import itertools
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

Mark = tuple[int, int, str]  # time, size and digest
_ABSENT: Mark = (0, -1, "")
MOST_NAMED = 200  # files; a folder in which a set-up makes more is taken for a dependency folder


def mark(path: Path, known: Mark = _ABSENT) -> Mark:
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISDIR(found.st_mode):
            return (0, 0, "folder")
        if (found.st_mtime_ns, found.st_size) == known[:2]:
            return known
        if not stat.S_ISREG(found.st_mode):
            return (found.st_mtime_ns, found.st_size, str(path.readlink()))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return (found.st_mtime_ns, found.st_size, digest)
    return _ABSENT


def marks(tree: Path, paths: Iterable[str]) -> dict[str, Mark]:
    return {path: mark(tree / path) for path in paths}


def unchanged(tree: Path, placed: dict[str, Mark]) -> dict[str, Mark]:
    return {path: was for path, was in placed.items() if mark(tree / path, was)[1:] == was[1:]}


def itemised(tree: Path, untracked: Iterable[str], whole: Collection[str]) -> tuple[list[str], list[str]]:
    """What to keep, and the folders to make again. Files are named, so that one added beside them is not kept."""
    kept, folders = [], []
    for path in untracked:
        name = path.rstrip("/").rpartition("/")[2]
        is_whole = name == path.rpartition("/")[2] or any(fnmatchcase(name, pattern) for pattern in whole)
        inner = [] if is_whole else list(itertools.islice(_contents(tree, path), MOST_NAMED + 1))
        if is_whole or len(inner) > MOST_NAMED or f"{path}.git/" in inner:
            kept.append(path)
        else:
            kept += [entry for entry in inner if not entry.endswith("/")]
            folders += [path, *(entry for entry in inner if entry.endswith("/"))]
    return kept, folders


def _contents(tree: Path, folder: str) -> Iterator[str]:
    for entry in list(os.scandir(tree / folder)):
        if entry.is_dir(follow_symlinks=False):
            yield f"{folder}{entry.name}/"
            yield from _contents(tree, f"{folder}{entry.name}/")
        else:
            yield folder + entry.name
