"""Random runs: graphs drawn by hypothesis, and everything that agents, machines and people can do to them."""

from contextlib import suppress

from hypothesis import strategies as st

from swarm.engine import reports as r
from swarm.engine.asks import agent_asks, open_asks
from swarm.engine.graph import ORCHESTRATOR, PLAN_SCOPE
from swarm.engine.state import Question
from swarm.engine.units import Unit
from swarm.errors import SwarmError
from tests.engine.world import World, graph_of, shipped, stage


def random_units(dice):
    names = sorted(dice.sample("abcdef", dice.randint(1, 5)))
    made = [
        Unit(
            name=name,
            task=dice.choice(["", "", "", "Otherwise."]),
            kind=dice.choice([None, "service", "ui", "spec"]),
            depends_on=[before for before in names[:index] if dice.random() < 0.4],
            check=dice.choice([None, "true"]),
            exclusive=dice.choice([(), (), ("db",)]),
        )
        for index, name in enumerate(names)
    ]
    return tuple(dice.sample(made, len(made)))


def random_graph(dice):
    stages = []
    for slug in ("one", "plan", "two", "three", "four", "five"):
        per_unit, mode = len(stages) > 1 and dice.random() < 0.6, dice.choice(["inline", "subagent", "pipeline", "mob"])
        stages.append(
            stage(
                slug,
                reads=[earlier.slug for earlier in stages if dice.random() < 0.5],
                per_unit=per_unit,
                kinds=("service",) * (per_unit and dice.random() < 0.3),
                mode=mode,
                support_agents=("first", "second"),
                reviewer=dice.choice([None, "critic"]),
                gate=dice.random() < 0.7,
                execution=dice.choice(["ALWAYS", "CONDITIONAL"]),
                workspace_requires=len(stages) > 1 and dice.random() < 0.5,
                deploys=len(stages) > 2 and dice.random() < 0.3,
            )
        )
    return graph_of(*stages, few=[each.slug for each in dice.sample(stages, 3)])


@st.composite
def runs(draw):
    """A world that has not begun, and the dice for what will happen to it."""
    dice = draw(st.randoms(use_true_random=True))
    kind = dice.choice(["plan", "random", "random", "shipped"])
    graph = shipped() if kind == "shipped" else random_graph(dice)
    scope = PLAN_SCOPE if kind == "plan" else dice.choice([*graph.intent_scopes, ""])
    new, conducted = dice.random() < 0.3, kind != "plan" and dice.random() < 0.5
    run = {"new_project": new, "brownfield": not new, "autonomy": dice.choice([None, None, "autonomous"])}
    return World(graph, random_units(dice), scope, conducted=conducted, **run), dice


