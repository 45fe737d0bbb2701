"""One reusable worktree: its lock, its owner, and saving what is in it. Nothing in the tree is trusted."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swarm.dispatcher.slots.placed import Mark, unchanged
from swarm.dispatcher.slots.submodules import outermost, save_change
from swarm.dispatcher.slots.worktree import Worktree
from swarm.engine.model import Model
from swarm.files import remove, write_whole
from swarm.git import AS_SWARM, GITLINK, Git, GitError, remove_ref_lock
from swarm.text import digest, slug
from swarm.workers.callers import SLOT_MARK, end_survivors

LOCK_REASON = "swarm reuses it"
_STALE = "Work in progress, with lock files still to regenerate: "


class Owner(Model):
    """Whose work is in the tree, and all that is needed to save it."""

    run: str
    ref: str
    tip: str
    earlier: str = ""
    record: str
    secret: tuple[str, ...] = ()  # copied files, which enter no git object
    placed: dict[str, Mark] = {}  # files that swarm put there; left out unless they change
    stale_locks: tuple[str, ...] = ()
    held: bool = False  # by a conductor or a person, who holds no lock

    def not_their_work(self, tree: Path) -> set[str]:
        return {*self.secret, *unchanged(tree, self.placed)}


class SlotState(Model):
    git_dir: str = ""
    stamp: str = ""  # of the index and HEAD, as swarm left them
    busy: bool = False  # still set when the slot is next taken, if its last user crashed
    owner: Owner | None = None
    left_as: str = ""  # the snapshot of what is in the tree, if that is known
    modules: dict[str, str] = {}  # each submodule's commit, outer ones first
    setup: str = ""
    set_up_for: tuple[str, ...] = ()  # commits whose manifests the dependencies may reflect
    made: tuple[str, ...] = ()  # what the set-up left behind
    made_folders: tuple[str, ...] = ()
    placed: dict[str, Mark] = {}  # the part of that which git would pick up


class Slot:
    def __init__(self, common_dir: Path, folder: Path, checkout: Path | None = None) -> None:
        self.common_dir = common_dir
        self.checkout = checkout or common_dir  # where submodules and merge attributes come from
        self.folder = folder
        self.name = folder.name
        self.tree = folder / (slug(common_dir.parent.name) or "tree")  # tools name new projects after their folder
        self.scratch = folder / ".scratch"
        self.state = SlotState()

    # Through `json`, since pydantic's own refuses file names that are not UTF-8.
    def reload(self) -> SlotState:
        with suppress(FileNotFoundError, ValueError):
            self.state = SlotState.model_validate(json.loads((self.folder / ".state").read_bytes()))
        return self.state

    def note(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        write_whole(self.folder / ".state", json.dumps(self.state, default=vars).encode())

    @contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[bool]:
        # Beside the slot's folder, so that removing the folder leaves the lock in force.
        lock = FileLock(self.folder.parent / "locks" / self.name, thread_local=False)
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            yield False
            return
        try:
            self.reload()
            yield True
        finally:
            lock.release()

    @property
    def worktree(self) -> Worktree:
        return Worktree(self.tree, Path(self.state.git_dir), {SLOT_MARK: str(self.scratch)})

    @property
    def git(self) -> Git:
        return self.worktree.git

    @property
    def repository(self) -> Git:
        """For objects and refs, whether or not the tree exists."""
        return Git(self.checkout, {"GIT_DIR": str(self.common_dir), SLOT_MARK: str(self.scratch)}, AS_SWARM)

    def module(self, path: str) -> Worktree:
        git_dir = self.folder / ".modules" / digest(os.fsencode(path))[:12]
        return Worktree(self.tree / path, git_dir, self.worktree.env)

    def parts(self) -> dict[str, Worktree]:
        """The tree and its submodules, each by the prefix of its paths."""
        modules = {f"{path}/": self.module(path) for path in self.state.modules}
        return {"": self.worktree} | {prefix: part for prefix, part in modules.items() if _is_real(part.root)}

    @property
    def exists(self) -> bool:
        git_dir = self.state.git_dir
        return bool(git_dir) and registered_tree(Path(git_dir)) == self.tree and _is_real(self.tree)

    @contextmanager
    def administering(self) -> Iterator[Git]:
        """Side by side, `worktree add` and `remove` fail now and then."""
        with FileLock(self.common_dir / "swarm" / "worktrees.lock").acquire(poll_interval=0.002):
            yield self.repository

    def destroy(self) -> None:
        remove(self.tree)
        with self.administering() as git:
            git.attempt("worktree", "remove", "-ff", str(self.tree))  # fails if git has forgotten it already
        remove(self.folder)

    def snapshot(self, *, with_drafts: bool = False) -> str:
        """Commit the tree as it stands to its owner's ref."""
        owner, git = self.state.owner, self.repository
        assert owner
        parents = [owner.tip, owner.earlier]
        if _is_real(self.tree):
            meddled = self.worktree.stamp != self.state.stamp
            try:
                tree = self._staged(owner, meddled, "" if with_drafts else owner.record)
            except GitError as error:
                hint = "It stays there. Mend the cause, then `swarm run`."
                raise GitError(f"The work in {self.tree} could not be saved: {error}", hint) from None
            if meddled:
                tree = self._on_the_tip(tree, owner.tip)
                parents.append(self.worktree.rebasing())
        else:  # an agent deleted its whole worktree, which is no request to delete the project
            tree = git.merge(owner.tip, owner.earlier or owner.tip)[0]
        message = _STALE + json.dumps(owner.stale_locks) if owner.stale_locks else "Work in progress"
        work = git.commit(tree, dict.fromkeys(filter(None, parents)), message)
        remove_ref_lock(self.common_dir, owner.ref)  # only this slot's owner writes that ref
        git("update-ref", owner.ref, work)
        return work

    def _staged(self, owner: Owner, meddled: bool, record: str) -> str:
        parts, links = self.parts(), dict(self.state.modules)
        left_out = owner.not_their_work(self.tree) | {prefix[:-1] for prefix in parts}

        def is_wanted(prefix: str, path: str) -> bool:
            return prefix + path not in left_out and not (record and (prefix + path).startswith(f"{record}/"))

        for prefix, part in reversed(parts.items()):
            part.unlock()
            if prefix or meddled:
                part.reclaim_index(keep_absent=True)
            part.stage(partial(is_wanted, prefix))
            for path in outermost(links, prefix):
                if f"{path}/" in parts:
                    part.git("update-index", "--add", "--cacheinfo", GITLINK, links[path], path.removeprefix(prefix))
            if prefix:
                links[prefix[:-1]] = save_change(part.git, self.repository, links[prefix[:-1]], owner.ref)
        # An agent may have staged these itself, and a rescue keeps drafts.
        if (meddled or owner.earlier) and (unwanted := "\0".join(filter(None, (*owner.secret, record)))):
            from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git("reset", "-q", owner.tip, *from_stdin, stdin=os.fsencode(unwanted))
        tree = self.git("write-tree")
        if not meddled:
            self.note(stamp=self.worktree.stamp)
        return tree

    def _on_the_tip(self, tree: str, tip: str) -> str:
        """An agent that switched to an older commit did not mean to undo all that has landed since."""
        git = self.git
        if not (head := git.commit_of("HEAD")):
            return tree
        git("update-ref", "--no-deref", "HEAD", head)  # a branch can't move while it is checked out
        return tree if git.is_ancestor(tip, head) else git.merge(tip, git.commit(tree, [head], "Work elsewhere"))[0]

    def release(self, work: str = "") -> None:
        reflected = (*self.state.set_up_for, work) if self.state.setup and work else self.state.set_up_for
        self.note(busy=False, owner=None, set_up_for=reflected, left_as=work)

    @property
    def stranded(self) -> bool:
        """Whether it holds unsaved work of a repository that is no longer here."""
        return bool(self.state.owner) and _is_real(self.tree) and not self.exists

    def salvage(self) -> None:
        """End what its last user left running, and save what they left unsaved."""
        if self.state.busy:
            end_survivors(self.scratch)
        if self.stranded:
            raise GitError(f"{self.tree} has unsaved work, and git no longer knows it.", "Copy it out, then delete it.")
        if self.state.busy or self.state.owner:
            self.release(self.snapshot(with_drafts=True) if self.state.owner and self.exists else "")


def stale_locks_of(git: Git, snapshot: str) -> list[str]:
    message = git("cat-file", "commit", snapshot).partition("\n\n")[2]
    return list(json.loads(message.removeprefix(_STALE))) if message.startswith(_STALE) else []


def registered_tree(git_dir: Path) -> Path | None:
    """The folder for which a linked worktree's git folder is registered."""
    with suppress(OSError):
        return Path(os.path.normpath(git_dir / os.fsdecode((git_dir / "gitdir").read_bytes()).rstrip("\n"))).parent
    return None


def _is_real(folder: Path) -> bool:
    return folder.is_dir() and folder.resolve() == folder
