"""Usage limits, broken harnesses, budgets and a full disk stop a run resumably, and spend no attempt."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.kit import WRITE


def costing(dollars, tokens=100):
    return f"""{WRITE}; echo '{{"cost": {dollars}, "tokens": {tokens}, "model": "small"}}'"""


def stub_claude(project, body, **settings):
    """The Claude Code adapter, over a script that prints what that program would."""
    project.script("claude", 'say() { printf "%s\\n" "$1"; }\ncat > /dev/null\n' + body)
    harnesses = {"claude": {"command": ["sh", str(project.box / "scripts/claude")]}}
    return project.create(harness="claude", harnesses=harnesses, attempts=1, **settings)


def says(**event):
    return f"say '{json.dumps(event)}'\n"


INIT = says(type="system", subtype="init", session_id="s1", model="m")
RESULT = says(
    type="result", subtype="success", is_error=False, result="Added rate limiting: 429, usage limit", total_cost_usd=0.5
)


def test_a_limit_pauses_every_worker_and_one_probes_first(project):
    script = f"""if [ $N = 1 ]; then mark "at-$SWARM_UNIT"; await at-a; await at-b; await at-c
        echo x > "$SWARM_UNIT.half"; exit 75; fi
        if mkdir "$BOX/probe" 2>/dev/null; then sleep 0.5; mark probed; fi
        test -e "$BOX/probed" && {WRITE}"""
    project.create(attempts=1, limit_wait="2s").swarm("run", project.plan(dict.fromkeys("abc", script)))
    assert {"a.half", "b.half", "c.half"} <= project.landed_files()


def test_a_fallback_harness_takes_over_during_a_limit(project):
    project.create(attempts=1, limit_wait="1h", fallback="spare", harnesses={"spare": {"command": ["touch", "spare"]}})
    project.swarm("run", project.plan({"a": "exit 75"}))
    assert "spare" in project.landed_files()


def test_words_about_limits_in_a_good_result_are_no_limit(project):
    stub_claude(project, f"{INIT}echo x > a.txt\n{RESULT}").swarm("run", project.plan({"a": ""}))
    assert project.status()["cost"] == 0.5


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            INIT
            + says(type="system", subtype="api_retry", attempt=2, error_status=401, error="authentication_failed")
            + "sleep 99",
            "401",
        ),
        ("echo \"error: unknown option '--permission-prompts'\" >&2; exit 1", "unknown option"),
        ("sleep 99", "first event|start"),
    ],
    ids=["lost login", "rejected flag", "never starts"],
)
def test_an_unusable_harness_waits_for_a_person_and_spends_nothing(project, body, cause):
    mended = f"if [ -e {project.box}/mended ]; then {INIT}echo x > a.txt\n{RESULT}exit; fi\n"
    stub_claude(project, mended + body, startup_timeout="3s")
    done = project.swarm("run", project.plan({"a": ""}), exits=3)
    assert any(words in done.stdout for words in cause.split("|")), done.stdout
    project.mark("mended")
    project.swarm("run")


def test_a_silent_agent_is_ended_but_one_that_lingers_after_its_result_is_judged(project):
    body = f'{INIT}echo x > "$SWARM_UNIT.txt"\nif [ "$SWARM_UNIT" = lingers ]; then {RESULT}fi\nsleep 600'
    stub_claude(project, body, idle_timeout="2s").swarm("run", project.plan({"silent": "", "lingers": ""}), exits=1)
    assert project.states() == {"silent": "failed", "lingers": "landed"}


def test_a_metered_key_does_not_replace_a_login_or_reach_a_check(project):
    (project.home / ".claude").mkdir()
    (project.home / ".claude/.credentials.json").write_text("{}")
    project.env["ANTHROPIC_API_KEY"] = "dummy-metered-key"
    body = f'{INIT}echo "${{ANTHROPIC_API_KEY:+key}}" > a.txt\n{RESULT}'
    stub_claude(project, body, checks=['test -z "$ANTHROPIC_API_KEY"'])
    assert "ANTHROPIC_API_KEY is withheld" in project.swarm("run", project.plan({"a": ""})).stderr
    assert project.landed("a.txt") == ""


def test_a_string_of_instant_failures_pauses_and_is_refunded(project):
    units = dict.fromkeys("abcdefgh", f'test -e "$BOX/mended" || {{ echo no such model; exit 1; }}; {WRITE}')
    assert "no such model" in project.create(attempts=1, jobs=2).swarm("run", project.plan(units), exits=3).stdout
    assert set(project.states().values()) == {"pending"} and not project.briefs("h")
    project.mark("mended")
    project.swarm("run")


def test_an_agent_that_keeps_busy_and_failing_is_capped_over_restarts(project):
    plan = project.create(attempts=2).plan({"a": f"{WRITE}; exit 1"})
    project.swarm("run", plan, exits=1)
    assert "swarm retry a" in project.swarm("run", plan, exits=1).stdout and len(project.briefs("a")) == 2


def test_a_retry_moves_up_to_the_stronger_model(project):
    command = ["sh", "-c", 'echo "$SWARM_MODEL" >> models; test "$SWARM_ATTEMPT" = 2']
    project.create(harnesses={"scripted": {"command": command, "model": "small", "retry_model": "large"}})
    project.swarm("run", project.plan({"a": ""}))
    assert project.landed("models") == "small\nlarge"


@pytest.mark.parametrize(("cap", "low", "high"), [("cost", 2, 9), ("tokens", 200, 900)])
def test_a_runs_cap_survives_a_restart_until_it_is_raised(project, cap, low, high):
    plan = project.create(jobs=1, budget={cap: low}).plan(dict.fromkeys("abc", costing(1)))
    for _ in range(2):
        assert f"raise `{cap}`" in project.swarm("run", plan, exits=3).stdout
        assert project.states() == {"a": "landed", "b": "landed", "c": "pending"}
    project.configure(budget={cap: high}).swarm("run")
    assert project.status()["cost"] == 3


def test_a_units_cap_stops_only_that_unit(project):
    units = {
        "dear": f"{costing(5)}; exit 1",
        "cheap": costing(1),
        "after": {"script": costing(1), "depends_on": "cheap"},
    }
    project.create(attempts=5, jobs=1, budget={"unit_cost": 4}).swarm("run", project.plan(units), exits=3)
    assert project.states() == {"dear": "pending", "cheap": "landed", "after": "landed"}
    assert len(project.briefs("dear")) == 1


@pytest.mark.parametrize("cap", ["time", "unit_time"])
def test_time_binds_when_cost_is_unknown_and_saves_the_work(project, cap):
    plan = project.create(attempts=1, budget={"cost": 1, cap: "4s"}).plan(
        {"a": "[ $N = 1 ] && touch half && sleep 600; :"}
    )
    assert "cost unknown" in project.swarm("run", plan, exits=3).stdout
    project.swarm("run", exits=3)
    project.configure(attempts=1).swarm("run")
    assert "half" in project.landed_files() and project.status()["cost"] is None


@pytest.mark.real
def test_a_full_disk_stops_the_run_resumably(project):
    disk = project.home / ".local"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", disk], check=True)
    try:
        fill = f"if [ $N = 1 ]; then touch half; cat /dev/zero > {disk}/filler; exit 1; fi; test -f half && {WRITE}"
        project.create(attempts=1, sandbox="off")
        done = project.call(*project.swarm_command.split(), "run", project.plan({"a": fill}))
        assert done.returncode == 3 and "full" in done.stdout, done.stdout + done.stderr
        project.swarm("run", exits=3)
        (disk / "filler").unlink()
        project.swarm("run")
    finally:
        subprocess.run(["umount", "-l", disk], check=True)


def test_a_command_and_a_webhook_hear_of_each_ending(project):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["event"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        notify = {
            "webhook": f"http://127.0.0.1:{server.server_port}/",
            "command": 'echo "$SWARM_EVENT" >> ../told; false',
        }
        script = "case $N in 1) exit 75;; 2) ;; *) rm tests/add.sh; echo true > tests/b.sh;; esac"
        project.create(attempts=1, limit_wait="0.1s", notify=notify).swarm("run", project.plan({"a": script}), exits=1)
        project.swarm("retry", "a")
        project.swarm("run", exits=3)
        project.swarm("approve")
        project.swarm("run")
        server.shutdown()
    assert posted == (project.root / "told").read_text().split() == ["paused", "failed", "waiting", "done"]
