"""What a snapshot changes, and what in that may not land."""

import posixpath
import re
from collections.abc import Collection, Iterator

from swarm.dispatcher.landing.secrets import suspected_secrets
from swarm.engine.reports import Evidence
from swarm.git import GITLINK, FileChange, Git
from swarm.text import printable

LARGEST_FILE = 50 * 2**20
LARGEST_CHANGE = 500 * 2**20
_LINK = "120000"
_OUR_MARKER = re.compile(r"([<>|])\1{6} [0-9a-f]{7,64}\b")


def inspect_work(git: Git, work: str, secrets: Collection[str]) -> Evidence:
    """A snapshot's first parent is the tip at which it began."""
    changes = git.changes(f"{work}^", work)
    present = [change for change in changes if change.status != "D"]
    faults = [_about_submodule(change) for change in changes if GITLINK in (change.mode, change.old_mode)]
    blobs = [change for change in present if change.mode != GITLINK]
    asked = "".join(f"{change.blob}\n" for change in blobs).encode()
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=asked).split() if blobs else []
    large = [change.path for change, size in zip(blobs, sizes, strict=True) if int(size) > LARGEST_FILE]
    faults += [f"{path} is over {LARGEST_FILE >> 20} MB. Remove it or ignore it." for path in large]
    if too_much := sum(map(int, sizes)) > LARGEST_CHANGE:
        faults.append(f"The changed files come to over {LARGEST_CHANGE >> 20} MB. Remove or ignore what is generated.")
    faults += [f"{c.path} is a link that leads out of the tree." for c in blobs if c.mode == _LINK and _escapes(git, c)]
    suspects = {}
    if blobs and not (large or too_much):
        for change, added in _added_text(git, work, changes):
            if "\0" not in added and _has_markers(change.path, added.split("\n")):
                faults.append(f"{change.path} has conflict markers in it.")
            # Without its NULs, a key in UTF-16 reads like any other.
            if suspected_secrets({change.path: added.replace("\0", "").split("\n")}, secrets):
                suspects[printable(change.path)] = change.blob
    files = tuple(printable(change.path) for change in changes)
    return Evidence(tuple(map(printable, faults)), work=work, files=files, suspects=suspects)


def _about_submodule(change: FileChange) -> str:
    if change.mode != change.old_mode:
        return f"{change.path} adds or removes a submodule, which is for a person to do."
    return (
        f"{change.path} is a submodule, so changes inside it can't land, and the next attempt starts without them. "
        f"They are saved: `git show {change.blob[:10]}`."
    )


def _escapes(git: Git, link: FileChange) -> bool:
    target = git("cat-file", "blob", link.blob)
    resolved = posixpath.normpath(posixpath.join(posixpath.dirname(link.path), target))
    # Past a name, which may itself be a link, there is no telling where `..` leads.
    doubles_back = ".." in re.sub(r"^(\.\.?(/+|$))*", "", target).split("/")
    return target.startswith("/") or resolved.split("/")[0] in ("..", ".git") or doubles_back


def _added_text(git: Git, work: str, changes: list[FileChange]) -> Iterator[tuple[FileChange, str]]:
    # As text, so that `.gitattributes` can hide nothing.
    options = ("-r", "--no-renames", "--text", "--irreversible-delete", "--ignore-submodules=none", "-U0")
    patch = git.raw("diff-tree", *options, f"{work}^", work)
    sections = iter(patch.split(b"\ndiff --git "))
    for change in changes:
        section = next(sections)
        if change.status == "M" and change.old_mode[:2] != change.mode[:2]:
            section = next(sections)  # git shows a change of type as a deletion and then an addition
        if change.status != "D":
            lines = section.decode(errors="replace").partition("\n@@")[2].split("\n")
            yield change, "\n".join(line[1:] for line in lines if line.startswith("+"))


def _has_markers(path: str, added: list[str]) -> bool:
    if any(_OUR_MARKER.match(line) for line in added):
        return True
    quotes_them = path.endswith((".md", ".mdx")) and any(line.startswith(("```", "~~~")) for line in added)
    return not quotes_them and all(any(line.startswith(f"{sign * 7} ") for line in added) for sign in "<>")
