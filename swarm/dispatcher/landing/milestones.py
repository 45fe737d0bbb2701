"""The checks before any work and after all of it."""

import bisect
from dataclasses import replace

from swarm.dispatcher.jobs import SETUP
from swarm.dispatcher.landing.checker import Checker, Verdict
from swarm.dispatcher.session import Session
from swarm.engine.position import Position
from swarm.engine.reports import BaseChecked, Verified
from swarm.engine.state import Proof
from swarm.errors import BadInput
from swarm.workers.process import Handle


def check_commit(
    session: Session, checker: Checker, commit: str, proof: Proof, commands: list[str], handle: Handle, since: str = ""
) -> Verdict:
    tree = session.repo.git.tree_of(commit)
    return checker.twice_if_need_be(commit, tree, proof, commands, handle, session.log_of("checks"), since)


def check_base(session: Session, at: Position, checker: Checker, handle: Handle) -> BaseChecked:
    proof = at.run.proof
    commands = checker.project_checks(proof)
    # Even with nothing to check, a set-up that fails is better found now than by every agent.
    due = list(commands or (["true"] if proof.setup else []))
    excused = commands if proof.allow_red else ()
    verdict = check_commit(session, checker, at.run.tip, replace(proof, excused=excused), due, handle)
    if verdict.failure and not handle.stopped:
        if verdict.command == SETUP:
            what, hint = "The set-up fails", "Set `setup` in swarm.toml, and `copy` for ignored files that it needs."
        else:
            what = "A check fails"
            hint = "Mend and commit it, set `checks` in swarm.toml, or pass --allow-red-base if the run is to mend it."
        raise BadInput(
            f"{what} on {at.run.tip[:10]} before any work, so no agent was started:\n{verdict.failure}", hint
        )
    return BaseChecked(red=tuple(verdict.red), flaky=verdict.flaky)


def check_result(session: Session, at: Position, checker: Checker, handle: Handle) -> Verified:
    """Every unit's own check must hold on the last tip. If one doesn't, find the landing that broke it."""
    run, proof = at.run, replace(at.run.proof, excused=())
    verdict = check_commit(session, checker, run.tip, proof, at.final_checks, handle)
    if not verdict.failure:
        return Verified()
    steps = {commit: step for step in at.all_steps() for commit in step.commits}
    history = session.repo.git.commits_between(run.base, run.tip)
    owners = {unit.name: unit for unit in at.state.units if unit.check == verdict.command}
    proved = [index for index, commit in enumerate(history) if commit in steps and steps[commit].unit in owners]
    if not proved:
        hint = "Add a unit that mends it, or send one back with `swarm retry NAME -m TEXT`."
        return Verified(problem=f"All work has landed, but a check still fails:\n{verdict.failure}\n{hint}")

    def broken(commit: str) -> bool:
        return bool(check_commit(session, checker, commit, proof, [verdict.command], handle).failure)

    first_bad = history[bisect.bisect_left(history, True, lo=proved[-1], hi=len(history) - 1, key=broken)]
    owner = steps[history[proved[-1]]]
    problem = f"This work has landed, but it breaks the check of {at.name(owner)}:\n{verdict.failure}"
    return Verified(problem=problem, culprit=steps.get(first_bad, owner).key, check=verdict.command)
