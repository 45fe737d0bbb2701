"""Works out one agent's turn at one step: what it reads, writes and is told."""

import shlex
from typing import Any

from swarm.engine import briefing, paths
from swarm.engine.directives import DispatchSubagent, RunStage
from swarm.engine.facts import Facts
from swarm.engine.position import Position, Refusal
from swarm.engine.state import Step
from swarm.text import one_line


def run_stage(at: Position, facts: Facts, step: Step, agent: str) -> RunStage:
    return RunStage(**_fields(at, facts, step, agent))


def dispatch_subagent(at: Position, facts: Facts, step: Step, agent: str) -> DispatchSubagent:
    return DispatchSubagent(
        **_fields(at, facts, step, agent),
        worker=agent,
        workers=tuple(at.agents_due(step)),
        command=work_command(at, facts, step.stage, [step.unit] if step.unit else [], f"--role={step.turn}"),
    )


def work_command(
    at: Position, facts: Facts, stage: str = "", units: list[str] | None = None, *more: str
) -> tuple[str, ...]:
    named = [f"--stage={stage}", *(f"--unit={unit}" for unit in units or ())] if stage else []
    return (*facts.program, "work", "--run", at.run.id, *named, *more)


def report_command(stage: str, unit: str, rest: str) -> str:
    which = f" --unit {shlex.quote(unit)}" if unit else ""
    return f"swarm report --stage {stage}{which} {rest}"


def next_stage(at: Position, slug: str) -> str | None:
    order = list(at.route.stages)
    later = (name for name in order[order.index(slug) + 1 :] if name not in at.complete)
    return next((at.route.stages[name].name for name in later), None)


def _fields(at: Position, facts: Facts, step: Step, agent: str) -> dict[str, Any]:
    run, stage, unit = at.run, at.route.stages[step.stage], at.route.units.get(step.unit)
    rules = facts.rules.get(stage.phase, ())
    if isinstance(rules, str):
        raise Refusal(f"{stage.slug} can't start: {rules}")
    leads = step.turn == "lead"
    agents = (agent, *stage.support_agents) if leads and stage.mode == "inline" else (agent,)
    fields = {
        "stage": stage.slug,
        "phase": stage.phase,
        "unit": step.unit or None,
        "unit_kind": unit.kind if unit else None,
        "role": step.turn,
        "agent": agent,
        "lead_agent": stage.lead_agent,
        "support_agents": stage.support_agents,
        "mode": stage.mode,
        "reviewer": stage.reviewer,
        "reviewer_max_iterations": stage.reviewer_max_iterations if stage.reviewer else None,
        "gate": stage.gate,
        "single": run.single,
        "skippable": leads and at.may_skip(stage),
        "next_stage": next_stage(at, stage.slug),
        "stage_file": stage.file,
        "depth": stage.depth or at.depth,
        "attempt": step.failures + 1,
        "brief": briefing.brief(at, step, agent),
        "rules_in_context": [rule.path for rule in rules],
        "rules_content": rules,
        "intent": run.intent,
        "task": unit.task if unit else "",
        "prerequisites": briefing.prerequisites(at, step),
        "decisions": briefing.decisions(at, step),
        "feedback": briefing.feedback(at, step),
        **_documents(at, facts, step, agent),
        "inline_context_paths": paths.condensed(paths.knowledge_for(at, agents, facts.knowledge), 2000),
        "context_warnings": [one_line(warning) for warning in facts.warnings[:8]],
        "sensors_applicable": stage.sensors,
        "workspace_requires": leads and stage.workspace_requires,
        "workspace_writes": leads and stage.writes_source,
        "workspace": step.workspace or None,
        "checks": (*run.proof.checks, *own_checks(at, step)) if stage.writes_source else (),
        "may_change": may_change(at, step),
        "conductor_persona": at.graph.conductor_persona if facts.conductor and run.persona_due else None,
        "report": _how_to_report(at, step, agent) if facts.conductor else None,
    }
    return fields | _only_the_stance(at, facts) if at.stance_open(step) else fields


def _only_the_stance(at: Position, facts: Facts) -> dict[str, Any]:
    """Takes out all that would make the question look like the stage whose directive carries it."""
    practices = paths.matching([f"{at.run.record}/*/team-practices.md"], facts.documents)
    return {
        **dict.fromkeys(("produces", "optional_produces", "consumes_absent", "sensors_applicable", "checks"), ()),
        **dict.fromkeys(("skippable", "workspace_requires", "workspace_writes"), False),
        "gate": "unresolved",
        "brief": briefing.stance(at, practices),
        "consumes": practices,
        "required_sections": {},
        "memory_path": None,
    }


def own_checks(at: Position, step: Step) -> tuple[str, ...]:
    unit = at.route.units.get(step.unit)
    binds = at.route.stages[step.stage].workspace_requires and not step.reverting
    return (unit.check, *step.extra_checks) if unit and unit.check and binds else step.extra_checks


def may_change(at: Position, step: Step) -> tuple[str, ...]:
    unit = at.route.units.get(step.unit)
    return unit.may_change if unit and unit.may_change and at.plan_vetted else ()


def _documents(at: Position, facts: Facts, step: Step, agent: str) -> dict[str, Any]:
    stage = at.route.stages[step.stage]
    consumes, absent = paths.inputs(at, step, facts.documents)
    outputs = paths.outputs(at, step)
    advises = step.turn == "support" and stage.mode != "pipeline"
    writes = step.turn != "reviewer" and not advises
    if not writes:
        consumes += paths.matching(outputs, facts.documents)
    elif step.support_rounds:
        consumes += paths.matching([paths.contribution(at, step, a) for a in stage.support_agents], facts.documents)
    required = {path: artifact for path, artifact in outputs.items() if writes and not artifact.optional}
    return {
        "consumes": paths.condensed(consumes, 5000),
        "consumes_absent": sorted(absent, key=lambda missing: missing.expected)[:20],
        "produces": [paths.contribution(at, step, agent)] if advises else list(required),
        "optional_produces": [path for path in outputs if writes and path not in required],
        "required_sections": {path: a.sections for path, a in outputs.items() if writes and a.sections},
        "memory_path": paths.memory(at, step) if writes else None,
        "record": at.run.record if facts.documents else None,
    }


def _how_to_report(at: Position, step: Step, agent: str) -> str:
    stage = at.route.stages[step.stage]
    if at.stance_open(step):
        return "swarm report --skeleton-stance on|off|scope-dependent"
    if step.turn == "reviewer":
        return report_command(step.stage, step.unit, "--verdict READY|NOT-READY [--finding TEXT]...")
    if step.turn == "support":
        objection = " [--verdict NOT-READY, to see the next draft]" if stage.mode == "mob" else ""
        return report_command(step.stage, step.unit, f"--agent {agent} --result completed{objection}")
    question = "[--question TEXT --default TEXT [--option TEXT]...]"
    skip = " (or --result skipped --reason TEXT)" if at.may_skip(stage) else ""
    return report_command(step.stage, step.unit, f"--result completed [--summary TEXT] {question}{skip}")
