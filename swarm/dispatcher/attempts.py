"""One attempt, from its directive to its report: the job that goes out, and the evidence that comes back."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from swarm.dispatcher import evidence
from swarm.dispatcher.inspection import inspect_work
from swarm.dispatcher.jobs import Attempt, Attempted, Site, Start
from swarm.dispatcher.providers import Cast
from swarm.dispatcher.session import Session
from swarm.engine.directives import Assignment, to_json
from swarm.engine.position import Position
from swarm.engine.reports import Evidence, Finished
from swarm.engine.state import Question, Spend, Step
from swarm.record import LARGEST_DOCUMENT
from swarm.text import printable, tail
from swarm.workers.brief import render
from swarm.workers.contract import Call, Progress, Usage
from swarm.workers.harnesses import adapter_for
from swarm.workers.process import Handle


@dataclass(eq=False)
class Lease:
    """One agent's turn, while a worker has it."""

    at: Position  # as it was just before the lease
    step: Step
    directive: Assignment
    number: int
    cast: Cast
    cost_cap: float | None
    handle: Handle = field(default_factory=Handle)
    started: float = field(default_factory=time.time)
    clock: float = field(default_factory=time.monotonic)
    progress: Progress = field(default_factory=lambda: Progress("", Usage()))
    claim: Finished | None = None  # what it told `swarm report`

    @property
    def account(self) -> str:
        return self.step.unit or self.step.stage

    def spend(self, usage: Usage, slot: str = "", session: str | None = None) -> Spend:
        seconds, model = time.monotonic() - self.clock, usage.model or self.cast.model
        role, harness = self.step.turn, self.cast.harness
        return Spend(role, harness, slot, self.started, seconds, model, usage.tokens, usage.cost, session)


@dataclass(frozen=True)
class Result:
    attempted: Attempted
    report: Finished
    evidence: Evidence


def perform(
    session: Session, site: Site, lease: Lease, secrets: tuple[str, ...], on_progress: Callable[[Progress], None]
) -> Result:
    job = _job(session, lease)
    attempted = site.attempt(job, lease.handle, session.log_of(lease.step), on_progress)
    remarks = session.record.collect(attempted.documents, job.files)
    report = _claimed(lease, attempted)
    source = Evidence()
    if attempted.work and lease.step.turn == "lead" and report.outcome != "interrupted":
        source = inspect_work(session.repo.git, attempted.work, secrets)
    if report.outcome != "completed":
        return Result(attempted, report, replace(source, remarks=attempted.remarks))
    found = evidence.of_turn(session, lease.at, lease.step, lease.directive.agent)
    faults = (*found.faults, *(source.faults if lease.directive.workspace_writes else ()))
    remarks += [*found.remarks, *attempted.remarks]
    combined = replace(source, faults=faults, remarks=tuple(remarks), documents=found.documents, units=found.units)
    return Result(attempted, report, combined)


def start_of(at: Position, step: Step, agent: str = "") -> Start:
    run, stage = at.run, at.route.stages[step.stage]
    ref, leads = run.ref(step.id), step.turn == "lead"
    earlier = ref if step.key in at.state.steps else ""
    if step.workspace:
        slot = Path(step.workspace).parent.name
    else:
        slot = next((call.slot for call in reversed(step.calls) if call.role == "lead"), "")
    setup = run.proof.setup if stage.writes_source and leads else None
    return Start(ref if leads else f"{ref}.{agent}", run.tip, earlier, setup, slot if leads else "")


def _job(session: Session, lease: Lease) -> Attempt:
    at, step, directive, cast, config = lease.at, lease.step, lease.directive, lease.cast, session.config
    outputs = (*directive.produces, *directive.optional_produces, *filter(None, [directive.memory_path]))
    attached = _attachments(session, at, step)
    named = (*directive.consumes, *directive.inline_context_paths, *outputs, *_background(at, step))
    files = _copies(session, tuple(dict.fromkeys(named))) | attached
    directive = directive.model_copy(update={"consumes": (*directive.consumes, *attached), "workspace": None})
    last = next((call for call in reversed(step.calls) if call.role == "lead"), None)
    call = Call(
        harness=cast.harness,
        settings=cast.settings,
        brief=render(directive),
        env={
            "SWARM_STAGE": step.stage,
            "SWARM_UNIT": step.unit,
            "SWARM_AGENT": directive.agent,
            "SWARM_ROLE": step.turn,
            "SWARM_ATTEMPT": str(directive.attempt),
            **({"SWARM_MODEL": cast.model} if cast.model else {}),
        },
        timeout=config.timeout,
        startup_timeout=config.startup_timeout,
        idle_timeout=config.idle_timeout,
        model=cast.model,
        read_only=step.turn == "reviewer",
        session=last.session if last and step.turn == "lead" and last.harness == cast.harness else None,
        cost_cap=lease.cost_cap,
    )
    return Attempt(start_of(at, step, directive.agent), call, to_json(directive), files, outputs, step.conflicted)


