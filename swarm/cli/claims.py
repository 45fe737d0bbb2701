"""The options of `swarm report`, as the report that they spell."""

from typing import Any

from swarm.cli.decide import decider
from swarm.engine.reports import Answer, Approve, Finished, Reject, Report, Stance
from swarm.engine.state import Question
from swarm.errors import BadInput


def report_of(
    stage: str | None, unit: str, result: str | None, ask: str | None, answer: str | None, **more: Any
) -> Report:
    if more["skeleton_stance"]:
        return Stance(stance=more["skeleton_stance"])
    if ask and answer is not None:
        return Answer(id=ask, value=answer, by=decider())
    if not stage or not (result or more["verdict"]):
        raise BadInput("A report needs --stage with --result or --verdict, --ask with --answer, or --skeleton-stance.")
    if result in ("approved", "accepted", "rejected"):
        if not (words := more["user_input"].strip()):
            raise BadInput("A gate is the person's decision.", "Give their own words with --user-input.")
        if result == "rejected":
            return Reject(stage=stage, unit=unit, note=words)
        return Approve(
            stage=stage, unit=unit, by=decider(), note=words, as_is=result == "accepted", learn=more["learn"]
        )
    if (more["question"] or result == "asked") and not (more["question"] and more["default"]):
        raise BadInput("A question needs --question and --default.")
    questions = [Question(more["question"], more["default"], more["options"])] if more["question"] else []
    known = {name: more[name] for name in ("agent", "text", "verdict", "findings")}
    return Finished.model_validate(
        {"stage": stage, "unit": unit, "outcome": result or "completed", "questions": questions, **known}
    )
