"""The summary as one HTML page, with no script and nothing to fetch."""

import time
from collections import Counter
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined

from swarm.cli.views import findings
from swarm.cli.views.diagram import BOX, diagram
from swarm.cli.views.timeline import busy_seconds, critical_path, timeline
from swarm.cli.waiting import decisions
from swarm.dispatcher.reporting.control import is_live
from swarm.dispatcher.session import Session
from swarm.engine.status import proof_line, run_state, stage_states, unit_states
from swarm.engine.totals import Total
from swarm.text import counted, duration, one_line, printable


def html(session: Session) -> str:
    live = is_live(session)
    session.journal.refresh()
    at = session.at
    units, path = unit_states(at, live), critical_path(at)
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted, duration=duration, one_line=one_line, tokens=findings.tokens, clock=_clock
    )
    page = templates.get_template("summary.html").render(
        at=at,
        run=at.run,
        state=run_state(at, live),
        now=time.time(),
        proof=proof_line(at),
        total=Total().plus(call for step in at.state.steps.values() for call in step.calls),
        units=units,
        counts=Counter(units.values()),
        stages=stage_states(at) if session.has_record else {},
        decisions=decisions(session),
        finished=findings.finished(at),
        left_over=findings.left_over(at, live),
        notes=findings.notes(at),
        costs=findings.costs(at),
        timeline=timeline(at),
        path=path,
        path_seconds=sum(busy_seconds([*step.calls]) for step in path),
        critical={step.key for step in path},
        critical_edges={(first.unit, second.unit) for first, second in pairwise(path)},
        diagram=diagram(at.state.units),
        box=BOX,
    )
    return printable(page).strip() + "\n"


def _clock(moment: float, form: str = "%d %b %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(moment))
