"""The text of a plan and where it came from."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from swarm.errors import BadInput
from swarm.yamltext import Yaml, load_yaml

if TYPE_CHECKING:
    from swarm.plans.outline import Outline

STDIN = "<stdin>"


@dataclass(frozen=True)
class Source:
    text: str
    file: str

    @cached_property
    def path(self) -> Path:
        return Path(self.file).absolute()

    @property
    def is_markdown(self) -> bool:
        """By the extension; by the content on stdin, or where a chat's fence was saved along with the YAML."""
        suffix = self.path.suffix.lower()
        if suffix in (".md", ".markdown") or re.search(r"^(```|~~~)", self.text, re.M):
            return True
        is_data = suffix in (".yaml", ".yml", ".json") or self.is_json or re.search(r"^units *:", self.text, re.M)
        return not is_data

    @property
    def is_json(self) -> bool:
        return bool(re.match(r"""\s*(\{|\[\s*[]{"])""", self.text))

    @cached_property
    def document(self) -> Yaml:
        return load_data(self.text, self.file, must_be_json=self.path.suffix.lower() == ".json")

    @cached_property
    def outline(self) -> "Outline":
        from swarm.plans.outline import Outline  # markdown-it is slow to import

        return Outline(self.text, self.file)

    @cached_property
    def itself(self) -> tuple[str, ...]:
        return (str(self.path.resolve()),) if self.file != STDIN and os.path.isfile(self.path) else ()  # noqa: PTH113

    def beside(self, *patterns: str) -> tuple[str, ...]:
        """Absolute paths of the files that match, from the plan's folder. No links: they could lead to secrets."""
        if not self.itself:
            return ()
        folder = self.path.parent.resolve()
        found = (Path(os.path.normpath(match)) for pattern in patterns for match in sorted(folder.glob(pattern)))
        return tuple(dict.fromkeys(str(path) for path in found if path.is_file() and path.resolve() == path))


def load_data(text: str, file: str, first_line: int = 1, must_be_json: bool = False) -> Yaml:
    """YAML or JSON. Both go through the YAML reader, which knows lines and refuses repeated keys."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        if must_be_json:
            raise BadInput(f"{file}:{error.lineno}: not valid JSON: {error.msg}, at column {error.colno}.") from None
    except RecursionError:
        pass  # the YAML reader says where
    else:
        text = re.sub(r'"(?>(?:[^"\\]|\\.)*)"', _as_yaml_string, text).replace("\t", " ")
    return load_yaml(text, file, first_line)


def _as_yaml_string(match: re.Match[str]) -> str:
    """JSON, unlike YAML, spells an emoji as two escapes and allows some control characters raw."""
    escaped: str = json.loads(match[0]).encode("unicode_escape").decode()
    return '"' + escaped.replace('"', '\\"') + '"'
