"""Turns a tracker's tickets, which name their own prerequisites, into units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from swarm.engine.units import Unit
from swarm.errors import BadInput
from swarm.plans.plan import Placed, Plan, checked, listed
from swarm.plans.source import Source
from swarm.text import one_line


@dataclass(frozen=True)
class Ticket:
    id: str
    title: str
    text: str
    place: str
    needs: Sequence[str]  # one that is no ticket of the list counts as done
    finished: str = ""  # why it needs no work
    postponed: str = ""  # why it can't be built now, nor can what needs it


def plan_from(
    source: Source, format: str, tickets: Sequence[Ticket], notes: Sequence[str], context: tuple[str, ...] = ()
) -> Plan:
    unfinished: dict[str, Ticket] = {}
    for ticket in tickets:
        if not ticket.finished and (first := unfinished.setdefault(ticket.id, ticket)) is not ticket:
            raise BadInput(f"{ticket.place}: the id {one_line(ticket.id)} is repeated; it is first at {first.place}.")
    postponed = _postponed(unfinished)
    skipped = defaultdict(list)
    for ticket in tickets:
        if reason := ticket.finished or postponed.get(ticket.id):
            skipped[reason].append(one_line(ticket.id))
    notes = [*notes, *(note for reason, ids in skipped.items() for note in listed(f"Skipped as {reason}", ids))]
    names = {id: one_line(f"{id} {ticket.title}", 80) for id, ticket in unfinished.items() if id not in postponed}
    if not names:
        raise BadInput(f"{source.file}:1: nothing is left to build, so the plan has no units.", "\n".join(notes))
    entries = []
    for id, name in names.items():
        ticket = unfinished[id]
        needed = tuple(dict.fromkeys(names[other] for other in ticket.needs if other in names))
        unit = Unit(
            name=name, task=f"{ticket.title.strip()}\n\n{ticket.text}".strip(), depends_on=needed, context=context
        )
        entries.append(Placed(unit, ticket.place, ticket.place))
    return Plan(checked(entries, source.file), format, notes=tuple(notes))


def _postponed(tickets: dict[str, Ticket]) -> dict[str, str]:
    dependents = defaultdict(list)
    for ticket in tickets.values():
        for needed in ticket.needs:
            dependents[needed].append(ticket.id)
    reasons = {id: ticket.postponed for id, ticket in tickets.items() if ticket.postponed}
    queue = list(reasons)
    for id in queue:
        for dependent in dependents[id]:
            if dependent not in reasons:
                reasons[dependent] = f"waiting for {one_line(id)}"
                queue.append(dependent)
    return reasons
