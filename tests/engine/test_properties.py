"""What holds in every run, whatever happens in it. Each property is tried on a few runs, and on many when slow."""

import copy
import tempfile
from functools import reduce
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from swarm.engine import reports as r
from swarm.engine.decide import decide
from swarm.engine.policy import by_policy
from swarm.engine.state import State, apply
from swarm.engine.status import run_state, stage_states, unit_states
from swarm.journal import Journal
from tests.engine.mishaps import Mishaps, runs


def watched(world, dice, watcher):
    world.watchers.append(watcher)
    Mishaps(world, dice).play()
    world.run_until("done")


def started(before, report):
    """The step on which the report begins, or ends, a turn that no lease had covered."""
    outside = isinstance(report, r.Finished) and report.lease is None
    by_hand = isinstance(report, r.Housed) and report.by_hand
    if outside or by_hand or isinstance(report, r.Leased):
        step = before.step(report.stage, report.unit)
        return None if step.leases or step.hold == "opened" else step
    return None


def no_unit_starts_before_its_prerequisites_have_landed(world, dice):
    def watch(before, report, after):
        if step := started(before, report):
            due = list(before.route.units[step.unit].depends_on) if step.unit else []
            for name in due:
                prerequisite = before.step(step.stage, name)
                if prerequisite.state == "skipped":
                    due += before.route.units[name].depends_on
                else:
                    assert prerequisite.state == "done"
                    assert prerequisite.commits or not world.graph.stages[step.stage].workspace_requires
            for slug in before.route.after[step.stage]:
                own = before.find(slug, step.unit) if step.unit else None
                assert all(each.state in ("done", "skipped") for each in ([own] if own else before.steps[slug]))

    watched(world, dice, watch)


def every_state_has_a_way_out(world, dice):
    Mishaps(world, dice).play(lambda: (run_state(world.at, False), stage_states(world.at), unit_states(world.at, True)))
    world.run_until("done")
    assert run_state(world.at, live=False) == "done"
    assert set(stage_states(world.at).values()) <= {"completed", "skipped"}


def the_dispatcher_is_offered_only_work_that_it_may_start(world, dice):
    def check():
        for directive in world.directives(conductor=False):
            for turn in getattr(directive, "run_stages", [directive] if hasattr(directive, "brief") else []):
                if turn.gate != "unresolved":
                    trial = copy.copy(world)
                    trial.events = []
                    assert trial.lease(turn.stage, turn.unit or "", turn.agent)

    Mishaps(world, dice).play(check)


def replaying_the_journal_gives_the_stored_state(world, dice):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "journal.sqlite")
        journal = Journal.create(path, world.graph, world.events)
        Mishaps(world, dice).play(lambda: journal.write(lambda state: world.events[state.sequence :]))
        journal.close()
        stored = Journal(path)
        events = list(stored.events())
        stored.close()
    assert reduce(apply, events, State(events[0].run)) == stored.state == world.state
    assert list(decide(stored.graph, stored.state, world.facts())) == world.directives()


def decide_repeats_itself(world, dice):
    def check():
        # A copy of the graph defeats the remembered route, and the steps' order must not matter.
        shuffled = dict(dice.sample(list(world.state.steps.items()), len(world.state.steps)))
        twin = State(world.run, world.state.units, shuffled, world.state.sequence)
        assert world.directives() == list(decide(world.graph.model_copy(), twin, world.facts())) == world.directives()

    Mishaps(world, dice).play(lambda: dice.random() < 0.3 and check())


def policy_never_lifts_a_hold(world, dice):
    def check():
        held = {step.key for step in world.at.all_steps() if step.state == "held"}
        for report in by_policy(world.at, world.documents, attended=False):
            if isinstance(report, r.Approve):
                assert world.run.autonomy == "autonomous"
                assert not any(report.stage == stage and report.unit in (unit, "") for stage, unit in held)

    Mishaps(world, dice).play(check)


def only_a_person_starts_a_deploying_stage(world, dice):
    allowed = set()

    def watch(before, report, after):
        if isinstance(report, r.Answer) and report.id.startswith("deploy:"):
            assert report.by != "policy"
            allowed.update([report.id.removeprefix("deploy:")] * (report.value == "run"))
        made_stale = (event.step.stage for event in world.events[before.state.sequence :] if event.name == "stale")
        allowed.difference_update(made_stale)
        if (step := started(before, report)) and not isinstance(report, r.Housed):
            assert step.stage in allowed or not world.graph.stages[step.stage].deploys

    world.watchers.append(watch)
    Mishaps(world, dice).play()
    for _ in range(2):
        world.run_until("done", deploy="run")
        world.send(r.Jump(stage=next(iter(world.at.steps)))) if world.at.steps else None


def changing_course_loses_no_progress(world, dice):
    def watch(before, report, after):
        if isinstance(report, r.Reshape) and before.run.scope:
            for step in before.all_steps():
                if step.documents or step.commits or step.work or step.leases:
                    assert after.find(*step.key) == step
        if isinstance(report, r.Advanced):
            for landing in before.run.landing:
                reverted = before.state.steps[landing.stage, landing.unit].reverting
                assert reverted or landing.commit in after.state.steps[landing.stage, landing.unit].commits

    watched(world, dice, watch)


def nobody_due_is_passed_over(world, dice):
    """A step that is done has had its support and its review, or a person let it past."""

    def watch(before, report, after):
        if isinstance(report, r.Finished) and (step := after.find(report.stage, report.unit)):
            stage, was = world.graph.stages[step.stage], before.step(*step.key)
            if step.state in ("done", "queued") and was.state == "pending":
                assert step.reviewed or not stage.reviewer
                assert step.support_rounds or stage.mode == "inline" or not stage.support_agents

    watched(world, dice, watch)


@pytest.mark.parametrize("examples", [25, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "claim",
    [
        no_unit_starts_before_its_prerequisites_have_landed,
        every_state_has_a_way_out,
        the_dispatcher_is_offered_only_work_that_it_may_start,
        replaying_the_journal_gives_the_stored_state,
        decide_repeats_itself,
        policy_never_lifts_a_hold,
        only_a_person_starts_a_deploying_stage,
        changing_course_loses_no_progress,
        nobody_due_is_passed_over,
    ],
)
def test_in_any_run(claim, examples):
    how = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}

    @settings(max_examples=examples, phases=[Phase.generate], report_multiple_bugs=False, **how)
    @given(runs())
    def holds(run):
        claim(*run)

    holds()
