import json
import re
import subprocess

import pytest
from click.testing import CliRunner

from swarm.cli.graph import graph
from swarm.errors import BadInput


def swarm_graph(*arguments):
    return CliRunner().invoke(graph, arguments, catch_exceptions=False)


def test_each_format_shows_the_scope_with_edges_through_absent_stages(project):
    project.define("scopes/ends", "stages: [intent-capture, code-generation, build-and-test]")
    assert re.search(r"code-generation +developer +per unit; after .*intent-capture", swarm_graph("ends").stdout)
    stages = {stage["slug"]: stage for stage in json.loads(swarm_graph("--scope", "ends", "--json").stdout)["stages"]}
    assert stages["build-and-test"]["after"] == ["code-generation"]
    mermaid = swarm_graph("ends", "--format", "mermaid").stdout
    assert '    s5["build-and-test"]\n' in mermaid
    assert re.findall(r"\w+ --> s5", mermaid) == ["s4 --> s5"]
    assert swarm_graph().stdout.startswith("feature: 32 stages")


def test_check_from_a_subfolder_of_a_repository(project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir(project.write("src/a.py", "").parent)
    project.define("stages/extra", "phase: inception\ngate: none\nrequires_stage: [customer-interviews]")
    result = swarm_graph("--check")
    assert re.fullmatch(r"No faults in .*\n", result.stdout)
    assert result.stderr.startswith("warning: .swarm/stages/extra.md:4: ")
    project.define("stages/extra", "phase: inceptoin")
    with pytest.raises(BadInput, match=r"extra\.md:2: phase"):
        swarm_graph("--check")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["bugfx"], "Did you mean 'bugfix'"), (["mvp", "--scope", "poc"], "Two"), (["--json", "--format=text"], "contra")],
)
def test_bad_arguments(project, arguments, expected):
    with pytest.raises(BadInput, match=expected):
        swarm_graph(*arguments)
