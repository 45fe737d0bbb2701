"""Serves a conductor: the one directive that is due, and what must be in place before it is given."""

import difflib
from pathlib import Path

from swarm.dispatcher.session import PROGRAM, Session
from swarm.engine import guards, paths
from swarm.engine.assignments import work_command
from swarm.engine.decide import decide
from swarm.engine.directives import Assignment, Directive, Error, InvokeSwarm, PresentGate, Print, fits, to_json
from swarm.engine.facts import Facts
from swarm.engine.position import Gate, Position
from swarm.engine.state import Step
from swarm.engine.steering import with_rules
from swarm.files import write_whole
from swarm.text import one_line, tail

DIFF_BYTES = 5000


def next_directive(session: Session, token: str = "") -> Directive:
    """Reads only."""
    directive = _due(session)
    if session.run.halted and _is_dispatchers(session, directive):
        return Error(message=f"{session.run.halted}\nOnce that is dealt with, run `swarm resume`.")
    if _unhoused(session, directive) or any(_stale_files(session, directive)):
        return _wait(session, "Worktrees must be got ready for the next step.")
    if isinstance(directive, InvokeSwarm) and not fits(directive):
        files = tuple(str(_file_of(session, stage)) for stage in directive.run_stages)
        return directive.model_copy(update={"run_stages": (), "run_stage_paths": files})
    if isinstance(directive, PresentGate):
        return with_details(session, directive)
    return with_rules(directive, token)


def _due(session: Session) -> Directive:
    ready = decide(session.graph, session.journal.state, session.facts(conductor=True))
    return next(ready, None) or _wait(session, "Work is under way.")


def _wait(session: Session, message: str) -> Print:
    return Print(message=message, command=work_command(session.at, Facts(program=PROGRAM)))


def _steps_of(session: Session, directive: Directive) -> list[Step]:
    if isinstance(directive, InvokeSwarm):
        return [session.at.step(directive.stage, unit) for unit in directive.units]
    return [session.at.step(directive.stage, directive.unit or "")] if isinstance(directive, Assignment) else []


def _is_dispatchers(session: Session, directive: Directive) -> bool:
    """Whether all that the directive names is the dispatcher's to do."""
    if isinstance(directive, Print):
        return directive.command == _wait(session, "").command
    steps = _steps_of(session, directive)
    return bool(steps) and all(step.delegated or step.leases for step in steps)


def _unhoused(session: Session, directive: Directive) -> list[Step]:
    at = session.at
    return [
        step
        for step in _steps_of(session, directive)
        if at.route.stages[step.stage].writes_source
        and (step.turn == "lead" or step.work)
        and not (step.delegated or step.leases or at.stance_open(step))
        and not (step.workspace and Path(step.workspace).is_dir())
    ]


def _file_of(session: Session, directive: Assignment) -> Path:
    return session.folder / "directives" / f"{session.at.step(directive.stage, directive.unit or '').id}.json"


def _stale_files(session: Session, directive: Directive) -> dict[Path, bytes]:
    if not isinstance(directive, InvokeSwarm) or fits(directive) or _is_dispatchers(session, directive):
        return {}
    wanted = {_file_of(session, stage): to_json(stage).encode() for stage in directive.run_stages}
    return {path: text for path, text in wanted.items() if not path.exists() or path.read_bytes() != text}


def with_details(session: Session, directive: PresentGate) -> PresentGate:
    gate = next(gate for gate in session.at.gates if (gate.stage, gate.unit) == (directive.stage, directive.unit or ""))
    seen = {path: version for step in gate.steps for path, version in step.seen.items() if path in directive.changed}
    now = session.record.texts(seen)
    diff = "\n".join(
        line
        for path, version in seen.items()
        for line in difflib.unified_diff(
            session.record.kept(version).splitlines(), now[path].splitlines(), path, path, n=1, lineterm=""
        )
    )
    offered = tuple(one_line(line, 300) for line in learnings(session, session.at, gate))
    detailed = directive.model_copy(update={"diff": tail(diff, DIFF_BYTES), "learnings": offered})
    return detailed if fits(detailed) else detailed.model_copy(update={"diff": "(too long to show)"})


def learnings(session: Session, at: Position, gate: Gate) -> list[str]:
    memories = session.record.texts(filter(None, (paths.memory(at, step) for step in gate.steps)))
    return list(dict.fromkeys(line for text in memories.values() for line in guards.learnings(text)))[:10]


def make_ready(session: Session) -> None:
    """Do, after a report, what `next` may not: lease the worktrees and write the files that its directive names."""
    holds = session.folder / "holds"  # only a hint, which spares most reports a look at the pool
    directive = _due(session)
    if (steps := _unhoused(session, directive)) or holds.exists():
        from swarm.dispatcher.conducting import workspaces

        holds.touch()
        workspaces.release_unused(session)
        workspaces.house(session, steps)
        if not any(step.workspace for step in session.journal.state.steps.values()):
            holds.unlink(missing_ok=True)
        directive = _due(session)
    for path, text in _stale_files(session, directive).items():
        write_whole(path, text)


def has_delegated_work(session: Session) -> bool:
    """Whether the conductor can only wait for the dispatcher."""
    return _is_dispatchers(session, _due(session))
