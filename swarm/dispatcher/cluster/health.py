"""What a node must have. All of this runs on the node."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from swarm.config import Config, Harness
from swarm.dispatcher.cluster.clone import state_folder
from swarm.dispatcher.cluster.luggage import swarm_version
from swarm.dispatcher.tasks import LEAST_FREE_DISK, Halt
from swarm.errors import SwarmError
from swarm.git import require_recent_git
from swarm.workers.harnesses import choose_harness, probe, who_pays
from swarm.workers.sandbox import sandbox_kind


@dataclass(frozen=True)
class Health:
    findings: list[tuple[bool, str]]
    harness: str = ""  # the first of those asked about


def health(version: str, config: Config, harnesses: Sequence[str | None], env: dict[str, str], in_full: bool) -> Health:
    """None among the harnesses stands for the default one. In full, each is also run, to learn its version."""
    os.environ.update(env)
    chosen: list[str] = []

    def harness(wanted: str | None) -> str:
        chosen.append(name := choose_harness(wanted, config))
        settings = config.harnesses.get(name, Harness())
        return f"harness {name}: {probe(name, settings)}; who pays: {who_pays(name, settings)}" if in_full else name

    findings = [
        _finding(require_version, version),
        _finding(_require_token),
        _finding(require_recent_git),
        _finding(_require_sandbox, config),
        *(_finding(harness, wanted) for wanted in harnesses),
        _finding(require_room),
    ]
    return Health(findings, chosen[0] if chosen else "")


def _finding(test: Callable[..., str], *args: object) -> tuple[bool, str]:
    try:
        return True, test(*args)
    except (SwarmError, OSError) as error:
        return False, str(error).replace("\n", " ")


def require_version(dispatchers: str) -> str:
    if (ours := swarm_version()) != dispatchers:
        raise SwarmError(f"It has swarm {ours}, and the dispatcher has {dispatchers}.", "Install the same on both.")
    return f"swarm {ours}"


def _require_token() -> str:
    if os.environ.get("RAY_AUTH_MODE", "").lower() != "token":
        raise SwarmError(
            "Ray's token authentication is off, so an agent could run code outside its sandbox, on any node.",
            "Start every node with RAY_AUTH_MODE=token and the cluster's token.",
        )
    return "token authentication is on"


def _require_sandbox(config: Config) -> str:
    if config.sandbox == "off":
        return "sandbox off"
    if not sandbox_kind():
        raise SwarmError("It has no sandbox.", 'Install bubblewrap, or set sandbox = "off" in swarm.toml.')
    return f"sandbox {sandbox_kind()}"


def require_room() -> str:
    folder = state_folder()
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_DISK:
        raise Halt(f"The disk of {folder} is all but full ({free >> 20} MB free).", "Make room, then `swarm run`.")
    return f"disk: {free / 2**30:.1f} GB free in {folder}"
