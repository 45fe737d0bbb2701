"""The questions that are open for a person. They follow from the state, so none is asked twice."""

import re
from collections.abc import Iterator, Mapping

from swarm.engine import briefing
from swarm.engine.directives import Ask
from swarm.engine.position import Position
from swarm.engine.route import SCOPE_STAGE
from swarm.engine.state import Step


def open_asks(at: Position, documents: Mapping[str, str]) -> Iterator[Ask]:
    run = at.run
    if run.resuming is not None:
        note = f"The run was parked with the note: {run.resuming}\n" if run.resuming else ""
        question = f"{note}Continue, redo the current stage, jump to another, or start afresh?"
        yield Ask(id="resume", question=question, options=("continue", "redo", "jump", "fresh"), default="continue")
    if not run.scope and (SCOPE_STAGE not in at.steps or at.steps[SCOPE_STAGE][0].state != "pending"):
        why = "".join(f" {step.summary}" for step in at.steps.get(SCOPE_STAGE, ()) if step.summary)
        default = run.proposal or _by_keyword(at)
        question = f"Which scope fits this job? Proposed: {default}.{why}\n{briefing.scope_list(at)}"
        yield Ask(id="scope", question=question, options=at.graph.intent_scopes, default=default)
    if at.autonomy_open:
        question = (
            "The first unit is built. Stop at each remaining gate (gated), or go on without you (autonomous)? "
            "Autonomous approves each stage that passes its guards, review and checks, and takes each question's "
            "default. It still stops for failed or held work, and before a deployment."
        )
        yield Ask(id="autonomy", question=question, options=("gated", "autonomous"), default="gated")
    for slug, steps in at.steps.items():
        if documents and not at.finished and (edited := edited_documents(steps, documents)):
            question = f"Edited since approval: {', '.join(edited[:5])}. Keep what was built on it, or redo that?"
            yield Ask(id=f"edited:{slug}", question=question, options=("keep", "redo"), default="keep", stage=slug)
        if at.needs_clearance(slug) and any(step.state == "pending" and at.unblocked(step) for step in steps):
            question = f"{at.route.stages[slug].name} acts on real environments. Run it, or skip it?"
            yield Ask(id=f"deploy:{slug}", question=question, options=("run", "skip"), default="skip", stage=slug)
        for step in steps:
            if step.questions:
                yield from (ask for ask, answer in agent_asks(step) if answer is None)


def agent_asks(step: Step) -> Iterator[tuple[Ask, str | None]]:
    for number, asked in enumerate(step.questions, 1):
        options = tuple(dict.fromkeys((*asked.options, asked.default)))
        ask = Ask(
            id=f"{step.id}:{number}",
            question=asked.question,
            options=options,
            default=asked.default,
            stage=step.stage,
            unit=step.unit or None,
        )
        yield ask, asked.answer


def edited_documents(steps: list[Step], documents: Mapping[str, str]) -> list[str]:
    approved = (item for step in steps if step.approved for item in step.documents.items())
    return [path for path, digest in approved if documents.get(path) != digest]


def _by_keyword(at: Position) -> str:
    scopes = at.graph.intent_scopes
    hits = [
        (len(word), name)
        for name in scopes
        for word in at.graph.scopes[name].keywords
        if re.search(rf"\b{re.escape(word)}\b", at.run.intent, re.IGNORECASE)
    ]
    if hits:
        return max(hits)[1]
    return "feature" if "feature" in scopes else scopes[0]
