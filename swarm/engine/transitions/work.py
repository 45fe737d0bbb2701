"""A step's way from its lease through support and review to the landing queue."""

from collections import Counter
from dataclasses import replace

from swarm.engine.position import Position, Refusal
from swarm.engine.reports import Delegate, Evidence, Finished, Housed, Leased, Refund
from swarm.engine.state import Event, Remark, Step
from swarm.engine.transitions.moves import (
    FEEDBACK_BYTES,
    charged,
    ended,
    held,
    next_turn,
    to_lead,
    toward_landing,
    with_units,
)
from swarm.text import abridged, tail

MOST_QUESTIONS = 20  # per step, so that asking can't stand in for working
MOB_ROUNDS = 2


def _open_step(at: Position, stage: str, unit: str) -> Step:
    step = at.step(stage, unit)
    if at.run.parked is not None or at.run.resuming is not None:
        raise Refusal("The run is parked.", "Run `swarm resume`, and answer its question.")
    if at.stance_open(step) or not any(step.key == other.key for other in at.open_steps(stage)):
        state = "not ready" if step.state == "pending" else step.state
        raise Refusal(f"{at.name(step)} is {state}.", "Run `swarm next` for what is due.")
    return step


def leased(at: Position, report: Leased, evidence: Evidence) -> list[Event]:
    step = _open_step(at, report.stage, report.unit)
    if report.agent in step.leases or report.agent not in at.agents_due(step):
        raise Refusal(f"It is not {report.agent}'s turn at {at.name(step)}.")
    step = replace(step, leases={**step.leases, report.agent: at.state.sequence}, conflicted=False)
    return [Event("started", f"{report.agent} ({step.turn}), attempt {step.failures + 1}", step)]


def delegate(at: Position, report: Delegate, evidence: Evidence) -> list[Event]:
    steps = [at.step(*key) for key in report.steps]
    due = (step for step in steps if step.state == "pending" and not step.delegated and at.unblocked(step))
    return [Event("delegated", "", replace(step, delegated="step" if report.whole else "turn")) for step in due]


def housed(at: Position, report: Housed, evidence: Evidence) -> list[Event]:
    step = replace(at.step(report.stage, report.unit), workspace=report.workspace)
    if not report.by_hand:
        return [Event("housed", report.workspace, step)]
    if step.state not in ("failed", "held"):
        raise Refusal(f"{at.name(step)} is neither failed nor held.", "`swarm cancel` stops it first.")
    if not at.unblocked(step):
        raise Refusal(f"{at.name(step)} waits for work that comes before it.", "`swarm status` shows which.")
    reason = f"A person is working on it in {report.workspace}. `swarm open {at.name(step)} --done` hands it back."
    return [held(replace(step, turn="lead"), "opened", reason)]


def refund(at: Position, report: Refund, evidence: Evidence) -> list[Event]:
    events = []
    for key, count in Counter(report.steps).items():
        step = at.state.steps[key]
        step = replace(step, state="pending", reason="") if step.state == "failed" else step
        events.append(Event("refunded", "", replace(step, failures=max(step.failures - count, step.forgiven))))
    return events


def finished(at: Position, report: Finished, evidence: Evidence) -> list[Event]:
    if report.lease is None:
        return _from_outside(at, report, evidence)
    step = at.state.steps[report.stage, report.unit]
    step = replace(step, calls=(*step.calls, report.spend) if report.spend else step.calls)
    if step.leases.get(report.agent) != report.lease:
        return [Event("recalled", "its agent was stopped, and its work is saved", step)]
    step = replace(step, leases={a: lease for a, lease in step.leases.items() if a != report.agent}, workspace="")
    if report.outcome == "interrupted" or not at.find(*step.key):
        return [Event("interrupted", report.text, step)]
    if report.outcome == "failed":
        return [_failure(at, step, report.text, *evidence.remarks)]
    return _judged(at, step, report.agent, report, evidence)


def _from_outside(at: Position, report: Finished, evidence: Evidence) -> list[Event]:
    """A conductor's or a person's report. One that falls short is refused, and spends nothing."""
    step = at.step(report.stage, report.unit)
    if step.hold == "opened":
        step = replace(to_lead(step, ""), forgiven=step.failures, conflicts=0, objections=0)
    elif _open_step(at, report.stage, report.unit).leases:
        raise Refusal(f"A worker is busy with {at.name(step)}.", "Run `swarm next`.")
    agent = report.agent or at.agents_due(step)[0]
    if agent not in at.agents_due(step):
        raise Refusal(f"It is not {agent}'s turn at {at.name(step)}.", "Run `swarm next`.")
    if report.verdict and step.turn == "lead":
        raise Refusal(f"{at.name(step)} is not up for review.", "Run `swarm next`.")
    if faults := _faults(at, step, report, evidence):
        raise Refusal("\n".join(faults[:30]), "Mend that and report again.")
    kept = step.workspace if report.outcome == "asked" else ""
    return _judged(at, replace(step, workspace=kept, delegated=None), agent, report, evidence)


