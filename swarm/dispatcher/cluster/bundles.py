"""Commits in transit, as git bundles that hold only what the receiver lacks."""

import tempfile
from collections.abc import Iterable, Sequence

from swarm.git import Git

FEW_OBJECTS = 100  # as in `git fetch`, these are stored loose, since every further pack slows git down


def known(git: Git, commits: Iterable[str]) -> list[str]:
    """Those of the commits that this repository has."""
    answers = git("cat-file", "--batch-check=%(objectname)", stdin=_lines(commits))
    return [line for line in answers.splitlines() if " " not in line]


def pack(git: Git, wanted: Sequence[str], shared: Sequence[str]) -> bytes:
    """A bundle for a receiver that has the `shared` commits. `git bundle create` would need a ref for each."""
    form = "sha1" if len(wanted[0]) == 40 else "sha256"
    header = ["# v3 git bundle", f"@object-format={form}", *(f"-{commit} " for commit in shared)]
    header += [f"{commit} refs/sent/{commit}" for commit in wanted]
    revisions = _lines([*wanted, *(f"^{commit}" for commit in shared)])
    # --shallow also leaves out the files of shared commits that are not ancestors, such as the last checkpoint.
    options = ("--revs", "--thin", "--shallow", "--delta-base-offset", "--stdout", "-q")
    return _lines([*header, ""]) + git.raw("pack-objects", *options, stdin=revisions)


def unpack(git: Git, bundle: bytes) -> None:
    """Stores the bundle's objects, and moves no ref. Fails unless its commits are then complete."""
    header, _, objects = bundle.partition(b"\n\n")
    if int.from_bytes(objects[8:12]) < FEW_OBJECTS:
        git("unpack-objects", "-q", stdin=objects)
    else:
        with tempfile.NamedTemporaryFile(suffix=".bundle") as file:
            file.write(bundle)
            file.flush()
            git("bundle", "unbundle", file.name)
    revisions = (line.split()[0].replace("-", "^") for line in header.decode().splitlines()[2:])
    git("rev-list", "--objects", "--quiet", "--stdin", stdin=_lines(revisions))


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
