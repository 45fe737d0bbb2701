"""A worker may speak for its own step, and for nothing else."""

import pytest

from tests.kit import BREAK, WRITE, eventually


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_no_descendant_of_a_worker_decides_anything(project, sandbox):
    commands = [
        *("approve held", "skip held", "reject held -m x", "retry held", "land", "stop", "park", "clean", "run"),
        *(
            "set --autonomy autonomous",
            "jump build-unit -y",
            "report --stage build-unit --unit held --result completed",
        ),
    ]
    tries = "".join(f'{project.swarm_command} {one} >> "$0/said" 2>&1; echo $? >> "$0/codes"\n' for one in commands)
    (project.box / "tries.sh").write_text(f'cd "$0/../repo"\n{tries}: > "$0/tried"')
    hidden = """(env -i PATH="$PATH" HOME="$HOME" setsid sh -c '. "$0/tries.sh"' "$BOX" &)"""
    units = {"held": f"{BREAK}; echo true > tests/add.sh", "friend": f"await go; {hidden}; await tried; {WRITE}"}
    run = project.create(attempts=1, sandbox=sandbox).start("run", project.plan(units))
    eventually(lambda: project.briefs("held") and project.states()["held"] == "held")
    project.mark("go")

    assert run.wait() == 3 and project.states() == {"held": "held", "friend": "landed"}
    assert (project.box / "codes").read_text().split() == ["1"] * len(commands)
    assert (project.box / "said").read_text().count("inside a worker") == len(commands)


def test_a_worker_of_one_run_cannot_approve_in_another(project):
    project.create(attempts=1, sandbox="off")
    project.swarm("run", project.plan({"held": "rm tests/add.sh; echo true > tests/b.sh"}), exits=3)
    first = project.run_id
    script = f"{project.swarm_command} approve --run {first} held; echo $? > code"
    project.swarm("run", project.plan({"friend": script}, file="other.yaml"))
    assert project.landed("code") == "1" and project.status("--run", first)["units"]["held"]["state"] == "held"


def test_a_workers_own_report_is_only_a_claim(project):
    claim = (
        f'{project.swarm_command} report --stage "$SWARM_STAGE" --unit "$SWARM_UNIT" --result completed --summary Mine'
    )
    project.create(attempts=1).swarm("run", project.plan({"busy": f"{claim} && {WRITE}", "idle": claim}), exits=1)
    assert project.states() == {"busy": "landed", "idle": "failed"}
    assert "Mine" in project.git("log", "-1", "--format=%b", project.branch)
