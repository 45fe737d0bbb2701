"""Lets a run outlive its terminal, while errors that come before any work still reach the user."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

# In the run's folder, for `swarm wait`.
LOCK = "command.lock"
ERROR = "error"


def fork() -> Callable[[Path], None]:
    """Returns in the child, with the function that lets the parent go and sends further output to a file.

    Must be called before any thread is started or any database is opened.
    """
    released, release = os.pipe()
    if child := os.fork():
        os.close(release)
        signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
        os._exit(0 if os.read(released, 1) else abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
    os.close(released)
    os.setsid()

    def let_go(log: Path) -> None:
        sys.stdout.flush()
        log.parent.mkdir(exist_ok=True)
        with Path(os.devnull).open() as nothing, log.open("w") as out:
            for source, target in ((nothing, 0), (out, 1), (out, 2)):
                os.dup2(source.fileno(), target)
        os.write(release, b"!")

    return let_go
