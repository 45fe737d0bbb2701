from swarm.catalog.cache import load_compiled
from swarm.engine.graph import Artifact, Input

PATH_DIALECT = """
    slug: requirements-analysis
    phase: inception
    execution: ALWAYS
    condition: {execute_if: the request is vague, skip_if: a spec came with it}
    gate: two-option
    depth: adaptive
    requires_stage: [reverse-engineering, customer-interviews]
    produces: [inception/needs/requirements.md, inception/needs/open-points.md]
    consumes:
      - {artifact: inception/reverse-engineering/*, required: true, conditional_on: brownfield}
      - {artifact: inception/interviews/notes.md, required: false}
    scopes: {classic: EXECUTE, bugfix: CONDITIONAL, poc: SKIP}
"""


def test_shipped_stages_come_after_all_that_they_need(project):
    compiled = load_compiled(project.root)
    order = list(compiled.graph.stages)
    assert not compiled.warnings
    assert len(compiled.graph.scopes["feature"].stages) == 32
    assert compiled.graph.scopes["units"].stages == ("build-unit",)
    for slug, stage in compiled.graph.stages.items():
        assert {*stage.requires_stage, *(wanted.producer for wanted in stage.consumes)} <= {*order[: order.index(slug)]}
        assert stage.file.startswith("stages/")


def test_a_stage_in_the_name_dialect(project):
    project.define(
        "stages/any/depth/threat-model",
        """
        slug: threat-model
        phase: construction
        execution: CONDITIONAL
        condition: The unit takes outside input
        lead_agent: aidlc-devsecops-agent
        support_agents: []
        reviewer: aidlc-architecture-reviewer-agent
        for_each: unit-of-work
        produces: [threats]
        optional_produces: [waivers]
        produces_kinds: {threats: [service, ui]}
        required_sections: ["## Assets", Attacks]
        consumes: [{artifact: requirements, required: true}]
        requires_stage:
        sensors: [required-sections, aidlc-upstream-coverage]
        scopes: [feature]
        inputs: Whatever is known
        summary_confirmation: required
        when: {producer-in-plan: requirements}
        """,
    )
    graph = project.graph()
    stage = graph.stages["threat-model"]
    folder = "construction/{unit}/threat-model"
    assert stage.produces == (
        Artifact(name="threats", path=f"{folder}/threats.md", kinds=("service", "ui"), sections=("Assets", "Attacks")),
        Artifact(name="waivers", path=f"{folder}/waivers.md", optional=True),
    )
    assert stage.consumes == (Input(producer="requirements-analysis", artifact="requirements"),)
    assert (stage.lead_agent, stage.reviewer) == ("devsecops", "architecture-reviewer")
    assert stage.sensors == ("upstream-coverage",)
    assert stage.file == ".swarm/stages/any/depth/threat-model.md"
    assert [name for name, scope in graph.scopes.items() if stage.slug in scope.stages] == ["feature"]


def test_a_replacement_in_the_path_dialect(project):
    shipped = project.graph()
    project.define("stages/requirements-analysis", PATH_DIALECT)
    compiled = load_compiled(project.root)
    graph, stage = compiled.graph, compiled.graph.stages["requirements-analysis"]
    assert list(graph.stages) == list(shipped.stages)
    assert (stage.lead_agent, stage.gate, stage.depth) == ("product", True, None)
    assert stage.produces[0] == Artifact(name="requirements", path="inception/needs/requirements.md")
    assert stage.condition == "Execute if: the request is vague. Skip if: a spec came with it."
    assert stage.requires_stage == ("reverse-engineering",)
    assert [(each.artifact, each.conditional_on) for each in stage.consumes] == [
        (made.name, "brownfield") for made in graph.stages["reverse-engineering"].produces
    ]
    assert Input(producer=stage.slug, artifact="requirements") in graph.stages["user-stories"].consumes
    assert graph.scopes["bugfix"].conditional == (stage.slug,)
    assert stage.slug in graph.scopes["feature"].stages
    assert stage.slug not in graph.scopes["poc"].stages
    assert [warning.split(": ")[0] for warning in compiled.warnings] == [f"{stage.file}:8", f"{stage.file}:12"]


