"""`swarm`, killed just before its Nth side effect: `python doomed.py N ARGUMENT...`.

A side effect is a process started, a file renamed, removed or linked, or a journal transaction.
"""

import itertools
import os
import signal
import sys

from swarm.cli.main import main
from swarm.journal import Journal

EFFECTS = {"subprocess.Popen", "os.rename", "os.symlink", "shutil.rmtree", "journal.write"}
fatal, count, write = int(sys.argv.pop(1)), itertools.count(1), Journal.write


def audit(event, _):
    if event in EFFECTS and next(count) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


def announced_write(journal, decide):
    sys.audit("journal.write")
    return write(journal, decide)


Journal.write = announced_write
sys.addaudithook(audit)
main()
