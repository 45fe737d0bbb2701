"""Any Markdown file with `- [ ]` tasks."""

from swarm.plans.groups import by_section
from swarm.plans.plan import Plan
from swarm.plans.source import Source
from swarm.plans.tasklist import IN_ORDER, plan_from

_DOCUMENTS = ("spec.md", "plan.md", "design.md", "requirements.md", "proposal.md", "[Pp][Rr][Dd].*")


def read(source: Source) -> Plan | None:
    if not source.outline.tasks:
        return None
    notes = ("Each section is a unit; outside sections, each outermost task is.", IN_ORDER)
    return plan_from(source, "checklist", by_section(source.outline.root), notes, _DOCUMENTS)
