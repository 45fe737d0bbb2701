"""Blocking work in threads, with each result handled back on the dispatcher's one loop."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from swarm.errors import NEEDS_A_PERSON, SwarmError
from swarm.workers.process import Handle

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

LEAST_FREE_DISK = 100 * 2**20


async def blocking(work: Callable[[*Ts], T], *args: *Ts) -> T:
    return await anyio.to_thread.run_sync(work, *args)


class Halt(SwarmError):
    """The run can't go on until a person has done something. Nothing has failed, and it resumes."""

    status = NEEDS_A_PERSON


class Tasks:
    def __init__(self, group: TaskGroup, disks: list[Path]) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf  # `jobs` is the limit
        self.group = group
        self.disks = disks
        self.handles: set[Handle] = set()
        self.turn = anyio.Lock(fast_acquire=True)  # held while the branch moves or a person's report is judged
        self.stopping = False
        self.error: Exception | None = None
        self._changed = anyio.Event()

    def start(self, handle: Handle, work: Callable[[], T], finish: Callable[[T], object]) -> None:
        async def run() -> None:
            try:
                finish(await blocking(work))
            except Exception as error:
                self.stop(error)
            finally:
                self.handles.remove(handle)
                self.wake()

        if self.stopping:
            handle.stop()
        self.handles.add(handle)
        self.group.start_soon(run)

    def stop(self, error: Exception | None = None) -> None:
        """End every process. Each task still saves its work and reports."""
        self.stopping = True
        self.error = self.error or error
        for handle in self.handles:
            handle.stop()
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    @property
    def pending(self) -> bool:
        """Whether something has happened that the loop has not yet looked at."""
        return self._changed.is_set()

    async def changed(self, within: float) -> None:
        with anyio.move_on_after(within):
            await self._changed.wait()
        self._changed = anyio.Event()

    def require_room(self) -> None:
        """Asked before work starts, and before a failure is held against an agent."""
        for disk in self.disks:
            if (free := shutil.disk_usage(disk).free) < LEAST_FREE_DISK:
                message = f"The disk of {disk} is all but full ({free >> 20} MB free)."
                raise Halt(message, "Make room (`swarm clean` may help), then `swarm run`.")
