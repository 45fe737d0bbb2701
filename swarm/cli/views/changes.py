"""The source that a unit, a stage or a whole run has changed, as a patch."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from swarm.dispatcher.session import Session
from swarm.engine.names import steps_named
from swarm.engine.state import Step
from swarm.git import Git
from swarm.text import one_line, printable

if TYPE_CHECKING:
    from swarm.dispatcher.slots.slot import Slot

_COLOURS = {("diff ", "+++ ", "--- ", "# "): "", ("+",): "green", ("-",): "red", ("@@",): "cyan"}


def patch(session: Session, name: str | None, *options: str) -> Iterator[bytes]:
    """Its lines, exactly. Landed commits come in the order in which they apply, then work that has not landed."""
    run, git = session.run, session.repo.git
    if not name:
        yield from _lines(git, "diff-tree", *options, run.base, run.tip)
        return
    steps = steps_named(session.at, name)
    landed = {commit: step for step in steps for commit in step.commits}
    for commit in git.commits_between(run.base, run.tip):
        if commit in landed:
            title = f"{session.at.name(landed[commit])}: landed as {commit[:10]}"
            yield from _titled(title, _lines(git, "diff-tree", *options, f"{commit}^", commit))
    for step in steps:
        saved = git.commit_of(run.ref(step.id)) if step.key in session.at.state.steps else ""
        if (step.leases or step.workspace) and (slot := _slot_of(session, step)):
            yield from _titled(f"{session.at.name(step)}: in progress", _unsaved(slot, options))
        elif saved and not git.is_ancestor(saved, run.tip):
            title = f"{session.at.name(step)}: not landed"
            yield from _titled(title, _lines(git, "diff-tree", *options, f"{saved}^", saved))


def _slot_of(session: Session, step: Step) -> "Slot | None":
    from swarm.dispatcher.slots.pool import Pool

    ref, slots = session.run.ref(step.id), Pool(session.repo).slots()
    return next((slot for slot in slots if (owner := slot.reload().owner) and owner.ref == ref and slot.exists), None)


def _unsaved(slot: "Slot", options: tuple[str, ...]) -> Iterator[bytes]:
    """A worktree as it stands. New files are noted in a copy of its index, so whoever works there notices nothing."""
    owner = slot.state.owner
    assert owner
    left_out = owner.not_their_work(slot.tree)
    if owner.record:
        left_out.add(owner.record)
    with tempfile.TemporaryDirectory() as folder:
        index = str(shutil.copy2(slot.worktree.git_dir / "index", folder))
        worktree = replace(slot.worktree, env={**slot.worktree.env, "GIT_INDEX_FILE": index})
        if files := "\0".join(path for path in worktree.loose_files() if (slot.tree / path).is_file()):
            worktree.git("add", "-N", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=os.fsencode(files))
        git = replace(worktree.git, env={**worktree.git.env, "GIT_LITERAL_PATHSPECS": "0"})
        hidden = (f":(exclude,literal){path}" for path in left_out)
        # A repository inside the tree has settings that the agent chose, so git must not run there.
        yield from _lines(git, "diff-index", "--ignore-submodules=all", *options, owner.tip, "--", ".", *hidden)


def _titled(title: str, lines: Iterator[bytes]) -> Iterator[bytes]:
    """`git apply` passes over the title."""
    if first := next(lines, b""):
        yield f"# {one_line(title, 400)}\n".encode()
        yield first
        yield from lines


def _lines(git: Git, command: str, *arguments: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:  # through a file, so that memory stays flat
        output = Path(folder, "patch")
        git(command, "-M", f"--output={output}", *arguments)
        with output.open("rb") as lines:
            yield from lines


def shown(line: bytes) -> tuple[str, str]:
    """A patch's line for a terminal, and its colour. An escape sequence is spelt out, since it could hide code."""
    text = printable(line.decode(errors="replace").replace("\x1b", "␛")).removesuffix("\n")
    return text, next((colour for starts, colour in _COLOURS.items() if text.startswith(starts)), "")
