"""What people decide about single steps and gates."""

from dataclasses import replace

from swarm.engine import paths
from swarm.engine.decide import AS_IS_AFTER, gate_options
from swarm.engine.position import Gate, Position, Refusal
from swarm.engine.reports import Approve, Cancel, Evidence, Reject, Reopen, Revert
from swarm.engine.state import Event, Remark, Step
from swarm.engine.transitions.moves import afresh, ended, toward_landing, with_units


def gate_at(at: Position, stage: str, unit: str) -> Gate:
    gates = [gate for gate in at.gates if gate.stage == stage]
    covering = [gate for gate in gates if not gate.held and (not unit or any(s.unit == unit for s in gate.steps))]
    exact = [gate for gate in gates if gate.unit == unit] or covering
    if not exact or at.run.parked is not None:
        waiting = ", ".join(map(at.name, at.gates)) if at.run.parked is None else ""
        hint = f"Waiting: {waiting}." if waiting else "`swarm status` shows where the run stands."
        name = f"{stage}/{unit}" if unit else stage
        raise Refusal(f"{name} is not waiting for approval.", hint)
    return exact[0]


def as_they_stand(at: Position, step: Step, evidence: Evidence) -> dict[str, str]:
    return {path: evidence.documents[path] for path in paths.matching(paths.outputs(at, step), evidence.documents)}


def _with_note(text: str, note: str) -> str:
    return f"{text}: {note}" if note else text


def approve(at: Position, report: Approve, evidence: Evidence) -> list[Event]:
    gate = gate_at(at, report.stage, report.unit)
    if report.by == "policy" and (gate.held or at.run.autonomy != "autonomous"):
        raise Refusal("Only a person can approve this.")
    if evidence.faults:
        raise Refusal("\n".join(evidence.faults), "Mend that and approve again, or send it back with `swarm reject`.")
    if report.as_is and "accepted" not in gate_options(gate):
        raise Refusal(f"Accepting as it is comes after {AS_IS_AFTER} rounds.", "Approve it, or ask for changes.")
    detail = _with_note(f"as it is, by {report.by}" if report.as_is else f"by {report.by}", report.note)
    if step := gate.held:
        if step.hold == "opened":
            raise Refusal(f"{at.name(step)} is open for a person.", "`swarm open NAME --done` hands it back.")
        step = replace(step, accepted=step.accepted | {f"{step.hold}:{p}": blob for p, blob in step.flagged.items()})
        allowed = ", ".join((f"A person allowed it past the {step.hold} hold", *step.flagged)) + "."
        step = replace(step, remarks=(*step.remarks, Remark(allowed, "tests" if step.hold == "tests" else "other")))
        return [*with_units(at, evidence.units), Event("approved", detail, step), toward_landing(step)]
    events = with_units(at, evidence.units)
    for step in gate.steps:
        documents = as_they_stand(at, step, evidence)
        seen = step.seen if report.by == "policy" else documents
        step = replace(step, approved=report.by, documents=documents, seen=seen, notes=())
        events.append(Event("approved", detail, step))
    if gate.skeleton:
        events.append(Event("skeleton", "passed", run=replace(at.run, skeleton="passed")))
    return events


def reject(at: Position, report: Reject, evidence: Evidence) -> list[Event]:
    gate = gate_at(at, report.stage, report.unit)
    if not report.note.strip():
        raise Refusal("A rejection must say what to change.")
    units = report.units or ((report.unit,) if report.unit else ())
    if not gate.steps:
        raise Refusal("Nothing was done here that could be sent back.", "Approve it, or use `swarm retry`.")
    if strangers := set(units) - {step.unit for step in gate.steps}:
        raise Refusal(f"This gate does not cover {', '.join(sorted(strangers))}.")
    # At the skeleton's gate it is the code that gets corrected; `swarm jump` goes further back.
    steps = gate.steps[-1:] if gate.skeleton else [s for s in gate.steps if not units or s.unit in units]
    events = []
    for step in gate.steps:
        seen = as_they_stand(at, step, evidence)
        if step in steps:
            sent_back = replace(afresh(step, report.note), rejections=step.rejections + 1, seen=seen)
            events.append(Event("rejected", report.note, sent_back))
        else:
            events.append(Event("seen", "", replace(step, seen=seen)))
    return events


def reopen(at: Position, report: Reopen, evidence: Evidence) -> list[Event]:
    step = at.step(report.stage, report.unit)
    if step.state in ("pending", "queued", "done") and not report.note.strip():
        raise Refusal(f"{at.name(step)} has not failed.", "To change it all the same, say how with -m.")
    return [Event("reopened", report.note, afresh(step, report.note), run=replace(at.run, problem=""))]


def cancel(at: Position, report: Cancel, evidence: Evidence) -> list[Event]:
    steps = [step for key in report.steps if (step := at.step(*key)).state not in ("done", "skipped")]
    if not steps:
        raise Refusal("That is over already.", "`swarm revert` takes landed work out again.")
    name = "skipped" if report.skip else "cancelled"
    reason = _with_note(f"{name} by a person", report.note)
    return [Event(name, reason, ended(step, reason, skipped=report.skip)) for step in steps]


def revert(at: Position, report: Revert, evidence: Evidence) -> list[Event]:
    step = at.step(report.stage, report.unit)
    if step.state != "done" or not step.commits:
        raise Refusal(f"{at.name(step)} has not landed.")
    return [Event("reverting", "", replace(step, state="queued", reverting=True, work=report.work))]
