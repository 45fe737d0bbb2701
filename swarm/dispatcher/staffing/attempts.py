"""One attempt, from its directive to its report: the job that goes out, and the evidence that comes back."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from swarm.dispatcher.jobs import Attempt, Attempted, Site, Start
from swarm.dispatcher.landing.inspection import inspect_work
from swarm.dispatcher.reporting import evidence
from swarm.dispatcher.session import Session
from swarm.dispatcher.staffing.answers import report_of
from swarm.dispatcher.staffing.lease import Lease
from swarm.engine.directives import to_json
from swarm.engine.position import Position
from swarm.engine.reports import Evidence, Finished
from swarm.engine.state import Spend, Step
from swarm.record import LARGEST_DOCUMENT
from swarm.workers.brief import render
from swarm.workers.contract import Call, Progress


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
    report = report_of(lease, attempted)
    source = Evidence()
    if attempted.work and lease.step.turn == "lead" and report.outcome != "interrupted":
        source = inspect_work(session.repo.git, attempted.work, secrets)
    if report.outcome != "completed":
        return Result(attempted, report, replace(source, remarks=attempted.remarks))
    found = evidence.of_turn(session, lease.at, lease.step, lease.directive.agent)
    faults = found.faults + source.faults if lease.directive.workspace_writes else found.faults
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
        last = _last_lead_call(step)
        slot = last.slot if last else ""
    setup = run.proof.setup if stage.writes_source and leads else None
    return Start(ref if leads else f"{ref}.{agent}", run.tip, earlier, setup, slot if leads else "")


def _last_lead_call(step: Step) -> Spend | None:
    return next((call for call in reversed(step.calls) if call.role == "lead"), None)


def _job(session: Session, lease: Lease) -> Attempt:
    at, step, directive, cast, config = lease.at, lease.step, lease.directive, lease.cast, session.config
    outputs = (*directive.produces, *directive.optional_produces, *filter(None, [directive.memory_path]))
    attached = _attachments(session, at, step)
    named = (*directive.consumes, *directive.inline_context_paths, *outputs, *_background(at, step))
    files = _copies(session, tuple(dict.fromkeys(named))) | attached
    directive = directive.model_copy(update={"consumes": (*directive.consumes, *attached), "workspace": None})
    last = _last_lead_call(step)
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
        for path in _expanded(root, name):
            with suppress(OSError):
                files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def _expanded(root: Path, name: str) -> Iterable[Path]:
    if name.endswith("/"):
        return root.glob(f"{name}**/*")
    return root.glob(name) if "*" in name else [root / name]


def _attachments(session: Session, at: Position, step: Step) -> dict[str, bytes]:
    """Documents from outside the record, and for a reviewer the change itself."""
    unit, folder = at.route.units.get(step.unit), f"{at.run.record}/context"
    context = unit.context if unit else ()
    files: dict[str, bytes] = {}
    for path in map(Path, (*at.run.attachments, *context)):
        name = path.name if f"{folder}/{path.name}" not in files else f"{len(files)}-{path.parent.name}-{path.name}"
        with suppress(OSError):
            files[f"{folder}/{name}"] = path.read_bytes()
    if step.turn == "reviewer" and step.work:
        diff = session.repo.git.raw("diff-tree", "-p", "-M", f"{step.work}^", step.work)
        files[f"{folder}/changes.diff"] = diff[:LARGEST_DOCUMENT]
    return files
