"""Makes a stage of a stage file, all but its edges."""

from collections.abc import Collection

from swarm.catalog.artifacts import is_per_unit
from swarm.catalog.definitions import Definition, Findings
from swarm.catalog.schemas import StageKeys, unprefixed
from swarm.engine.graph import ORCHESTRATOR, Artifact, Stage

SECTIONS_GUARD = "required-sections"  # a sensor in AI-DLC; here it is always enforced


def build_stage(
    stage: Definition[StageKeys],
    outputs: tuple[Artifact, ...],
    agents: Collection[str],
    sensors: Collection[str],
    findings: Findings,
) -> Stage:
    keys, before = stage.keys, stage.replaced or stage
    _check_roles(stage, agents, findings)
    named_sensors = [
        sensor
        for index, sensor in enumerate(map(unprefixed, keys.sensors))
        if sensor != SECTIONS_GUARD and findings.expect("sensor", sensor, sensors, stage.front.place("sensors", index))
    ]
    # A file written for another tool knows nothing of `deploys`, so a replacement's silence must not lift it.
    deploys = before.keys.deploys if keys.deploys is None else keys.deploys
    workspace = before.keys if keys.workspace_requires is None and keys.workspace_writes is None else keys
    only_on = keys.only_on or before.keys.only_on
    has_work = bool(outputs or workspace.workspace_requires or workspace.workspace_writes)
    if keys.lead_agent == ORCHESTRATOR and has_work:
        findings.fault(stage.front.place("lead_agent"), f"the {ORCHESTRATOR} writes nothing. Name an agent.")
    inherited_lead = None if has_work and before.keys.lead_agent == ORCHESTRATOR else before.keys.lead_agent
    return Stage(
        slug=stage.name,
        name=keys.name or before.keys.name or stage.name.replace("-", " ").capitalize(),
        phase=keys.phase,
        file=stage.front.file,
        body=stage.body or before.body,
        execution=keys.execution,
        condition=keys.condition.strip(),
        only_on=None if only_on == "any" else only_on,
        lead_agent=keys.lead_agent or inherited_lead or "developer",
        support_agents=tuple(dict.fromkeys(keys.support_agents)),
        mode=keys.mode,
        reviewer=keys.reviewer,
        reviewer_max_iterations=keys.reviewer_max_iterations,
        gate=keys.gate,
        depth=keys.depth,
        per_unit=is_per_unit(keys),
        workspace_requires=bool(workspace.workspace_requires),
        workspace_writes=bool(workspace.workspace_writes),
        deploys=bool(deploys),
        produces=outputs,
        sensors=tuple(dict.fromkeys(named_sensors)),
    )


def _check_roles(stage: Definition[StageKeys], agents: Collection[str], findings: Findings) -> None:
    keys, place = stage.keys, stage.front.place
    if keys.lead_agent not in (None, ORCHESTRATOR):
        findings.expect("agent", str(keys.lead_agent), agents, place("lead_agent"))
    for index, agent in enumerate(keys.support_agents):
        findings.expect("agent", agent, agents, place("support_agents", index))
    if keys.reviewer is not None:
        findings.expect("agent", keys.reviewer, agents, place("reviewer"))
    elif "reviewer_max_iterations" in keys.model_fields_set:
        findings.fault(place("reviewer_max_iterations"), "'reviewer_max_iterations' needs a 'reviewer'.")
    if keys.mode in ("pipeline", "mob") and not keys.support_agents:
        findings.fault(place("mode"), f"the mode '{keys.mode}' needs 'support_agents'.")
