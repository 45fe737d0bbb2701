"""Kiro's tasks.md: numbered tasks with subtasks, each building on the last."""

import re

from swarm.plans.groups import by_task
from swarm.plans.plan import Plan
from swarm.plans.source import Source
from swarm.plans.tasklist import plan_from


def read(source: Source) -> Plan | None:
    numbered = any(re.match(r"\W*\d+\.", task.title) for task in source.outline.tasks)
    in_place = ".kiro" in source.path.parts or source.beside("requirements.md")
    if not numbered or not (in_place or "_Requirements:" in source.text):
        return None
    notes = ("Each numbered task, with its subtasks, is a unit. It waits for the one before it, unless marked (P).",)
    documents = ("requirements.md", "bugfix.md", "design.md", "../../steering/*.md")
    return plan_from(source, "Kiro", by_task(source.outline.root), notes, documents)
