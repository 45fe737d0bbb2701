"""The attempts that are out on nodes, and the rule for their work: only a current lease moves a step's ref.

Each has a file in the run's folder until its last work is back, so that a later dispatcher can still fetch it.
"""

import os
from pathlib import Path

from swarm.dispatcher.cluster import bundles
from swarm.dispatcher.cluster.messages import Work
from swarm.engine.model import Model
from swarm.errors import SwarmError
from swarm.files import write_whole
from swarm.git import Git


class Grant(Model):
    id: str
    ref: str
    parents: tuple[str, ...]  # the tip, then any earlier work
    saved: str  # where this lease last saw or left the ref
    expired: bool = False

    @property
    def side_ref(self) -> str:
        return f"{self.ref}.late-{self.id}"


class Leases:
    def __init__(self, git: Git, folder: Path) -> None:
        self._git = git
        self._folder = folder

    def grant(self, ref: str, parents: tuple[str, ...]) -> Grant:
        """A new lease on the ref, which ends any other."""
        for former in self.outstanding():
            if former.ref == ref:
                self.expire(former)
        return self._note(Grant(id=os.urandom(6).hex(), ref=ref, parents=parents, saved=self._git.commit_of(ref)))

    def outstanding(self) -> list[Grant]:
        return [grant for path in self._folder.glob("*.json") if (grant := self._read(path.stem))]

    def expire(self, grant: Grant) -> None:
        if current := self._read(grant.id):
            self._note(current.model_copy(update={"expired": True}))

    def settle(self, grant: Grant) -> None:
        """Nothing more will come of it."""
        (self._folder / f"{grant.id}.json").unlink(missing_ok=True)

    def save(self, grant: Grant, work: Work) -> bool:
        """Puts the work on the step's ref if the lease still holds, and else on a side ref. Says which it was."""
        git = self._git
        bundles.unpack(git, work.bundle)
        # The guards look at the change from the first parent, so another one could hide a change from them.
        if git.commit_of(f"{work.commit}^") != grant.parents[0]:
            git("update-ref", grant.side_ref, work.commit)
            message = f"A node returned work that does not begin at {grant.parents[0][:10]}, as it was told to."
            raise SwarmError(message, f"It is kept in {grant.side_ref}, and won't land. Examine the nodes.")
        current = self._read(grant.id)
        if current and not current.expired and git.commit_of(grant.ref) == current.saved:
            git("update-ref", grant.ref, work.commit, current.saved)
            self._note(current.model_copy(update={"saved": work.commit}))
            return True
        git("update-ref", grant.side_ref, work.commit)
        return False

    def _read(self, lease: str) -> Grant | None:
        try:
            return Grant.model_validate_json((self._folder / f"{lease}.json").read_bytes())
        except FileNotFoundError:
            return None

    def _note(self, grant: Grant) -> Grant:
        write_whole(self._folder / f"{grant.id}.json", grant.model_dump_json().encode())
        return grant
