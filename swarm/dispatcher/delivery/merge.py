"""`swarm land`: brings what has landed on the run's branch into the user's own, only ever by a fast-forward."""

import os
from dataclasses import replace

from swarm.dispatcher.delivery.combining import Delivery, combine
from swarm.dispatcher.landing import branch, milestones
from swarm.dispatcher.landing.checker import Checker
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.dispatcher.starting.preflight import outfit
from swarm.dispatcher.starting.repository import current_branch
from swarm.engine.reports import Merged
from swarm.errors import SwarmError
from swarm.git import Git, Repo, complaint
from swarm.text import counted, one_line
from swarm.workers.process import Handle


def land(session: Session, *, squash: bool = False) -> str:
    """Says what it did."""
    run, git = session.run, session.repo.git
    if not has_result(session):
        return f"Nothing on {run.branch} is left to merge."
    target = target_of(session)
    head = git.commit_of(f"refs/heads/{target}")
    if not head and (target != current_branch(git) or git.files(run.base)):
        hint = f"Bring it back with `git branch {target}`, or merge elsewhere with `git merge {run.branch}`."
        raise SwarmError(f"The branch {target}, from which the run began, is gone.", hint)
    delivery = combine(session.repo, run, head, target, squash=squash, title=title_of(session))
    done = f"Nothing on {run.branch} is left to merge: {target} has it all."
    if delivery.commits:
        verify(session, delivery)
        _fast_forward(session.repo, target, delivery)
        how = ", squashed" if squash else ""
        done = f"Merged {counted(delivery.commits, 'commit')} of {run.branch} into {target}{how}."
        if target != current_branch(git):
            done += " The run began there; the branch that you are on is unchanged."
    if run.merged != run.tip:
        control.submit(session, Merged(tip=run.tip, detail=done))
    return done


def has_result(session: Session) -> bool:
    """Whether the run's branch holds anything, once it is known to be as swarm left it."""
    run = session.run
    if run.tip == run.base and not session.at.done:
        raise SwarmError(f"Nothing has landed on {run.branch} yet.", "`swarm status` shows why.")
    if reopened := [session.at.name(step) for step in session.at.all_steps() if step.commits and not step.settled]:
        raise SwarmError(
            f"{run.branch} holds earlier work of {', '.join(reopened)}, whose correction has not landed.",
            "Nothing was changed. `swarm run` finishes it, and `swarm skip NAME` accepts the earlier work as it is.",
        )
    if not run.landing:
        branch.require_untouched(session, session.repo.git.commit_of(f"refs/heads/{run.branch}"))
    return run.tip != run.base


def target_of(session: Session) -> str:
    run = session.run
    target = run.target or current_branch(session.repo.git)
    if target in ("", run.branch):
        hint = "Switch to the branch that should get the work, or make one with `git switch -c NAME`."
        raise SwarmError("The run began on a detached HEAD, so there is no branch to merge into.", hint)
    return target


def title_of(session: Session) -> str:
    landed = dict.fromkeys(step.unit for step in session.at.all_steps() if step.commits and step.state == "done")
    return one_line(session.run.intent or f"Build {', '.join(landed) or session.run.id}", 72)


def verify(session: Session, delivery: Delivery) -> None:
    """Run whichever checks have not passed on the delivery's tree."""
    at = session.at
    if not delivery.moved and (at.run.verified == at.run.tip or not at.final_checks):
        return
    kit = outfit(session.repo, session.config, at, agents=False)
    site = kit.open_site(session)
    try:
        checker, proof = Checker(site, kit.hook), replace(at.run.proof, excused=())
        commands = [*checker.project_checks(proof), *at.final_checks] if delivery.moved else at.final_checks
        verdict = milestones.check_commit(session, checker, delivery.result, proof, commands, Handle(), delivery.head)
    finally:
        site.close()
    if verdict.failure:
        hint = f"Nothing was changed. To merge all the same and mend it by hand: `git merge {at.run.branch}`."
        raise SwarmError(f"A check fails on the result of the merge:\n{verdict.failure}", hint)


def _fast_forward(repo: Repo, target: str, delivery: Delivery) -> None:
    git, ref = repo.git, f"refs/heads/{target}"
    if git.commit_of(ref) != delivery.head:
        raise SwarmError(f"{target} moved while the merge was checked.", "Nothing was changed. Run `swarm land` again.")
    if repo.is_rebasing(target):
        raise SwarmError(f"{target} is being rebased.", "Nothing was changed. Finish or abort that, then `swarm land`.")
    tree = git.cwd if current_branch(git) == target else git.checked_out_in(target)
    if tree is None:
        git.set_refs(f"update {ref} {delivery.result} {delivery.head}")
        return
    if not tree.is_dir():
        hint = "Nothing was changed. If it is gone for good, run `git worktree prune`, then `swarm land`."
        raise SwarmError(f"{target} is checked out in {tree}, which is missing.", hint)
    hint = "Nothing was changed. Commit or move those files, then `swarm land`."
    # On a branch with no commit, git overwrites ignored files whatever it is told.
    if not delivery.head and (present := [path for path in git.files(delivery.result) if os.path.lexists(tree / path)]):
        raise SwarmError(f"Your files in {tree} would be overwritten: {one_line(', '.join(present), 400)}.", hint)
    options = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet")
    done = Git(tree).as_user().attempt("merge", *options, delivery.result)
    if done.returncode:
        raise SwarmError(f"git would not fast-forward {target} in {tree}:\n{complaint(done)}", hint)
