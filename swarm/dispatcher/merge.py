"""`swarm land`: brings what has landed on the run's branch into the user's own, only ever by a fast-forward."""

from dataclasses import dataclass, replace

from swarm.dispatcher import branch, control, milestones
from swarm.dispatcher.checker import Checker
from swarm.dispatcher.preflight import outfit
from swarm.dispatcher.repository import current_branch
from swarm.dispatcher.session import Session
from swarm.engine.reports import Merged
from swarm.errors import SwarmError
from swarm.git import Git
from swarm.text import counted, one_line
from swarm.workers.process import Handle


@dataclass(frozen=True)
class Delivery:
    target: str
    head: str  # where the target is now; empty if it has no commit
    result: str


def land(session: Session, *, squash: bool = False) -> str:
    """Says what it did."""
    run, git = session.run, session.repo.git
    if run.tip == run.base and not session.at.done:
        raise SwarmError(f"Nothing has landed on {run.branch} yet.", "`swarm status` shows why.")
    if run.tip in (run.base, run.merged):
        return f"Nothing on {run.branch} is left to merge."
    delivery = deliverable(session, squash=squash)
    if delivery.result != delivery.head:
        _fast_forward(git, delivery)
    count = len(git("rev-list", f"{run.merged or run.base}..{run.tip}").split())
    done = f"Merged {counted(count, 'commit')} of {run.branch} into {delivery.target}{', squashed' * squash}."
    control.submit(session, Merged(tip=run.tip, detail=done))
    return done


def deliverable(session: Session, *, squash: bool) -> Delivery:
    """A checked commit, signed where git is set to sign, to which the target can fast-forward."""
    run, git = session.run, session.repo.committer
    if not run.landing:
        branch.require_untouched(session, git.commit_of(f"refs/heads/{run.branch}"))
    target = run.target or current_branch(git)
    if not target:
        raise SwarmError("The run began on a detached HEAD, so there is no branch to merge into.", "Switch to one.")
    head = git.commit_of(f"refs/heads/{target}")
    if not head and target != current_branch(git):
        raise SwarmError(f"The branch {target}, from which the run began, is gone.", f"`git merge {run.branch}` works.")
    if head and git.is_ancestor(run.tip, head):
        return Delivery(target, head, head)
    since = run.merged or run.base
    if not head or git.is_ancestor(head, run.tip):
        tree, parents = git("rev-parse", f"{run.tip}^{{tree}}"), []
    else:
        tree, parents = _merged_tree(session, head, target), [head, run.tip]
    signs = git.optional("config", "--type=bool", "commit.gpgsign") == "true"
    if squash:
        subjects = git("log", "--reverse", "--format=- %s", f"{since}..{run.tip}")
        message = f"{one_line(run.intent, 72) or f'Build {run.id}'}\n\n{subjects}\n\nSwarm-Run: {run.id}\n"
        result = _commit(git, tree, [head] if head else [], message, signs=signs)
    else:
        tip = _signed(git, run.tip, head, run.merged) if signs else run.tip
        message = f"Merge {run.branch}\n\nSwarm-Run: {run.id}\n"
        result = _commit(git, tree, [head, tip], message, signs=signs) if parents else tip
    _verify(session, result, head, moved=bool(parents))
    return Delivery(target, head, result)


def _merged_tree(session: Session, head: str, target: str) -> str:
    run, git = session.run, session.repo.committer
    # A squashed or signed delivery left no common ancestor behind, so name what was delivered as one.
    ours = git.commit(f"{head}^{{tree}}", [head, run.merged], "As merged before") if run.merged else head
    tree, conflicts = git.merge(ours, run.tip)
    if conflicts:
        raise SwarmError(
            f"{target} has moved, and conflicts with {run.branch} in {one_line(', '.join(conflicts), 400)}.",
            f"Nothing was changed. Resolve it by hand with `git merge {run.branch}`.",
        )
    return tree


def _commit(git: Git, tree: str, parents: list[str], message: str, *, signs: bool) -> str:
    if not signs:
        return git.commit(tree, parents, message)
    links = [part for parent in parents for part in ("-p", parent)]
    return git.as_user()("commit-tree", "-S", tree, *links, stdin=message.encode())


def _signed(git: Git, tip: str, head: str, merged: str) -> str:
    """The same trees and messages, signed."""
    commits = git("rev-list", "--reverse", tip, *(f"^{known}" for known in (head, merged) if known)).split()
    parents = git("rev-parse", f"{commits[0]}^@").split()
    parents = [head] if merged and head and not git.is_ancestor(merged, head) else parents
    for commit in commits:
        message = git("log", "-1", "--no-show-signature", "--format=%B", commit)
        parents = [_commit(git, f"{commit}^{{tree}}", parents, message, signs=True)]
    return parents[0]


def _verify(session: Session, result: str, head: str, *, moved: bool) -> None:
    at = session.at
    if not moved and (at.run.verified == at.run.tip or not at.final_checks):
        return
    kit = outfit(session.repo, session.config, at, agents=False)
    site = kit.open_site(session)
    try:
        checker, proof = Checker(site, kit.hook), replace(at.run.proof, excused=())
        commands = [*(checker.project_checks(proof) if moved else ()), *at.final_checks]
        verdict = milestones.check_commit(session, checker, result, proof, commands, Handle(), since=head)
    finally:
        site.close()
    if verdict.failure:
        hint = f"Nothing was changed. To merge all the same and mend it by hand: `git merge {at.run.branch}`."
        raise SwarmError(f"A check fails on the result of the merge:\n{verdict.failure}", hint)


def _fast_forward(git: Git, delivery: Delivery) -> None:
    target = delivery.target
    tree = git.cwd if current_branch(git) == target else git.checked_out_in(target)
    if tree is None:
        git.set_refs(f"update refs/heads/{target} {delivery.result} {delivery.head}")
        return
    options = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet")
    done = Git(tree).as_user().attempt("merge", *options, delivery.result)
    if done.returncode:
        raise SwarmError(
            f"git would not fast-forward {target} in {tree}:\n{done.stderr.decode(errors='replace').strip()}",
            "Nothing was changed. Commit or move those files, then `swarm land`.",
        )
