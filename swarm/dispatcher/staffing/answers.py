"""Reads an agent's closing answer into a report. Only its structured answer counts, never its prose."""

from typing import Any

from swarm.dispatcher.jobs import Attempted
from swarm.dispatcher.staffing.lease import Lease
from swarm.engine.reports import Finished
from swarm.engine.state import Question
from swarm.text import printable, tail
from swarm.workers.harnesses import adapter_for


def report_of(lease: Lease, attempted: Attempted) -> Finished:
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
    if not isinstance(asked, list):
        return ()
    questions = []
    for entry in asked:
        if isinstance(entry, dict) and entry.get("question"):
            options = tuple(map(_clean, entry["options"]))[:10] if isinstance(entry.get("options"), list) else ()
            default = _clean(entry.get("default", options[0] if options else "Use your own judgment."))
            questions.append(Question(_clean(entry["question"]), default, options))
    return tuple(questions)
