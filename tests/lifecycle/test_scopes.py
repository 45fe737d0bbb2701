"""Every shipped scope, from its intent to `done`."""

import pytest

from tests.engine.world import shipped
from tests.lifecycle.flow import INTENT

SCOPES = "bugfix classic enterprise express feature infra mvp poc refactor security-patch workshop".split()  # noqa: SIM905


def cases(*quick):
    every = [(scope, project) for scope in SCOPES for project in ("new", "existing")]
    return [pytest.param(*case, marks=[] if case in quick else [pytest.mark.slow]) for case in every]


def assert_went_through(flow, scope, project):
    stages = [shipped().stages[slug] for slug in shipped().scopes[scope].stages]
    due = {stage.slug: stage.only_on != ("brownfield" if project == "new" else "greenfield") for stage in stages}
    status = flow.status()
    assert status["state"] == "done"
    states = {slug: stage["state"] for slug, stage in status["stages"].items()}
    assert states == {slug: "completed" if runs else "skipped" for slug, runs in due.items()}
    assert not any(call["unreadable"] or len(call["brief"].encode()) > 25_000 for call in flow.calls())
    if "code-generation" in due:
        assert ({"store.sh", "api.sh"} if "units-generation" in due else {"all.sh"}) <= flow.landed_files()
        assert ("`make test`" if project == "new" else "tests/*.sh") in flow.swarm("status").stdout


def test_every_scope_is_listed():
    assert sorted(shipped().intent_scopes) == SCOPES


@pytest.mark.parametrize(("scope", "project"), cases(("express", "new"), ("bugfix", "existing")))
def test_a_conductor_takes_the_scope_to_merged_work(flow, scope, project):
    flow.create_empty() if project == "new" else flow.create()
    flow.conduct(flow.init(scope=scope))
    assert_went_through(flow, scope, project)
    assert flow.landed_files() <= set(flow.git("ls-files").splitlines())


@pytest.mark.parametrize(("scope", "project"), cases(("poc", "new"), ("mvp", "existing")))
def test_an_unattended_run_stops_only_before_deploying(flow, scope, project):
    flow.create_empty() if project == "new" else flow.create()
    for slug in shipped().scopes[scope].stages:
        if shipped().stages[slug].deploys:
            flow.swarm("run", INTENT, "--scope", scope, "--autonomous", exits=3)
            assert flow.status()["waiting"] == [f"deploy:{slug}"] and not flow.calls(stage=slug)
            flow.swarm("approve")
    flow.swarm("run", INTENT, "--scope", scope, "--autonomous")
    assert_went_through(flow, scope, project)
