import json

import pytest

from swarm.errors import BadInput
from swarm.plans import parse_plan


def task(id, **fields):
    return {"id": id, "title": "job", "status": "pending", "dependencies": [], **fields}


def issue(number, body="", **fields):
    return {"number": number, "title": "job", "body": body, **fields}


def order(plan):
    return {unit.name.split()[0]: [name.split()[0] for name in unit.depends_on] for unit in plan.units}


def test_task_master(read, write):
    prd = write(".taskmaster/docs/prd.txt")
    subtasks = [task(1, status="done", details="old"), task(2, details="new", dependencies=[1, "2.1"])]
    tasks = [
        task(1, status="done"),
        task(2, dependencies=[1]),
        task("3", description="Lend 📚", testStrategy="Borrow one", subtasks=subtasks, priority="high"),
        task(4, status="deferred"),
        task(5, dependencies=["4"]),
    ]
    plan = read(".taskmaster/tasks/tasks.json", json.dumps({"tasks": tasks}))
    assert list(order(plan).items()) == [("3", ["2"]), ("2", [])]
    unit = plan.units[0]
    assert all(words in unit.task for words in ("Lend 📚", "Borrow one", "new")) and "old" not in unit.task
    assert unit.context == (prd,)
    assert {"Skipped as done: 1.", "Skipped as deferred: 4.", "Skipped as waiting for 4: 5."} <= set(plan.notes)


def test_task_master_reads_the_current_tag(read, write):
    text = json.dumps({"master": {"tasks": [task(1)]}, "fines": {"tasks": [task(2)]}})
    assert order(read("tasks/tasks.json", text)) == {"1": []}
    write("state.json", '{"currentTag": "fines"}')
    plan = read("tasks/tasks.json", text)
    assert order(plan) == {"2": []} and "'master'" in plan.notes[1]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (task(2, status="pendng"), "unknown status 'pendng'.\nDid you mean 'pending'"),
        (task(2, dependencies=[9]), "task 2 depends on 9, but no task"),
        (task(1), "the id 1 is repeated"),
        ({"id": 2}, "'title' is missing"),
    ],
)
def test_task_master_faults(second, message):
    with pytest.raises(BadInput, match=f"tasks.json:3: .*{message}"):
        parse_plan(f'{{"master": {{"tasks": [\n{json.dumps(task(1))},\n{json.dumps(second)}]}}}}', "tasks.json")


@pytest.mark.parametrize(
    ("fields", "needs"),
    [
        ({"body": "Like #1. It does not depend on #2."}, []),
        ({"body": "**Depends on:** #1 (the ledger) and #2"}, ["#1", "#2"]),
        ({"body": "## Blocked by\r\n\r\n- #1 The ledger\r\n- #2\r\n\r\nSee #4"}, ["#1", "#2"]),
        ({"blockedBy": {"nodes": [{"number": 2, "state": "OPEN"}], "totalCount": 1}}, ["#2"]),
        ({"subIssues": {"nodes": [{"number": 1}]}}, ["#1"]),
        ({"url": "https://h.test/a/issues/3", "blockedBy": [{"number": 1, "url": "https://h.test/b/issues/1"}]}, []),
    ],
)
def test_issues_wait_for_those_they_name(fields, needs):
    plan = parse_plan(json.dumps([issue(4, "Blocks #1"), issue(3, **fields), issue(2), issue(1)]), "<stdin>")
    assert list(order(plan).items()) == [("#1", ["#4"]), ("#2", []), ("#3", needs), ("#4", [])]


def test_issues_that_cannot_be_built_are_named():
    blocked = issue(3, blockedBy={"nodes": [{"number": 9, "state": "OPEN"}]})
    plan = parse_plan(json.dumps([issue(1, state="CLOSED"), issue(2, "Requires #1, #8"), blocked]), "<stdin>")
    assert order(plan) == {"#2": []} and plan.units[0].task == "job\n\nRequires #1, #8"
    notes = "\n".join(plan.notes)
    assert "closed: #1" in notes and "taken as done: #8" in notes and "#9, which is open" in notes


def test_issues_without_numbers_get_the_command():
    with pytest.raises(BadInput, match="--json number,title,body"):
        parse_plan('[{"title": "job"}]', "<stdin>")
