"""A plan, and the rules that its units obey whatever format they came in."""

import graphlib
from collections.abc import Sequence
from dataclasses import dataclass

from swarm.engine.units import Unit
from swarm.errors import BadInput, did_you_mean
from swarm.text import one_line, printable

MOST_UNITS = 10_000
LONGEST_NAME = 500
LONGEST_TASK = 1_000_000


@dataclass(frozen=True)
class Plan:
    units: tuple[Unit, ...]
    format: str
    checks: tuple[str, ...] | None = None
    setup: str | None = None
    notes: tuple[str, ...] = ()  # what was assumed, grouped or skipped


@dataclass(frozen=True)
class Placed:
    """A unit, with the `file:line` of its name and of its prerequisites."""

    unit: Unit
    place: str
    depends_place: str


def listed(what: str, names: Sequence[str]) -> list[str]:
    """A note that names things, or no note if there are none."""
    return [f"{what}: {', '.join(names)}."] if names else []


def checked(entries: Sequence[Placed], file: str) -> tuple[Unit, ...]:
    if not entries:
        raise BadInput(f"{file}:1: the plan has no units.", "List them under `units:`, each with a name and a task.")
    if len(entries) > MOST_UNITS:
        raise BadInput(f"{entries[MOST_UNITS].place}: the plan has more than the limit of {MOST_UNITS} units.")
    named: dict[str, Placed] = {}
    for entry in entries:
        _check_text(entry)
        first = named.setdefault(entry.unit.name, entry)
        if first is not entry:
            raise BadInput(f"{entry.place}: the name '{entry.unit.name}' is repeated; it is first at {first.place}.")
    _check_order(named)
    return tuple(entry.unit for entry in entries)


def _check_text(entry: Placed) -> None:
    name = entry.unit.name
    if not name:
        raise BadInput(f"{entry.place}: a unit's name is empty.", 'A unit called null or ~ needs quotes: "null".')
    if len(name) > LONGEST_NAME:
        raise BadInput(f"{entry.place}: the name '{one_line(name, 40)}' is over {LONGEST_NAME} characters long.")
    if printable(name) != name or "\n" in name or "\t" in name:
        raise BadInput(f"{entry.place}: the name {name!r} holds a line break or a control character.")
    if len(entry.unit.task) > LONGEST_TASK:
        raise BadInput(
            f"{entry.place}: the task of '{name}' is over {LONGEST_TASK} characters long.",
            "Put the detail in a file of the repository, and name that file in the task.",
        )


def _check_order(named: dict[str, Placed]) -> None:
    for name, entry in named.items():
        for needed in entry.unit.depends_on:
            if needed == name:
                raise BadInput(f"{entry.depends_place}: '{name}' depends on itself.")
            if needed not in named:
                several = "," in needed and all(part.strip() in named for part in needed.split(","))
                raise BadInput(
                    f"{entry.depends_place}: '{name}' depends on '{one_line(needed)}', but no unit has that name.",
                    f"Put several names in brackets: [{needed}]"
                    if several
                    else did_you_mean(needed, named.keys() - {name}),
                )
    try:
        graphlib.TopologicalSorter({name: entry.unit.depends_on for name, entry in named.items()}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        shown = cycle if len(cycle) <= 40 else [*cycle[:20], "...", *cycle[-20:]]
        raise BadInput(
            f"{named[cycle[0]].depends_place}: these units depend on each other in a cycle: {' -> '.join(shown)}",
            "Remove one of these dependencies, or join the units.",
        ) from None
