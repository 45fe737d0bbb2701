"""Worktrees lent to a conductor or a person, who then send their work down the same road as any agent's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from swarm.dispatcher.landing.inspection import inspect_work
from swarm.dispatcher.reporting.control import submit
from swarm.dispatcher.session import Session
from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.slots.slot import Slot
from swarm.dispatcher.slots.workbench import Workbench
from swarm.dispatcher.staffing.attempts import start_of
from swarm.dispatcher.starting.preflight import furnishing
from swarm.engine.position import Position, Refusal
from swarm.engine.reports import Evidence, Housed
from swarm.engine.state import Step
from swarm.workers.process import Handle


def _bench(session: Session, slot: Slot, step: Step) -> Workbench:
    return Workbench(slot, furnishing(session.repo, session.config, session.run), Handle(), session.log_of(step))


def furnish(session: Session, at: Position, step: Step) -> str:
    """A worktree at the run's tip with the step's work in it, held until the step lets it go."""
    start = start_of(at, step, at.agents_due(step)[0])
    with Pool(session.repo).take("work", prefer=start.slot, ref=start.ref) as slot:
        _bench(session, slot, step).open(start, {}, held=True)
        return str(slot.tree)


def house(session: Session, steps: list[Step]) -> None:
    at = session.at
    with ThreadPoolExecutor() as threads:
        for step, workspace in zip(steps, threads.map(lambda step: furnish(session, at, step), steps), strict=True):
            submit(session, Housed(stage=step.stage, unit=step.unit, workspace=workspace))


def open_by_hand(session: Session, step: Step) -> str:
    if step.hold == "opened" and Path(step.workspace).is_dir():
        return step.workspace
    # Asked first with no worktree, so that a refusal leaves nothing behind.
    submit(session, Housed(stage=step.stage, unit=step.unit, workspace="", by_hand=True))
    workspace = furnish(session, session.at, session.at.step(*step.key))
    submit(session, Housed(stage=step.stage, unit=step.unit, workspace=workspace, by_hand=True))
    return workspace


def inspect_workspace(session: Session, at: Position, step: Step) -> Evidence:
    with Pool(session.repo).held_at(step.workspace) as slot:
        owner = slot.state.owner
        if not (owner and owner.ref == at.run.ref(step.id) and slot.exists):
            raise Refusal(f"The worktree {step.workspace} is gone.", "Run `swarm next` for another.")
        bench = _bench(session, slot, step)
        bench.relock()
        return inspect_work(session.repo.git, slot.snapshot(), bench.furnishing.secrets)


def release_unused(session: Session) -> None:
    """Save and free the worktrees that this run holds and no step needs any more."""
    for slot in Pool(session.repo).slots():
        if (owner := slot.reload().owner) and owner.held and owner.run == session.run.id:
            with slot.locked() as ours:
                session.journal.refresh()
                steps = session.journal.state.steps.values()
                if ours and slot.state.owner == owner and not any(s.workspace == str(slot.tree) for s in steps):
                    slot.salvage()
