"""One stage for one named agent, as a run of its own whose graph holds a scope of just that stage."""

from dataclasses import replace

from swarm.catalog import find_agent, load_graph
from swarm.config import Config
from swarm.dispatcher.session import Session, current_run, exists
from swarm.dispatcher.starting.launch import Launch, Request, new_run
from swarm.engine.graph import ORCHESTRATOR, Scope
from swarm.engine.units import Unit
from swarm.errors import BadInput, unknown
from swarm.git import Repo

SCOPE = "single"


def prepare_single(
    repo: Repo, config: Config, request: Request, slug: str, agent: str | None, unit: str | None, files: tuple[str, ...]
) -> Launch:
    graph = load_graph(repo.checkout)
    stages = [name for name, stage in graph.stages.items() if stage.lead_agent != ORCHESTRATOR]
    if slug not in stages:
        raise unknown("stage", slug, stages)
    stage = graph.stages[slug]
    if unit and not stage.per_unit:
        raise BadInput(f"{slug} runs once for the whole project, so it takes no --unit.")
    lead = find_agent(agent or stage.lead_agent, graph, repo.checkout)
    alone = stage.model_copy(update={"lead_agent": lead.name, "gate": False, "mode": "inline"})
    graph = graph.model_copy(
        update={
            "stages": graph.stages | {slug: alone},
            "agents": graph.agents | {lead.name: lead},
            "scopes": {SCOPE: Scope(name=SCOPE, stages=(slug,))},
        }
    )
    # The current run lends its documents, its intent and its units, and does not move.
    current = Session(repo, name) if (name := current_run(repo)) and exists(repo, name) else None
    known = current.at.route.units if current else {}
    units = (known.get(unit, Unit(name=unit)).model_copy(update={"depends_on": ()}),) if unit else ()
    intent = request.intent or (current.run.intent if current else "")
    launch = new_run(repo, config, graph, replace(request, intent=intent), units, SCOPE)
    inputs = current.run.record if current and current.has_record else ""
    run = replace(launch.state.run, single=True, inputs_from=inputs, attachments=files)
    return replace(launch, state=replace(launch.state, run=run))