class Mishaps:
    """Each method is one thing that can happen. Many don't fit the moment, and are refused."""

    def __init__(self, world, dice):
        self.world, self.dice = world, dice

    def play(self, after_each=lambda: None):
        world, dice = self.world, self.dice
        moves = [move for name, move in vars(Mishaps).items() if name.startswith("do_")]
        calm = dice.choice([0.5, 0.8, 0.95])
        for _ in range(dice.randint(10, 300 if world.graph is shipped() else 120)):
            if dice.random() < calm:
                world.follow_policy(attended=dice.random() < 0.8)
                if not world.at.done:
                    world.follow(world.next())
            else:
                with suppress(SwarmError, NothingFits):
                    dice.choice(moves)(self)
            after_each()

    def pick(self, choices):
        if not (choices := list(choices)):
            raise NothingFits
        return self.dice.choice(choices)

    def some_step(self):
        steps = list(self.world.at.all_steps())
        begun = [step for step in steps if step.key in self.world.state.steps]
        return self.pick(self.dice.choice([steps, begun]))

    def open_step(self):
        return self.pick(step for slug in self.world.at.steps for step in self.world.at.open_steps(slug))

    def outcome(self):
        asked = {"questions": [Question(f"Which of {self.dice.random()}?", "this")]}
        return self.dice.choice(
            [
                {"outcome": "skipped", "text": "Not needed."},
                {"outcome": "asked", **asked},
                asked,
                {"verdict": "NOT-READY"},
                {"verdict": "NOT-READY"},
                {"found": {"faults": ("It is missing.",)}},
                {"found": {"suspects": {"key.pem": "blob"}}},
            ]
        )

    def do_start_all(self):
        for directive in self.world.directives(conductor=False):
            for turn in getattr(directive, "run_stages", [directive] if hasattr(directive, "brief") else []):
                if turn.gate != "unresolved":
                    with suppress(SwarmError):
                        self.world.lease(turn.stage, turn.unit or "", turn.agent)

    def do_start_any(self):
        self.world.lease(*self.some_step().key)

    def do_report_any(self):
        self.world.finish(*self.some_step().key)

    def do_report_trouble(self):
        self.world.finish(*self.open_step().key, **self.outcome())

    def do_end_lease(self):
        step, agent, lease = self.pick(self.world.leases())
        how = self.dice.choice([self.outcome(), self.outcome(), {"outcome": "failed"}, {"outcome": "interrupted"}, {}])
        self.world.finish(*step.key, agent=agent, lease=lease, **how)

    def do_fail(self):
        key = self.open_step().key
        for _ in range(self.world.run.attempts):
            self.world.attempt(*key, outcome="failed")

    def do_never_agree(self):
        key = self.open_step().key
        while self.world.step(*key).state == "pending":
            self.world.attempt(*key, verdict="NOT-READY", found={"suspects": {"key.pem": "blob"}})

    def do_house(self):
        step = self.open_step()
        if self.world.run.conducted and not step.leases:
            self.world.send(r.Housed(stage=step.stage, unit=step.unit, workspace="/tree"))

    def do_open(self):
        step = self.some_step()
        self.world.send(r.Housed(stage=step.stage, unit=step.unit, workspace="/tree", by_hand=True))

    def do_delegate(self):
        self.world.send(r.Delegate(steps=[self.open_step().key], whole=self.dice.random() < 0.5))

    def do_bounce(self):
        step, cause = self.pick(self.world.at.queued), self.dice.choice(["conflict", "check", "tests", "tests"])
        self.world.send(r.Bounced(stage=step.stage, unit=step.unit, cause=cause, output="Red.", flagged={"t": "blob"}))

    def do_break_result(self):
        if self.world.at.finished:
            step = self.pick(step for step in self.world.at.all_steps() if step.commits and step.state == "done")
            self.world.send(r.Verified(problem="Red.", culprit=step.key, check="true"))

    def do_crash(self):
        world, run = self.world, self.world.run
        if queued := world.at.queued:
            world.announce(self.dice.sample(queued, len(queued)))
            with suppress(SwarmError, NothingFits):
                self.dice.choice([self.do_cancel, self.do_retry, lambda: None])()
            world.send(self.dice.choice([r.Advanced(), r.Advancing(landings=())]))
        conducted = run.conducted != (run.scope != PLAN_SCOPE and self.dice.random() < 0.2)
        world.send(r.Began(conducted=conducted, attempts=2, conflicts=1, options=run.options, proof=run.proof))

    def do_reject(self):
        gate = self.pick(self.world.at.gates)
        some = [step.unit for step in gate.steps if self.dice.random() < 0.5]
        self.world.send(r.Reject(stage=gate.stage, unit=gate.unit, note="Change it.", units=some))

    def do_answer(self):
        world = self.world
        earlier = [ask for step in world.at.all_steps() for ask, _ in agent_asks(step)]
        ask = self.pick([*open_asks(world.at, world.documents), *earlier])
        world.answer(ask.id, self.dice.choice([*ask.options, *ask.options, "that"]))

    def do_edit(self):
        self.world.write(self.pick(self.world.documents))
        self.do_answer()

    def do_retry(self):
        step = self.some_step()
        self.world.send(r.Reopen(stage=step.stage, unit=step.unit, note=self.dice.choice(["", "Otherwise."])))

    def do_cancel(self):
        self.world.send(r.Cancel(steps=[self.some_step().key], skip=self.dice.random() < 0.5))

    def do_revert(self):
        step = self.pick(step for step in self.world.at.all_steps() if step.commits)
        self.world.send(r.Revert(stage=step.stage, unit=step.unit, work="undoing"))

    def do_jump(self):
        self.world.send(r.Jump(stage=self.some_step().stage))

    def do_change_scope(self):
        self.world.send(r.Reshape(scope=self.pick(self.world.graph.intent_scopes)))

    def do_switch_stage(self):
        slugs = [slug for slug, each in self.world.graph.stages.items() if each.lead_agent != ORCHESTRATOR]
        self.world.send(r.Reshape(stages={self.dice.choice([self.pick(slugs), self.some_step().stage]): self.coin()}))

    def do_change_autonomy(self):
        self.world.send(r.Reshape(autonomy="gated" if self.coin() else "autonomous"))

    def do_replan(self):
        self.world.planned = random_units(self.dice)
        if self.world.run.scope == PLAN_SCOPE:
            self.world.send(r.Replanned(units=self.world.planned))

    def do_park(self):
        self.world.send(r.Park(note="Later."))
        if self.coin():
            self.world.send(r.Resume())
            if self.coin():
                self.world.answer("resume", self.pick(["redo", "jump", "fresh"]))

    def coin(self):
        return self.dice.random() < 0.5


class NothingFits(Exception):
    pass
