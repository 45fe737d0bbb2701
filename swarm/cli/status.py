"""`swarm status`."""

import json
from typing import Any

import click

from swarm.cli.common import on_run, result
from swarm.dispatcher.reporting.control import is_live
from swarm.dispatcher.session import Session, all_runs
from swarm.engine.asks import open_asks
from swarm.engine.state import Step
from swarm.engine.status import current_step, run_state, stage_states, unit_states, unit_steps
from swarm.engine.totals import Total


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--all", "every_run", is_flag=True, help="List the repository's runs, a line each.")
@on_run
def status(session: Session, as_json: bool, every_run: bool) -> None:
    """Show where the run stands, and what waits for you."""
    sessions = [Session(session.repo, name) for name in all_runs(session.repo)] if every_run else [session]
    if as_json:
        found = [_as_data(each) for each in sessions]
        click.echo(json.dumps(found if every_run else found[0], indent=2))
        return
    from swarm.cli import account

    if every_run:
        result("\n".join(account.headline(each.at, run_state(each.at, is_live(each))) for each in sessions))
    else:
        result(account.closing(session, live=is_live(session), in_full=True))


def _as_data(session: Session) -> dict[str, Any]:
    live = is_live(session)
    session.journal.refresh()  # a dispatcher that has just gone wrote its last events first
    at, run = session.at, session.run
    refs = set(session.repo.git("for-each-ref", "--format=%(refname)", run.ref("")).split())

    def unit(name: str, state: str) -> dict[str, Any]:
        step, steps = current_step(at, name), unit_steps(at, name)
        ref = next((ref for each in (step, *reversed(steps)) if each and (ref := run.ref(each.id)) in refs), None)
        found = {"attempts": step.attempts, "stage": step.stage, "reason": step.reason} if step else {"attempts": 0}
        remarks = [remark.text for each in steps for remark in each.remarks]
        return {"state": state, **found, "ref": ref, "remarks": remarks, **_used(steps)}

    return {
        "run": run.id,
        "branch": run.branch,
        "record": run.record,
        "state": run_state(at, live),
        "scope": run.scope or None,
        "depth": at.depth,
        "autonomy": run.autonomy or "gated",
        "merged": run.merged == run.tip,
        "stopped": run.halted or run.problem or None,
        "waiting": [*(ask.id for ask in open_asks(at, session.documents())), *map(at.name, at.gates)],
        "seconds": round(run.seconds, 1),
        **_used(list(at.state.steps.values())),
        "stages": {slug: {"state": state, **_used(at.steps.get(slug, []))} for slug, state in stage_states(at).items()},
        "units": {name: unit(name, state) for name, state in unit_states(at, live).items()},
    }


def _used(steps: list[Step]) -> dict[str, float | None]:
    """A sum with an unknown part is unknown."""
    total = Total().plus(call for step in steps for call in step.calls)
    return {
        "cost": None if total.unpriced else round(total.cost, 6),
        "tokens": None if total.uncounted else total.tokens,
    }
