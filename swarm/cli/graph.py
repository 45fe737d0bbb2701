"""`swarm graph`: draws a scope's stages, and checks the files that define them."""

import json
from pathlib import Path

import click

from swarm.catalog.cache import load_compiled
from swarm.engine.graph import Graph, Scope, Stage
from swarm.errors import BadInput, unknown
from swarm.git import Repo
from swarm.text import one_line, printable


@click.command()
@click.argument("named", metavar="[SCOPE]", required=False)
@click.option("--scope", help="The scope to draw. Default: feature.")
@click.option("--format", "form", type=click.Choice(["text", "mermaid", "json"]), help="Default: text.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--check", is_flag=True, help="List every fault in stage, scope, agent and sensor files.")
def graph(named: str | None, scope: str | None, form: str | None, as_json: bool, check: bool) -> None:
    """Draw the stages of a scope, or check the files that define them."""
    if named and scope and named != scope:
        raise BadInput(f"Two scopes were given: '{named}' and '{scope}'.", "Give one.")
    if as_json and form not in (None, "json"):
        raise BadInput(f"--json and --format {form} contradict each other.", "Give one.")
    compiled = load_compiled(_checkout())
    workflow, name = compiled.graph, named or scope or "feature"
    for warning in compiled.warnings:
        click.echo(f"warning: {printable(warning)}", err=True)
    if name not in workflow.scopes:
        raise unknown("scope", name, workflow.scopes)
    form = "json" if as_json else form or "text"
    if check:
        counts = {kind: len(getattr(workflow, kind)) for kind in ("stages", "scopes", "agents", "sensors")}
        listed = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        all_clear = f"No faults in {listed}."
        click.echo(json.dumps({**counts, "warnings": compiled.warnings}) if form == "json" else all_clear)
    else:
        draw = {"text": _text, "mermaid": _mermaid, "json": _json}[form]
        click.echo(draw(workflow, workflow.scopes[name]))


def _checkout() -> Path:
    try:
        return Repo.find(Path.cwd()).checkout
    except BadInput:
        return Path.cwd()


def _follows(workflow: Graph, scope: Scope) -> dict[str, list[str]]:
    """What each stage waits for in this scope, through the stages outside it, without the edges that others imply."""
    earlier: dict[str, set[str]] = {}
    for slug, stage in workflow.stages.items():
        direct = {*stage.requires_stage, *(wanted.producer for wanted in stage.consumes)}
        earlier[slug] = direct.union(*(earlier[other] for other in direct))
    follows = {}
    for slug in scope.stages:
        waited = [other for other in scope.stages if other in earlier[slug]]
        implied = set[str]().union(*(earlier[other] for other in waited))
        follows[slug] = [other for other in waited if other not in implied]
    return follows


def _is_conditional(stage: Stage, scope: Scope) -> bool:
    return stage.execution == "CONDITIONAL" or stage.slug in scope.conditional


def _text(workflow: Graph, scope: Scope) -> str:
    stages, follows = [workflow.stages[slug] for slug in scope.stages], _follows(workflow, scope)
    slug_width, lead_width = max(map(len, scope.stages)), max(len(stage.lead_agent) for stage in stages)
    lines = [f"{scope.name}: {len(stages)} stages, {scope.depth} depth. {one_line(scope.description)}"]
    for index, stage in enumerate(stages):
        if not index or stage.phase != stages[index - 1].phase:
            lines += ["", stage.phase]
        notes = {
            "conditional": _is_conditional(stage, scope),
            f"{stage.only_on} only": stage.only_on,
            "per unit": stage.per_unit,
            "deploys": stage.deploys,
            f"after {', '.join(follows[stage.slug])}": follows[stage.slug],
        }
        shown = "; ".join(note for note, applies in notes.items() if applies)
        lines.append(f"  {stage.slug:{slug_width}}  {stage.lead_agent:{lead_width}}  {shown}")
    return "\n".join(line.rstrip() for line in lines)


def _mermaid(workflow: Graph, scope: Scope) -> str:
    node = {slug: f"s{index}" for index, slug in enumerate(scope.stages)}  # a slug could be a keyword, such as `end`
    stages = [workflow.stages[slug] for slug in scope.stages]
    lines = ["flowchart TD"]
    for phase in dict.fromkeys(stage.phase for stage in stages):
        lines.append(f"  subgraph {phase}")
        for stage in stages:
            if stage.phase == phase:
                label = f'"{stage.slug}{" (per unit)" if stage.per_unit else ""}"'
                lines.append(
                    f"    {node[stage.slug]}" + (f"([{label}])" if _is_conditional(stage, scope) else f"[{label}]")
                )
        lines.append("  end")
    lines += [f"  {node[other]} --> {node[slug]}" for slug, each in _follows(workflow, scope).items() for other in each]
    return "\n".join(lines)


def _json(workflow: Graph, scope: Scope) -> str:
    stages = [
        {**workflow.stages[slug].model_dump(exclude={"body"}), "after": after}
        for slug, after in _follows(workflow, scope).items()
    ]
    return json.dumps({"scope": scope.name, **scope.model_dump(exclude={"name"}), "stages": stages}, indent=2)
