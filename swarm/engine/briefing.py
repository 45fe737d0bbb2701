"""The instructions in a directive. What is the same from call to call comes first, so that providers can cache it."""

from collections.abc import Iterable

from swarm.engine.graph import Stage
from swarm.engine.position import Position
from swarm.engine.route import SCOPE_STAGE
from swarm.engine.state import Question, Step
from swarm.text import abridged, one_line

_DOCUMENTS = """\
Write every required output. Each listed heading must appear as a `## ` heading with something under it; where it \
doesn't apply, say why in a line, or just "None". If an output is already there, revise it: a person may have edited \
it, and their words stand.

Don't stall on a question. Pick a sensible default, write the documents on it, and raise the question when you report: \
one that is only written in a document reaches nobody.

If you learn something that should bind later work on this project, add it as a bullet to the memory file. \
A person may make it a rule."""

_SOURCE = """\
Change source only in the worktree that you were given. Don't commit, stash or switch branches: swarm takes the tree \
as you leave it, runs the checks on it, and lands it only if they pass. Run them yourself first.

Existing tests must pass as they were. Add to them freely, but if one has to be changed or removed, say why in your \
summary: a person will decide."""

_NEW_PROJECT = """\
This is the project's first source, and all later work builds on it. Include a `.gitignore`, the language's usual \
manifest, and at least one passing test that its usual runner finds."""

_REVIEW = """\
Review the work on this stage; the instructions that its author had are above. Change nothing. Read the outputs \
against the inputs and the request. The verdict is READY unless a fault would make later work wrong; if NOT-READY, \
each finding says where the fault is and what would mend it."""

_ADVISE = """\
The lead has drafted this stage; its instructions are above. Read the draft from your own field's side and write one \
file, your contribution, whose first line is `**Collaborator:** {agent}`: what is wrong, what is missing, and what \
you would write in its place. Edit nothing else."""

_CARRY_ON = (
    "The outputs have been drafted. Check them from your own field's side, and correct and complete them in place."
)
_MERGE = (
    "Your colleagues' contributions are among the inputs. Work in what is right, and note what you decline and why."
)

_STANCE = """\
This is one question, not a stage: write nothing. Should the unit {unit} be built first, as a walking skeleton?

- `on`: it alone goes through {stages}, with one gate at the end. The other units wait for that approval.
- `off`: all units go through each stage together, with a gate after each stage.
- `scope-dependent`: the scope decides, and for {scope} that means `{usual}`.

Report `on` or `off` only if the rules{practices} take a side. Otherwise report `scope-dependent`."""


def stance(at: Position, practices: list[str]) -> str:
    return _STANCE.format(
        unit=at.route.skeleton_unit,
        stages=", ".join(at.route.skeleton_stages),
        scope=at.run.scope,
        usual="on" if at.graph.scopes[at.run.scope].skeleton else "off",
        practices="".join(f" or {path}" for path in practices),
    )


def brief(at: Position, step: Step, agent: str) -> str:
    graph, stage = at.graph, at.route.stages[step.stage]
    unit = at.route.units.get(step.unit)
    parts = [f"# You are the {agent} agent", graph.agents[agent].persona, f"# Stage: {stage.name}", stage.body]
    if step.turn == "lead" and at.may_skip(stage):
        parts.insert(0, f"First decide whether {stage.name} applies. If not, skip it with a reason. {stage.condition}")
    if stage.slug == SCOPE_STAGE:
        parts += ["# Scopes", scope_list(at)]
    if stage.produces:
        depth = stage.depth or at.depth
        parts += [f"# Depth: {depth}", graph.depths.get(depth, "")]
    parts += ["# How to work", *_duties(at, stage, step, agent)]
    if unit and unit.kind in graph.templates and stage.workspace_requires:
        parts += [f"# Guidance for a {unit.kind} unit", graph.templates[unit.kind]]
    return "\n\n".join(part.strip() for part in parts if part)


def scope_list(at: Position) -> str:
    return "\n".join(f"- {name}: {at.graph.scopes[name].description}" for name in at.graph.intent_scopes)


