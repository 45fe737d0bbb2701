"""Combines what each ecosystem finds in a commit."""

import shlex
from collections.abc import Callable, Collection
from functools import cache

from swarm.toolchains import cargo, go, make, node, python
from swarm.toolchains.folder import Folder, Toolchain, is_aside
from swarm.toolchains.manifests import is_manifest
from swarm.toolchains.paths import is_test_file


def detect(files: Collection[str], read: Callable[[str], str]) -> Toolchain:
    """The set-up and checks of a commit, given its tracked paths and a way to read them."""
    root = Folder(frozenset(files), cache(read))
    found = _declared(root)
    if not _checks(found):
        found += [part for part in _subprojects(root) if part.checks or not found]
    if not _checks(found):
        by_make = make.detect(root)
        # Scripts that test compiled code need the build that make does first.
        compiled = by_make and root.own(".c", ".cc", ".cpp")
        loose = [] if compiled else [python.detect_loose(root), node.detect_loose(root)]
        found += [part for part in loose if part] or ([by_make] if by_make else [])
    return Toolchain(" && ".join(dict.fromkeys(part.setup for part in found if part.setup)) or None, _checks(found))


def _checks(found: list[Toolchain]) -> tuple[str, ...]:
    return tuple(check for part in found for check in part.checks)


def _declared(folder: Folder) -> list[Toolchain]:
    return [part for detect in (python.detect, node.detect, cargo.detect, go.detect) if (part := detect(folder))]


def _subprojects(root: Folder) -> list[Toolchain]:
    manifests = (path for path in root.files if path.count("/") in (1, 2) and is_manifest(path))
    names = {path.rpartition("/")[0] for path in manifests if not is_aside(path) and not is_test_file(path)}
    found: dict[str, list[Toolchain]] = {}
    for name in sorted(names):
        if not _checks(found.get(name.rpartition("/")[0], [])):
            found[name] = _declared(root.below(name))
    return [_inside(name, part) for name, parts in found.items() for part in parts]


def _inside(name: str, part: Toolchain) -> Toolchain:
    cd = f"cd {shlex.quote(f'./{name}')}"
    return Toolchain(part.setup and f"({cd} && {part.setup})", tuple(f"{cd} && {check}" for check in part.checks))
