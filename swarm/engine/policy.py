"""What is decided without a person. Each decision is an ordinary report, recorded as policy."""

from collections.abc import Iterator, Mapping

from swarm.engine.asks import open_asks
from swarm.engine.position import Position
from swarm.engine.reports import Answer, Approve, Report, Stance


def by_policy(at: Position, documents: Mapping[str, str], *, attended: bool) -> Iterator[Report]:
    """`attended` says that a person is at hand, at a terminal or through a conductor."""
    run = at.run
    if run.parked is not None or run.resuming is not None:
        return
    autonomous = run.autonomy == "autonomous"
    if run.skeleton is None and at.has_skeleton and not run.conducted and at.route.planner in at.complete:
        yield Stance(stance="scope-dependent")
    for ask in open_asks(at, documents):
        is_a_choice = ask.id in ("scope", "autonomy")
        if not ask.id.startswith("deploy:") and (autonomous or not (attended or is_a_choice)):
            yield Answer(id=ask.id, value=ask.default, by="policy")
    if autonomous:
        yield from (Approve(stage=gate.stage, unit=gate.unit, by="policy") for gate in at.gates if not gate.held)
