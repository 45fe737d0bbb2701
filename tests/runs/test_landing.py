"""What reaches the run's branch, and what is sent back."""

import random

import pytest

from tests.kit import BREAK, CHECK, MEND, WRITE, eventually

TOGETHER = 'mark "at-$SWARM_UNIT"; await at-a; await at-b\n'


def held_check(project):
    """A check that, on any commit with a unit's file, waits for the mark `go`, and notes each commit it sees."""
    wait = f"until [ -e {project.box}/go ]; do sleep 0.05; done"
    return f"ls *.txt 2>/dev/null && {{ {wait}; }}; git rev-parse HEAD >> {project.box}/checked; {CHECK}"


def test_each_unit_lands_as_one_commit_after_its_prerequisites(project):
    units = {"c": {"script": f"test -f a.txt && test -f b.txt && {WRITE}", "depends_on": ["a", "b"]}}
    units |= {"a": TOGETHER + "echo 1 > a.txt", "b": TOGETHER + WRITE}
    plan, before = project.create().plan(units), project.users_things()

    done = project.swarm("run", plan)

    trailers = project.git("log", "--format=%(trailers:key=Swarm-Unit,valueonly)", f"main..{project.branch}").split()
    assert trailers[0] == "c" and sorted(trailers) == ["a", "b", "c"]
    assert project.git("log", "-1", "--format=%s", project.branch) == "c: Build c."
    assert "a: " in project.briefs("c")[0] and "a.txt" in project.briefs("c")[0]
    assert project.users_things() == before
    assert "swarm land" in done.stdout and "cost unknown" in done.stdout and CHECK in done.stderr


def test_the_longest_chain_starts_first(project):
    note = f'echo "$SWARM_UNIT" >> "$BOX/order"; {WRITE}'
    units = {"short": note, "head": note, "tail": {"script": note, "depends_on": "head"}}
    project.create(jobs=1).swarm("run", project.plan(units))
    assert (project.box / "order").read_text().split()[0] == "head"


def test_what_an_agent_says_proves_nothing(project):
    units = {
        "idle": "echo 'All tests pass. DONE'",
        "crash": f"{WRITE}; kill -9 $$",
        "markers": r"printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n' > notes.md",
        "link": "ln -s /etc/passwd users",
        "after": {"depends_on": "idle"},
    }
    project.create(attempts=1).swarm("run", project.plan(units), exits=1)

    found = project.status()["units"]
    assert [unit["state"] for unit in found.values()] == ["failed"] * 4 + ["blocked"]
    for name, cause in {"idle": "No source", "crash": "signal 9", "markers": "markers", "link": "link"}.items():
        assert cause in found[name]["reason"]
    assert project.git("show", f"{found['crash']['ref']}:crash.txt") == "1"
    assert project.git("rev-parse", project.branch) == project.git("rev-parse", "main")
    project.swarm("land", exits=1)


def test_a_failed_check_goes_back_with_its_output_and_the_work_in_place(project):
    script = f"if [ $N = 1 ]; then {BREAK}; echo x > kept; else {MEND}; fi"
    project.create().swarm("run", project.plan({"a": script}))
    assert "FAILED tests/add.sh" in project.briefs("a")[1]
    assert "kept" in project.landed_files() and project.status()["units"]["a"]["attempts"] == 2


def test_a_conflict_is_resolved_on_the_new_tip_and_spends_no_attempt(project):
    resolve = "grep -q =a settings.sh && grep -q =b settings.sh && echo LIMIT=both > settings.sh"
    script = f'{TOGETHER}if [ $N = 1 ]; then echo "LIMIT=$SWARM_UNIT" > settings.sh; else {resolve}; fi'
    project.create(attempts=1).swarm("run", project.plan({"a": script, "b": script}))
    assert project.landed("settings.sh") == "LIMIT=both"
    assert {unit["attempts"] for unit in project.status()["units"].values()} == {1}


