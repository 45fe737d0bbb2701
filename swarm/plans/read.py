"""Finds a plan's format and hands it to that format's reader."""

import sys
from pathlib import Path

from swarm.errors import BadInput
from swarm.inputs import read_text
from swarm.plans.argument import no_such_plan
from swarm.plans.native import read_units
from swarm.plans.plan import Plan
from swarm.plans.source import STDIN, Source


def read_plan(source: str) -> Plan:
    """The plan at a path, or on stdin for "-"."""
    if source == "-":
        return parse_plan(sys.stdin.read(), STDIN)
    if not Path(source).exists():
        raise no_such_plan(source)
    return parse_plan(read_text(Path(source)), source)


def parse_plan(text: str, file: str) -> Plan:
    """The plan in `text`. `file` names it in errors, and locates the documents beside it."""
    source = Source(text.removeprefix("\ufeff").replace("\r\n", "\n"), file)
    if not file.lower().endswith((".md", ".markdown")):
        return read_units(source.yaml, "JSON" if source.text.lstrip().startswith("{") else "YAML")
    from swarm.plans import unitfile

    if plan := unitfile.read(source):
        return plan
    raise BadInput(f"{file}:1: no fenced YAML block with a `units:` list.", "Add one.")
