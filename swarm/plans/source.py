"""The text of a plan and where it came from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from swarm.yamltext import Yaml, load_yaml

STDIN = "<stdin>"


@dataclass(frozen=True)
class Source:
    text: str
    file: str

    @cached_property
    def yaml(self) -> Yaml:
        return load_yaml(self.text, self.file)

    def beside(self, *patterns: str) -> tuple[str, ...]:
        """Absolute paths of the files that match, relative to the plan's folder."""
        path = Path(self.file).absolute()
        if self.file == STDIN or not path.is_file():
            return ()
        found = (match for pattern in patterns for match in sorted(path.parent.glob(pattern)) if match.is_file())
        return tuple(dict.fromkeys(str(match.resolve()) for match in found))

    @property
    def itself(self) -> tuple[str, ...]:
        path = Path(self.file)
        return (str(path.resolve()),) if self.file != STDIN and path.is_file() else ()
