import os

import pytest

from swarm.catalog.knowledge import find_knowledge
from swarm.catalog.rules import add_project_rules, load_rules
from swarm.errors import SwarmError


def test_layers_come_in_order_and_replace_shipped_ones(project):
    shipped = ["stages/rules/org.md", "stages/rules/phases/inception.md"]
    assert [file for file, _ in load_rules(project.root, "inception")] == shipped
    project.write(".swarm/rules/project.md", "\ufeff---\r\npairing: feedforward-only\r\n---\r\nUse tabs.\r\n")
    project.write(".swarm/rules/team.md", "---\nNever push.\n---\nAsk first.")
    project.write(".swarm/stages/rules/phases/inception.md", "Be brief.")
    assert load_rules(project.root, "inception")[1:] == [
        (".swarm/rules/team.md", "---\nNever push.\n---\nAsk first."),
        (".swarm/rules/project.md", "Use tabs."),
        (".swarm/stages/rules/phases/inception.md", "Be brief."),
    ]


def test_a_file_of_headings_and_comments_is_left_out(project):
    project.write(".swarm/rules/org.md", "# Rules\n\n## Style\n<!-- add\nsome -->\n")
    assert [file for file, _ in load_rules(project.root, "inception")] == ["stages/rules/phases/inception.md"]


@pytest.mark.parametrize(
    "make", [lambda path: path.write_bytes(b"\xff\xfe"), os.mkdir, os.mkfifo, lambda path: path.symlink_to("gone")]
)
def test_an_unreadable_rule_is_an_error(project, make):
    (project.root / ".swarm/rules").mkdir(parents=True)
    make(project.root / ".swarm/rules/team.md")
    with pytest.raises(SwarmError, match=r"\.swarm/rules/team\.md"):
        load_rules(project.root, "inception")


def test_a_dangling_link_in_place_of_the_folder_is_an_error(project):
    (project.root / ".swarm").mkdir()
    (project.root / ".swarm/rules").symlink_to("../../shared-rules")
    with pytest.raises(SwarmError, match=r"\.swarm/rules/"):
        load_rules(project.root, "inception")


def test_learnings_are_appended_once(project):
    original = b"\xef\xbb\xbf# Ours\r\n* Use  tabs."
    path = project.write(".swarm/rules/project.md", original)
    add_project_rules(project.root, "design", ["use tabs.", "- Round\nhalf up.", "Round half up.", " "])
    add_project_rules(project.root, "design", ["Round half up.", "Log in UTC."])
    assert path.read_bytes() == original + b"\r\n\r\n## Learned in design\r\n\r\n- Round half up.\r\n- Log in UTC.\r\n"


def test_the_first_learning_makes_the_file(project):
    add_project_rules(project.root, "design", [])
    assert not (project.root / ".swarm").exists()
    add_project_rules(project.root, "design", ["Log in UTC."])
    assert (".swarm/rules/project.md", "## Learned in design\n\n- Log in UTC.") in load_rules(project.root, "operation")


def test_knowledge_is_listed_and_what_is_unreadable_warns(project):
    assert find_knowledge(project.root) == ([], [])
    for name in ("terms.md", "architect/map.png", ".DS_Store"):
        project.write(f".swarm/knowledge/{name}", b"\x89")
    (project.root / ".swarm/knowledge/lost.md").symlink_to("gone")
    (project.root / ".swarm/knowledge/loop").symlink_to(".")
    assert find_knowledge(project.root) == (
        [".swarm/knowledge/architect/map.png", ".swarm/knowledge/terms.md"],
        [".swarm/knowledge/lost.md can't be read, and is left out."],
    )
