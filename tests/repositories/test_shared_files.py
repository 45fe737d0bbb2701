"""Units that change the same manifest, lock file or changelog."""

import json
import shutil
from pathlib import Path

import pytest

TOGETHER = "mark $SWARM_UNIT; await a; await b"
KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d'"


def test_a_conflict_comes_back_with_both_sides_and_markers_never_land(project):
    project.create({"CHANGELOG": "old\n"}, attempts=3)
    script = f"""case $N in
        1) {TOGETHER}; echo $SWARM_UNIT >> CHANGELOG; echo $SWARM_UNIT > $SWARM_UNIT.txt;;
        2) ;;
        3) {KEEP_BOTH} CHANGELOG;;
    esac"""
    project.swarm("run", project.plan({"a": script, "b": script}))
    second = max(project.briefs("a"), project.briefs("b"), key=len)
    assert "CHANGELOG has conflict markers" in second[2]
    assert sorted(project.landed("CHANGELOG").split()) == ["a", "b", "old"]
    assert {"a.txt", "b.txt"} <= project.landed_files()


@pytest.mark.slow
def test_a_file_that_changed_meanwhile_is_merged_and_not_replaced(project):
    project.create({"lib.sh": "add() { echo $(($1 + $2)); }\n\n\n\n"})
    units = {
        "a": f"{TOGETHER}; sed -i '1i first() {{ :; }}' lib.sh",
        "b": f"{TOGETHER}; echo 'last() {{ :; }}' >> lib.sh",
    }
    project.swarm("run", project.plan(units))
    assert "first()" in project.landed("lib.sh")
    assert "last()" in project.landed("lib.sh")


@pytest.mark.real
@pytest.mark.parametrize("fields", [("dependencies", "devDependencies"), ("dependencies", "dependencies")])
def test_the_lock_file_is_regenerated_when_two_units_add_a_dependency(project, fields):
    """With different fields only the lock file conflicts, and no agent is needed. Otherwise it takes two tries."""
    project.env |= {"PATH": f"{Path(shutil.which('npm')).parent}:{project.env['PATH']}", "npm_config_offline": "true"}
    names = ("a", "b", "y", "z")
    files = {f"local/{name}/package.json": json.dumps({"name": name, "version": "1.0.0"}) for name in names}
    test = "for (const name in {...p.dependencies, ...p.devDependencies}) require(name + '/package.json')"
    package = {
        "name": "app",
        "dependencies": {"y": "file:local/y"},
        "scripts": {"test": "node test.js"},
        "devDependencies": {"z": "file:local/z"},
    }
    files |= {"package.json": json.dumps(package, indent=2), "test.js": f"const p = require('./package.json'); {test}"}
    project.create(files | {".gitignore": "node_modules/\n"}, checks=None)
    assert project.call("npm", "install", "--package-lock-only").returncode == 0
    project.commit("Lock")
    script = "if [ $N = 1 ]; then {}; npm install {} ./local/$SWARM_UNIT; elif [ $N = 3 ]; then {} package.json; fi"
    flags = ["--save-dev" if field == "devDependencies" else "" for field in fields]
    units = {name: script.format(TOGETHER, flag, KEEP_BOTH) for name, flag in zip("ab", flags, strict=True)}
    project.swarm("run", project.plan(units))
    assert {f"node_modules/{name}" for name in names} <= json.loads(project.landed("package-lock.json"))[
        "packages"
    ].keys()
    assert len(project.briefs("a") + project.briefs("b")) == (4 if fields[0] == fields[1] else 2)
