import os

import pytest

FILE = ".swarm/stages/extra.md"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("prodcues: [a]", "unknown key 'prodcues'. Did you mean 'produces'?"),
        ("prodcues:", "unknown key 'prodcues'"),
        ("content: x", "unknown key 'content'"),
        ("on: x", "unknown key 'on'"),
        ("phase: ideation", "appears twice"),
        ("slug: other", "differs from the file's name"),
        ("condition: {skip_iff: x}", "'skip_if'"),
        ("gate: maybe", "approve-continue"),
        ("lead_agent: architekt", "Did you mean 'architect'?"),
        ("support_agents: [product, nobody]", "no agent 'nobody'"),
        ("reviewer: orchestrator", "no agent 'orchestrator'"),
        ("reviewer_max_iterations: 3", "needs a 'reviewer'"),
        ("mode: mob", "needs 'support_agents'"),
        ("lead_agent: orchestrator\nproduces: [a]", "writes nothing"),
        ("sensors: [no-placeholder]", "Did you mean 'no-placeholders'?"),
        ("scopes: [featur]", "Did you mean 'feature'?"),
        ("scopes: {feature: SOMETIMES}", "'EXECUTE', 'CONDITIONAL' or 'SKIP'"),
        ("requires_stage: [customer-interviews]", "no stage 'customer-interviews'"),
        ("requires_stage: [user-storys]\ngate: none", "Did you mean 'user-stories'?"),
        ("requires_stage: [extra]", "cycle: extra -> extra"),
        ("consumes: [requirments]", "starved: no other stage produces it. Did you mean 'requirements'?"),
        ("consumes: [nowhere/*]", "starved"),
        ("consumes: [{artifact: storys, required: false}]", "Did you mean 'stories'?"),
        ("consumes: [stories]\nscopes: [bugfix]", "none of this stage's scopes (bugfix)"),
        ("consumes: [../../secret.md]", "leaves the record"),
        ("produces: [../a.md]", "leaves the record"),
        ("produces: [a/../../b.md]", "leaves the record"),
        ("produces: [/tmp/a.md]", "leaves the record"),
        ("produces: ['a\\b.md']", "is not a name or path"),
        ("produces: [.git/config]", "is not a name or path"),
        ("produces: ['{name}/a.md']", "is not a name or path"),
        ("produces: [aidlc-state.md]", "swarm writes"),
        ("produces: [a, a]", "already written by 'extra'"),
        ("produces: [inception/user-stories/stories.md]", "already written by 'user-stories'"),
        ("produces: [notes/a.md]\nfor_each: unit-of-work", "every unit would write"),
        ("required_sections: {plans: [Goal]}\nproduces: [plan]", "Did you mean 'plan'?"),
        ("required_sections: [Goal]", "needs an artifact"),
        ("produces_kinds: {plan: [servise]}\nproduces: [plan]", "Did you mean 'service'?"),
    ],
)
def test_a_fault_in_a_stage_is_named_with_its_line(project, keys, expected):
    project.define("stages/extra", f"phase: inception\n{keys}")
    (fault,) = project.faults()
    assert fault.startswith(f"{FILE}:3: ")
    assert expected in fault


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("sensors/lint", "description: Lints", "'command' is missing"),
        ("sensors/lint", "command: lint\ntimeout_seconds: 0", "greater than 0"),
        ("scopes/tiny", "depth: minimal", "has no stages"),
        ("scopes/tiny", "stages: [code-generation, bild-and-test]", "Did you mean 'build-and-test'?"),
        ("agents/orchestrator", "model: small", "swarm's own name"),
        ("agents/dba", "modle: small", "Did you mean 'model'?"),
        ("depths/minimum", "a: b", "Did you mean 'minimal'?"),
        ("stages/My Stage", "phase: inception", "name the file with"),
    ],
)
def test_a_fault_in_another_file(project, name, keys, expected):
    project.define(name, keys)
    (fault,) = project.faults()
    assert fault.startswith(f".swarm/{name}.md:")
    assert expected in fault


def test_an_input_is_not_starved_while_one_scope_supplies_it(project):
    project.define("stages/extra", "phase: inception\nconsumes: [stories]\nscopes: [bugfix, feature]")
    assert project.graph().stages["extra"].consumes[0].producer == "user-stories"


def test_a_replacement_that_drops_a_needed_output_is_named(project):
    project.define("stages/requirements-analysis", "phase: inception\nproduces: [needs]")
    assert all(
        "'requirements' is starved" in each and ".swarm/stages/requirements-" in each for each in project.faults()
    )


def test_all_faults_are_listed_and_a_broken_file_causes_no_others(project):
    project.define("stages/a", "phase: inception\nrequires_stage: [b]")
    project.define("stages/b", "phase: inception\nrequires_stage: [a]")
    project.define("stages/other/b", "phase: inception")
    project.define("stages/broken", "phase: [\nproduces: [notes]")
    project.define("stages/fine", "phase: inception\nrequires_stage: [broken]\nconsumes: [notes]")
    project.define("stages/intent-capture", "phase: ideation\nrequires_stage: [user-stories]")
    faults = project.faults()
    assert sum("a -> b -> a" in fault or "b -> a -> b" in fault for fault in faults) == 1
    assert {fault.split(":")[0].removeprefix(".swarm/stages/") for fault in faults} - {"a.md", "b.md"} == {
        "other/b.md",
        "broken.md",
        "intent-capture.md",
    }


@pytest.mark.parametrize(
    "make",
    [lambda path: path.write_bytes("---\n".encode("utf-16")), lambda path: path.symlink_to("gone"), os.mkfifo],
)
def test_a_file_that_cannot_be_read(project, make):
    (project.root / FILE).parent.mkdir(parents=True)
    make(project.root / FILE)
    (fault,) = project.faults()
    assert fault.startswith(FILE)
