"""Task Master's tasks.json, plain or with tags."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, RootModel

from swarm.errors import BadInput, did_you_mean
from swarm.inputs import Texts, read_text
from swarm.plans.plan import Plan, listed
from swarm.plans.source import Source, load_data
from swarm.plans.tickets import Ticket, plan_from
from swarm.text import one_line
from swarm.yamltext import Yaml

_OPEN = ("pending", "in-progress", "todo")
_FINISHED = {"done": "done", "completed": "done", "review": "built and in review", "cancelled": "cancelled"}
_POSTPONED = ("deferred", "blocked")
_PRIORITIES = {"critical": 0, "high": 1, "low": 3}
_PRD = "*[Pp][Rr][Dd]*"
_DOCUMENTS = [f"{folder}/{_PRD}.{kind}" for folder in ("../docs", "../scripts", "..", ".") for kind in ("md", "txt")]


class Item(BaseModel):
    model_config = ConfigDict(defer_build=True)

    id: str
    title: str
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = Field(None, alias="testStrategy")
    criteria: Texts = Field((), alias="acceptanceCriteria")
    status: str | None = None
    priority: str | None = None
    dependencies: Texts = ()
    subtasks: list["Item"] | None = None

    @property
    def state(self) -> str:
        return (self.status or "pending").strip().lower().replace("_", "-")

    @property
    def open_subtasks(self) -> list["Item"]:
        return [subtask for subtask in self.subtasks or () if subtask.state in _OPEN]


def read(source: Source) -> Plan | None:
    document = source.document
    data = document.data
    if not isinstance(data, dict) or "units" in data:
        return None
    lists = {tag: value["tasks"] for tag, value in data.items() if isinstance(value, dict) and "tasks" in value}
    if isinstance(data.get("tasks"), list):
        lists = {"": data["tasks"]}
    entries = [entry for tasks in lists.values() if isinstance(tasks, list) for entry in tasks]
    if not any(isinstance(entry, dict) and "title" in entry for entry in entries):
        return None
    tag = _current_tag(source, list(lists))
    at = (tag, "tasks") if tag else ("tasks",)
    lines = {location[len(at) :]: line for location, line in document.lines.items() if location[: len(at)] == at}
    tasks = Yaml(source.file, lists[tag], lines)
    items = tasks.parse_as(RootModel[list[Item]]).root
    notes = ["Each task, with its subtasks, is a unit. Order follows `dependencies`, then priority."]
    others = [f"'{one_line(other)}'" for other in lists if other != tag]
    notes += listed(f"Read the tag '{one_line(tag)}'. `task-master use-tag` switches to another", others)
    ids = {item.id for item in items}
    ranked = sorted(enumerate(items), key=lambda pair: _PRIORITIES.get(pair[1].priority or "", 2))
    tickets = [_ticket(item, tasks.place(index, "id"), ids) for index, item in ranked]
    return plan_from(source, "Task Master", tickets, [*notes, *_left_out(items)], source.beside(*_DOCUMENTS))


def _current_tag(source: Source, tags: list[str]) -> str:
    if len(tags) == 1:
        return tags[0]
    for file in source.beside("../state.json"):
        state = load_data(read_text(Path(file)), file).data
        if isinstance(state, dict) and state.get("currentTag") in tags:
            return str(state["currentTag"])
    if "master" in tags:
        return "master"
    raise BadInput(
        f"{source.file}:1: there are several tags and none is current: {one_line(', '.join(tags))}.",
        "Choose one with `task-master use-tag`.",
    )


def _ticket(item: Item, place: str, ids: set[str]) -> Ticket:
    if item.state in _FINISHED:
        return Ticket(item.id, item.title, "", place, (), finished=_FINISHED[item.state])
    states = (*_OPEN, *_FINISHED, *_POSTPONED)
    for part in (item, *(item.subtasks or ())):
        if part.state not in states:
            raise BadInput(
                f"{place}: '{one_line(part.title, 60)}' has the unknown status '{one_line(part.state)}'.",
                did_you_mean(part.state, states) or f"Use one of: {', '.join(states)}.",
            )
    # In a subtask, "4.1" is a subtask of task 4, and a bare number is a sibling.
    outside = [needed for subtask in item.open_subtasks for needed in subtask.dependencies if "." in needed]
    needs = [needed if needed in ids else needed.partition(".")[0] for needed in item.dependencies]
    needs += [task for needed in outside if (task := needed.partition(".")[0]) != item.id]
    for needed in needs:
        if needed not in ids:
            raise BadInput(f"{place}: task {one_line(item.id)} depends on {one_line(needed)}, but no task has that id.")
    parts = list(_words(item))
    for subtask in item.open_subtasks:
        after = f" (after {', '.join(subtask.dependencies)})" if subtask.dependencies else ""
        parts += [f"## Subtask {subtask.id}: {subtask.title}{after}", *_words(subtask)]
    postponed = item.state if item.state in _POSTPONED else ""
    return Ticket(item.id, item.title, "\n\n".join(parts), place, needs, postponed=postponed)


def _words(item: Item) -> Iterator[str]:
    yield from filter(None, (item.description, item.details))
    if item.test_strategy:
        yield f"Test strategy: {item.test_strategy}"
    if item.criteria:
        yield "Acceptance criteria: " + "\n".join(item.criteria)


def _left_out(items: list[Item]) -> list[str]:
    of_finished = [f"{item.id}.{sub.id}" for item in items if item.state in _FINISHED for sub in item.open_subtasks]
    not_open = [
        f"{item.id}.{subtask.id} ({subtask.state})"
        for item in items
        if item.state in _OPEN
        for subtask in item.subtasks or ()
        if subtask.state not in _OPEN
    ]
    return listed("Skipped with their finished task", of_finished) + listed("Skipped subtasks", not_open)
