"""Brings a slot to a commit, whatever its last user did there, and keeps what is dear to make again."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from swarm.dispatcher.slots.slot import LOCK_REASON, Slot, SlotState
from swarm.dispatcher.slots.submodules import outermost, settings_of, submodules
from swarm.dispatcher.slots.worktree import borrowing_repository
from swarm.errors import BadInput
from swarm.files import inside, remove
from swarm.git import GITLINK, GitError

_FILTER_HINT = "It must work in a folder made by `git worktree add`. For Git LFS, run `git lfs pull`."


def reset(slot: Slot, commit: str, keep: Collection[str], overlay: str = "") -> None:
    """Check the commit out, under another tree's content if given. What the set-up made and `keep` survive."""
    fresh = not slot.exists
    if fresh:
        _create(slot, commit)
    else:
        slot.note(busy=True)
    remove(slot.scratch / "tmp")
    (slot.scratch / "tmp").mkdir(parents=True, mode=0o700)
    if not fresh:
        _disarm(slot, keep)
    try:
        slot.worktree.force(commit, None if fresh else _kept(slot, "", keep))
    except GitError as error:
        slot.destroy()
        if "filter" not in error.message:
            raise
        raise BadInput(f"A git filter fails in swarm's worktrees: {error}", _FILTER_HINT) from None
    if not fresh and slot.name.startswith("work") and _ignores_otherwise(slot, commit):
        # A kept folder that only the last unit's .gitignore hid would pass for the next unit's work.
        slot.worktree.remove_unignored(but=_kept(slot, "", ()))
    listed = os.path.lexists(slot.tree / ".gitmodules")
    modules = list(submodules(slot.git, commit, slot.checkout)) if listed else []
    commits = {module.path: module.commit for module in modules}
    if overlay:
        links = {path: (GITLINK, commits[path]) for path in outermost(commits, "")}
        slot.git("read-tree", "--reset", "-u", slot.git.with_files(overlay, links) if links else overlay)
    for path, wanted, source in modules:
        part = slot.module(path)
        borrowing_repository(part.git_dir, source, settings_of(source), part.git_dir / "index")
        part.root.mkdir(exist_ok=True)
        part.repoint()
        part.force(wanted, _kept(slot, f"{path}/", keep))
    for folder in slot.state.made_folders:
        with suppress(FileExistsError, NotADirectoryError):
            inside(slot.tree, folder).mkdir(parents=True, exist_ok=True)
    slot.note(stamp=slot.worktree.stamp, modules=commits, left_as="")


def _ignores_otherwise(slot: Slot, commit: str) -> bool:
    if not slot.state.left_as:
        return True
    done = slot.git.attempt("diff-tree", "-r", "--name-only", slot.state.left_as, commit)
    return bool(done.returncode) or b".gitignore" in done.stdout


def _disarm(slot: Slot, keep: Collection[str]) -> None:
    """Take away whatever would outlast a checkout and a clean."""
    slot.worktree.repoint()
    for prefix, part in slot.parts().items():
        part.unlock()
        if prefix or part.stamp != slot.state.stamp:
            part.reclaim_index(keep_absent=False)
        if prefix:
            remove(part.root / ".git")
    if slot.state.modules:
        slot.note(modules={})
    # The next set-up would install, or delete, wherever such a link leads.
    for name in {pattern.strip("/") for pattern in keep} - set(slot.state.made):
        if "/" not in name and (slot.tree / name).is_symlink():
            (slot.tree / name).unlink()


def _kept(slot: Slot, prefix: str, keep: Collection[str]) -> list[str]:
    made = (path.removeprefix(prefix) for path in slot.state.made if path.startswith(prefix))
    return [*keep, *("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in made)]


def _create(slot: Slot, commit: str) -> None:
    remove(slot.tree)
    remove(slot.folder / ".modules")
    slot.state = SlotState()
    slot.note(busy=True)
    with slot.administering() as git:
        add = ("worktree", "add", "-qff", "--detach", "--no-checkout", "--lock", f"--reason={LOCK_REASON}")
        git(*add, str(slot.tree), commit)
    pointer = os.fsdecode((slot.tree / ".git").read_bytes()).removeprefix("gitdir:").strip()
    slot.note(git_dir=str((slot.tree / pointer).resolve()))
