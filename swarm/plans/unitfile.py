"""Markdown that holds a `units:` block, such as AI-DLC's unit-of-work-dependency.md."""

import re

from markdown_it import MarkdownIt

from swarm.errors import BadInput
from swarm.plans.native import read_units
from swarm.plans.plan import Plan
from swarm.plans.source import Source
from swarm.yamltext import load_yaml


def read(source: Source) -> Plan | None:
    blocks = [
        (token.content, token.map[0] + 2)
        for token in MarkdownIt().parse(source.text)
        if token.type == "fence" and token.map and re.search(r"""^[\s{]*["']?units["']? *:""", token.content, re.M)
    ]
    if not blocks:
        return None
    if len(blocks) > 1:
        raise BadInput(
            f"{source.file}:{blocks[1][1]}: a second `units:` block; the first is at line {blocks[0][1]}.", "Keep one."
        )
    text, line = blocks[0]
    prose = tuple(dict.fromkeys(source.itself + source.beside("unit-of-work.md")))
    return read_units(load_yaml(text, source.file, line), "unit file", prose)