def test_paths_with_units_and_patterns(project):
    project.define("stages/sketch", "phase: construction\ngate: none\nproduces: ['construction/{unit-name}/art/*.md']")
    project.define(
        "stages/gallery",
        """
        phase: operations
        produces: [a/plan.md, b/plan.md]
        consumes: ['construction/{unit-name}/art/cover.md', elsewhere/requirements.md]
        """,
    )
    sketch, gallery = (project.graph().stages[slug] for slug in ("sketch", "gallery"))
    assert (sketch.per_unit, sketch.gate, sketch.lead_agent) == (True, False, "developer")
    assert sketch.produces == (Artifact(name="art", path="construction/{unit}/art/*.md"),)
    assert gallery.phase == "operation"
    assert len({made.name for made in gallery.produces}) == 2
    assert [each.producer for each in gallery.consumes] == ["sketch", "requirements-analysis"]


def test_a_replacement_that_is_silent_keeps_the_safeguards(project):
    shipped = project.graph().stages
    project.define("stages/deployment-execution", "phase: operation\nproduces: [deployment-log]")
    project.define("stages/code-generation", "phase: construction\nproduces: [code-generation-plan, code-summary]", "")
    graph = project.graph()
    assert graph.stages["deployment-execution"].deploys
    assert graph.stages["code-generation"].workspace_requires
    assert graph.stages["code-generation"].body == shipped["code-generation"].body
    assert "code-generation" in graph.scopes["express"].stages
    project.define("stages/deployment-execution", "phase: operation\nproduces: [deployment-log]\ndeploys: false")
    assert not project.graph().stages["deployment-execution"].deploys


def test_order_by_number_then_by_edges(project):
    project.define("stages/glossary", "phase: inception\nconsumes: [requirements]\nscopes: [feature]")
    project.define("stages/tenth", "phase: inception\nnumber: 2.10\nscopes: [feature]")
    project.define("stages/loose", "phase: inception\nscopes: [feature]")
    project.define("stages/early", "phase: ideation\nnumber: 1.1.5\nrequires_stage: pulled\nscopes: [feature]")
    project.define("stages/pulled", "phase: ideation\nscopes: [feature]")
    order = " ".join(project.graph().scopes["feature"].stages)
    assert "requirements-analysis glossary user-stories" in order
    assert "delivery-planning tenth loose functional-design" in order
    assert "intent-capture pulled early market-research" in order


def test_a_scope_lists_its_own_stages(project):
    project.define("scopes/aidlc-hotfix", "name: hotfix\ndepth: Minimal\nskeleton: on\nstages: [code-generation]")
    project.define("scopes/express", "stages: [requirements-analysis]")
    project.define("stages/notice", "phase: operation\nscopes: [hotfix]")
    scopes = project.graph().scopes
    setting_up = ("workspace-scaffold", "workspace-detection", "state-init")
    assert (scopes["hotfix"].depth, scopes["hotfix"].skeleton) == ("minimal", True)
    assert scopes["hotfix"].stages == (*setting_up, "code-generation", "notice")
    assert scopes["express"].stages == (*setting_up, "requirements-analysis")


def test_agents_sensors_and_templates_in_either_layout(project):
    project.define(
        "agents/aidlc-developer-agent", "name: aidlc-developer-agent\nmodel: inherit\ntier: judgment", "Ours."
    )
    project.define("stages/agents/dba", "model: small")
    project.define("sensors/aidlc-spelling", 'command: spell "$@"\ndefault_severity: blocking\ntimeout_seconds: 5')
    project.write(".swarm/unit-templates/job.MD", "Runs at night.\n")
    for stray in ("README.md", "._old.md", "notes.txt", "rules/team.md"):
        project.write(f".swarm/stages/{stray}", "Not a stage.")
    graph = project.graph()
    assert (graph.agents["developer"].persona, graph.agents["developer"].model) == ("Ours.", None)
    assert graph.agents["dba"].model == "small"
    assert (graph.sensors["spelling"].command, graph.sensors["spelling"].blocking) == ('spell "$@"', True)
    assert graph.templates["job"] == "Runs at night."
