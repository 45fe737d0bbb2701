"""A queued step as a commit on top of what is ahead of it."""

from dataclasses import dataclass

from swarm.engine.position import Position, Refusal
from swarm.engine.state import Step
from swarm.git import Git
from swarm.text import one_line, printable


@dataclass(frozen=True)
class Candidate:
    step: Step
    parent: str
    commit: str = ""  # empty if it conflicts
    tree: str = ""
    conflicts: tuple[str, ...] = ()


def build(git: Git, at: Position, step: Step, parent: str) -> Candidate:
    tree, conflicts = git.merge(parent, step.work)
    if conflicts:
        return Candidate(step, parent, conflicts=tuple(map(printable, conflicts)))
    return Candidate(step, parent, git.commit(tree, [parent], _message(at, step)), tree)


def undoing(git: Git, at: Position, step: Step) -> str:
    """Work on the tip that takes a landed step's commits out again."""
    if step.state != "done" or not step.commits:
        raise Refusal(f"{at.name(step)} has not landed in this run.")
    work = at.run.tip
    for commit in reversed(step.commits):
        tree, conflicts = git.merge(work, git.commit(f"{commit}^^{{tree}}", [commit], "Its inverse"))
        if conflicts:
            hint = "Revert the later units first, or have an agent undo it with `swarm tell`."
            raise Refusal(f"Later work has changed the same lines, in {one_line(', '.join(conflicts))}.", hint)
        work = git.commit(tree, [at.run.tip], "Revert")
    return work


def _message(at: Position, step: Step) -> str:
    trailers = {"Swarm-Run": at.run.id, "Swarm-Stage": step.stage, "Swarm-Unit": step.unit}
    body = "" if step.reverting else printable(step.summary).strip()
    closing = "\n".join(f"{key}: {value}" for key, value in trailers.items() if value)
    return "\n\n".join(filter(None, (one_line(_subject(at, step), 72), body, closing))) + "\n"


def _subject(at: Position, step: Step) -> str:
    name = step.unit if step.unit and at.route.stages[step.stage].workspace_requires else at.name(step)
    if step.reverting:
        return f"Revert {name}"
    unit = at.route.units.get(step.unit)
    if step.commits:  # a correction
        what = step.notes[-1] if step.notes else step.summary
    elif unit or not at.route.stages[step.stage].workspace_requires:
        what = (unit and unit.task) or step.summary
    else:
        return at.run.intent or name
    what = what.strip().partition("\n")[0]
    return f"{name}: {what}" if what and what != name else name
