"""Kills, hangs and second dispatchers lose nothing and leave nothing running."""

import signal
import sys

import psutil
import pytest

from tests.kit import WRITE, eventually

DAEMON = "(setsid sleep 600 </dev/null >/dev/null 2>&1 &)"
HALF_THEN_HANG = f"if [ $N = 1 ]; then echo half > half; {DAEMON}; mark at; sleep 600; fi; test -f half && {WRITE}"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "stop"])
def test_an_ended_dispatcher_leaves_no_process_and_its_work_on_a_ref(project, how):
    plan = project.create(attempts=1).plan({"quick": WRITE, "slow": {"script": HALF_THEN_HANG, "depends_on": "quick"}})
    run = project.start("run", plan)
    project.wait_for("at")

    project.swarm("stop") if how == "stop" else run.send_signal(how)

    assert run.wait() == (-9 if how == signal.SIGKILL else 130)
    eventually(lambda: not project.processes(), "every process to end")
    status = project.status()
    assert status["state"] == "interrupted" and project.git("show", f"{status['units']['slow']['ref']}:half") == "half"
    project.swarm("run", plan)
    assert len(project.briefs("quick")) == 1 and project.status()["units"]["slow"]["attempts"] == 1


def test_a_killed_worker_costs_no_attempt_and_leaves_no_process(project):
    run = project.create(attempts=1).start("run", project.plan({"slow": HALF_THEN_HANG}))
    project.wait_for("at")
    (worker,) = psutil.Process(run.pid).children()
    worker.kill()
    assert run.wait() == 0 and not project.processes()


def test_a_deadline_ends_an_agent_that_ignores_it_and_keeps_its_work(project):
    project.create(attempts=1, timeout="4s")
    project.swarm("run", project.plan({"stuck": f"trap '' TERM; {WRITE}; {DAEMON}; cat; sleep 600"}), exits=1)
    unit = project.status()["units"]["stuck"]
    assert project.git("show", f"{unit['ref']}:stuck.txt") == "1" and not project.processes()


def test_a_second_dispatcher_is_refused_and_disturbs_nothing(project):
    plan = project.create().plan({"a": f"mark at; await go; {WRITE}"})
    first = project.start("run", plan)
    project.wait_for("at")
    assert project.swarm("run", plan, exits=1).stderr.startswith(f"error: The run {project.run_id} has a dispatcher")
    assert project.status()["state"] == "running" and project.states() == {"a": "running"}
    assert "Spent:  0.0s" not in project.swarm("status").stdout
    project.mark("go")
    assert first.wait() == 0 and len(project.briefs("a")) == 1


def test_the_same_command_twice_at_once_makes_one_run(project):
    plan = project.create().plan({"a": WRITE})
    runs = [project.start("run", plan) for _ in range(2)]
    assert min(run.wait() for run in runs) == 0
    assert len(project.briefs("a")) == 1 and len(project.git("branch", "--list", "swarm/*").split()) == 1


def test_a_detached_run_outlives_its_command_and_wait_gives_its_status(project):
    plan = project.create(attempts=1).plan({"a": f"await go; {WRITE}", "idle": "await go"})
    assert "background" in project.swarm("run", plan, "--detach").stdout
    assert project.status()["state"] == "running"
    waiting = project.start("wait")
    project.mark("go")
    assert waiting.wait() == 1 and project.states() == {"a": "landed", "idle": "failed"}

    project.swarm("skip", "idle")
    project.swarm("run", "--detach", "--land")
    project.swarm("wait")
    assert (project.repo / "a.txt").exists()


def test_a_detached_run_still_reports_a_red_base(project):
    project.create(checks=["echo broken; false"])
    assert "broken" in project.swarm("run", project.plan({"a": WRITE}), "--detach", exits=2).stderr


def test_a_control_socket_that_cannot_be_made_is_an_error_and_the_run_resumes(project):
    plan = project.create().plan({"a": WRITE})
    full_tmp = (
        "import tempfile\n"
        "def refuse(**_): raise OSError(28, 'No space left on device')\n"
        "tempfile.mkdtemp = refuse\n"
        "from swarm.cli.main import main; main()"
    )

    done = project.call(sys.executable, "-c", full_tmp, "run", plan)

    assert done.returncode == 1 and done.stderr.endswith("error: [Errno 28] No space left on device\n")
    project.swarm("run", plan)
    assert project.states() == {"a": "landed"}