def _duties(at: Position, stage: Stage, step: Step, agent: str) -> list[str]:
    if step.turn == "reviewer":
        return [_REVIEW]
    if step.turn == "support":
        return [_CARRY_ON, _DOCUMENTS] if stage.mode == "pipeline" else [_ADVISE.format(agent=agent)]
    duties = [_DOCUMENTS] if stage.produces else []
    required = dict.fromkeys(f"{source.artifact}.md" for source in stage.consumes if source.required)
    if required and "upstream-coverage" in stage.sensors:
        duties.append(
            "Somewhere in your documents, name each of these inputs that you were given, if only to say that it had "
            f"no bearing: {', '.join(required)}."
        )
    if stage.writes_source:
        duties += [_SOURCE, _NEW_PROJECT if at.run.new_project and stage.workspace_requires else ""]
    else:
        duties.append("Read the source as you need to, but don't change it.")
    if stage.mode == "inline" and stage.support_agents:
        views = (f"- {name}: {one_line(at.graph.agents[name].description)}" for name in stage.support_agents)
        duties.append("Before you finish, check your work as each of these would:\n" + "\n".join(views))
    elif step.support_rounds and stage.mode != "pipeline":
        duties.append(_MERGE)
    return duties


def feedback(at: Position, step: Step) -> str:
    """All that the agent must take into account beyond its task."""
    before_units = at.state.steps.get((step.stage, "")) if step.unit else None
    notes = [f"From a person: {note}" for note in (*(before_units.notes if before_units else ()), *step.notes)]
    answers = [_answer(asked) for asked in step.questions if asked.answer is not None]
    latest = [step.feedback]
    if step.turn == "reviewer" and step.findings:
        rounds = at.route.stages[step.stage].reviewer_max_iterations
        latest = [
            f"This is review round {step.objections + 1} of {rounds}. The work has been revised since the last review.",
            step.findings,
            abridged(step.feedback, 1000),
        ]
    return "\n\n".join(filter(None, (*notes, *answers, *latest)))


def _answer(asked: Question) -> str:
    """The agent's own words are cut short, and a person's never."""
    answer = one_line(asked.default, 120) if asked.answer == asked.default else asked.answer
    source = "Nobody was there, so assume" if asked.assumed else "Answer"
    return f"You asked: {one_line(asked.question, 160)}\n{source}: {answer}"


def decisions(at: Position, step: Step) -> list[str]:
    """What was settled in the stages that this step follows. Of other units, only those that it builds on count."""
    units = {"", step.unit, *at.route.units[step.unit].depends_on} if step.unit else None
    earlier = (other for slug in at.route.after[step.stage] for other in at.steps[slug] if other.questions)
    return answers(other for other in earlier if units is None or other.unit in units)


def answers(steps: Iterable[Step]) -> list[str]:
    """A person's come first, so that they are the last to be cut."""
    settled = [(step, asked) for step in steps for asked in step.questions if asked.answer is not None]
    lines = [
        f"{'Assumed, not confirmed' if asked.assumed else 'Confirmed by a person'} ({step.id}): "
        f"{one_line(asked.question, 160)} Answer: {one_line(asked.answer or '', 300)}"
        for step, asked in sorted(settled, key=lambda pair: pair[1].assumed)
    ]
    return within(2000, lines, "answers")


def within(size: int, lines: list[str], what: str) -> list[str]:
    """The first lines, up to `size` bytes, and a count of the rest."""
    for index, line in enumerate(lines):
        if (size := size - len(line.encode())) < 0:
            return [*lines[:index], f"({len(lines) - index} more {what} are in `swarm log`.)"]
    return lines


def prerequisites(at: Position, step: Step) -> tuple[str, ...]:
    """What the units before this one built."""
    names = at.route.units[step.unit].depends_on if step.unit else ()
    built = (at.step(step.stage, name) for name in names[:10])
    return tuple(
        one_line(f"{s.unit}: {one_line(s.summary, 240)} (in {', '.join(s.files[:6])})", 400) for s in built if s.commits
    )