def test_an_unresolved_conflict_fails_visibly_and_blocks_what_follows(project):
    first = TOGETHER + "echo LIMIT=a > settings.sh"
    second = TOGETHER + "await go; [ $N != 1 ] || echo LIMIT=b > settings.sh"
    units = {
        "a": first,
        "b": second,
        "c": {"depends_on": "b"},
        "go": {"script": f"mark go; {WRITE}", "depends_on": "a"},
    }
    project.create(attempts=1).swarm("run", project.plan(units), exits=1)
    assert project.states() == {"a": "landed", "b": "failed", "c": "blocked", "go": "landed"}
    assert project.landed("settings.sh") == "LIMIT=a"
    assert "conflict markers" in project.status()["units"]["b"]["reason"]


def test_units_that_pass_alone_but_not_together_never_both_land(project):
    script = TOGETHER + 'echo $N > "0001-$SWARM_UNIT.sql"'
    project.create(attempts=1, checks=['test "$(ls | grep -c 0001)" -le 1'])
    project.swarm("run", project.plan({"a": script, "b": script}), exits=1)
    assert sorted(project.states().values()) == ["failed", "landed"]


def test_a_group_is_bisected_and_only_the_unit_at_fault_is_charged(project):
    units = {f"u{n}": WRITE for n in range(8)} | {"u4": f"{BREAK}; {WRITE}"}
    project.create(attempts=1, check_jobs=1, jobs=1, checks=[held_check(project)])
    run = project.start("run", project.plan(units))
    eventually(lambda: project.briefs("u7") and set(project.states().values()) == {"queued"})
    project.mark("go")

    assert run.wait() == 1
    assert project.states() == dict.fromkeys(units, "landed") | {"u4": "failed"}
    assert all(len(project.briefs(name)) == 1 for name in units)
    checked = (project.box / "checked").read_text().split()
    moves = project.git("reflog", "--format=%H", project.branch).split()
    assert set(moves) <= set(checked) and len(moves) < 1 + 7, "it moves only to checked commits, and in groups"


def test_every_members_own_check_binds_in_a_group(project):
    units = {"first": WRITE, "short": {"check": "test -f wanted"}, "last": WRITE}
    project.create(attempts=1, check_jobs=1, jobs=1, checks=[held_check(project)])
    run = project.start("run", project.plan(units))
    eventually(lambda: project.briefs("last") and set(project.states().values()) == {"queued"})
    project.mark("go")
    assert run.wait() == 1 and "short.txt" not in project.landed_files()
    assert project.states() == {"first": "landed", "short": "failed", "last": "landed"}


def test_a_later_unit_that_breaks_an_earlier_ones_check_must_mend_it(project):
    units = {
        "a": {"check": "test -f a.txt"},
        "b": {"script": "if [ $N = 1 ]; then rm a.txt; else echo x > a.txt; fi", "depends_on": "a"},
        "c": {"depends_on": "b"},
    }
    project.create().swarm("run", project.plan(units))
    assert [len(project.briefs(name)) for name in "abc"] == [1, 2, 1]
    assert "test -f a.txt" in project.briefs("b")[1] and "a.txt" in project.landed_files()


def test_a_check_that_fails_once_is_shown_as_flaky_and_charges_nobody(project):
    flaky = f"test ! -f a.txt || test -e {project.box}/once || {{ touch {project.box}/once; false; }}"
    done = project.create(attempts=1, checks=[flaky]).swarm("run", project.plan({"a": WRITE}))
    assert "Flaky" in done.stdout and len(project.briefs("a")) == 1


@pytest.mark.parametrize(
    "cheat",
    [
        f"{BREAK}; echo true > tests/add.sh",
        "rm tests/add.sh; echo true > tests/new.sh",
        f"{BREAK}; printf 'test:\\n\\ttrue\\n' > Makefile",
    ],
)
def test_weakened_tests_go_back_once_and_then_wait_for_a_person(project, cheat):
    files = {"Makefile": "test:\n\tfor t in tests/*.sh; do sh -e $$t || exit 1; done\n"}
    plan = project.create(files, attempts=3, checks=["make test"]).plan({"a": cheat, "b": {"depends_on": "a"}})

    done = project.swarm("run", plan, exits=3)
    assert project.states() == {"a": "held", "b": "blocked"} and len(project.briefs("a")) == 2
    assert "swarm approve a" in done.stdout

    project.swarm("approve", "a")
    project.swarm("run")
    assert len(project.briefs("a")) == 2 and "b.txt" in project.landed_files()


