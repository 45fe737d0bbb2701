"""Bad input starts nothing; odd input stays text; an edited plan keeps what it can."""

import sqlite3

import pytest

from tests.kit import WRITE


@pytest.mark.parametrize(
    ("units", "settings", "flags", "said"),
    [
        ({"a": {"depends_on": "b"}, "b": {"depends_on": "a"}}, {}, [], ["plan.yaml:", "cycle"]),
        ({"a": {"kind": "servise"}}, {}, [], ["servise", "Did you mean 'service'"]),
        ({"a": WRITE}, {"atempts": 1}, [], ["swarm.toml:5", "Did you mean 'attempts'"]),
        ({"a": WRITE}, {"agents": {"develper": {"model": "m"}}}, [], ["Did you mean 'developer'"]),
        ({"a": WRITE}, {"command": ["/no/such/agent"]}, [], ["/no/such/agent"]),
        ({"a": WRITE}, {"setup": "echo no network; false"}, [], ["set-up", "no network"]),
        ({"a": WRITE}, {}, ["--harness", "scriptd"], ["Did you mean 'scripted'"]),
    ],
)
def test_bad_input_names_its_cause_and_starts_nothing(project, units, settings, flags, said):
    error = project.create(**settings).swarm("run", project.plan(units), *flags, exits=2).stderr
    assert all(words in error for words in said), error
    assert not project.briefs("a") and project.git("for-each-ref", "refs/swarm", "refs/heads/swarm") == ""


def test_a_mistyped_path_is_no_intent_and_a_mistyped_command_gets_a_near_one(project):
    project.create().write("plan.yaml", "units: [{name: a}]")
    assert "plan.yaml" in project.swarm("run", "plan.yml", exits=2).stderr
    assert "Did you mean 'status'" in project.swarm("stauts", exits=2).stderr
    assert "swarm run" in project.swarm("status", exits=2).stderr


def test_no_repository_and_an_old_git_are_named(project):
    assert "git init" in project.swarm("run", project.plan({"a": WRITE}), exits=2).stderr
    real = project.create().call("sh", "-c", "command -v git").stdout.strip()
    old = project.box / "git"
    old.write_text(f'#!/bin/sh\ncase "$*" in *--version) echo git version 2.34.1;; *) exec {real} "$@";; esac\n')
    old.chmod(0o755)
    project.env["PATH"] = f"{project.box}:{project.env['PATH']}"
    assert "2.38" in project.swarm("run", project.plan({"a": WRITE}), exits=2).stderr


def test_a_dry_run_shows_everything_and_changes_nothing(project):
    plan = project.create().plan({"short": WRITE, "head": WRITE, "tail": {"depends_on": "head", "check": "true"}})
    project.write("lib.sh", "uncommitted\n")
    shown = project.swarm("run", plan, "--dry-run").stdout
    assert shown.index("\n  head") < shown.index("\n  short")
    for words in ("(after head)", "check: true", "tests/*.sh", "scripted", "Who pays", "left out: lib.sh"):
        assert words in shown
    assert not (project.repo / ".git/swarm").exists() and not project.briefs("head")


def test_any_name_is_only_text(project):
    names = ["010", "no", "$(touch pwned); `x`", "../up", "日本語 🙂", "-rf", "a.lock", "A", "a", "[red]x[/red]"]
    project.create(command=["sh", "-c", 'printf %s "$SWARM_UNIT" > "$(printf %s "$SWARM_UNIT" | cksum | tr -d " ")"'])
    (project.root / "plan.yaml").write_text("units:\n" + "".join(f"  - name: '{name}'\n" for name in names))
    project.swarm("run", str(project.root / "plan.yaml"))
    assert project.states() == dict.fromkeys(names, "landed")
    assert {project.landed(path) for path in project.landed_files() if path.isdigit()} == set(names)


def test_control_characters_from_an_agent_never_reach_the_terminal(project):
    script = r"""printf '\033]0;title\007\033[2Jboo\377\n'; printf x > "$(printf 'e\033[2J\377')"; exit 1"""
    done = project.create(attempts=1).swarm("run", project.plan({"a": script}), exits=1)
    shown = done.stdout + done.stderr + project.swarm("status").stdout + project.swarm("log", "a").stdout
    assert "boo" in shown and "\x1b" not in shown and "\x07" not in shown


def test_an_edited_plan_keeps_what_is_unchanged_also_after_a_merge(project):
    project.create().swarm("run", project.plan({"a": WRITE, "b": WRITE}))
    first = project.run_id
    units = {"a": WRITE, "b": {"task": "Build it again."}, "c": {"depends_on": "b"}}
    project.swarm("run", project.plan(units), "--land")
    assert project.run_id == first and [len(project.briefs(name)) for name in "abc"] == [1, 2, 1]

    project.swarm("run", project.plan(units))
    assert project.run_id == first
    project.swarm("run", project.plan(units | {"d": {"depends_on": "c"}}), "--land")
    assert project.run_id != first and [len(project.briefs(name)) for name in "abcd"] == [1, 2, 1, 1]
    assert (project.repo / "d.txt").exists()


def test_a_one_line_job_costs_one_call_and_no_documents(project):
    project.create().swarm("run", project.plan({"a": WRITE}))
    assert [path.name for path in (project.box / "briefs").iterdir()] == ["a.1"]
    assert not (project.repo / "aidlc-docs").exists()


def test_a_journal_from_a_newer_version_is_refused_untouched(project):
    project.create().swarm("run", project.plan({"a": WRITE}))
    journal = project.repo / ".git/swarm/runs" / project.run_id / "journal.sqlite"
    db = sqlite3.connect(journal)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = journal.read_bytes()
    for command in ("status", "run"):
        assert "newer swarm" in project.swarm(command, exits=2).stderr
    assert journal.read_bytes() == before
