"""YAML in which every scalar stays text (`010`, `no`), no key repeats, and each value knows its line."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from yaml.reader import Reader

from swarm.errors import BadInput
from swarm.inputs import Location, explain
from swarm.text import one_line

M = TypeVar("M", bound=BaseModel)
_MOST_VALUES = 500_000  # aliases can make a small file expand without end
_DEEPEST = 100
_CUT_SHORT = re.compile(r" +#(\d+|[0-9a-fA-F]{6}|f{3})\b")  # `Fix bug #12` would silently become `Fix bug`
_QUOTE_IT = "Put the whole value in quotes."


@dataclass(frozen=True)
class Yaml:
    file: str
    data: Any
    lines: dict[Location, int]

    def line_of(self, location: Location) -> int:
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def place(self, *location: str | int) -> str:
        return f"{self.file}:{self.line_of(location)}"

    def parse_as(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise explain(error, model, self.file, self.line_of) from None


def load_yaml(text: str, file: str, first_line: int = 1) -> Yaml:
    text = text.removeprefix("\ufeff")
    if unfit := Reader.NON_PRINTABLE.search(text):
        line = first_line + text.count("\n", 0, unfit.start())
        raise BadInput(f"{file}:{line}: YAML can't hold the control character {unfit[0]!r}.")
    builder = _Builder(text, file, first_line)
    try:
        return Yaml(file, builder.document(), builder.lines)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        begun = first_line + error.context_mark.line if error.context_mark else line
        context = f" ({error.context} that begins at line {begun})" if begun != line else ""
        tabbed = "\t" in "".join(text.split("\n")[line - first_line :][:1])
        raise BadInput(
            f"{file}:{line}: not valid YAML: {error.problem}{context}.",
            "Indent with spaces, not tabs."
            if tabbed
            else "Check the indentation, and put quotes around text that holds ': ' or starts with a symbol.",
        ) from None


class _Builder:
    """Builds values from the parser's events: PyYAML's own composer overflows the C stack on deep nesting."""

    def __init__(self, text: str, file: str, first_line: int) -> None:
        self.text, self.file, self.first_line = text, file, first_line
        self.next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self.lines: dict[Location, int] = {(): first_line}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def document(self) -> Any:
        data = None
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (value := self.value(event, ())) is not None:
                if data is not None:
                    raise self.fault(event, "a second YAML document begins here.", "Remove the `---` above it.")
                data = value
        return data

    def fault(self, event: Any, cause: str, hint: str = "") -> BadInput:
        return BadInput(f"{self.file}:{event.start_mark.line + self.first_line}: {cause}", hint)

    def value(self, event: Any, location: Location) -> Any:
        self.lines.setdefault(location, event.start_mark.line + self.first_line)
        before = self.count
        self.count += 1
        if before > _MOST_VALUES or len(location) > _DEEPEST:
            raise self.fault(event, f"past the limit of {_MOST_VALUES} values, nested {_DEEPEST} deep.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fault(event, f"YAML reads '*{event.anchor}' as an alias, and knows none such.", _QUOTE_IT)
            value, size = self.anchors[event.anchor]
            self.count += size
            return value
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise self.fault(event, f"YAML reads '{one_line(event.tag)}' as a tag and would drop it.", _QUOTE_IT)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := self.next_event(), yaml.SequenceEndEvent):
                value.append(self.value(item, (*location, len(value))))
        else:
            value = self.mapping(location)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def scalar(self, event: Any) -> str | None:
        text: str = event.value
        if "\0" in text:
            raise self.fault(event, f"'{one_line(text, 40)}' holds a NUL character.")
        if event.style:
            return text
        if cut := _CUT_SHORT.match(self.text, event.end_mark.index):
            raise self.fault(
                event,
                f"YAML reads '{cut[0].strip()}' and the rest of the line as a comment.",
                f"{_QUOTE_IT} If it is a comment, put a space after the #.",
            )
        return None if text in ("", "~", "null") else text

    def mapping(self, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := self.next_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.fault(key, "a key must be plain text.", _QUOTE_IT)
            if key.value in mapping:
                raise self.fault(key, f"the key '{one_line(key.value)}' appears twice.")
            self.lines[*location, key.value] = key.start_mark.line + self.first_line  # type: ignore[union-attr]
            mapping[key.value] = self.value(self.next_event(), (*location, key.value))
        if isinstance(mapping.get("<<"), dict):
            return {**mapping.pop("<<"), **mapping}
        return mapping
