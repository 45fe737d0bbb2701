"""Plans land in published projects through real harness binaries: no swarm.toml, the default sandbox."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.kit import SWARM
from tests.real.model_server import Reply

pytestmark = pytest.mark.real
DOWNLOADS = Path(__file__).parents[2] / ".tools/projects"
NEEDS = {"one": [], "two": [], "three": ["one"], "four": ["one", "two"], "five": ["three", "four"]}


def python_unit(name):
    imports = "".join(f"from inflection.{other} import {other}\n" for other in NEEDS[name])
    value = " + ".join(["pluralize('ox')", *(f"{other}()" for other in NEEDS[name])])
    source = f"from inflection import pluralize\n{imports}\n\ndef {name}():\n    return {value}\n"
    test = f"from inflection.{name} import {name}\n\n\ndef test_it():\n    assert {name}().startswith('oxen')\n"
    return {f"inflection/{name}.py": source, f"test_{name}.py": test}, f"python -m pytest -q test_{name}.py"


def node_unit(name):
    parts = ", ".join([f"{{ {name}: true }}", *(f"require('./{other}')" for other in NEEDS[name])])
    test = f"require('tape')('{name}', t => {{ t.ok(require('./{name}').{name}); t.end() }})\n"
    files = {f"{name}.js": f"module.exports = require('./')({parts})\n", f"{name}.test.js": test}
    return files, f"node {name}.test.js"


# The archive, its units, and a library file with an edit that only the project's own tests would notice.
PROJECTS = {
    "python": ("inflection-0.6.1.tar.gz", python_unit, "inflection/__init__.py", "echo 'ordinal = str' >>"),
    "node": ("xtend-4.0.2.tgz", node_unit, "mutable.js", "echo 'module.exports = () => ({})' >>"),
}


@pytest.mark.parametrize("harness", ["claude", "codex"])
@pytest.mark.parametrize("ecosystem", PROJECTS)
def test_a_plan_lands_proved_by_the_projects_own_tests(rig, ecosystem, harness):
    archive, unit_of, library, spoil = PROJECTS[ecosystem]
    with tarfile.open(DOWNLOADS / archive) as download:
        download.extractall(rig.root / "project", filter="data")
    (repo,) = (rig.root / "project").iterdir()
    shutil.copytree(DOWNLOADS / "npm-cache", rig.home / ".npm")
    rig.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(DOWNLOADS / "wheels")}
    if registry := (DOWNLOADS / "registry").read_text().strip():
        rig.env["npm_config_registry"] = registry
    (repo / "AGENTS.md").write_text("House rule: prefer short names.\n")
    rig.run("sh", "-ec", "git init -q -b main; git add -A; git commit -qm Published", cwd=repo, check=True)
    units = [
        {"name": n, "task": f"Add {n}.", "depends_on": needs, "check": unit_of(n)[1]} for n, needs in NEEDS.items()
    ]
    rig.write(rig.root / "plan.yaml", json.dumps({"units": units}))

    def model(request):
        name = re.search(r"# Unit: (\w+)", request.prompt)[1]
        files, check = unit_of(name)
        if "A check failed" in request.prompt:
            return Reply("Mended.", [f"git show HEAD:{library} > {library}"])
        writes = [f"cat > {path} <<'END'\n{text}END" for path, text in files.items()]
        return Reply(f"Added {name}.", [*writes, check, *([f"{spoil} {library}"] if name == "three" else [])])

    rig.server.script = model
    done = rig.run(*SWARM, "run", rig.root / "plan.yaml", "--harness", harness, "-j2", "--land", cwd=repo, timeout=900)

    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Sandbox +(landlock|bubblewrap)", done.stderr)
    status = json.loads(rig.run(*SWARM, "status", "--json", cwd=repo).stdout)
    assert {name: unit["attempts"] for name, unit in status["units"].items()} == dict.fromkeys(NEEDS, 1) | {"three": 2}
    assert status["tokens"] > 0
    changed = rig.run("git", "diff", "--name-only", "HEAD~5", cwd=repo).stdout.split()
    assert set(changed) == {path for name in NEEDS for path in unit_of(name)[0]}
    assert all("prefer short names" in request.everything for request in rig.server.requests if request.tools)
