"""A repository's reusable worktrees. All its runs share them, each slot under an OS lock."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from swarm.dispatcher.slot import Slot
from swarm.git import Repo
from swarm.text import digest


class Pool:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.folder = Path(platformdirs.user_state_dir("swarm")).resolve() / digest(str(repo.common_dir))[:12]

    def slots(self) -> list[Slot]:
        return [self.slot(path.name) for path in sorted(self.folder.glob("*-*"))]

    def slot(self, name: str) -> Slot:
        return Slot(self.repo.common_dir, self.folder / name)

    @contextmanager
    def take(self, kind: str, *, prefer: str = "", ref: str = "") -> Iterator[Slot]:
        """A free slot of the kind, `work` or `check`. One that is held for `ref` counts as free."""
        names = (f"{kind}-{number}" for number in itertools.count(1))
        for name in itertools.chain([prefer] if prefer.startswith(f"{kind}-") else [], names):
            slot = self.slot(name)
            with slot.locked() as ours:
                owner = slot.state.owner
                if ours and not (owner and owner.held and owner.ref != ref):
                    slot.salvage()
                    yield slot
                    return

    @contextmanager
    def held_at(self, workspace: str) -> Iterator[Slot]:
        slot = self.slot(Path(workspace).parent.name)
        with slot.locked(wait=True):
            yield slot

    def recover(self, run: str) -> None:
        for slot in self.slots():
            # A worker's rescue, or another run, may be saving it at this moment.
            while (owner := slot.reload().owner) and owner.run == run and not owner.held:
                with slot.locked() as ours:
                    if ours and (owner := slot.state.owner) and not owner.held:
                        slot.salvage()
                    elif not ours:
                        time.sleep(0.02)
