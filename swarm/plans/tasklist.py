"""Turns the groups of a Markdown task list into units, and says what was grouped, assumed and skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from swarm.engine.units import Unit
from swarm.errors import BadInput
from swarm.plans.groups import PHASE, Group
from swarm.plans.joining import Bundle, joined, only_checks
from swarm.plans.outline import Outline
from swarm.plans.plan import Placed, Plan, checked, listed
from swarm.plans.source import Source
from swarm.text import one_line

# Progress written into a title, and emphasis, would make a poor and unsteady name.
_DECORATION = re.compile(r"[✅✓✔🔄🚧⏳🎯⚠].*|\(\d+/\d+[^)]*\)|\*\*|`|~~")
_LONGEST_BACKGROUND = 20_000
IN_ORDER = "The list doesn't say what may run side by side, so each unit waits for the one before it."


def plan_from(
    source: Source, format: str, groups: Iterable[Group], notes: Sequence[str], documents: Sequence[str]
) -> Plan:
    """`notes` say how this format is grouped and ordered; `documents` are patterns for the spec beside it."""
    groups = list(groups)
    outline = source.outline
    names = _names(groups)
    wanted = [group for group in groups if not all(task.optional for task in group.open_tasks)]
    skipped = list(_skips(outline, groups, set(wanted), names))
    if not wanted:
        raise BadInput(f"{source.file}:1: no task is left to build, so the plan has no units.", "\n".join(skipped))
    bundles = joined(wanted)
    context = tuple(dict.fromkeys(source.beside(*documents) + source.itself))
    background = "" if source.itself else _background(outline, groups)
    entries = []
    for bundle, needed in _ordered(bundles):
        place = f"{source.file}:{bundle.main.lines.start + 1}"
        unit = Unit(
            name=names[bundle.main],
            task=_task(outline, bundle) + background[:_LONGEST_BACKGROUND],
            depends_on=tuple(names[other.main] for other in needed),
            context=context,
        )
        entries.append(Placed(unit, place, place))
    if len(background) > _LONGEST_BACKGROUND:
        skipped.append("The prose around the tasks is cut short. Give the list as a file to pass on all of it.")
    return Plan(checked(entries, source.file), format, notes=(*notes, *_assumptions(bundles, names), *skipped))


def _names(groups: list[Group]) -> dict[Group, str]:
    """Ticked groups are named too, so that ticking one renames no other."""
    seen: Counter[str] = Counter()
    names = {}
    for group in groups:
        name = one_line(_DECORATION.sub("", group.title[:500].lstrip("✅✓✔🔄🚧⏳🎯⚠\ufe0f")), 80) or "Tasks"
        seen[name] += 1
        while seen[name] > 1:
            name = f"{name} ({seen[name]})"
            seen[name] += 1
        names[group] = name
    return names


def _ordered(bundles: list[Bundle]) -> Iterator[tuple[Bundle, list[Bundle]]]:
    barrier: list[Bundle] = []
    abreast: dict[Group, Bundle] = {}
    for bundle in bundles:
        if bundle.main.parallel and len(bundle.groups) == 1:
            yield bundle, [abreast[group] for group in bundle.main.after if group in abreast] or barrier
            abreast[bundle.main] = bundle
        else:
            yield bundle, list(abreast.values()) or barrier
            barrier, abreast = [bundle], {}


def _task(outline: Outline, bundle: Bundle) -> str:
    parts = [f"Under '{bundle.main.under}':"] if bundle.main.under else []
    for group in bundle.groups:
        done = [task for task in group.tasks if not any(inner.is_open for inner in task.walk())]
        hidden = {number for task in done for number in range(task.start, task.end)}
        text = "\n".join(outline.lines[number].rstrip() for number in group.lines if number not in hidden)
        parts.append(re.sub(r"\n{3,}", "\n\n", text).strip("\n").removesuffix("\n---").rstrip())
    parts.append("Do every open task above, in order. Leave the task list itself as it is: others work from it too.")
    return "\n\n".join(parts)


def _background(outline: Outline, groups: list[Group]) -> str:
    """The prose around the groups, for a list that is in no file that an agent could read."""
    taken = {number for group in groups for number in group.lines}
    prose = [line for number, line in enumerate(outline.lines) if number not in taken and line.strip()]
    return "\n\nBackground from the list:\n\n" + "\n".join(prose) if any(line[0] != "#" for line in prose) else ""


def _assumptions(bundles: list[Bundle], names: dict[Group, str]) -> Iterator[str]:
    for bundle in bundles:
        for group, reason in bundle.reasons.items():
            yield f"'{names[group]}' is part of '{names[bundle.main]}', because {reason}."
        if only_checks(bundle.main):
            yield f"'{names[bundle.main]}' seems only to check. It fails unless its agent changes something."
    tasks = [task for bundle in bundles for group in bundle.groups for task in group.tasks]
    for what, chosen in [
        ("Begun tasks count as open", [task for task in tasks if task.is_begun]),
        ("Tasks with an unknown mark count as open", [t for t in tasks if t.is_open and t.mark and not t.is_begun]),
        ("Optional tasks are built with their unit", [task for task in tasks if task.optional and task.is_open]),
        (
            "Open tasks under a ticked one are built",
            [child for task in tasks if not task.is_open for child in task.children if child.is_open],
        ),
    ]:
        yield from listed(what, [f"line {task.start + 1}" for task in chosen])


def _skips(outline: Outline, groups: list[Group], wanted: set[Group], names: dict[Group, str]) -> Iterator[str]:
    if ticked := sum(not task.is_open for task in outline.tasks):
        yield f"Skipped as ticked: {ticked} of {len(outline.tasks)} tasks."
    optional = [f"'{names[group]}'" for group in groups if group.open_tasks and group not in wanted]
    yield from listed("Skipped, as only optional tasks are left (remove their `*` to build them)", optional)
    grouped = {task for group in groups for task in group.tasks}
    covered = {number for group in groups for number in group.lines}
    unboxed = []
    for section in outline.root.walk():
        boxes = [task for outer in section.tasks for task in outer.walk() if task.is_open and task not in grouped]
        yield from listed(
            f"The boxes under '{one_line(section.title, 80)}' are taken as notes, not tasks",
            [f"line {task.start + 1}" for task in boxes],
        )
        if PHASE.match(section.title) and not section.all_tasks() and section.start not in covered:
            unboxed.append(f"line {section.start + 1}")
    yield from listed("Sections without boxes are not built", unboxed)
    starts = {task.start for task in outline.tasks}
    unread = [f"line {n + 1}" for n, line in enumerate(outline.lines) if "[ ]" in line and n not in starts]
    yield from listed("Boxes in code, comments, tables or running text are not tasks", unread)
