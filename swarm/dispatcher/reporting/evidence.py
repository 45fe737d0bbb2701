"""Looks at a step's documents. A report is only a claim; this is what the engine goes by."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from swarm.dispatcher.session import Session
from swarm.engine import guards, paths
from swarm.engine.graph import PLAN_FILE, UNIT_FILE, Sensor
from swarm.engine.position import Position
from swarm.engine.reports import Evidence
from swarm.engine.state import Step
from swarm.errors import BadInput
from swarm.record import LARGEST_DOCUMENT
from swarm.text import printable, tail


def of_turn(session: Session, at: Position, step: Step, agent: str) -> Evidence:
    """The documents that an agent's turn must have left in the record."""
    stage = at.route.stages[step.stage]
    if step.turn == "reviewer" or not (stage.produces or step.turn == "support"):
        return Evidence()
    if step.turn == "support" and stage.mode != "pipeline":
        path = paths.contribution(at, step, agent)
        texts = session.record.texts(paths.matching([path], session.documents()))
        return Evidence(tuple(guards.document_faults([path], {}, texts)))
    evidence = of_outputs(session, at, [step])
    if evidence.faults:
        return evidence
    found = list(_sense(session, at, step, session.record.texts(evidence.documents)))
    faults = tuple(finding for sensor, finding in found if sensor.blocking)
    return replace(evidence, faults=faults, remarks=tuple(finding for sensor, finding in found if not sensor.blocking))


def of_outputs(session: Session, at: Position, steps: Sequence[Step]) -> Evidence:
    """The steps' outputs as they stand, with the units if they declare any."""
    outputs = {path: artifact for step in steps for path, artifact in paths.outputs(at, step).items()}
    if not outputs:
        return Evidence()
    present = session.documents()
    documents = {path: present[path] for path in paths.matching(outputs, present)}
    texts = session.record.texts(documents)
    required = [path for path, artifact in outputs.items() if not artifact.optional]
    headings = {path: artifact.sections for path, artifact in outputs.items()}
    for step in steps:
        minimal = (at.route.stages[step.stage].depth or at.depth) == "minimal"
        for path in guards.inapplicable({p: texts[p] for p in paths.matching(paths.outputs(at, step), texts)}):
            if minimal or step.documents.get(path) == documents[path]:  # accepted before the depth changed
                headings.pop(path, None)
    faults = [*guards.document_faults(required, headings, texts)]
    faults += [
        f"{path} is over {LARGEST_DOCUMENT >> 20} MB."
        for path in texts
        if len(session.record.read(path)) > LARGEST_DOCUMENT
    ]
    units = None
    for path in (path for path, a in outputs.items() if a.name in (UNIT_FILE, PLAN_FILE) and texts.get(path)):
        from swarm.dispatcher.starting.planning import with_known_kinds
        from swarm.plans import parse_plan

        try:
            plan = parse_plan(texts[path], str(session.repo.checkout / path))
            parsed = with_known_kinds(plan.units, at.graph, path)
            units = None if at.run.single else tuple(unit.model_copy(update={"context": ()}) for unit in parsed)
        except BadInput as error:
            faults.append(str(error).replace(f"{session.repo.checkout}/", ""))  # a worker has its own copy
    known = {version for step in steps for version in step.documents.values()}
    session.record.keep(path for path, version in documents.items() if version not in known)
    return Evidence(tuple(faults), documents=documents, units=units)


def _sense(session: Session, at: Position, step: Step, texts: Mapping[str, str]) -> Iterator[tuple[Sensor, str]]:
    stage = at.route.stages[step.stage]
    required = {source.artifact for source in stage.consumes if source.required}
    found = paths.inputs(at, step, session.documents())[0]
    inputs = [path for path in found if path.rpartition("/")[2].removesuffix(".md") in required]
    for sensor in (at.graph.sensors[name] for name in stage.sensors):
        patterns = (sensor.matches, f"*/{sensor.matches}")
        chosen = {path: text for path, text in texts.items() if any(fnmatchcase(path, p) for p in patterns)}
        if chosen:
            findings = (
                _run_sensor(session, sensor, chosen) if sensor.command else guards.SENSORS[sensor.id](chosen, inputs)
            )
            yield from ((sensor, f"{sensor.id}: {finding}") for finding in findings)


def _run_sensor(session: Session, sensor: Sensor, documents: Mapping[str, str]) -> Iterator[str]:
    """A project's sensor is the user's own command. It runs in their checkout, under a worker for its deadline."""
    import tempfile

    from swarm.workers.contract import Place
    from swarm.workers.process import Handle, run_shell

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tmp").mkdir()
        place = Place(session.repo.checkout, Path(scratch), sandbox=False, pass_env=session.config.pass_env)
        command = f"set -- {shlex.join(documents)}\n{sensor.command}"
        result = run_shell(command, place, Handle(), timeout=sensor.timeout_seconds, log=Path(scratch, "log"))
    if result.status != 0:
        finding = tail(result.output, 1500).strip() or f"exit {result.status}"
        yield printable(f"{', '.join(documents)}: {finding}")
