"""`swarm plan`: turns the document that the planning stage wrote into a YAML file that stands alone."""

import math
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import yaml
from yaml.reader import Reader

from swarm.dispatcher.session import Session
from swarm.engine import paths
from swarm.engine.graph import PLAN_FILE
from swarm.engine.reports import Reopen
from swarm.engine.units import Unit
from swarm.errors import BadInput, SwarmError
from swarm.files import remove
from swarm.plans import Plan, parse_plan
from swarm.plans.source import Source
from swarm.text import one_line, printable

STAGE = "write-plan"


@dataclass(frozen=True)
class Draft:
    run: str
    plan: Plan
    prose: str
    assumptions: tuple[str, ...]


def require_free(output: Path) -> None:
    if os.path.lexists(output):
        raise BadInput(f"{output} is there already, and is never overwritten.", "Delete it, or pass -o OTHER.yaml.")
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"-o: the plan is YAML, so '{output}' must end in .yaml.")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise BadInput(f"-o: '{output.parent}' is not a folder that you can write to.", "Create it, or choose another.")


@contextmanager
def leaving_no_record(session: Session) -> Iterator[None]:
    """Every version of the agent's document stays among the run's git objects."""
    record = session.repo.checkout / session.run.record
    try:
        yield
    finally:
        remove(record)
        with suppress(OSError):
            record.parent.rmdir()


def collect(session: Session) -> Draft:
    at = session.at
    step = at.step(STAGE, "")
    path = next((path for path, output in paths.outputs(at, step).items() if output.name == PLAN_FILE), "")
    if not (at.done and path in step.documents):
        raise _no_plan(session, at.run.halted or step.reason or f"{STAGE} ended without the document '{PLAN_FILE}'.")
    text = session.record.texts([path])[path]
    assumed = (f"{one_line(asked.question)} Assumed: {one_line(asked.default)}" for asked in step.questions)
    return Draft(at.run.id, parse_plan(text, path), _prose(text, path), tuple(assumed))


def correction(session: Session, draft: Draft) -> Reopen | None:
    """The stage's guard accepts any plan. This one must also do without the prose around it, and prove each unit."""
    lacking = [unit.name for unit in draft.plan.units if unit.task in ("", unit.name) or not unit.check]
    if not lacking:
        return None
    fault = f"Give each unit a `task` and a `check` in the `units:` block. These lack one: {', '.join(lacking)}."
    if len(session.at.step(STAGE, "").calls) >= session.run.attempts:
        raise _no_plan(session, fault)
    return Reopen(stage=STAGE, unit="", note=fault)


def save(draft: Draft, output: Path) -> Path:
    """Beside `output`, if a file has appeared there while the agent worked."""
    if os.path.lexists(output):
        output = output.with_stem(f"{output.stem}-{draft.run}")
    with output.open("xb") as file:
        file.write(as_yaml(draft).encode())
    return output


def as_yaml(draft: Draft) -> str:
    plan = draft.plan
    comment = Reader.NON_PRINTABLE.sub("", printable("\n\n".join((draft.prose, *draft.assumptions)))).strip()
    lines = [part for line in comment.splitlines() for part in textwrap.wrap(line, 100, break_long_words=False) or [""]]
    header = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    top = {key: value for key, value in (("setup", plan.setup), ("checks", plan.checks)) if value}
    units = (textwrap.indent(_dump([_entry(unit)]), "  ") for unit in plan.units)
    return "\n".join(filter(None, (header, _dump(top) if top else "", "units:\n" + "\n".join(units))))


def _no_plan(session: Session, cause: str) -> SwarmError:
    return SwarmError(f"No plan was written: {cause}", f"`swarm log --run {session.run.id}` shows what happened.")


def _prose(text: str, path: str) -> str:
    """The document without its list of units."""
    source = Source(text, path)
    lines = text.split("\n")
    for fence in reversed(source.outline.fences):
        if "units" in fence.text and "name" in fence.text:
            del lines[fence.line - 2 : fence.line + fence.text.count("\n")]
    return "\n".join(lines)


def _entry(unit: Unit) -> dict[str, object]:
    task = unit.task.strip()
    fields = {
        "name": unit.name,
        "kind": unit.kind,
        "depends_on": unit.depends_on,
        "task": f"{task}\n" if "\n" in task else task,  # so that YAML's block needs no `|-`
        "check": unit.check and unit.check.strip(),
        "may_change": unit.may_change,
        "estimate": unit.estimate and f"{math.ceil(unit.estimate / 60)}m",
        "exclusive": unit.exclusive,
    }
    return {key: value for key, value in fields.items() if value}


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> str:
        """PyYAML would escape a whole text onto one line for the sake of a tab or a trailing space."""
        text: str = self.event.value  # type: ignore[union-attr]
        as_block = "\n" in text and not self.flow_level and text.replace("\n", "").replace("\t", "").isprintable()
        return "|" if as_block else str(super().choose_scalar_style())

    def ignore_aliases(self, data: object) -> bool:
        return True


def _dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, width=math.inf, sort_keys=False, allow_unicode=True)


_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True))
