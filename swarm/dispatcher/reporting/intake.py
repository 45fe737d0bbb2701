"""Reports from people and conductors: who may send them, the evidence for them, and what follows by policy."""

from dataclasses import replace

from swarm.catalog.rules import add_project_rules
from swarm.dispatcher.conducting.conductor import learnings
from swarm.dispatcher.reporting import evidence
from swarm.dispatcher.session import Session
from swarm.engine import reports
from swarm.engine.policy import by_policy
from swarm.engine.position import Position, Refusal
from swarm.engine.reports import Answer, Approve, Evidence, Finished, Reject, Report
from swarm.engine.transitions.decisions import gate_at
from swarm.errors import SwarmError
from swarm.git import Repo
from swarm.workers.callers import workers_above

FROM_OUTSIDE: dict[str, type[Report]] = {
    name: getattr(reports, name)
    for name in (
        *("Finished", "Stance", "Delegate", "Housed", "Merged"),
        *("Approve", "Reject", "Reopen", "Cancel", "Revert", "Answer", "Park", "Resume", "Jump", "Reshape"),
    )
}


def require_person(repo: Repo, pid: int) -> None:
    """Refuse a caller under any run's worker, unless the repository is one that it made in its own scratch folder."""
    if any(not repo.common_dir.is_relative_to(worker.scratch) for worker in workers_above(pid)):
        raise SwarmError("Refused: this comes from inside a worker, which may report only on its own step.")


def gather(session: Session, at: Position, report: Report) -> Evidence:
    match report:
        case Finished(outcome="completed"):
            step = at.step(report.stage, report.unit)
            if step.state != "pending" and step.hold != "opened":
                return Evidence()
            found = evidence.of_turn(session, at, step, report.agent or next(iter(at.agents_due(step)), ""))
            if not (step.workspace and step.turn == "lead") or step.leases or report.verdict:
                return found
            from swarm.dispatcher.conducting.workspaces import inspect_workspace

            source = inspect_workspace(session, at, step)
            faults = (*found.faults, *source.faults)
            return replace(source, faults=faults, remarks=found.remarks, documents=found.documents, units=found.units)
        case Approve() | Reject():
            gate = gate_at(at, report.stage, report.unit)
            chosen = report.learn if isinstance(report, Approve) else ()
            if any(not 0 < number <= len(learnings(session, at, gate)) for number in chosen):
                raise Refusal("There is no learning with that number.", "`swarm status` lists them.")
            return evidence.of_outputs(session, at, gate.steps)
        case Answer():
            topic, _, slug = report.id.partition(":")
            edited = evidence.of_outputs(session, at, at.steps.get(slug, []) if topic == "edited" else [])
            return replace(edited, documents=session.documents())
    return Evidence()


def accept(session: Session, report: Report, found: Evidence) -> None:
    before = session.at
    session.report(report, found)
    if isinstance(report, Approve) and report.learn:
        offered = learnings(session, before, gate_at(before, report.stage, report.unit))
        add_project_rules(session.repo.checkout, report.stage, [offered[number - 1] for number in report.learn])


def follow_policy(session: Session, *, attended: bool) -> None:
    """Make every decision that needs no person. One that a guard refuses is left to a person."""
    refused: list[Report] = []
    while report := next(
        (one for one in by_policy(session.at, session.documents(), attended=attended) if one not in refused), None
    ):
        try:
            session.report(report, gather(session, session.at, report))
        except Refusal:
            refused.append(report)
