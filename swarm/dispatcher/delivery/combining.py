"""Builds the commit that delivers a run to a branch. Moves no ref.

What the branch holds already is read from its history, since people squash, rebase and reset between deliveries.
"""

import re
from dataclasses import dataclass

from swarm.engine.state import Run
from swarm.errors import SwarmError
from swarm.git import Git, GitError, Repo
from swarm.text import one_line

# On a squashed or signed commit: the commit of the run that it stands for.
_TRAILER = "Swarm-Tip"


@dataclass(frozen=True)
class Delivery:
    head: str  # where the branch is now; empty if it has no commit
    result: str  # what it can fast-forward to
    commits: int = 0  # those of the run that it brings
    moved: bool = False  # whether its tree differs from the one that the run checked


def combine(repo: Repo, run: Run, head: str, target: str, *, squash: bool, title: str) -> Delivery:
    git = repo.committer
    own = git.commits_between(run.base, run.tip)
    count, stand_in = _delivered(git, run, own, head)
    if count == len(own):
        return Delivery(head, head)
    tree = git.tree_of(run.tip)
    if head:
        # A squashed or signed delivery left no common ancestor behind, so name what was delivered as one.
        ours = git.commit(git.tree_of(head), [head, own[count - 1]], "As delivered") if stand_in else head
        tree, conflicts = git.merge(ours, run.tip)
        if conflicts:
            raise SwarmError(
                f"{target} has moved, and conflicts with {run.branch} in {one_line(', '.join(conflicts), 400)}.",
                f"Nothing was changed. Resolve it by hand with `git merge {run.branch}`.",
            )
        if tree == git.tree_of(head) and (squash or not git.is_ancestor(head, run.tip)):
            return Delivery(head, head)
    signs, trailer = is_set_to_sign(git), f"Swarm-Run: {run.id}\n"
    if squash:
        subjects = git("log", "--no-show-signature", "--no-walk=unsorted", "--format=- %s", *own[count:])
        message = f"{title}\n\n{subjects}\n\n{trailer}{_TRAILER}: {run.tip}\n"
        result = _commit(git, tree, [head] if head else [], message, signs=signs)
    else:
        if stand_in and git.tree_of(stand_in) == git.tree_of(own[count - 1]):
            result = _copied(git, own[count:], [stand_in], signs=signs)
        elif signs:
            fresh = own if stand_in else own[count:]
            result = _copied(git, fresh, _parents(git, fresh[0], head), signs=True)
        else:
            result = run.tip
        if head and not git.is_ancestor(head, result):
            result = _commit(git, tree, [head, result], f"Merge {run.branch}\n\n{trailer}", signs=signs)
    return Delivery(head, result, len(own) - count, tree != git.tree_of(run.tip))


def holds_changes(git: Git, head: str, commit: str) -> bool:
    """Whether merging the commit would change nothing."""
    return git.merge(head, commit) == (git.tree_of(head), [])


def is_set_to_sign(git: Git) -> bool:
    return git.optional("config", "--type=bool", "commit.gpgsign") == "true"


def try_signing(git: Git) -> None:
    _commit(git, git("mktree"), [], "A trial signature\n", signs=True)


def _delivered(git: Git, run: Run, own: list[str], head: str) -> tuple[int, str]:
    """How many of the run's commits the branch holds and, if it holds only copies, the commit that stands for them."""
    if not head:
        return 0, ""
    found = [(git.optional("merge-base", head, run.tip), "")]
    search = ("--no-show-signature", "-z", "--format=%H %B", f"--grep=^{_TRAILER}: ", f"{run.base}..{head}")
    for entry in git.fields("log", "--basic-regexp", *search):
        found += [(tip, entry.partition(" ")[0]) for tip in re.findall(rf"^{_TRAILER}: (\w+)$", entry, re.MULTILINE)]
    if run.merged and holds_changes(git, head, run.merged):  # its message may have been rewritten
        found.append((run.merged, head))
    counts = ((own.index(commit) + 1, stand_in) for commit, stand_in in found if commit in own)
    return max(counts, key=lambda pair: pair[0], default=(0, ""))


def _parents(git: Git, commit: str, head: str) -> list[str]:
    """Without the empty, unsigned commit from which a run in a new repository starts."""
    parent = git("rev-parse", f"{commit}^")
    is_ours = not (git.commit_of(f"{parent}^") or git.files(parent) or (head and git.is_ancestor(parent, head)))
    return [] if is_ours else [parent]


def _copied(git: Git, commits: list[str], parents: list[str], *, signs: bool) -> str:
    """The same trees and messages, on other parents."""
    for commit in commits:
        message = git("log", "-1", "--no-show-signature", "--format=%B", commit).rstrip()
        message += f"\n{_TRAILER}: {commit}\n" if commit == commits[-1] else "\n"
        parents = [_commit(git, git.tree_of(commit), parents, message, signs=signs)]
    return parents[0]


def _commit(git: Git, tree: str, parents: list[str], message: str, *, signs: bool) -> str:
    if not signs:
        return git.commit(tree, parents, message)
    try:
        return git.as_user().commit(tree, parents, message, signed=True)
    except GitError as error:
        hint = "Check user.signingkey and gpg.format, or turn signing off with `git config commit.gpgsign false`."
        raise SwarmError(f"git is set to sign commits, but can't: {error.message}", hint) from None
