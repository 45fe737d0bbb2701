import time

import psutil

from swarm.config import Harness
from swarm.workers.agent import call_agent
from swarm.workers.contract import Call
from swarm.workers.process import Handle

# Leaves a process behind that has no parent, session or environment in common with the script.
DAEMON = """
(env -i setsid /bin/sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 600' </dev/null >/dev/null 2>&1 &)
until [ -e pid ]; do sleep 0.01; done
"""


def stub(script, **settings):
    """Settings that run a shell script in place of a harness, with that harness's arguments as "$@"."""
    return Harness(command=("sh", "-c", script, "stub"), **settings)


def ask(place, log, harness, settings, on_progress=lambda _: None, handle=None, **fields):
    fields = {"brief": "Build it.", "env": {}, "timeout": 60, "startup_timeout": 60, "idle_timeout": 60} | fields
    return call_agent(Call(harness, settings, **fields), place, handle or Handle(), log=log, on_progress=on_progress)


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def alive(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
