"""Changing one's mind while a plan runs, and after."""

from pathlib import Path

from tests.kit import BREAK, MEND, WRITE, eventually


def test_a_correction_reaches_a_running_unit_with_its_work_in_place(project):
    script = f"if [ $N = 1 ]; then touch half; mark at; sleep 600; fi; test -f half && {WRITE}"
    run = project.create(attempts=1).start("run", project.plan({"a": script}))
    project.wait_for("at")
    project.swarm("tell", "a", "Use cents")
    assert run.wait() == 0 and "Use cents" in project.briefs("a")[1]


def test_cancel_blocks_dependents_and_skip_frees_them(project):
    units = {"a": "touch half; mark at; sleep 600", "b": {"depends_on": "a"}}
    run = project.create().start("run", project.plan(units))
    project.wait_for("at")
    project.swarm("cancel", "a")
    assert run.wait() == 1 and project.states() == {"a": "failed", "b": "blocked"}
    project.git("cat-file", "-e", f"{project.status()['units']['a']['ref']}:half")

    project.swarm("skip", "a")
    project.swarm("run")
    assert project.states() == {"a": "skipped", "b": "landed"} and "half" not in project.landed_files()


def test_pause_lets_running_work_land_and_jobs_can_change(project):
    units = {name: f"mark at-{name}; await go; {WRITE}" for name in "abc"}
    run = project.create(jobs=1).start("run", project.plan(units))
    project.wait_for("at-a")
    project.swarm("set", "--jobs", "2")
    project.wait_for("at-b")
    project.swarm("pause")
    project.mark("go")
    assert run.wait() == 3 and project.states() == {"a": "landed", "b": "landed", "c": "pending"}
    project.swarm("run")


def test_a_live_dispatcher_takes_up_a_retry(project):
    run = project.create(attempts=1).start(
        "run", project.plan({"a": f"[ $N = 1 ] || {{ mark go; {WRITE}; }}", "b": f"await go; {WRITE}"})
    )
    eventually(lambda: project.briefs("a") and project.states()["a"] == "failed")
    project.swarm("retry", "a", "-m", "Write the file")
    assert run.wait() == 0 and "Write the file" in project.briefs("a")[1]


def test_a_persons_fix_goes_through_the_same_queue(project):
    project.create(attempts=1).swarm("run", project.plan({"a": f"{BREAK}; {WRITE}"}), exits=1)
    for fix, exits in (("touch still-broken", 1), (MEND, 0)):
        tree = Path(project.swarm("open", "a").stdout.strip())
        assert (tree / "a.txt").exists()
        project.swarm("clean")
        project.call("sh", "-c", fix, cwd=tree)
        project.swarm("open", "a", "--done", cwd=tree)
        project.swarm("run", exits=exits)
    assert len(project.briefs("a")) == 1 and {"a.txt", "still-broken"} <= project.landed_files()


def test_a_revert_shows_its_dependents_first_and_must_pass_the_checks(project):
    units = {"a": WRITE, "b": {"script": "echo 'test -f a.txt' > tests/b.sh", "depends_on": "a"}}
    project.create().swarm("run", project.plan(units))
    assert "stay: b" in project.swarm("revert", "a", exits=3).stdout

    project.swarm("revert", "a", "--yes")
    assert "could not be reverted" in project.swarm("run").stdout and "a.txt" in project.landed_files()

    for name in "ba":
        project.swarm("revert", name, "--yes")
        project.swarm("run")
    assert project.git("diff", "main", project.branch) == "" and set(project.states().values()) == {"skipped"}


def test_work_under_correction_is_not_merged(project):
    project.create().swarm("run", project.plan({"a": WRITE}))
    project.swarm("tell", "a", "Count again")
    assert "correction has not landed" in project.swarm("land", exits=1).stderr
    project.swarm("run", "--land")
    assert project.git("log", "--format=%s", "-2").splitlines() == ["a: Count again", "a: Build a."]
