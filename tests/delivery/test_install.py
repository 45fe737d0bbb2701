import json
import re
from pathlib import Path
from typing import get_args

import pytest

from swarm.cli.install import HOOKS, SKILLS
from swarm.engine.directives import Directive
from tests.kit import SWARM

CLAUDE = ".claude/settings.json"
THEIRS = {"hooks": [{"type": "command", "command": "notify-send done"}]}


def everything(project):
    paths = (path for path in project.repo.rglob("*") if ".git" not in path.parts)
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def read(project, name):
    return json.loads((project.repo / name).read_bytes())


def test_the_skill_is_short_and_covers_every_directive():
    skill = (Path(__file__).parents[2] / "swarm/skill/SKILL.md").read_text()
    assert len(skill.encode()) < 4200
    named = set(re.findall(r"`([\w-]+)`", skill))
    assert {kind.model_fields["kind"].default for kind in get_args(Directive)} <= named
    fields = {name for kind in get_args(Directive) for name in kind.model_fields}
    assert {name for name in named if "_" in name} <= fields


def test_install_merges_repeats_and_is_undone_to_the_byte(project):
    project.create()
    settings = {"env": {"NAME": "Zoë"}, "hooks": {"Stop": [THEIRS]}}
    project.write(CLAUDE, "\ufeff" + json.dumps(settings, indent="\t").replace("\n", "\r\n"))
    (project.repo / CLAUDE).chmod(0o600)
    project.write(".gemini/settings.json", "")
    (project.repo / ".codex").mkdir()
    before = everything(project)

    project.swarm("install", cwd=project.repo / "tests")
    ours = {"hooks": [{"type": "command", "command": f"{SWARM[0]} hook || true"}]}
    assert read(project, CLAUDE) == settings | {"hooks": {"Stop": [THEIRS, ours]}}
    assert all(read(project, name)["hooks"][event][-1] == ours for name, event in HOOKS.items())
    assert all(f"`{SWARM[0]}`" in (project.repo / name).read_text() for name in SKILLS)
    installed = everything(project)
    assert installed[project.repo / CLAUDE][0] == before[project.repo / CLAUDE][0]
    project.swarm("install")
    assert everything(project) == installed
    project.swarm("install", "--remove")
    assert everything(project) == before


def test_what_a_person_wrote_before_or_since_is_kept(project):
    project.create({SKILLS[0]: "Mine.\n"})
    assert "kept" in project.swarm("install").stdout
    settings = read(project, CLAUDE) | {"model": "opus"}
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    project.write(CLAUDE, json.dumps(settings))
    project.write(SKILLS[1], "Edited.\n")
    project.swarm("install", "--remove")
    assert read(project, CLAUDE) == {"hooks": {"Stop": [THEIRS]}, "model": "opus"}
    assert [(project.repo / name).read_text() for name in SKILLS] == ["Mine.\n", "Edited.\n"]


def test_a_committed_install_names_no_machine_and_can_be_removed_from_a_clone(project):
    project.create()
    project.env["PATH"] += f":{Path(SWARM[0]).parent}"
    project.swarm("install")
    project.commit("Install")
    assert str(Path(SWARM[0]).parent) not in project.git("show")
    clone = project.root / "clone"
    project.git("clone", "-q", ".", str(clone))
    project.swarm("install", "--remove", cwd=clone)
    assert set(project.git("ls-files", "--deleted", cwd=clone).split()) == {*SKILLS, *HOOKS}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\n{\n// mine\n"theme": "dark"}', "settings.json:3: not valid JSON"),
        ('{"hooks": {}, "hooks": {}}', "'hooks' appears twice"),
        ('{"hooks": {"AfterAgent": "echo"}}', "expected settings of the shape"),
    ],
)
def test_settings_that_cannot_be_read_are_refused_and_nothing_changes(project, text, cause):
    project.create({".gemini/settings.json": text})
    before = everything(project)
    assert cause in project.swarm("install", exits=2).stderr
    assert everything(project) == before


def test_a_link_within_the_checkout_is_followed_and_one_out_of_it_is_refused(project):
    project.create({".agents/skills/other/SKILL.md": "Other.\n", CLAUDE: "{}"})
    (project.repo / ".claude/skills").symlink_to("../.agents/skills")
    before = everything(project)
    project.swarm("install")
    project.swarm("install", "--remove")
    assert everything(project) == before
    (project.repo / ".codex").symlink_to(project.home)
    assert "through a link" in project.swarm("install", exits=2).stderr
    assert not (project.home / "hooks.json").exists()
