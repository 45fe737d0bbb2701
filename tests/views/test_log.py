import json
import os
import pty
import subprocess
from contextlib import suppress

from swarm.cli.views.trail import Trail
from tests.kit import SWARM, WRITE, eventually
from tests.views.conftest import session_of


def at_terminal(project, *args):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*SWARM, *args], cwd=project.repo, env=project.env, stdout=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_the_audit_trail_has_full_details_and_who_decided(morning):
    trail = morning.swarm("log").stdout
    assert "tax  Round per line? = Yes, by policy" in trail
    assert "\n    FAILED tests/add.sh" in trail
    assert "long" * 40 in trail


def test_a_units_log_has_its_events_its_agent_and_its_checks(morning):
    events, agent, checks = morning.swarm("log", "refunds").stdout.split("\n\n==> ")
    assert "failed" in events and "money" not in events
    assert agent == "refunds: agent <==\nworking on it"
    assert checks.startswith("refunds: checks") and "FAILED tests/add.sh" in checks


def test_a_misspelt_name_gets_the_near_one(morning):
    assert "Did you mean 'refunds'?" in morning.swarm("log", "-f", "refnuds", exits=2).stderr


def test_a_log_that_was_cut_short_is_followed_from_its_new_end(morning):
    session = session_of(morning)
    path, trail = session.log_of("dispatcher"), Trail(session, "dispatcher")
    path.write_text("one\ntwo\nthree\n")
    assert list(trail.new_lines())[1:] == ["one", "two", "three"]
    path.write_text("one\n")
    assert list(trail.new_lines()) == ["[… lines left out …]"]
    path.write_text("one\nfour\n")
    assert list(trail.new_lines()) == ["four"]


def test_following_ends_with_the_unit_or_the_run_and_diff_shows_work_in_progress(project):
    project.create(copy=["private.conf"]).write("private.conf", "hunter2\n")
    first = f"{WRITE}; echo LIMIT=2 > settings.sh; echo early; mark begun; await go; echo late"
    project.start("run", project.plan({"first": first, "second": f"await finish; {WRITE}"}))
    project.wait_for("begun")
    patch = project.swarm("diff", "first").stdout
    assert "# first: in progress" in patch and "+++ b/first.txt" in patch and "+LIMIT=2" in patch
    assert "hunter2" not in patch

    def follow(*args):
        argv = [*SWARM, "log", "-f", *args]
        return subprocess.Popen(argv, cwd=project.repo, env=project.env, stdout=subprocess.PIPE, text=True)

    with follow("first") as unit, follow("--json") as run:
        assert "early\n" in unit.stdout
        project.mark("go")
        rest = unit.stdout.read()
        project.mark("finish")
        events = [json.loads(line) for line in run.stdout]
    assert "late\n" in rest and "landed" in rest and "early" not in rest
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert [event["unit"] for event in events if event["name"] == "landed"] == ["first", "second"]
    assert (unit.returncode, run.returncode) == (0, 0)
    eventually(lambda: not project.processes())


def test_a_piped_diff_applies_byte_for_byte(morning, tmp_path):
    morning.git("clone", "-q", ".", str(tmp_path / "clone"))
    for name in ("money", "refunds"):
        assert morning.call("sh", "-c", f"{morning.swarm_command} diff {name} > {tmp_path}/patch").returncode == 0
        morning.git("apply", str(tmp_path / "patch"), cwd=tmp_path / "clone")
    assert (tmp_path / "clone/odd.txt").read_bytes() == b"a\x1b]0;hidden\x07b\r\nlatin \xe9\n"
    assert (tmp_path / "clone/odd.bin").read_bytes() == b"\0\1"
    assert "$1 - $2" in (tmp_path / "clone/lib.sh").read_text()
    assert not (tmp_path / "clone/tax.txt").exists()


def test_a_terminal_is_shown_escape_sequences_and_does_not_get_them(morning):
    shown = at_terminal(morning, "diff", "money")
    assert "+a␛]0;hidden\ufffdb" in shown
    assert "\x1b]" not in shown and "\x07" not in shown


def test_the_runs_diff_is_only_what_landed(morning):
    stat = morning.swarm("diff", "--stat").stdout
    assert "money.txt" in stat and "tests/add.sh" in stat and "lib.sh" not in stat
