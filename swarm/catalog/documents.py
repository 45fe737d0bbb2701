"""Splits a Markdown file into its frontmatter, where each value knows its line, and its body."""

import re

from frontmatter.default_handlers import YAMLHandler

from swarm.errors import BadInput
from swarm.yamltext import Yaml, load_yaml

# The library's own fence takes in the blank lines after it, which would shift line numbers.
_SPLITTER = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[ \t]*\r?$", re.MULTILINE))


def split_document(text: str, file: str) -> tuple[str, str, int]:
    """The frontmatter's text, the body, and the line on which the former starts."""
    content = text.lstrip()
    line = 1 + text.count("\n", 0, len(text) - len(content))
    if not _SPLITTER.detect(content):
        raise BadInput(f"{file}:{line}: there is no frontmatter. Start the file with keys between two '---' lines.")
    try:
        head, body = _SPLITTER.split(content)
    except ValueError:
        raise BadInput(f"{file}:{line}: the frontmatter has no closing '---' line.") from None
    return head, body.strip(), line


def read_document(text: str, file: str) -> tuple[Yaml, str]:
    head, body, line = split_document(text, file)
    front = load_yaml(head, file, line)
    if not isinstance(front.data, dict):
        raise BadInput(f"{file}:{line}: the frontmatter must hold 'key: value' lines.")
    return front, body
