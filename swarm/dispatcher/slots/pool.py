"""A repository's reusable worktrees. All its runs share them, each slot under an OS lock."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from swarm.dispatcher.slots.slot import LOCK_REASON, Slot, registered_tree
from swarm.files import remove
from swarm.git import GitError, Repo
from swarm.text import digest


class Pool:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.folder = Path(platformdirs.user_state_dir("swarm")).resolve() / digest(bytes(repo.common_dir))[:12]

    def slots(self) -> list[Slot]:
        own = [self.slot(path.name) for path in sorted(self.folder.glob("*-*")) if not path.is_symlink()]
        return [*own, *(slot for git_dir, slot in self._registered() if self._adopt(git_dir, slot))]

    def _registered(self) -> Iterator[tuple[Path, Slot]]:
        """Every worktree that swarm added to this repository, wherever the repository then was."""
        for lock in sorted(self.repo.common_dir.glob("worktrees/*/locked")):
            with suppress(OSError):
                if lock.read_bytes().strip() == LOCK_REASON.encode() and (tree := registered_tree(lock.parent)):
                    slot = Slot(self.repo.common_dir, tree.parent, self.repo.checkout)
                    slot.tree = tree
                    yield lock.parent, slot

    def _adopt(self, git_dir: Path, slot: Slot) -> bool:
        """A moved repository takes over its old slots. A copy leaves them to the original."""
        if slot.folder.parent == self.folder or not slot.reload().git_dir:
            return False
        if slot.tree.is_dir() and not slot.exists:
            with slot.locked() as ours:
                if ours:
                    slot.note(git_dir=str(git_dir))
                    slot.worktree.repoint()
        return slot.state.git_dir == str(git_dir)

    def forget_absent(self) -> None:
        """Drop git's entries for slots that were deleted, or that belong to the repository of which this is a copy."""
        for git_dir, slot in self._registered():
            with slot.administering():
                theirs = slot.folder.parent != self.folder and slot.reload().git_dir != str(git_dir) and slot.exists
                if theirs or not slot.folder.exists():
                    remove(git_dir)

    def slot(self, name: str) -> Slot:
        return Slot(self.repo.common_dir, self.folder / name, self.repo.checkout)

    @contextmanager
    def take(self, kind: str, *, prefer: str = "", ref: str = "") -> Iterator[Slot]:
        """A free slot of the kind, `work` or `check`. One that is held for `ref` counts as free."""
        names = (f"{kind}-{number}" for number in itertools.count(1))
        for name in itertools.chain([prefer] if prefer.startswith(f"{kind}-") else [], names):
            slot = self.slot(name)
            with slot.locked() as ours:
                owner = slot.state.owner
                if ours and not (owner and owner.held and owner.ref != ref):
                    try:
                        slot.salvage()
                    except GitError:  # it has the only copy, and `swarm clean` says so
                        if owner and owner.ref == ref:
                            raise
                        continue
                    yield slot
                    return

    @contextmanager
    def held_at(self, workspace: str) -> Iterator[Slot]:
        tree = Path(workspace)
        slot = next((slot for slot in self.slots() if slot.tree == tree), self.slot(tree.parent.name))
        with slot.locked(wait=True):
            yield slot

    def recover(self, run: str) -> None:
        for slot in self.slots():
            if slot.reload().busy and not slot.state.owner:  # a check or a set-up may have outlived its worker
                with slot.locked() as ours:
                    if ours and not slot.state.owner:
                        slot.salvage()
                        if not slot.state.git_dir:  # git was killed as it made it, and `git fsck` would object
                            remove(slot.folder)
                            self.forget_absent()
            # A worker's rescue, or another run, may be saving it at this moment.
            while (owner := slot.reload().owner) and owner.run == run and not owner.held:
                with slot.locked() as ours:
                    if ours and (owner := slot.state.owner) and not owner.held:
                        slot.salvage()
                    elif not ours:
                        time.sleep(0.02)
