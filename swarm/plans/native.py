"""swarm's own format: a `units:` list in YAML or JSON."""

import unicodedata
from typing import Annotated

from pydantic import BeforeValidator, Field

from swarm.engine.model import Model
from swarm.engine.units import Unit
from swarm.errors import BadInput
from swarm.inputs import Duration, Texts
from swarm.plans.plan import Placed, Plan, checked
from swarm.plans.source import Source
from swarm.yamltext import Yaml


class Entry(Model):
    name: Annotated[str, BeforeValidator(lambda name: "" if name is None else name)] = Field(
        description="Any printable text on one line, unique in the plan."
    )
    task: str | None = Field(None, description="What its agent is to build. Default: the name.")
    kind: str | None = Field(None, description="The unit template that gives guidance and a definition of done.")
    depends_on: Texts = Field((), description="The units that must land first.")
    check: str | None = Field(None, description="A shell command that proves this unit, besides the plan's checks.")
    may_change: Texts = Field((), description="Existing tests that it may rewrite, as gitignore patterns.")
    estimate: Duration | None = Field(None, description="How long it may take, such as 20m. Guides scheduling.")
    exclusive: Texts = Field((), description="Named resources that no two units use at once.")


class PlanFile(Model):
    schema_url: str | None = Field(None, alias="$schema", description="For editors; ignored.")
    checks: Texts | None = Field(None, description="Shell commands that must pass, where swarm.toml names none.")
    setup: str | None = Field(None, description="A shell command that prepares a worktree, where swarm.toml has none.")
    units: list[Entry] = Field(description="The pieces to build. Ties in scheduling go in this order.")


def read(source: Source) -> Plan:
    return read_units(source.document, "JSON" if source.is_json else "YAML")


def read_units(document: Yaml, format: str, prose: tuple[str, ...] = ()) -> Plan:
    """`prose` names the documents that describe the units, where the list sits in Markdown."""
    data = document.data
    if not isinstance(data, dict) or (data.keys() & {"units", "tasks"} and not data.get("units")):
        raise BadInput(
            f"{document.place('units')}: the plan has no units.",
            "List them under `units:`, each with a name and a task.",
        )
    written = document.parse_as(PlanFile)
    names = {_composed(entry.name): entry.name.strip() for entry in written.units}
    entries = [
        Placed(
            _unit(entry, names, prose), document.place("units", at, "name"), document.place("units", at, "depends_on")
        )
        for at, entry in enumerate(written.units)
    ]
    untasked = sum(not entry.task for entry in written.units)
    meaning = "the prose around the list describes them" if prose else "their names are their tasks"
    notes = (f"{untasked} of {len(entries)} units have no `task`: {meaning}.",) if untasked else ()
    return Plan(checked(entries, document.file), format, written.checks, written.setup, notes)


def _composed(name: str) -> str:
    """An accented letter has two spellings that look alike."""
    return unicodedata.normalize("NFC", name.strip())


def _unit(entry: Entry, names: dict[str, str], prose: tuple[str, ...]) -> Unit:
    name = entry.name.strip()
    return Unit(
        name=name,
        task=entry.task if entry.task and entry.task.strip() else "" if prose else name,
        kind=entry.kind or None,
        depends_on=tuple(dict.fromkeys(names.get(_composed(needed), needed) for needed in entry.depends_on)),
        check=entry.check or None,
        may_change=entry.may_change,
        estimate=entry.estimate,
        exclusive=entry.exclusive,
        context=prose,
    )
