"""The dispatcher's side of a worker: launching one, hearing from it, stopping it."""

import marshal
import os
import selectors
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from swarm.workers.access import Access, access_for
from swarm.workers.callers import SLOT_MARK, end_survivors, worker_command
from swarm.workers.contract import Place, ShellResult
from swarm.workers.environment import child_environment
from swarm.workers.output import Lines, Log
from swarm.workers.sandbox import confine

RESTARTS = 5  # a worker that is killed says nothing about the command that it ran
Listener = Callable[[str], object]


class Handle:
    """Lets any thread stop a job, whichever of its processes is running."""

    def __init__(self) -> None:
        self.stopped = False
        self.pid: int | None = None
        self._control: socket.socket | None = None
        self._lock = threading.Lock()

    def stop(self) -> None:
        """Returns at once. The call that is running returns when its last process is gone."""
        with self._lock:
            self.stopped = True
            if self._control:
                _ask_to_stop(self._control)

    @contextmanager
    def _attached(self, control: socket.socket) -> Iterator[None]:
        with self._lock:
            self._control = control
            if self.stopped:
                _ask_to_stop(control)
        try:
            yield
        finally:
            with self._lock:
                self._control = None


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    env: dict[str, str]
    access: Access | None  # None runs it unconfined
    stdin: str = ""


@dataclass(frozen=True)
class Exit:
    status: int | None = None  # negative for a signal; None if it did not end by itself
    overdue: bool = False
    unstarted: str = ""  # why the program could not be started


def run_shell(
    command: str, place: Place, handle: Handle, *, timeout: float, log: Path, env: Mapping[str, str] = {}
) -> ShellResult:
    """Runs a set-up or a check."""
    environment = child_environment(place, env)
    access = access_for(place, environment) if place.sandbox else None
    deadline = time.monotonic() + timeout
    with Log(log, place) as out:
        program = Program(("/bin/sh", "-c", command), environment, access)
        for _ in range(RESTARTS):
            ended = run_program(program, place, handle, lambda: deadline, out.write)
            if ended != Exit() or handle.stopped:
                break
            out.write("Its worker was killed.")
        if ended.unstarted:
            out.write(f"Could not start: {ended.unstarted}")
            return ShellResult(127, out.tail())
        if ended.overdue:
            out.write(f"Timed out after {timeout:g} s.")
        status = ended.status
        return ShellResult(128 - status if status and status < 0 else status, out.tail())


def run_program(
    program: Program,
    place: Place,
    handle: Handle,
    deadline: Callable[[], float],
    on_stdout: Listener,
    on_stderr: Listener | None = None,
) -> Exit:
    """Runs it under a worker, and returns once its whole process tree is gone.

    Listeners get whole lines, often several at once; without `on_stderr` the streams are merged. `deadline` is asked
    again after all output, and is on the monotonic clock, which stands still while the machine sleeps.
    """
    if handle.stopped:
        return Exit()
    name, *arguments = program.argv
    found = str(place.tree / name) if os.sep in name else shutil.which(name, path=program.env.get("PATH"))
    if not found or not os.access(found, os.X_OK):
        return Exit(unstarted=f"there is no program '{name}'")
    argv, landlock = confine([found, *arguments], program.access)
    env = {**program.env, **(program.access.env if program.access else {})}
    orders = marshal.dumps((argv, str(place.tree), env, landlock, list(map(str, place.rescue))))

    control, workers_end = socket.socketpair()
    with control:
        with workers_end:
            worker = subprocess.Popen(
                worker_command(place.scratch, workers_end.fileno()),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
                bufsize=0,
                pass_fds=[workers_end.fileno()],
                env={key: value for key, value in os.environ.items() if key != SLOT_MARK},
                start_new_session=True,  # no terminal, and so no Ctrl-C
            )
        handle.pid = worker.pid
        outcome, overdue = "", False
        try:
            with worker:
                try:
                    with suppress(ConnectionError):
                        control.sendall(b"%d\n%s" % (len(orders), orders))
                    streams = {worker.stdout: on_stdout, worker.stderr: on_stderr}
                    listeners = {pipe: Lines(listener) for pipe, listener in streams.items() if pipe and listener}
                    assert worker.stdin
                    with handle._attached(control):
                        outcome, overdue = _converse(control, worker.stdin, program.stdin, listeners, deadline)
                finally:
                    _ask_to_stop(control)
        finally:
            handle.pid = None
            if worker.returncode != 0 or sys.platform != "linux":  # only Linux hands a worker its orphans
                end_survivors(place.scratch)

    kind, _, detail = outcome.partition(" ")
    if kind == "exit":
        return Exit(int(detail))
    return Exit(unstarted=detail) if kind == "unstarted" else Exit(overdue=overdue and not handle.stopped)


def _ask_to_stop(control: socket.socket) -> None:
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)


def _converse(
    control: socket.socket,
    stdin: IO[bytes],
    text: str,
    listeners: dict[IO[bytes], Lines],
    deadline: Callable[[], float],
) -> tuple[str, bool]:
    """Moves bytes until the worker gives its outcome or dies. Also tells whether the deadline passed."""
    unsent = memoryview(text.encode(errors="replace"))
    outcome, overdue = "", False
    with selectors.PollSelector() as selector:
        selector.register(control, selectors.EVENT_READ)
        for pipe in (stdin, *listeners):
            os.set_blocking(pipe.fileno(), False)
            selector.register(pipe, selectors.EVENT_WRITE if pipe is stdin else selectors.EVENT_READ, pipe)
        while True:
            events = selector.select(None if overdue else min(deadline() - time.monotonic(), 86400))
            if any(key.fileobj is control for key, _ in events):
                break
            for pipe in (key.data for key, _ in events):
                if pipe is stdin:
                    try:
                        unsent = unsent[stdin.write(unsent[:65536]) or 0 :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(stdin)
                        stdin.close()
                elif chunk := pipe.read(65536):
                    listeners[pipe].feed(chunk)
                elif chunk is not None:
                    selector.unregister(pipe)
            if not overdue and deadline() <= time.monotonic():
                overdue = True
                _ask_to_stop(control)
    with suppress(ConnectionError):
        outcome = control.recv(8192).decode(errors="replace")
    for pipe, lines in listeners.items():
        # One read empties a pipe. Reading to its end could take for ever if a killed worker left a survivor.
        lines.feed(pipe.read(1 << 20) or b"")
        lines.close()
    return outcome, overdue
