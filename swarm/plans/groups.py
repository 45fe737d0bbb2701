"""Cuts a task list into groups: by section, or by outermost task."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from swarm.plans.outline import Section, Task

PHASE = re.compile(r"\W*(phase|step|stage|milestone|sprint|epic|user story|US|P)\W?\d|\W*\d+[.)]", re.I)
_NUMBER = re.compile(r"[*_]*(\d+)(\.\d+)*(?:[.):]|(?<=\.\d)|(?<=\.\d\d))[*_]*\s")
_PARALLEL = re.compile(r"\[P\]|\(P\)")
_REMARKS = re.compile(
    r"\W*((closing |final |implementation |additional )?notes?|(success|acceptance|exit|completion) (criteria|metrics)"
    r"|definition of done|(validation|review|quality|completeness|self-review) checklist|legend"
    r"|progress( tracking| at a glance)?"
    r"|(task |requirements? coverage )?summary|out of scope|non-goals|won'?t do)\W*(\(.*\)|validation)?\W*$",
    re.I,
)


@dataclass(eq=False)
class Group:
    title: str
    lines: range
    tasks: list[Task]  # at every depth, ticked or not
    under: str = ""  # the heading above a group that is no section itself
    parallel: bool = False  # it may run beside the parallel groups next to it...
    after: list["Group"] = field(default_factory=list)  # ...except these

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.tasks if task.is_open]


def is_remarks(section: Section) -> bool:
    """Whether its boxes are criteria or reminders. Numbered ones are tasks under any heading."""
    return bool(_REMARKS.match(section.title[:100])) and not any(
        _NUMBER.match(task.title) or re.match(r"\W*T\d", task.title) for task in section.all_tasks()
    )


def _parts(section: Section, aside: Callable[[Section], bool]) -> list[Section]:
    parts = [child for child in section.children if child.all_tasks()]
    return [part for part in parts if not aside(part)] or ([] if section.tasks else parts)


def by_section(section: Section, aside: Callable[[Section], bool] = is_remarks) -> Iterator[Group]:
    """A group for each section. A heading that only wraps the list, or its phases, is looked through."""
    yield from _own_tasks(section)
    parts = _parts(section, aside)
    for part in parts:
        wraps = len(parts) == 1 and not section.tasks
        holds_phases = any(PHASE.match(child.title) for child in _parts(part, aside))
        is_task = any(task.start == part.start for task in part.tasks)
        if (wraps or holds_phases) and not PHASE.match(part.title) and not is_task:
            yield from by_section(part, aside)
        else:
            yield Group(part.title, range(part.start, part.end), part.all_tasks())


def by_task(section: Section) -> Iterator[Group]:
    """A group for each outermost task, whatever the headings."""
    yield from _own_tasks(section)
    for part in _parts(section, is_remarks):
        yield from by_task(part)


def _own_tasks(section: Section) -> Iterator[Group]:
    """Task 2.1 belongs with task 2 even where it isn't indented."""

    def family(task: Task) -> object:
        number = _NUMBER.match(task.title)
        return number[1] if number else task

    families = [list(tasks) for _, tasks in itertools.groupby(section.tasks, family)]
    ends = [tasks[0].start for tasks in families[1:]] + [section.children[0].start if section.children else section.end]
    for tasks, end in zip(families, ends, strict=False):
        first = tasks[0]
        number = _NUMBER.match(first.title)
        everything = [task for outer in tasks for task in outer.walk()]
        if number and number[2] and len(families) == 1 and section.title:
            yield Group(section.title, range(section.start, end), everything)
        else:
            parallel = all(_PARALLEL.search(task.title) for task in tasks)
            yield Group(first.title, range(first.start, end), everything, section.title, parallel)