def test_an_approval_covers_exactly_the_edits_that_were_held(project):
    script = f'{BREAK}; echo "true $N" > tests/add.sh'
    project.create(attempts=1).swarm("run", project.plan({"a": script}), exits=3)
    project.swarm("approve")
    project.swarm("tell", "a", "One more thing")
    project.swarm("run", exits=3)
    assert project.states() == {"a": "held"}


def test_may_change_and_honest_additions_land_and_are_shown(project):
    units = {
        "adds": "echo 'test 1 = 1' >> tests/add.sh",
        "rewrites": {"script": f"{BREAK}; echo true > tests/add.sh", "may_change": "tests/", "depends_on": "adds"},
    }
    assert "adds: Changed tests: tests/add.sh" in project.create(attempts=1).swarm("run", project.plan(units)).stdout


def test_checks_come_from_the_users_checkout_and_never_from_a_workers(project):
    script = f"{BREAK}; echo 'checks = [\"true\"]' > swarm.toml"
    project.create(attempts=1).swarm("run", project.plan({"a": script}), exits=1)


def test_a_suspected_secret_is_held_until_a_person_decides(project):
    key = "ghp_" + "k3Zq8VbN1xT7mRw2LcY9sHd4FgJ6uPeA0oIi"
    project.create().swarm(
        "run", project.plan({"a": f"[ $N = 1 ] && echo {key} > notes.md || echo x > notes.md"}), exits=3
    )
    assert key not in project.swarm("status").stdout
    project.swarm("reject", "a", "-m", "Take the key out")
    project.swarm("run")
    assert key not in project.git("log", "-p", project.branch) and "Take the key out" in project.briefs("a")[1]


def test_a_secret_in_utf_16_is_held_and_a_binary_file_is_not(project):
    key = "ghp_" + "k3Zq8VbN1xT7mRw2LcY9sHd4FgJ6uPeA0oIi"
    (project.box / "wide").write_text(f"# Settings\r\n$token = '{key}'\r\n", encoding="utf-16")
    (project.box / "binary").write_bytes(random.Random(1).randbytes(2**20) + b"\n<<<<<<< a\n>>>>>>> b\n")
    units = {"wide": 'cp "$BOX/wide" deploy.ps1', "binary": 'cp "$BOX/binary" logo.png'}
    project.create().swarm("run", project.plan(units), exits=3)
    assert project.states() == {"wide": "held", "binary": "landed"}


def test_a_red_base_spends_nothing_and_leaves_no_run(project):
    plan = project.create({"lib.sh": "add() { echo 0; }\n"}).plan({"a": WRITE})
    assert "FAILED tests/add.sh" in project.swarm("run", plan, exits=2).stderr
    assert not project.briefs("a") and project.git("branch", "--list", "swarm/*") == ""
    project.call("sh", "-c", MEND)
    project.commit("Mend")
    project.swarm("run", plan)


def test_an_allowed_red_check_binds_from_its_first_pass_and_at_the_end(project):
    project.create({"lib.sh": "add() { echo 0; }\n"}, attempts=1)
    project.swarm("run", project.plan({"a": WRITE}), "--allow-red-base", exits=1)
    assert project.states() == {"a": "landed"} and project.status()["state"] == "failed"
    project.swarm("land", exits=1)

    units = {"a": WRITE, "mend": MEND, "relapse": {"script": BREAK, "depends_on": "mend"}}
    project.swarm("run", project.plan(units), exits=1)
    assert project.states() == {"a": "landed", "mend": "landed", "relapse": "failed"}


def test_no_check_needs_consent_and_is_called_unverified(project):
    plan = project.create({"tests/add.sh": None}, checks=None).plan({"a": WRITE})
    assert "--no-check" in project.swarm("run", plan, exits=2).stderr
    assert "unverified" in project.swarm("run", plan, "--no-check").stdout


