"""YAML in which every scalar stays text (`010`, `no`), no key repeats, and each value knows its line."""

from dataclasses import dataclass
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from swarm.errors import BadInput
from swarm.inputs import Location, explain

M = TypeVar("M", bound=BaseModel)
_MOST_VALUES = 500_000  # aliases can make a small file expand without end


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
    lines: dict[Location, int] = {(): first_line}

    def convert(node: yaml.Node, location: Location) -> Any:
        lines.setdefault(location, node.start_mark.line + first_line)
        if len(lines) > _MOST_VALUES:
            raise BadInput(f"{file} holds more than {_MOST_VALUES} values.")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        mapping = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + first_line
            if name in mapping:
                raise BadInput(f"{file}:{line}: the key '{name}' appears twice.")
            lines[*location, name] = line
            mapping[name] = convert(value, (*location, name))
        return mapping

    try:
        root = yaml.compose(text, Loader=yaml.CBaseLoader)
        return Yaml(file, convert(root, ()) if root else None, lines)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise BadInput(f"{file}:{line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{file}: not valid YAML: {error}") from None
