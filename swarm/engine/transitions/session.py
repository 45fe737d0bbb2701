"""A run's sittings: dispatchers that begin and end, and parking in between."""

from dataclasses import replace

from swarm.engine.position import Position, Refusal
from swarm.engine.reports import BaseChecked, Began, Elapsed, Evidence, Limited, Park, Resume
from swarm.engine.state import Event


def began(at: Position, report: Began, evidence: Evidence) -> list[Event]:
    """The one dispatcher has taken the run, so any lease still out is its predecessor's."""
    run = replace(
        at.run,
        conducted=report.conducted,
        attempts=report.attempts,
        conflicts=report.conflicts,
        jobs=report.jobs,
        options=report.options,
        proof=report.proof,
        halted="",
        problem="",
    )
    run = run if report.conducted else replace(run, parked=None, resuming=None)
    orphans = (step for step in at.state.steps.values() if step.leases)
    return [Event("began", run=run), *(Event("interrupted", "", replace(step, leases={})) for step in orphans)]


def base_checked(at: Position, report: BaseChecked, evidence: Evidence) -> list[Event]:
    proof = replace(at.run.proof, excused=report.red, flaky=report.flaky, base_checked=True)
    detail = "green" if proof.checks else "unverified"
    if report.red:
        detail = f"red, and allowed: {'; '.join(report.red)}"
    return [Event("base", detail, run=replace(at.run, proof=proof))]


def limited(at: Position, report: Limited, evidence: Evidence) -> list[Event]:
    until = max(report.until, at.run.paused.get(report.harness, 0))
    return [Event("limited", report.harness, run=replace(at.run, paused={**at.run.paused, report.harness: until}))]


def elapsed(at: Position, report: Elapsed, evidence: Evidence) -> list[Event]:
    run = replace(at.run, seconds=at.run.seconds + report.seconds, halted=report.halted)
    if report.halted:
        return [Event("halted", report.halted, run=run)]
    return [Event("ended" if report.ended else "ticked", run=run)]


def park(at: Position, report: Park, evidence: Evidence) -> list[Event]:
    if at.run.autonomy == "autonomous":
        raise Refusal("An autonomous run can't be parked.", "`swarm stop` ends it, and `swarm run` goes on later.")
    if at.done:
        raise Refusal("The run is over; there is nothing to park.")
    return [Event("parked", report.note, run=replace(at.run, parked=report.note, resuming=None))]


def resume(at: Position, report: Resume, evidence: Evidence) -> list[Event]:
    note = at.run.resuming if at.run.parked is None else at.run.parked
    resumed = Event("resumed", run=replace(at.run, parked=None, resuming=note, persona_due=True, halted=""))
    # After a halt the conductor chooses again, so that a harness that stays broken can't strand the run.
    stranded = (step for step in at.state.steps.values() if at.run.halted and step.delegated and not step.leases)
    return [resumed, *(Event("recalled", "", replace(step, delegated=None)) for step in stranded)]
