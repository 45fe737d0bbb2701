"""Markdown that holds a `units:` block, such as AI-DLC's unit-of-work-dependency.md."""

import re
import textwrap

from swarm.errors import BadInput
from swarm.plans.native import read_units
from swarm.plans.plan import Plan
from swarm.plans.source import Source, load_data

_UNITS_KEY = re.compile(r'^units *:|"units" *: *\[', re.M)
_ENTRY = re.compile(r'\bname"? *:')


def read(source: Source) -> Plan | None:
    fences = [fence for fence in source.outline.fences if fence.language in ("yaml", "yml", "json", "text", "")]
    keyed = [fence for fence in fences if _UNITS_KEY.search(textwrap.dedent(fence.text))]
    blocks = [fence for fence in keyed if _ENTRY.search(fence.text)]
    # The checkboxes of a unit file are its author's self-review, never the work.
    is_unit_file = source.path.name.lower().startswith("unit-of-work")
    if not blocks and (is_unit_file or not source.outline.tasks):
        # A block that is nearly right gets its own fault reported.
        blocks = (keyed or [fence for fence in fences if "- name:" in fence.text and "depend" in fence.text])[:1]
    if not blocks and is_unit_file:
        raise BadInput(
            f"{source.file}:1: there is no fenced YAML block with a `units:` list.",
            "Add one that gives each unit's `name` and `depends_on`, or convert the prose with `swarm plan`.",
        )
    if not blocks:
        return None
    if len(blocks) > 1:
        raise BadInput(
            f"{source.file}:{blocks[1].line}: a second `units:` block; the first is at line {blocks[0].line}.",
            "Keep one.",
        )
    prose = tuple(dict.fromkeys(source.itself + source.beside("unit-of-work.md")))
    return read_units(load_data(blocks[0].text, source.file, blocks[0].line), "unit file", prose)