def _faults(at: Position, step: Step, report: Finished, evidence: Evidence) -> list[str]:
    stage = at.route.stages[step.stage]
    if report.outcome == "asked":
        return [] if _new_questions(step, report) else [f"Only a lead may ask, up to {MOST_QUESTIONS} new questions."]
    if step.turn == "reviewer":
        return [] if report.verdict else ["The review gave no verdict: it must be READY or NOT-READY."]
    if report.outcome == "skipped":
        if step.turn != "lead" or not at.may_skip(stage):
            return [f"{stage.slug} can't be skipped: only the lead of a CONDITIONAL stage may skip it."]
        return [] if report.text.strip() else ["A skip needs a reason."]
    # A correction to work that has landed may well touch only its documents.
    must_change = step.turn == "lead" and stage.workspace_requires and not (step.commits and stage.produces)
    if must_change and not evidence.files:
        where = f" in {step.workspace}" if step.workspace else ""
        return [*evidence.faults, f"No source was changed{where}, and this step must."]
    return list(evidence.faults)


def _new_questions(step: Step, report: Finished) -> Step | None:
    known = {asked.question for asked in step.questions}
    new = [replace(asked, answer=None, assumed=False) for asked in report.questions if asked.question not in known]
    room = MOST_QUESTIONS - len(step.questions)
    return replace(step, questions=(*step.questions, *new[:room])) if new and room and step.turn == "lead" else None


def _failure(at: Position, step: Step, *causes: str) -> Event:
    cause = "\n".join(causes)
    return charged(at, replace(step, feedback=abridged(cause, FEEDBACK_BYTES)), cause)


def _judged(at: Position, step: Step, agent: str, report: Finished, evidence: Evidence) -> list[Event]:
    faults = _faults(at, step, report, evidence)
    asking = _new_questions(step, report)
    if asking and (faults or report.outcome == "asked"):
        return [Event("asked", asking.questions[-1].question, asking)]
    if faults:
        said = [f"The agent said: {tail(report.text, 1500)}"] if report.text else []
        return [_failure(at, step, *faults[:30], *said, *evidence.remarks)]
    step = asking or step
    if report.outcome == "skipped" and step.turn == "lead":
        return [Event("skipped", report.text, ended(step, report.text, skipped=True))]
    if step.turn == "reviewer":
        return [_reviewed(at, step, report)]
    if step.turn == "support":
        return [_advised(at, step, agent, report, evidence)]
    events = []
    if report.scope in at.graph.intent_scopes and not at.run.scope:
        events.append(Event("proposed", report.scope, run=replace(at.run, proposal=report.scope)))
    return [*events, *with_units(at, evidence.units), _drafted(at, step, report, evidence)]


def _drafted(at: Position, step: Step, report: Finished, evidence: Evidence) -> Event:
    stage = at.route.stages[step.stage]
    lands = stage.writes_source and bool(evidence.files)
    remarks = list(evidence.remarks)
    if evidence.files and not lands:
        remarks.append(f"Source was changed in a stage that may not. It did not land, and is on {at.run.ref(step.id)}.")
    still_true = step.remarks if step.commits else ()
    step = replace(
        step,
        summary=tail(report.text, 2000) or step.summary,
        documents=evidence.documents,
        work=evidence.work if lands else "",
        files=evidence.files[:50] if lands else step.files,
        suspects=evidence.suspects,
        remarks=tuple(dict.fromkeys((*still_true, *map(Remark, remarks)))),
        feedback="",
    )
    if stage.mode != "inline" and stage.support_agents and step.support_due:
        return Event("drafted", step.summary, replace(next_turn(step, "support"), support_due=0))
    return _to_review(at, step)


def _advised(at: Position, step: Step, agent: str, report: Finished, evidence: Evidence) -> Event:
    stage = at.route.stages[step.stage]
    again = stage.mode == "mob" and report.verdict == "NOT-READY" and step.support_rounds + 1 < MOB_ROUNDS
    step = replace(step, heard=(*step.heard, agent), support_due=step.support_due or int(again), feedback="")
    if stage.mode == "pipeline":
        step = replace(next_turn(step, "support"), heard=step.heard, documents=evidence.documents)
    if at.agents_due(step):
        return Event("advised", agent, step)
    step = replace(step, support_rounds=step.support_rounds + 1)
    if stage.mode == "pipeline":
        return _to_review(at, step)
    return Event("advised", agent, to_lead(step, ""))


def _to_review(at: Position, step: Step) -> Event:
    if at.route.stages[step.stage].reviewer:
        return Event("drafted", step.summary, next_turn(step, "reviewer"))
    return toward_landing(step)


def _reviewed(at: Position, step: Step, report: Finished) -> Event:
    if report.verdict == "READY":
        return toward_landing(replace(step, reviewed=True))
    findings = "\n".join(f"- {finding}" for finding in report.findings or [report.text or "(none given)"])
    findings = f"The reviewer found it NOT-READY:\n{tail(findings, 5000)}"
    step = replace(step, objections=step.objections + 1, findings=findings)
    if step.objections >= at.route.stages[step.stage].reviewer_max_iterations:
        return held(step, "review", findings)
    return Event("not-ready", findings, to_lead(step, findings))
