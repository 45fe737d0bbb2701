"""The connection to Ray. On the dispatcher, nothing else imports it."""

import contextlib
import importlib.util
import logging
import os
import signal
import socket
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from swarm.errors import BadInput
from swarm.text import one_line

NODE_ID = "ray.io/node-id"  # a label that Ray gives every node
KNOCK_TIMEOUT = 10

_connecting = threading.Lock()


def require_ray() -> None:
    if not importlib.util.find_spec("ray"):
        raise BadInput("A cluster needs Ray, which is not installed.", 'In swarm\'s clone: pip install ".[ray]"')


def connect(address: str) -> Any:
    """The `ray` module, connected for the rest of this process's life."""
    require_ray()
    with _connecting:
        os.environ["RAY_AUTH_MODE"] = "token"
        os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # it would upload the working folder, ignored files and all
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        if not ray.is_initialized():
            _knock(address)
            _join(ray, address)
    return ray


def _knock(address: str) -> None:
    """Ray itself would retry for minutes, or take an odd address as a wish for a new cluster."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port and parts.scheme in ("", "ray")):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), KNOCK_TIMEOUT).close()
    except ValueError:
        hint = "Give HOST:PORT, ray://HOST:PORT, auto, or off."
        raise BadInput(f"'{one_line(address)}' is not the address of a cluster.", hint) from None
    except OSError as error:
        hint = "Start the cluster or correct the address. `--cluster off` works on this machine instead."
        raise BadInput(f"Nothing answers at {address}: {error.strerror or error}.", hint) from None


def _join(ray: Any, address: str) -> None:
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        # Ray puts the working folder on every actor's import path, and the project may have a `swarm` of its own.
        with contextlib.chdir("/"):
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:  # of many classes, some of them gRPC's
        raise BadInput(
            f"Could not join the Ray cluster at {address}: {cause_of(error)}",
            "The cluster must run with RAY_AUTH_MODE=token. Put its token in ~/.ray/auth_token, and use its versions of"
            " Ray and Python. HOST:PORT needs a Ray node on this machine (`ray start --address HOST:PORT --num-cpus"
            " 0`); ray://HOST:PORT does not.",
        ) from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_term)


def live_nodes(ray: Any) -> list[dict[str, Any]]:
    return sorted((node for node in ray.nodes() if node["Alive"]), key=lambda node: node["NodeManagerAddress"])


def node_name(ip: str, node_id: str) -> str:
    """A node that is started again is a new one to Ray."""
    return f"{ip}-{node_id[:6]}"


def ask_nodes(ray: Any, nodes: list[dict[str, Any]], timeout: float, function: Any, *args: object) -> dict[str, Any]:
    """Calls the function on each node at once. An answer may be an exception; a node that is lost gives none."""
    task, deadline = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(function), time.monotonic() + timeout
    asked = {node["NodeID"]: task.options(label_selector={NODE_ID: node["NodeID"]}).remote(*args) for node in nodes}
    answers: dict[str, Any] = {}
    for node in nodes:
        question = asked[node["NodeID"]]
        # A task waits for ever for a node that has gone.
        while not ray.wait([question], timeout=1)[0] and _is_alive(ray, node) and time.monotonic() < deadline:
            continue
        try:
            answer = ray.get(question, timeout=1)
        except ray.exceptions.RayError as error:
            if not _is_alive(ray, node):
                continue
            answer = error
        answers[node_name(node["NodeManagerAddress"], node["NodeID"])] = answer
    return answers


def _is_alive(ray: Any, node: dict[str, Any]) -> bool:
    return any(other["NodeID"] == node["NodeID"] for other in live_nodes(ray))


def cause_of(error: BaseException) -> str:
    """Many of Ray's errors carry a remote traceback, whose last line is the cause."""
    text = str(error).strip()
    return one_line(text.rpartition("\n")[2] if "Traceback" in text else text, 300)
