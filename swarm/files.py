"""Reading and writing where a crash may come at any moment, or an agent may have left a link."""

import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

from swarm.errors import SwarmError


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new. A link at the path is replaced, not followed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}.draft")
    draft.unlink(missing_ok=True)
    with draft.open("xb") as out:
        out.write(content)
    draft.replace(path)


def inside(root: Path, path: str) -> Path:
    """The path under the root, provided that no link on the way leads out of it."""
    if not (root / path).parent.resolve().is_relative_to(root.resolve()):
        raise SwarmError(f"{path} leads out of {root} through a link.", "Remove that link.")
    return root / path


def plain_files(root: Path, folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """The regular files under a folder of the root, by their paths from the root. No link is followed."""
    try:
        entries = list(os.scandir(f"{root}/{folder}"))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from plain_files(root, f"{folder}/{entry.name}")
        elif entry.is_file(follow_symlinks=False) and not entry.name.startswith(".") and entry.name.isprintable():
            yield f"{folder}/{entry.name}", entry.stat()


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, read-only ones included. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        open_up(path)
        shutil.rmtree(path)


def open_up(root: Path) -> None:
    """Undo permissions that keep the owner from reading or deleting what is under the root."""
    root.chmod(0o700)
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | (0o700 if path.is_dir() else 0o400))
