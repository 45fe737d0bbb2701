"""Where a run stands: what is complete, what may start, and what waits at a gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from swarm.engine.graph import PLAN_SCOPE, Depth, Graph, Stage
from swarm.engine.route import route_of
from swarm.engine.state import State, Step
from swarm.errors import SwarmError


class Refusal(SwarmError):
    """The engine does not accept a report in this state. Nothing has changed."""


@dataclass(frozen=True)
class Gate:
    """Something that a person approves or sends back: a stage, the walking skeleton, or one held step."""

    stage: str
    unit: str
    steps: tuple[Step, ...]
    skeleton: bool = False

    @property
    def held(self) -> Step | None:
        return self.steps[0] if self.steps and self.steps[0].state == "held" else None


class Position:
    """Questions about one state. Answers are worked out once."""

    def __init__(self, graph: Graph, state: State) -> None:
        self.graph = graph
        self.state = state
        self.run = state.run
        self.route = route_of(graph, state)

    @cached_property
    def steps(self) -> dict[str, list[Step]]:
        begun = self.state.steps
        return {
            slug: [begun.get(key, blank) for key, blank in blanks.items()] for slug, blanks in self.route.blank.items()
        }

    def all_steps(self) -> Iterator[Step]:
        return (step for steps in self.steps.values() for step in steps)

    def find(self, stage: str, unit: str) -> Step | None:
        blank = self.route.blank.get(stage, {}).get((stage, unit))
        return blank and self.state.steps.get((stage, unit), blank)

    def step(self, stage: str, unit: str) -> Step:
        if step := self.find(stage, unit):
            return step
        if stage not in self.route.stages:
            raise Refusal(f"This run has no stage '{stage}'.", "`swarm status` lists its stages.")
        units = ", ".join(step.unit for step in self.steps[stage][:20])
        raise Refusal(f"'{stage}' has no step for the unit '{unit}'.", f"Give --unit: {units}." if units else "")

    def name(self, step: Step | Gate) -> str:
        """What a person calls a step."""
        if not step.unit:
            return step.stage
        return step.unit if self.run.scope == PLAN_SCOPE else f"{step.stage}/{step.unit}"

    @property
    def depth(self) -> Depth:
        return self.run.depth or (self.graph.scopes[self.run.scope].depth if self.run.scope else "standard")

    @property
    def writes_source(self) -> bool:
        return not self.run.scope or any(stage.writes_source for stage in self.route.stages.values())

    def may_skip(self, stage: Stage) -> bool:
        scope = self.graph.scopes.get(self.run.scope)
        return stage.execution == "CONDITIONAL" or bool(scope and stage.slug in scope.conditional)

    @cached_property
    def worked(self) -> set[str]:
        """Stages in which no work is left."""
        return {slug for slug, steps in self.steps.items() if all(step.settled for step in steps)}

    @cached_property
    def complete(self) -> set[str]:
        return {slug for slug in self.worked if not self._unapproved(slug)}

    def _unapproved(self, slug: str) -> bool:
        gated = self.route.stages[slug].gate
        return gated and any(step.state == "done" and not step.approved for step in self.steps[slug])

    @property
    def finished(self) -> bool:
        return bool(self.run.scope) and len(self.complete) == len(self.steps)

    @property
    def current(self) -> str | None:
        """The first stage that is not complete."""
        return next((slug for slug in self.steps if slug not in self.complete), None)

    @property
    def final_checks(self) -> list[str]:
        """What must pass on the last tip, besides the checks that every landing has passed."""
        landed = {step.unit for step in self.all_steps() if step.commits and step.state == "done"}
        own = (unit.check for unit in self.state.units if unit.check and unit.name in landed)
        writes = any(stage.workspace_requires for stage in self.route.stages.values())
        excused = self.run.proof.excused if writes else ()
        return list(dict.fromkeys((*excused, *own)))

    @property
    def done(self) -> bool:
        return self.finished and (self.run.verified == self.run.tip or not self.final_checks)

    # The walking skeleton

    @property
    def has_skeleton(self) -> bool:
        return bool(self.route.planner and self.route.skeleton_unit and self.route.skeleton_stages)

    @cached_property
    def in_skeleton(self) -> bool:
        return self.has_skeleton and self.run.skeleton == "on"

    def stance_open(self, step: Step) -> bool:
        return self.run.skeleton is None and self.has_skeleton and step.stage in self.route.skeleton_stages

    @property
    def autonomy_open(self) -> bool:
        return self.run.skeleton == "passed" and self.run.autonomy is None and not self.finished

    # Gates

    @cached_property
    def gates(self) -> list[Gate]:
        found = []
        for slug, steps in self.steps.items():
            found += [Gate(slug, step.unit, (step,)) for step in steps if step.state == "held" and not step.asking]
            if self.in_skeleton and slug in self.route.skeleton_stages:
                if slug == self.route.skeleton_stages[-1]:
                    found += self._skeleton_gate()
            elif slug in self.worked and slug not in self.complete:
                found.append(Gate(slug, "", tuple(step for step in steps if step.state == "done")))
        return found

    def _skeleton_gate(self) -> list[Gate]:
        unit = self.route.skeleton_unit or ""
        steps = [self.step(slug, unit) for slug in self.route.skeleton_stages]
        done = tuple(step for step in steps if step.state == "done")
        return [Gate(steps[-1].stage, unit, done, skeleton=True)] if all(step.settled for step in steps) else []

    # Readiness

    def unblocked(self, step: Step) -> bool:
        """Whether all that the step follows is out of its way."""
        route = self.route
        alone = self.in_skeleton and step.stage in route.skeleton_stages
        if alone and step.unit != route.skeleton_unit:
            return False
        for earlier in route.after[step.stage]:
            if earlier in self.complete:
                continue
            barrier = route.stages[earlier].gate and self.run.autonomy != "autonomous" and not alone
            own = self.find(earlier, step.unit) if step.unit and not barrier else None
            if not (own and own.settled):
                return False
        return all(prerequisite.settled for prerequisite in self._prerequisites(step))

    def _prerequisites(self, step: Step) -> Iterator[Step]:
        """The same step of the units that this one builds on, through any that are skipped."""
        due = list(self.route.units[step.unit].depends_on) if step.unit else []
        for name in due:
            yield (prerequisite := self.step(step.stage, name))
            if prerequisite.state == "skipped":
                due += [further for further in self.route.units[name].depends_on if further not in due]

    def needs_clearance(self, slug: str) -> bool:
        return self.route.stages[slug].deploys and slug not in self.run.cleared and not self.run.single

    def open_steps(self, slug: str) -> Iterator[Step]:
        """The steps of a stage on which an agent works, or could now; most urgent first."""
        if slug in self.worked or self.needs_clearance(slug):
            return
        if self.autonomy_open and self.route.stages[slug].per_unit:
            return
        claimed = set(self._resources_in_use)
        for step in self.steps[slug]:
            if step.state != "pending":
                continue
            if self._under_way(step):
                yield step
            elif not step.asking and self.unblocked(step) and self._may_write(step):
                wanted = self.route.units[step.unit].exclusive if step.unit else ()
                if claimed.isdisjoint(wanted):
                    claimed.update(wanted)
                    yield step

    def _under_way(self, step: Step) -> bool:
        """A worktree that a conductor holds is no leave to go on once something ahead of it has been reopened."""
        return bool(step.leases or (step.workspace and not step.asking and self.unblocked(step)))

    @cached_property
    def _resources_in_use(self) -> set[str]:
        return {
            resource
            for unit in self.state.units
            if unit.exclusive
            for slug in self.steps
            if (step := self.find(slug, unit.name)) and (self._under_way(step) or step.state == "queued")
            for resource in unit.exclusive
        }

    def _may_write(self, step: Step) -> bool:
        """In a new project the first source step goes alone, since it lays down what all others build on."""
        if not self.run.new_project or not self.route.stages[step.stage].workspace_requires:
            return True
        return step.key == self._founder

    @cached_property
    def _founder(self) -> tuple[str, str] | None:
        order = {name: index for index, name in enumerate(self.route.units)}
        steps = [
            step
            for step in self.all_steps()
            if self.route.stages[step.stage].workspace_requires
            and (step.state in ("queued", "held") or (step.state == "pending" and self.unblocked(step)))
        ]
        idle = [step.state == "pending" and not (step.leases or step.workspace or step.work) for step in steps]
        ranked = sorted(zip(idle, steps, strict=True), key=lambda pair: (pair[0], order.get(pair[1].unit, 0)))
        return ranked[0][1].key if ranked else None

    def agents_due(self, step: Step) -> list[str]:
        """Who speaks in the step's current turn and has not yet."""
        stage = self.route.stages[step.stage]
        if step.turn == "support":
            due = [agent for agent in stage.support_agents if agent not in step.heard]
            return due[:1] if stage.mode == "pipeline" else due
        return [stage.reviewer if step.turn == "reviewer" and stage.reviewer else stage.lead_agent]

    def dependents(self, step: Step) -> list[Step]:
        """The steps of the units that build on this one's, however indirectly, from its stage on."""
        names = {step.unit}
        while more := {u.name for u in self.state.units if u.name not in names and names & set(u.depends_on)}:
            names |= more
        stages = {slug for slug in self.steps if slug == step.stage or step.stage in self.route.after[slug]}
        return [other for other in self.all_steps() if other.stage in stages and other.unit in names - {step.unit}]

    @cached_property
    def queued(self) -> list[Step]:
        return [step for step in self.all_steps() if step.state == "queued" and not step.asking]

    @property
    def plan_vetted(self) -> bool:
        """Whether a person wrote the units, or a person or reviewer has approved them."""
        if not self.route.planner:
            return True
        return any(s.reviewed or s.approved in ("person", "relayed") for s in self.steps[self.route.planner])
