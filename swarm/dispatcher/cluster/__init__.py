"""Attempts and checks on a Ray cluster.

On the dispatcher: `site` runs jobs in `seats`, under `leases`. On a node: the `relay` actor passes them to a `runner`,
which has a `LocalSite` on the node's `clone`. Every actor imports this file, so it imports nothing heavy.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from swarm.config import Config


def examine(address: str, config: "Config") -> list[tuple[bool, str]]:
    """For `swarm doctor`: what is well and what is not, on each node."""
    from swarm.dispatcher.cluster.survey import findings

    return findings(address, config)
