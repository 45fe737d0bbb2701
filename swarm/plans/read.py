"""Finds a plan's format and hands it to that format's reader."""

import importlib
import os
import sys
from pathlib import Path

from swarm.errors import BadInput
from swarm.inputs import plain_newlines, read_stream, read_text
from swarm.plans.argument import folder_not_plan, no_such_plan
from swarm.plans.plan import Plan
from swarm.plans.source import STDIN, Source

# Modules of this package, asked in turn. Each has `read(source)`, which gives None for another format's file.
DATA_FORMATS = ("issues", "taskmaster", "native")
MARKDOWN_FORMATS = ("unitfile", "speckit", "openspec", "kiro", "checklist")


def read_plan(source: str) -> Plan:
    """The plan at a path, or on stdin for "-"."""
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise BadInput("'-' reads a plan from stdin, but nothing is piped in.", "Give the plan's path instead.")
        return parse_plan(read_stream(sys.stdin.buffer, STDIN), STDIN)
    if not os.path.exists(source):  # noqa: PTH110  (Path.exists raises on a very long name)
        raise no_such_plan(source)
    if Path(source).is_dir():
        raise folder_not_plan(source)
    return parse_plan(read_text(Path(source)), source)


def parse_plan(text: str, file: str) -> Plan:
    """The plan in `text`. `file` names it in errors, and locates the documents beside it."""
    text = plain_newlines(text.removeprefix("\ufeff"))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"{file}:{line}: the text holds a NUL character.", "Remove it, or save the file as UTF-8.")
    if not text.strip():
        raise BadInput(f"{file}:1: the plan is empty: it has no units.")
    source = Source(text, file)
    for name in MARKDOWN_FORMATS if source.is_markdown else DATA_FORMATS:
        plan: Plan | None = importlib.import_module(f"swarm.plans.{name}").read(source)
        if plan:
            return plan
    if source.path.suffix.lower() in (".json", ".yaml", ".yml"):
        raise BadInput(f"{file}:1: the data is wrapped in a Markdown fence.", "Remove the fence lines.")
    raise BadInput(
        f"{file}:1: found neither a fenced YAML block with a `units:` list nor tasks such as `- [ ] Add a ledger`.",
        "Add one of them, or have an agent turn prose into a plan with `swarm plan`.",
    )
