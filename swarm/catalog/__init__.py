"""Stages, agents, scopes, sensors, rules and knowledge: those that ship with swarm, and a project's own.

Every command passes through here, so the compiler and its YAML are imported only when they are needed.
"""

from pathlib import Path

from swarm.engine.graph import Agent, Graph


def load_graph(checkout: Path) -> Graph:
    """The checkout's workflow. Raises BadInput with every fault, by file and line."""
    from swarm.catalog.cache import load_compiled

    return load_compiled(checkout).graph


def find_agent(name: str, graph: Graph, checkout: Path) -> Agent:
    """One of the graph's agents, or else one of the user's own Claude Code subagents."""
    from swarm.catalog.agents import agent_named

    return agent_named(name, graph, checkout)
