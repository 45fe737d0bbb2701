"""A run in memory: the engine, with make-believe documents, agents and commits around it."""

import shlex
from functools import cache, reduce
from itertools import count
from pathlib import Path

from swarm.catalog import load_graph
from swarm.engine import paths
from swarm.engine import reports as r
from swarm.engine.decide import decide
from swarm.engine.facts import Facts
from swarm.engine.graph import PLAN_SCOPE, UNIT_FILE, Agent, Artifact, Graph, Input, Scope, Stage
from swarm.engine.names import step_named
from swarm.engine.policy import by_policy
from swarm.engine.position import Position
from swarm.engine.state import Event, Landing, Run, State, apply
from swarm.engine.transitions import transition
from swarm.engine.units import Unit


@cache
def shipped():
    return load_graph(Path(__file__).parent)


def stage(slug, *, reads=(), **fields):
    """A stage that writes one document named after it. The stage `plan` declares the units."""
    folder = f"construction/{{unit}}/{slug}" if fields.get("per_unit") else f"inception/{slug}"
    name = UNIT_FILE if slug == "plan" else slug
    written = Artifact(name=name, path=f"{folder}/{name}.md", kinds=fields.pop("kinds", ()))
    inputs = [Input(producer=read, artifact=UNIT_FILE if read == "plan" else read) for read in reads]
    known = {"name": slug.title(), "phase": "inception", "file": f"{slug}.md", "body": f"Do {slug}."}
    return Stage(slug=slug, **known | {"produces": [written], "consumes": inputs} | fields)


def graph_of(*stages, **scopes):
    """The scope `all` has every stage, and `units` builds a plan."""
    build = stage("build", per_unit=True, workspace_requires=True, gate=False, produces=())
    members = {"all": [each.slug for each in stages], PLAN_SCOPE: ["build"], **scopes}
    return Graph(
        stages={each.slug: each for each in (*stages, build)},
        scopes={name: Scope(name=name, stages=slugs) for name, slugs in members.items()},
        agents={name: Agent(name=name) for name in ("developer", "critic", "first", "second")},
        conductor_persona="You conduct.",
    )


def units(**prerequisites):
    return tuple(Unit(name=name, depends_on=before.split()) for name, before in prerequisites.items())


