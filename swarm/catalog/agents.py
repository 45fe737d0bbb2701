"""Finds an agent by name, among the graph's and then the user's own Claude Code subagents."""

import re
from contextlib import suppress
from pathlib import Path

from swarm.catalog.documents import split_document
from swarm.catalog.files import read_file, walk
from swarm.catalog.schemas import agent_name
from swarm.engine.graph import Agent, Graph
from swarm.errors import BadInput, unknown
from swarm.yamltext import load_yaml

# A key, with its further lines. Descriptions often hold bare colons, so the whole block may not be YAML.
_FIELD = re.compile(r"^(name|description|model):(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def build_agent(name: str, description: str, persona: str, model: str | None) -> Agent:
    chosen = None if not model or model.lower() == "inherit" else model
    return Agent(name=name, description=description.strip(), persona=persona, model=chosen)


def agent_named(name: str, graph: Graph, checkout: Path) -> Agent:
    if agent := graph.agents.get(name) or graph.agents.get(agent_name(name)):
        return agent
    known = list(graph.agents)
    for root in (checkout, Path.home()):
        for path in walk(root / ".claude" / "agents"):
            if path.suffix.lower() != ".md":
                continue
            try:
                agent = _read_subagent(path)
            except BadInput:
                if path.stem == name:
                    raise
                continue
            if agent.name == name:
                return agent
            known.append(agent.name)
    raise unknown("agent", name, dict.fromkeys(known))


def _read_subagent(path: Path) -> Agent:
    head, body, _ = split_document(read_file(path), str(path))
    fields = {key: _scalar(value) for key, value in reversed(_FIELD.findall(head))}
    return build_agent(fields.get("name") or path.stem, fields.get("description", ""), body, fields.get("model"))


def _scalar(written: str) -> str:
    with suppress(BadInput):
        value = load_yaml(f"value:{written}", "").data
        if isinstance(value, dict) and isinstance(value["value"], str | None):
            return str(value["value"] or "").strip()
    return " ".join(written.split())
