"""The engine's ten answers to "what now?"."""

import json
from typing import Literal

from swarm.engine.model import Model
from swarm.engine.state import Role

LARGEST = 25_000  # bytes of JSON


class Rule(Model):
    path: str
    text: str


class AbsentInput(Model):
    path: str
    expected: bool  # its producer is not part of this run


class LoadSteering(Model):
    kind: Literal["load-steering"] = "load-steering"
    stage: str
    bundle: str
    part: int
    parts: int
    rules_content: tuple[Rule, ...]
    continue_token: str


class Assignment(Model):
    """One agent's turn at one step. Paths are from the repository root."""

    kind: Literal["run-stage", "dispatch-subagent"]
    stage: str
    phase: str
    unit: str | None
    unit_kind: str | None
    role: Role
    agent: str
    lead_agent: str
    support_agents: tuple[str, ...]
    mode: str
    reviewer: str | None
    reviewer_max_iterations: int | None
    gate: bool | Literal["unresolved"]
    single: bool
    skippable: bool
    next_stage: str | None
    stage_file: str
    depth: str
    attempt: int

    brief: str
    rules_in_context: tuple[str, ...]
    rules_content: tuple[Rule, ...]
    intent: str
    task: str
    prerequisites: tuple[str, ...]
    decisions: tuple[str, ...] = ()  # earlier stages' questions, with their answers
    feedback: str

    consumes: tuple[str, ...]
    consumes_absent: tuple[AbsentInput, ...]
    inline_context_paths: tuple[str, ...]
    context_warnings: tuple[str, ...]
    produces: tuple[str, ...]
    optional_produces: tuple[str, ...]
    required_sections: dict[str, tuple[str, ...]]
    memory_path: str | None
    record: str | None  # the run's other documents may be read too
    sensors_applicable: tuple[str, ...]

    workspace_requires: bool
    workspace_writes: bool
    workspace: str | None
    checks: tuple[str, ...]
    may_change: tuple[str, ...]

    conductor_persona: str | None = None
    report: str | None = None  # how a conductor answers


class RunStage(Assignment):
    kind: Literal["run-stage"] = "run-stage"


class DispatchSubagent(Assignment):
    kind: Literal["dispatch-subagent"] = "dispatch-subagent"
    worker: str
    workers: tuple[str, ...]  # all whom `command` calls, side by side
    command: tuple[str, ...]


class InvokeSwarm(Model):
    kind: Literal["invoke-swarm"] = "invoke-swarm"
    stage: str
    stage_file: str
    units: tuple[str, ...]
    reviewer: str | None
    reviewer_max_iterations: int | None
    run_stages: tuple[RunStage, ...]
    run_stage_paths: tuple[str, ...] = ()  # in place of `run_stages`, when they don't fit
    command: tuple[str, ...]
    conductor_persona: str | None = None


class PresentGate(Model):
    kind: Literal["present-gate"] = "present-gate"
    stage: str
    phase: str
    unit: str | None
    message: str
    documents: tuple[str, ...]
    changed: tuple[str, ...]  # since the last look
    diff: str = ""
    source_files: tuple[str, ...]
    remarks: tuple[str, ...]
    memory_path: str | None
    learnings: tuple[str, ...] = ()
    options: tuple[str, ...]
    next_stage: str | None
    report: str


class Ask(Model):
    kind: Literal["ask"] = "ask"
    id: str
    question: str
    options: tuple[str, ...]
    default: str
    stage: str | None = None
    unit: str | None = None


class Print(Model):
    kind: Literal["print"] = "print"
    message: str
    command: tuple[str, ...] | None = None


class Error(Model):
    kind: Literal["error"] = "error"
    message: str


class Done(Model):
    kind: Literal["done"] = "done"
    reason: str


class Parked(Model):
    kind: Literal["parked"] = "parked"
    reason: str
    stage: str | None


Directive = LoadSteering | RunStage | DispatchSubagent | InvokeSwarm | PresentGate | Ask | Print | Error | Done | Parked


def to_json(directive: Directive | Assignment) -> str:
    """One line, `kind` first. Only `next_stage` has a meaning when null, so other nulls are left out."""
    fields = directive.model_dump(mode="json", exclude_none=True)
    last = {"next_stage": directive.next_stage} if isinstance(directive, Assignment | PresentGate) else {}
    return json.dumps({"kind": directive.kind, **fields, **last}, ensure_ascii=False)


def fits(directive: Directive) -> bool:
    return len(to_json(directive).encode(errors="replace")) <= LARGEST
