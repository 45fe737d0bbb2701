"""A slot on a node: runs one job at a time in a `LocalSite`, and answers the dispatcher's questions about it."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path

from swarm.dispatcher.cluster.checkpoints import WatchedPool
from swarm.dispatcher.cluster.clone import Clone, lease_ref, state_folder
from swarm.dispatcher.cluster.health import require_room, require_version
from swarm.dispatcher.cluster.messages import Files, Luggage, Update, Work
from swarm.dispatcher.jobs import Attempt, Attempted, Check, Checked, Start
from swarm.dispatcher.slots.local import LocalSite
from swarm.errors import SwarmError
from swarm.files import write_whole
from swarm.workers.contract import Progress
from swarm.workers.process import Handle

LONGEST_POLL = 0.5  # seconds; also how long a wish to stop may take to arrive


@dataclass
class _Running:
    lease: str
    log: Path
    shared: list[str]  # commits that the dispatcher has: where the job began, then its last checkpoint
    checkpoint_due: float
    handle: Handle = field(default_factory=Handle)
    over: threading.Event = field(default_factory=threading.Event)
    outcome: Attempted | Checked | SwarmError | None = None
    progress: Progress | None = None
    log_sent: int = 0
    tree_sent: str = ""


class Runner:
    """Its public methods are the requests that a dispatcher can make."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: _Running | None = None

    def open(self, luggage: Luggage) -> None:
        require_version(luggage.version)
        os.environ.update(luggage.env)
        self._luggage = luggage
        self._clone = Clone(luggage.origin)
        self._clone.prepare()
        self._pool = WatchedPool(self._clone.repo)
        self._hook = str(self._unpack("hooks", luggage.hooks).get(luggage.hook, ""))
        given = luggage.furnishing
        secrets = (*given.secrets, *luggage.env.values())
        self._site = LocalSite(
            self._pool, replace(given, copies=self._unpack("copies", luggage.copies), secrets=secrets)
        )

    def _unpack(self, folder: str, files: Files) -> dict[str, Path]:
        paths = {name: self._folder / folder / name for name in files}
        for name, (mode, content) in files.items():
            write_whole(paths[name], content)
            paths[name].chmod(mode)
        return paths

    def holdings(self) -> list[str]:
        return self._clone.holdings()

    def receive(self, commits: Sequence[str], bundle: bytes) -> None:
        self._clone.receive(commits, bundle)

    def start(self, lease: str, job: Attempt | Check | Start, shared: list[str]) -> None:
        require_room()
        log = self._folder / "log"
        log.write_bytes(b"")
        self._running = _Running(lease, log, shared, time.monotonic() + self._luggage.checkpoint)
        threading.Thread(target=self._run, args=(self._running, job)).start()

    def _run(self, running: _Running, job: Attempt | Check | Start) -> None:
        def on_progress(progress: Progress) -> None:
            running.progress = progress

        try:
            if isinstance(job, Attempt):
                job = replace(job, start=replace(job.start, ref=lease_ref(running.lease)))
                running.outcome = attempted = self._site.attempt(job, running.handle, running.log, on_progress)
                if attempted.result.ending == "failed":
                    require_room()
            elif isinstance(job, Check):
                running.outcome = checked = self._site.check(replace(job, hook=self._hook), running.handle, running.log)
                if checked.failed:
                    require_room()
            else:
                self._site.warm(job, running.handle, running.log)
        except Exception as error:
            running.outcome = _as_ours(error)
        finally:
            running.over.set()

    def poll(self, stop: bool) -> Update:
        running = self._running
        assert running
        if stop:
            running.handle.stop()
        over = running.over.wait(LONGEST_POLL)
        work = self._result(running) if over else self._checkpoint(running)
        return Update(running.lease, _new_output(running), running.progress, work, over, running.outcome)

    def _result(self, running: _Running) -> Work | None:
        commit = self._clone.git.commit_of(lease_ref(running.lease))
        return self._clone.parcel(commit, running.shared) if commit else None

    def _checkpoint(self, running: _Running) -> Work | None:
        if time.monotonic() < running.checkpoint_due:
            return None
        commit = self._pool.checkpoint(self._folder / "index")
        running.checkpoint_due = time.monotonic() + self._luggage.checkpoint
        if not commit or (tree := self._clone.git("rev-parse", f"{commit}^{{tree}}")) == running.tree_sent:
            return None
        work = self._clone.parcel(commit, running.shared)
        running.shared = [*(running.shared[:-1] if running.tree_sent else running.shared), commit]
        running.tree_sent = tree
        return work

    def forget(self, lease: str) -> None:
        """The dispatcher has its work."""
        self._clone.forget(lease)

    def close(self) -> None:
        if self._running:
            self._running.handle.stop()
            self._running.over.wait()


def _new_output(running: _Running) -> bytes:
    with running.log.open("rb") as log:
        # A log that has shrunk has had its middle dropped.
        log.seek(running.log_sent if running.log_sent <= os.fstat(log.fileno()).st_size else 0)
        output, running.log_sent = log.read(), log.tell()
    return output


def _as_ours(error: Exception) -> SwarmError:
    return error if isinstance(error, SwarmError) else SwarmError(f"{type(error).__name__}: {error}")


def serve(dispatcher: Connection, runner: Runner) -> None:
    with suppress(EOFError, OSError):
        while True:
            request, arguments = dispatcher.recv()
            try:
                answer = getattr(runner, request)(*arguments)
            except Exception as error:
                answer = _as_ours(error)
            dispatcher.send(answer)
    runner.close()


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    with tempfile.TemporaryDirectory(prefix="runner-", dir=state_folder()) as own:
        serve(Connection(int(sys.argv[1])), Runner(Path(own)))