class World:
    def __init__(self, graph, planned=(), scope="all", **run):
        self.graph, self.planned = graph, planned
        began = Run("run", "/repo", "base", "base", scope=scope, **run)
        self.events = [Event("created", run=began, units=planned if scope == PLAN_SCOPE else ())]
        self.state = apply(State(began), self.events[0])
        self.at = Position(graph, self.state)
        self.documents = {}
        self.watchers = []  # each is called with the position before a report, the report, and the position after
        self._serial = count(1)

    @property
    def run(self):
        return self.state.run

    def step(self, slug, unit=""):
        return self.at.step(slug, unit)

    def send(self, report, **evidence):
        found = r.Evidence(**{"documents": dict(self.documents)} | evidence)
        before, events = self.at, transition(self.graph, self.state, report, found)
        self.events += events
        self.state = reduce(apply, events, self.state)
        self.at = Position(self.graph, self.state)
        for watcher in self.watchers:
            watcher(before, report, self.at)
        return [event.name for event in events]

    def facts(self, **facts):
        return Facts(**{"documents": dict(self.documents), "conductor": self.run.conducted} | facts)

    def directives(self, **facts):
        return list(decide(self.graph, self.state, self.facts(**facts)))

    def next(self, **facts):
        return next(decide(self.graph, self.state, self.facts(**facts)), None)

    def open(self):
        return [self.at.name(step) for slug in self.at.steps for step in self.at.open_steps(slug)]

    def write(self, path):
        self.documents[path] = f"version-{next(self._serial)}"

    def lease(self, slug, unit="", agent=""):
        agent = agent or self.at.agents_due(self.step(slug, unit))[0]
        self.send(r.Leased(stage=slug, unit=unit, agent=agent))
        return {"agent": agent, "lease": self.step(slug, unit).leases[agent]}

    def finish(self, slug, unit="", outcome="completed", found=None, **claims):
        """One turn, done well unless `claims` or `found` say otherwise."""
        step, declared, evidence = self.at.find(slug, unit), self.graph.stages[slug], {"documents": {}}
        if step and step.turn == "reviewer":
            claims.setdefault("verdict", "READY")
        elif step and outcome == "completed":
            outputs = paths.outputs(self.at, step)
            evidence["documents"] = dict.fromkeys(outputs, f"version-{next(self._serial)}")
            if any(artifact.name == UNIT_FILE for artifact in outputs.values()):
                evidence["units"] = self.planned
            if declared.workspace_requires:
                evidence |= {"work": f"work-{next(self._serial)}", "files": (f"{step.id}.py",)}
        report = r.Finished(stage=slug, unit=unit, outcome=outcome, **claims)
        names = self.send(report, **evidence | (found or {}))
        self.documents |= evidence["documents"] if "recalled" not in names else {}
        return names

    def attempt(self, slug, unit="", **how):
        return self.finish(slug, unit, **self.lease(slug, unit), **how)

    def announce(self, steps):
        self.send(r.Advancing(landings=[Landing(*step.key, f"commit-{next(self._serial)}") for step in steps]))

    def land(self, steps=None):
        self.announce(steps or self.at.queued)
        return self.send(r.Advanced())

    def build(self, slug, unit=""):
        self.attempt(slug, unit)
        self.land()

    def approve(self, slug, unit="", by="person", **fields):
        return self.send(r.Approve(stage=slug, unit=unit, by=by, **fields))

    def pass_stage(self, slug):
        self.finish(slug)
        self.approve(slug)

    def answer(self, ask, value, by="person"):
        return self.send(r.Answer(id=ask, value=value, by=by))

    def follow_policy(self, attended=True):
        while report := next(by_policy(self.at, self.documents, attended=attended), None):
            self.send(report)

    def leases(self):
        return [(step, agent, lease) for step in self.state.steps.values() for agent, lease in step.leases.items()]

    def machine_works(self):
        """What a dispatcher does with no directive: ends a lease, lands the queue or checks the result."""
        if self.run.landing:
            self.send(r.Advanced())
        elif self.leases():
            step, agent, lease = self.leases()[0]
            self.finish(*step.key, agent=agent, lease=lease)
        elif self.at.queued:
            self.land()
        else:
            assert self.at.finished and not self.at.done, f"stuck: {self.state}"
            self.send(r.Verified())

    def take_turn(self, turn):
        if turn.gate == "unresolved":
            self.send(r.Stance(stance="on"))
        elif self.step(turn.stage, turn.unit or "").leases:
            self.machine_works()
        elif self.run.conducted:
            self.finish(turn.stage, turn.unit or "", agent=turn.agent)
        else:
            self.lease(turn.stage, turn.unit or "", turn.agent)

    def follow(self, directive, deploy="skip"):
        """Do what the directive offers, and nothing that only a reader of the state could know."""
        match directive and directive.kind:
            case "run-stage" | "dispatch-subagent":
                self.take_turn(directive)
            case "invoke-swarm" if directive.run_stages:
                self.take_turn(directive.run_stages[0])
            case "invoke-swarm":
                self.machine_works() if self.leases() else self.lease(directive.stage, directive.units[0])
            case "present-gate" if "approved" in directive.options:
                self.approve(directive.stage, directive.unit or "")
            case "present-gate":
                self.send(r.Reject(stage=directive.stage, unit=directive.unit or "", note="Take it back."))
            case "ask":
                self.answer(directive.id, deploy if directive.id.startswith("deploy:") else directive.default)
            case "parked":
                self.send(r.Resume())
            case "error":
                _, verb, name, *_ = shlex.split(directive.message.split("`")[-2])
                assert verb == "retry"
                step = step_named(self.at, name)
                self.send(r.Reopen(stage=step.stage, unit=step.unit, note="Try again."))
            case "print" if "land" in directive.command:
                self.send(r.Merged(tip=self.run.tip, detail=""))
            case _:
                self.machine_works()

    def run_until(self, kind="done", limit=3000, deploy="skip", **fields):
        for _ in range(limit):
            self.follow_policy()
            directive = self.next()
            if directive and directive.kind == kind and all(getattr(directive, k) == v for k, v in fields.items()):
                return directive
            assert not (directive and directive.kind == "done"), f"done before any {kind} with {fields}"
            self.follow(directive, deploy)
        raise AssertionError(f"no {kind} after {limit} directives; the last was {directive}")
