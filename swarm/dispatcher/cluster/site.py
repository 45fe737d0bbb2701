"""Runs attempts and checks on a Ray cluster."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from swarm.config import Slots
from swarm.dispatcher.cluster import bundles, link
from swarm.dispatcher.cluster.clone import leftovers
from swarm.dispatcher.cluster.leases import Grant, Leases
from swarm.dispatcher.cluster.messages import Luggage, Update
from swarm.dispatcher.cluster.seats import Lost, Seat, Seats
from swarm.dispatcher.jobs import SETUP, Attempt, Attempted, Check, Checked, Start
from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.tasks import Halt
from swarm.errors import BadInput, SwarmError
from swarm.git import Repo
from swarm.workers.contract import CallResult, Place, Progress, Usage
from swarm.workers.output import LONGEST_ENTRY, Lines, Log
from swarm.workers.process import Handle

LOSSES_FORGIVEN = 5  # in a row, for one job; more suggests that the job itself kills its nodes
SWEEP_TIMEOUT = 60


class RaySite:
    def __init__(self, address: str, slots: Slots, luggage: Luggage, repo: Repo, folder: Path) -> None:
        self._address = address
        self._luggage = luggage
        self._git = repo.git
        self._pool = Pool(repo)  # conductors and people still work in this machine's
        self._seats = Seats(address, slots, luggage)
        self._leases = Leases(repo.git, folder / "leases")
        self._shipping: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def attempt(self, job: Attempt, handle: Handle, log: Path, on_progress: Callable[[Progress], None]) -> Attempted:
        self._take_back(job.start)
        earlier = self._git.commit_of(job.start.earlier) if job.start.earlier else ""
        parents = tuple(dict.fromkeys(filter(None, (job.start.tip, earlier))))
        node, _, slot = job.start.slot.rpartition("/")
        on_progress(Progress("waiting for a node", Usage()))
        with self._log(log) as out:
            for _ in range(LOSSES_FORGIVEN):
                remote: _RemoteAttempt | None = None
                try:
                    with self._seats.take("work", handle, node) as seat:
                        if not seat:
                            return Attempted("", CallResult("stopped", 0), called=False)
                        self._ship(seat, parents)
                        start = replace(job.start, earlier=earlier, slot=slot if seat.node == node else "")
                        remote = _RemoteAttempt(seat, self._leases, self._leases.grant(start.ref, parents))
                        return remote.run(replace(job, start=start), handle, out, on_progress)
                except Lost as loss:
                    cause = out.write(f"The slot was lost: {loss}").strip()
                    if remote:
                        return remote.abandon(cause)
        raise _keeps_being_lost(cause)

    def check(self, job: Check, handle: Handle, log: Path) -> Checked:
        with self._log(log) as out:
            for _ in range(LOSSES_FORGIVEN):
                try:
                    with self._seats.take("check", handle) as seat:
                        if not seat:
                            return Checked(failed={SETUP: "Stopped."})
                        self._ship(seat, list(filter(None, (job.commit, job.since))))
                        *_, last = _follow(seat, os.urandom(6).hex(), job, [], handle, out)
                        assert isinstance(last.outcome, Checked)
                        return last.outcome
                except Lost as loss:
                    cause = out.write(f"The slot was lost, so the check runs again: {loss}").strip()
        raise _keeps_being_lost(cause)

    def warm(self, start: Start, handle: Handle, log: Path) -> None:
        with suppress(Lost), self._log(log) as out, self._seats.take("work", handle) as seat:
            if seat:
                self._ship(seat, [start.tip])
                # Whichever worktree is free: those are the ones that attempts on that node will get.
                list(_follow(seat, os.urandom(6).hex(), replace(start, slot=""), [], handle, out))

    def recover(self) -> None:
        self._pool.recover(self._luggage.furnishing.run)
        self._sweep()

    def close(self) -> None:
        self._seats.close()
        self._sweep()

    def _take_back(self, start: Start) -> None:
        """Saves the work in a worktree here that was lent for this step, as a local attempt would on taking it."""
        for slot in self._pool.slots():
            if (owner := slot.reload().owner) and owner.held and owner.ref == start.ref:
                with slot.locked(wait=True):
                    slot.salvage()

    def _log(self, path: Path) -> Log:
        return Log(path, Place(path.parent, path.parent, sandbox=False, secrets=self._luggage.furnishing.secrets))

    def _ship(self, seat: Seat, commits: Sequence[str]) -> None:
        with self._shipping[seat.node]:  # or each slot of a new node would be sent the whole history
            held = seat.ask("holdings")
            if missing := [commit for commit in dict.fromkeys(commits) if commit not in held]:
                seat.ask("receive", missing, bundles.pack(self._git, missing, bundles.known(self._git, held)))

    def _sweep(self) -> None:
        """Fetches what lost slots, and the slots of a dispatcher that died, have left on the nodes that are up."""
        grants = {grant.id: grant for grant in self._leases.outstanding()}
        if not grants:
            return
        try:
            ray = link.connect(self._address)
            nodes = link.live_nodes(ray)
        except (BadInput, ConnectionError):  # a finished run needs no cluster, and any other has said so already
            return
        began = {lease: bundles.known(self._git, grant.parents) for lease, grant in grants.items()}
        origin, run = self._luggage.origin, self._luggage.furnishing.run
        for found in link.ask_nodes(ray, nodes, SWEEP_TIMEOUT, leftovers, origin, run, began).values():
            for lease, work in () if isinstance(found, BaseException) else found.items():
                try:
                    self._leases.save(grants[lease], work)
                finally:
                    self._leases.settle(grants[lease])
        # Steps go on from here, so work that turns up after this is late.
        for grant in grants.values():
            self._leases.expire(grant)


class _RemoteAttempt:
    """One lease on one slot."""

    def __init__(self, seat: Seat, leases: Leases, grant: Grant) -> None:
        self._seat = seat
        self._leases = leases
        self._grant = grant
        self._began = time.monotonic()
        self._progress = Progress("", Usage())
        self._work = ""

    def run(self, job: Attempt, handle: Handle, log: Log, on_progress: Callable[[Progress], None]) -> Attempted:
        seat, grant = self._seat, self._grant
        log.write(f"On node {seat.node}.")
        on_progress(self._progress)
        for update in _follow(seat, grant.id, job, list(grant.parents), handle, log):
            if update.work:
                if not self._leases.save(grant, update.work):
                    raise Lost(f"its step's ref has moved on; its own work is in {grant.side_ref}")
                self._work = update.work.commit
            if update.progress and update.progress != self._progress:
                self._progress = update.progress
                on_progress(update.progress)
        self._leases.settle(grant)
        with suppress(Lost):
            seat.ask("forget", grant.id)
        assert isinstance(update.outcome, Attempted)
        documents = {
            path: content
            for path, content in update.outcome.documents.items()
            if ".." not in path.split("/") and any(fnmatchcase(path, pattern) for pattern in job.outputs)
        }
        return replace(update.outcome, slot=f"{seat.node}/{update.outcome.slot}", work=self._work, documents=documents)

    def abandon(self, cause: str) -> Attempted:
        """The step's ref keeps the last checkpoint, and what it cost so far still counts."""
        self._leases.expire(self._grant)
        result = CallResult("stopped", time.monotonic() - self._began, cause, usage=self._progress.usage)
        return Attempted(f"{self._seat.node}/", result, self._work)


def _follow(
    seat: Seat, lease: str, job: Attempt | Check | Start, shared: list[str], handle: Handle, log: Log
) -> Iterator[Update]:
    """Starts the job, and gives every update up to its last. Its log is written on the way."""
    seat.ask("start", lease, job, shared)
    lines, piece = Lines(log.write), LONGEST_ENTRY // 2
    while True:
        update: Update = seat.ask("poll", handle.stopped)
        if update.lease != lease:
            raise Lost("it answered for another lease")
        for offset in range(0, len(update.log), piece):
            lines.feed(update.log[offset : offset + piece])
        yield update
        if update.over:
            lines.close()
            if isinstance(update.outcome, SwarmError):
                raise seat.blame(update.outcome)
            return


def _keeps_being_lost(cause: str) -> Halt:
    hint = "See `swarm doctor --cluster`, and whether the nodes run out of memory. Then `swarm run`."
    return Halt(f"A job lost its slot {LOSSES_FORGIVEN} times in a row. {cause}", hint)
