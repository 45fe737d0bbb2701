"""What the landing queue's results do to a run."""

from dataclasses import replace

from swarm.engine.position import Position, Refusal
from swarm.engine.reports import Advanced, Advancing, Bounced, Evidence, Merged, Verified
from swarm.engine.state import Event, Remark, Step
from swarm.engine.transitions.moves import charged, ended, has_attempt_left, held, to_lead
from swarm.text import abridged

_FIX_OR_EXPLAIN = "Make the tests pass as they were. If they are wrong, keep your edits and say why in your summary."


def _queued(at: Position, stage: str, unit: str) -> Step:
    step = at.step(stage, unit)
    if step.state != "queued" or step.asking:
        raise Refusal(f"{at.name(step)} is not in the landing queue.")
    return step


def advancing(at: Position, report: Advancing, evidence: Evidence) -> list[Event]:
    """The intent to move the branch, so that a crash between the move and its record loses nothing."""
    for landing in report.landings:
        _queued(at, landing.stage, landing.unit)
    return [Event("advancing", run=replace(at.run, landing=report.landings, next_proof=report.proof))]


def advanced(at: Position, report: Advanced, evidence: Evidence) -> list[Event]:
    run, events = at.run, []
    if not run.landing:
        raise Refusal("No landing was announced.")
    for landing in run.landing:
        step = at.state.steps[landing.stage, landing.unit]
        landed = replace(
            step,
            work="",
            commits=(*step.commits, landing.commit),
            remarks=tuple(dict.fromkeys((*step.remarks, *landing.remarks))),
        )
        if step.state != "queued":  # a person steered it between a crash and this reconciliation
            events.append(Event("landed", landing.commit[:10], landed))
        elif step.reverting:
            events += _reverted(at, replace(landed, commits=(), reverting=False))
        else:
            events.append(Event("landed", landing.commit[:10], replace(landed, state="done", delegated=None)))
    proof = run.next_proof or run.proof
    run = replace(run, tip=run.landing[-1].commit, landing=(), proof=proof, next_proof=None)
    return [Event("advanced", run.tip[:10], run=replace(run, new_project=False, problem="")), *events]


def _reverted(at: Position, step: Step) -> list[Event]:
    landing = {(one.stage, one.unit) for one in at.run.landing}
    unstarted = (other for other in at.dependents(step) if other.state != "done" and other.key not in landing)
    reason = f"{at.name(step)} was reverted"
    return [Event("skipped", reason, ended(each, reason, skipped=True)) for each in (step, *unstarted)]


def bounced(at: Position, report: Bounced, evidence: Evidence) -> list[Event]:
    step = _queued(at, report.stage, report.unit)
    if step.reverting:
        why = f"It could not be reverted: {abridged(report.output, 1500)}"
        kept = replace(step, state="done", reverting=False, work="", remarks=(*step.remarks, Remark(why)))
        return [Event("kept", why, kept)]
    if report.cause == "conflict":
        if step.conflicts >= at.run.conflicts:
            return [Event("failed", report.output, ended(step, f"Too many conflicts. {report.output}"))]
        step = replace(to_lead(step, report.output), conflicts=step.conflicts + 1, conflicted=True)
        return [Event("conflict", report.output, step)]
    if report.cause == "check":
        return [charged(at, to_lead(step, report.output), report.output)]
    if step.warned_of_tests or not has_attempt_left(at, step):
        said = f"\nThe agent said: {step.summary}" if step.summary else ""
        return [held(step, "tests", f"{report.output}{said}", report.flagged)]
    step = replace(to_lead(step, f"{report.output}\n{_FIX_OR_EXPLAIN}"), warned_of_tests=True)
    return [charged(at, step, report.output)]


def verified(at: Position, report: Verified, evidence: Evidence) -> list[Event]:
    if not report.problem:
        return [Event("verified", at.run.tip[:10], run=replace(at.run, verified=at.run.tip, problem=""))]
    if report.culprit is None:
        return [Event("red", report.problem, run=replace(at.run, problem=report.problem))]
    step = at.step(*report.culprit)
    step = replace(to_lead(step, report.problem), extra_checks=tuple(dict.fromkeys((*step.extra_checks, report.check))))
    return [charged(at, step, report.problem)]


def merged(at: Position, report: Merged, evidence: Evidence) -> list[Event]:
    return [Event("merged", report.detail, run=replace(at.run, merged=report.tip))]
