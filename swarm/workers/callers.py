"""Who is who among processes: a socket's caller, the workers above it, and what a killed worker left behind."""

import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swarm.errors import SwarmError

SLOT_MARK = "SWARM_SLOT"
_SCRIPT = str(Path(__file__).with_name("worker.py"))
_FLAG = "--swarm-slot"


@dataclass(frozen=True)
class Worker:
    """Anyone can start a process that looks like a worker, so grant rights by `pid`. Nobody can hide a real one."""

    pid: int
    scratch: Path


def worker_command(scratch: Path, control: int) -> list[str]:
    return [sys.executable, "-I", "-S", _SCRIPT, _FLAG, str(scratch), str(control)]


def peer_pid(sock: socket.socket) -> int:
    """The process at the other end of a Unix socket, as the kernel names it."""
    if sys.platform == "linux":
        answer = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    else:
        answer = sock.getsockopt(0, 2, struct.calcsize("i"))  # SOL_LOCAL, LOCAL_PEERPID
    return int(struct.unpack_from("i", answer)[0])


def workers_above(pid: int) -> list[Worker]:
    """The workers of any run among the process's ancestors, nearest first."""
    import psutil

    try:
        caller = psutil.Process(pid)
        while True:
            line = _ancestors(pid)
            workers = [worker for ancestor in line if (worker := _as_worker(ancestor))]
            if not caller.is_running() or caller.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(pid)
            if line == _ancestors(pid):  # else an ancestor exited during the walk and cut it short
                return workers
    except psutil.Error:
        raise SwarmError(f"The caller (process {pid}) is gone, so it can't be verified.", "Run it again.") from None


def _ancestors(pid: int) -> list[int]:
    import psutil

    line: list[int] = []
    with suppress(psutil.Error):
        while (pid := psutil.Process(pid).ppid()) and pid not in line:
            line.append(pid)
    return line


def _as_worker(pid: int) -> Worker | None:
    import psutil

    with suppress(psutil.Error):
        match psutil.Process(pid).cmdline():
            case [_, "-I", "-S", script, flag, scratch, _] if flag == _FLAG and script.endswith("worker.py"):
                return Worker(pid, Path(scratch))
    return None


def end_survivors(scratch: Path) -> None:
    """Ends the processes that carry this slot's mark, with their descendants, and waits until they are gone."""
    import psutil

    spared = {os.getpid(), *_ancestors(os.getpid())}
    doomed: set[psutil.Process] = set()
    kill_at = time.monotonic() + 1  # TERM comes first, on which git removes its lock files
    while True:
        for pid in set(psutil.pids()) - spared:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process not in doomed and process.environ().get(SLOT_MARK) == str(scratch):
                    doomed |= {process, *process.children(recursive=True)}
        alive = set()
        for process in doomed:
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.send_signal(signal.SIGTERM if time.monotonic() < kill_at else signal.SIGKILL)
                    alive.add(process)
        if not alive:
            return
        doomed = alive
        time.sleep(0.01)  # they are not our children, so nothing tells us