def _background(at: Position, step: Step) -> list[str]:
    """What the stages before it wrote, for the whole run or for its own unit."""
    earlier = (at.find(slug, "") or at.find(slug, step.unit) for slug in at.route.after[step.stage])
    return [path for other in earlier if other for path in other.documents]


def _copies(session: Session, named: tuple[str, ...]) -> dict[str, bytes]:
    """The files that the paths name, be they files, folders or patterns."""
    root, files = session.repo.checkout, {}
    for name in named:
        found = root.glob(f"{name}**/*" if name.endswith("/") else name) if name[-1] == "/" or "*" in name else None
        for path in [root / name] if found is None else found:
            with suppress(OSError):
                files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def _attachments(session: Session, at: Position, step: Step) -> dict[str, bytes]:
    """Documents from outside the record, and for a reviewer the change itself."""
    unit, folder, files = at.route.units.get(step.unit), f"{at.run.record}/context", dict[str, bytes]()
    for path in map(Path, (*at.run.attachments, *(unit.context if unit else ()))):
        name = path.name if f"{folder}/{path.name}" not in files else f"{len(files)}-{path.parent.name}-{path.name}"
        with suppress(OSError):
            files[f"{folder}/{name}"] = path.read_bytes()
    if step.turn == "reviewer" and step.work:
        diff = session.repo.git.raw("diff-tree", "-p", "-M", f"{step.work}^", step.work)
        files[f"{folder}/changes.diff"] = diff[:LARGEST_DOCUMENT]
    return files


def _claimed(lease: Lease, attempted: Attempted) -> Finished:
    """What the agent says of its turn. Only its structured answer counts, never its prose."""
    result, answer = attempted.result, attempted.result.answer or {}
    spend = lease.spend(result.usage, attempted.slot, result.session) if attempted.called else None
    known: dict[str, Any] = {"stage": lease.step.stage, "unit": lease.step.unit, "agent": lease.directive.agent}
    report = Finished(**known, lease=lease.number, spend=spend, outcome="interrupted", text=printable(result.detail))
    if result.ending in ("failed", "timeout"):
        return report.model_copy(update={"outcome": "failed", "text": report.text or f"The attempt {result.ending}."})
    if result.ending != "finished":
        return report
    if lease.claim:
        return lease.claim.model_copy(update={**known, "lease": lease.number, "spend": spend})
    prose = result.text if adapter_for(lease.cast.harness, lease.cast.settings).streams else ""
    skip = answer.get("skip") if lease.step.turn == "lead" else None
    said = skip or answer.get("summary") or answer.get("reason") or prose
    verdict = str(answer.get("verdict")).upper().replace("_", "-").replace(" ", "-")
    findings = answer.get("findings") or []
    claims = {
        "outcome": "skipped" if skip else "completed",
        "text": _clean("\n".join(filter(None, (str(said), result.detail)))),
        "verdict": verdict if verdict in ("READY", "NOT-READY") else None,
        "findings": tuple(map(_clean, findings if isinstance(findings, list) else [findings]))[:30],
        "questions": _questions(answer.get("questions")),
        "scope": _clean(answer.get("scope", "")),
    }
    return report.model_copy(update=claims)


def _clean(value: object) -> str:
    return tail(printable(str(value)), 2000).strip()


def _questions(asked: Any) -> tuple[Question, ...]:
    questions = []
    for entry in asked if isinstance(asked, list) else ():
        if isinstance(entry, dict) and entry.get("question"):
            options = tuple(map(_clean, entry["options"]))[:10] if isinstance(entry.get("options"), list) else ()
            default = _clean(entry.get("default", options[0] if options else "Use your own judgment."))
            questions.append(Question(_clean(entry["question"]), default, options))
    return tuple(questions)
