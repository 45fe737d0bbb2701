import pytest

from swarm.catalog import find_agent
from swarm.engine.graph import Agent
from swarm.errors import BadInput


def find(project, name):
    return find_agent(name, project.graph(), project.root)


def test_the_graph_comes_first_then_the_project_then_home(project):
    project.write(".claude/agents/architect.md", "---\nname: architect\n---\nTheirs")
    project.write(".claude/agents/db/tuner.md", "---\nname: dba\nmodel: 'opus'  # slow\n---\nProject")
    project.write("../home/.claude/agents/dba.md", "---\nname: dba\n---\nHome")
    project.write("../home/.claude/agents/poet.md", "---\ndescription: >\n  Writes\n\n  verse\ncolor: red\n---\nHome")
    assert find(project, "architect") == find(project, "aidlc-architect-agent") == project.graph().agents["architect"]
    assert find(project, "dba") == Agent(name="dba", persona="Project", model="opus")
    assert find(project, "poet") == Agent(name="poet", description="Writes\nverse", persona="Home")


def test_a_description_need_not_be_yaml(project):
    description = 'Use when: tests fail. Example: user: "why?"'
    project.write(
        ".claude/agents/fixer.md",
        f"---\nname: fixer\ndescription: {description}\n<example>\nuser: hi\ntools: Read\nmodel: inherit\n---\nFix.",
    )
    assert find(project, "fixer") == Agent(name="fixer", description=description, persona="Fix.")


def test_a_broken_file_blocks_only_itself(project):
    project.write(".claude/agents/broken.md", "---\nname: broken\n")
    project.write(".claude/agents/fixer.md", "---\nname: fixer\n---\nFix.")
    assert find(project, "fixer").persona == "Fix."
    with pytest.raises(BadInput, match=r"broken\.md:1: .* no closing"):
        find(project, "broken")
    with pytest.raises(BadInput, match=r"Did you mean 'fixer'\? Known: .*architect.*fixer"):
        find(project, "fixr")
