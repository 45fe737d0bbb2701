"""Snapshots of a worktree in which an agent is still at work. The agent sees no trace of them."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.slots.slot import Owner, Slot
from swarm.dispatcher.slots.worktree import LIST_LOOSE
from swarm.git import GitError, Repo


class WatchedPool(Pool):
    """A pool for one job at a time, whose slot another thread may take checkpoints of."""

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._taken: Slot | None = None
        self._looking = threading.Lock()

    @contextmanager
    def take(self, kind: str, *, prefer: str = "", ref: str = "") -> Iterator[Slot]:
        with super().take(kind, prefer=prefer, ref=ref) as slot:
            self._taken = slot
            try:
                yield slot
            finally:
                with self._looking:  # or the next user's files could get into a checkpoint
                    self._taken = None

    def checkpoint(self, index: Path) -> str:
        """A commit of the tree as it stands, or nothing if none can be made at this moment."""
        with self._looking:
            if not (self._taken and (owner := self._taken.state.owner)):
                return ""
            try:
                return _commit_aside(self._taken, owner, index)
            except (GitError, OSError):  # a file went while it was read; the next checkpoint will do
                return ""


def _commit_aside(slot: Slot, owner: Owner, index: Path) -> str:
    """Unlike `Slot.snapshot`, this repairs nothing and uses its own index. Repositories in the tree are left out."""
    git = replace(slot.git, env={**slot.git.env, "GIT_INDEX_FILE": str(index)})
    if not git.is_ancestor(owner.tip, "HEAD"):  # the agent is looking at an older commit
        return ""
    shutil.copy2(slot.worktree.git_dir / "index", index)
    loose, left_out = git.fields(*LIST_LOOSE), owner.not_their_work(slot.tree)
    if paths := "\0".join(path for path in loose if path not in left_out and not path.endswith("/")):
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=os.fsencode(paths))
    if owner.secret:  # without a sandbox, the agent may have staged them itself
        git("update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(owner.secret)))
    return git.commit(git("write-tree"), dict.fromkeys(filter(None, (owner.tip, owner.earlier))), "Work in progress")
