"""The Ray actor of a slot. It only passes messages to the slot's runner, which is a process of its own.

When Ray ends an actor, it kills the actor's children outright and leaves their children running. So the runner is a
grandchild: it outlives the actor, sees its socket close, ends its job's whole process tree and saves the work.
"""

import socket
import subprocess
import sys
from multiprocessing.connection import Connection

from swarm.dispatcher.cluster.link import node_name


class Relay:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        runner = (sys.executable, "-P", "-m", "swarm.dispatcher.cluster.runner", str(theirs.fileno()))
        with theirs:
            self._parent = subprocess.Popen(
                ["/bin/sh", "-c", '"$@"; exit', "sh", *runner],
                cwd="/",
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._runner = Connection(ours.detach())

    def node(self) -> str:
        import ray

        return node_name(ray.util.get_node_ip_address(), ray.get_runtime_context().get_node_id())

    def pass_on(self, request: bytes) -> bytes:
        """The runner's answer, or nothing if it is dead."""
        try:
            self._runner.send_bytes(request)
            return self._runner.recv_bytes()
        except (EOFError, OSError):
            return b""
