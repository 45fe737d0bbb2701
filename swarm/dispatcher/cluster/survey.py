"""Asks every node that could get a slot whether it is fit for one: for `swarm doctor`, and before any spending."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from swarm.config import Config, Needs
from swarm.dispatcher.cluster import link
from swarm.dispatcher.cluster.health import Health, health
from swarm.dispatcher.cluster.luggage import swarm_version
from swarm.dispatcher.cluster.seats import GIGABYTE, Kind, demand, no_room, wish
from swarm.dispatcher.starting.preflight import other_harnesses
from swarm.errors import BadInput

ANSWER_TIMEOUT = 120


def findings(address: str, config: Config) -> list[tuple[bool, str]]:
    try:
        ray = link.connect(address)
    except BadInput as error:
        return [(False, str(error).replace("\n", " "))]
    nodes = link.live_nodes(ray)
    found = [(True, f"Ray {ray.__version__} at {address}")]
    for kind, needs in _needs(config).items():
        count = sum(_fits(node, needs) for node in nodes)
        found.append((count > 0, f"{count} of {len(nodes)} nodes can hold a {kind} slot ({wish(needs)})"))
    for name, answer in _survey(ray, config, [None, *other_harnesses(config)], in_full=True):
        found += [(well, f"{name}: {text}") for well, text in answer.findings]
    return found


def require_fit(address: str, config: Config, harnesses: Sequence[str | None]) -> str:
    """The name of the first harness, once the nodes are known to have all that the run needs."""
    ray = link.connect(address)
    wanted = {kind: needs for kind, needs in _needs(config).items() if harnesses or kind == "check"}
    while True:
        for kind, needs in wanted.items():
            if not _has_node(ray, needs):
                _await_node(ray, config, kind, needs)
        answers = dict(_survey(ray, config, harnesses, in_full=False))
        if all(_has_node(ray, needs) for needs in wanted.values()):  # else the last of a kind was lost meanwhile
            break
    faults = [f"{name}: {text}" for name, answer in answers.items() for well, text in answer.findings if not well]
    if faults:
        listed = "\n".join(faults[:10])
        hint = "Mend them, or keep slots off them with `labels` under [slots.work] and [slots.check] in swarm.toml."
        raise BadInput(f"Some nodes are not fit for this run:\n{listed}", hint)
    chosen = sorted({answer.harness for answer in answers.values()} - {""})
    if len(chosen) > 1:
        raise BadInput(f"The nodes have different harnesses: {', '.join(chosen)}.", "Name one with --harness.")
    return "".join(chosen)


def _needs(config: Config) -> dict[Kind, Needs]:
    return {"work": config.slots.work, "check": config.slots.check}


def _fits(node: dict[str, Any], needs: Needs) -> bool:
    has = node["Resources"]
    large_enough = has.get("CPU", 0) >= needs.cpu and has.get("memory", 0) >= needs.memory * GIGABYTE
    return bool(large_enough and needs.labels.items() <= node["Labels"].items())


def _has_node(ray: Any, needs: Needs) -> bool:
    return any(_fits(node, needs) for node in link.live_nodes(ray))


def _await_node(ray: Any, config: Config, kind: Kind, needs: Needs) -> None:
    """A task that waits for resources is what makes Ray's autoscaler add a node."""
    print(f"Waiting for a node that can hold a {kind} slot ({wish(needs)}).", file=sys.stderr)
    task = ray.remote(**demand(needs))(lambda: None).remote()
    if not ray.wait([task], timeout=config.slots.wait)[0]:
        raise BadInput(*no_room(kind, needs, config.slots.wait))


def _survey(
    ray: Any, config: Config, harnesses: Sequence[str | None], *, in_full: bool
) -> Iterator[tuple[str, Health]]:
    nodes, slots = link.live_nodes(ray), config.slots
    working = [node for node in nodes if harnesses and _fits(node, slots.work)]
    checking = [node for node in nodes if node not in working and _fits(node, slots.check)]
    env = {name: os.environ[name] for name in slots.send_env if name in os.environ}
    # Nothing else in the settings is the nodes' business, and a webhook's URL is a secret.
    told = Config(harness=config.harness, harnesses=config.harnesses, sandbox=config.sandbox)
    for group, wanted in ((working, harnesses), (checking, [])):
        answers = link.ask_nodes(ray, group, ANSWER_TIMEOUT, health, swarm_version(), told, wanted, env, in_full)
        for node, answer in answers.items():
            if isinstance(answer, BaseException):
                fault = f"Could not run swarm {swarm_version()} there ({link.cause_of(answer)}). Is it installed?"
                answer = Health([(False, fault)])
            yield f"node {node}", answer
