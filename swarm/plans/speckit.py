"""Spec Kit's tasks.md: phases in order, in which user stories are independent unless the file says otherwise."""

import re
from collections import defaultdict
from collections.abc import Iterator

from swarm.plans.groups import PHASE, Group, by_section
from swarm.plans.outline import Outline, Section
from swarm.plans.plan import Plan
from swarm.plans.source import Source
from swarm.plans.tasklist import plan_from
from swarm.text import one_line

_TASK_ID = re.compile(r"\W*T\d{3}")
_REFERENCE = re.compile(
    r"(?<![\w-])((?:[A-Z]+-)?US|User Story|Story|Phase|T(?=\d{3}))[ -]?(\d+(?:\.\d+)?)", re.I | re.A
)
_NO_DEPENDENCY = re.compile(
    r"(independent of|no (hard )?dependenc\w+ on|not depend on|parallel (with|to)|may integrate with)[^,;.()—]*", re.I
)
_DEPENDENCY = re.compile(r"(?:depends on|requires|after)\b[^;.(—]*", re.I)
_BLOCKS = re.compile(r"\b(blocks|stories depend|prerequisite for|required (by|for))\b", re.I)
_DOCUMENTS = ("spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts/**/*")
_NOTES = (
    "Each phase is a unit, so tasks marked [P] inside one go to the same agent.",
    "Phases run in order. User stories run side by side, except where the file ties one to another.",
)


def read(source: Source) -> Plan | None:
    outline = source.outline
    if not any(_TASK_ID.match(task.title) for task in outline.tasks):
        return None
    groups = list(by_section(outline.root, _is_remarks))
    notes = list(_order_stories(groups, outline))
    return plan_from(source, "Spec Kit", groups, (*_NOTES, *notes), _DOCUMENTS)


def _is_remarks(section: Section) -> bool:
    return not PHASE.match(section.title) and not any(_TASK_ID.match(task.title) for task in section.all_tasks())


def _references(text: str) -> list[str]:
    """The stories, phases and tasks that a text names, spelled one way."""
    return [
        f"{kind.upper()}{number}".replace("USER ", "").replace("STORY", "US")
        for kind, number in _REFERENCE.findall(text)
    ]


def _order_stories(groups: list[Group], outline: Outline) -> Iterator[str]:
    stories = [group for group in groups if not group.under and any("US" in name for name in _references(group.title))]
    owners = {name: story for story in stories for name in _references(story.title)}
    owners |= {name: story for story in stories for task in story.tasks for name in _references(task.title)[:1]}

    def named(line: str) -> list[Group]:
        return [owners[name] for name in _references(_NO_DEPENDENCY.sub("", line)) if name in owners]

    said_of: dict[Group, list[str]] = defaultdict(list)
    linked: dict[Group, set[Group]] = defaultdict(set)
    mentioned, blockers = set(), set()
    for line in _statements(outline):
        others = named(line)
        mentioned.update(others)
        if subject := _subject(line, owners):
            said_of[subject].append(line)
            if _BLOCKS.search(line):
                blockers.add(subject)
        if "→" in line or "->" in line:
            for other in others:
                linked[other].update(others)
    for index, story in enumerate(stories):
        earlier, about = stories[:index], said_of[story]
        own = [outline.lines[number] for number in story.lines if "checkpoint" not in outline.lines[number].lower()]
        needed = {other for line in about + own for other in named(line)} | linked[story] | blockers
        # A story that appears only in a diagram or in prose has an order that can't be read: keep the file's.
        unreadable = story in mentioned and not about
        story.parallel = True
        story.after = earlier if unreadable else [other for other in earlier if other in needed]
        title = one_line(story.title, 60)
        if unreadable and earlier and story.open_tasks:
            yield f"'{title}' waits for the stories before it: the file gives its dependencies in no plain line."
        required = named(" ".join(clause for line in about for clause in _DEPENDENCY.findall(line)))
        for later in stories[index + 1 :]:
            if later in required and story.open_tasks and later.open_tasks:
                yield f"'{title}' doesn't wait for the later '{one_line(later.title, 60)}'."


def _statements(outline: Outline) -> Iterator[str]:
    """The lines of the sections on dependencies."""
    for section in outline.root.walk():
        if section.level > 1 and re.search("depend|order|依存|依赖", section.title, re.I) and not section.all_tasks():
            yield from outline.lines[section.start : section.end]


def _subject(line: str, owners: dict[str, Group]) -> Group | None:
    """The story that a line such as `- **US2 (P2)**: Depends on US1` is about."""
    label, colon, _ = line.lstrip("-*|. 0123456789").partition(":")
    return owners.get(_references(label)[0]) if colon and _REFERENCE.match(label) else None