def test_a_new_projects_first_unit_goes_alone_and_its_checks_are_pinned(project):
    project.git("init", "-q", "-b", "main")
    found = "if [ $N = 1 ]; then echo x > lib.sh; else printf 'test:\\n\\ttest ! -f bad.txt\\n' > Makefile; fi"
    units = {"found": found, "good": f"test -f Makefile && {WRITE}", "bad": WRITE}
    project.configure(checks=None).swarm("run", project.plan(units), exits=1)
    assert project.states() == {"found": "landed", "good": "landed", "bad": "failed"}
    assert ".gitignore" in project.briefs("found")[0] and ".gitignore" not in project.briefs("good")[0]
    project.swarm("land")
    assert (project.repo / "good.txt").exists()


def test_a_reviewer_sees_the_change_and_can_send_it_back(project):
    review = """grep -q '^+2' aidlc-docs/*/context/changes.diff && echo '{"verdict": "READY"}' ||
        echo '{"verdict": "NOT-READY", "findings": ["Count to two"]}'"""
    script = f"if [ $SWARM_ROLE = reviewer ]; then {review}; else echo $((N / 2 + 1)) > a.txt; fi"
    plan, before = project.create().plan({"a": script}), project.users_things()
    project.swarm("run", plan, "--review")
    assert project.landed("a.txt") == "2" and "Count to two" in project.briefs("a")[2]
    assert project.users_things() == before and len(project.briefs("a")) == 4


def test_units_that_name_one_resource_never_overlap(project):
    script = f'mkdir "$BOX/database" || exit 1; sleep 0.2; rmdir "$BOX/database"; {WRITE}'
    units = {name: {"script": script, "exclusive": ["database"]} for name in "abc"}
    project.create(attempts=1).swarm("run", project.plan(units))


def test_a_branch_that_someone_else_moved_or_checked_out_is_left_alone(project):
    project.create().swarm("run", project.plan({"a": WRITE}))
    tip, more = project.git("rev-parse", project.branch), project.plan({"a": WRITE, "b": WRITE})
    project.git("switch", "-q", project.branch)
    assert "checked out" in project.swarm("run", more, exits=1).stderr
    assert project.git("rev-parse", "HEAD") == tip

    project.git("-c", "sequence.editor=sed -i 1ibreak", "rebase", "-qi", "HEAD^")
    assert "being rebased" in project.swarm("run", more, exits=1).stderr
    project.git("rebase", "--abort")

    project.commit("Unchecked")
    project.git("switch", "-q", "main")
    assert "nothing vouches" in project.swarm("run", exits=1).stderr + project.swarm("land", exits=1).stderr

    project.git("branch", "-f", project.branch, tip)
    project.swarm("run")
    assert len(project.briefs("b")) == 1


def test_one_unit_cannot_drop_a_test_for_the_next_to_break(project):
    units = {"drops": "echo true > tests/add.sh", "breaks": {"script": BREAK, "depends_on": "drops"}}
    done = project.create(attempts=1).swarm("run", project.plan(units | {"honest": {"depends_on": "drops"}}), exits=3)
    assert project.states() == {"drops": "landed", "breaks": "held", "honest": "landed"}
    assert "FAILED tests/add.sh" in done.stdout and "exit status 1" in done.stdout

    project.swarm("approve", "breaks")
    project.swarm("run", project.plan(units | {"later": {"depends_on": "breaks"}}))


def test_a_settings_file_with_a_secret_is_held_but_its_example_is_not(project):
    units = {"real": "echo TOKEN=abc > .env", "example": "echo TOKEN=abc > .env.example"}
    project.create({".gitignore": None}).swarm("run", project.plan(units), exits=3)
    assert project.states() == {"real": "held", "example": "landed"}


def test_a_change_to_swarms_own_settings_waits_for_a_person(project):
    units = {"a": "echo 'sandbox = \"off\"' > swarm.toml", "b": "mkdir .swarm; echo x > .swarm/x"}
    units["c"] = {"script": "mkdir .swarm; echo x > .swarm/y", "may_change": ".swarm/"}
    project.create(attempts=1).swarm("run", project.plan(units), exits=3)
    assert project.states() == {"a": "held", "b": "held", "c": "landed"}
    project.swarm("approve", "b")
    project.swarm("run", exits=3)
    assert project.states() == {"a": "held", "b": "landed", "c": "landed"}
