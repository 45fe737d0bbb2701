"""OpenSpec's tasks.md: numbered sections of numbered tasks, beside a proposal."""

import re

from swarm.plans.groups import by_section
from swarm.plans.plan import Plan
from swarm.plans.source import Source
from swarm.plans.tasklist import IN_ORDER, plan_from


def read(source: Source) -> Plan | None:
    root = source.outline.root
    numbered = any(
        re.match(r"\d+\. ", section.title) and any(re.match(r"\d+\.\d", task.title) for task in section.tasks)
        for section in root.walk()
    )
    in_place = "openspec" in source.path.parts[-5:] or source.beside("proposal.md")
    if not source.outline.tasks or not (in_place or (numbered and "_Requirements:" not in source.text)):
        return None
    documents = ("proposal.md", "design.md", "specs/**/*.md")
    return plan_from(source, "OpenSpec", by_section(root), ("Each section is a unit.", IN_ORDER), documents)
