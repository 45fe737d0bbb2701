"""stage-tables.md, from the shipped stage files."""

import os
from pathlib import Path

from docs.generate.markdown import table
from swarm.catalog.compiler import compile_graph
from swarm.catalog.files import read_sources
from swarm.engine.graph import Stage


def traits(stage: Stage) -> str:
    applies = {
        "conditional": stage.execution == "CONDITIONAL",
        f"{stage.only_on} only": stage.only_on,
        "per unit": stage.per_unit,
        stage.mode: stage.mode != "inline",
        "must change source": stage.workspace_requires,
        "may change source": stage.workspace_writes,
        "deploys": stage.deploys,
        "no gate": not stage.gate,
    }
    return ", ".join(trait for trait in applies if applies[trait])


def page() -> str:
    graph, _ = compile_graph(read_sources(Path(os.devnull)))
    stages, scopes = graph.stages.values(), graph.scopes.values()
    parts = [
        "# Shipped stages, scopes and agents",
        table(
            "## Stages",
            "Stage, Phase, Lead, Support, Reviewer, Notes",
            (
                (
                    f"[{s.slug}](../{s.file})",
                    s.phase,
                    s.lead_agent,
                    ", ".join(s.support_agents),
                    s.reviewer or "",
                    traits(s),
                )
                for s in stages
            ),
        ),
        table(
            "## Documents\n\n`?` marks an optional one.",
            "Stage, Reads, Writes",
            (
                (
                    stage.slug,
                    ", ".join(dict.fromkeys(each.artifact + "?" * (not each.required) for each in stage.consumes)),
                    ", ".join(made.name + "?" * made.optional for made in stage.produces),
                )
                for stage in stages
                if stage.consumes or stage.produces
            ),
        ),
        table(
            "## Scopes",
            "Scope, Stages, Depth, Walking skeleton, For",
            ((s.name, len(s.stages), s.depth, "on" if s.skeleton else "off", s.description) for s in scopes),
        ),
        table(
            "## Stages by scope",
            ", ".join(["Stage", *graph.scopes]),
            ((slug, *("x" * (slug in scope.stages) for scope in scopes)) for slug in graph.stages),
        ),
        table("## Agents", "Agent, Role", ((agent.name, agent.description) for agent in graph.agents.values())),
        table(
            "## Sensors",
            "Sensor, Severity, Checks that",
            ((s.id, "blocking" if s.blocking else "advisory", s.description) for s in graph.sensors.values()),
        ),
    ]
    return "\n\n".join(parts)
