"""Where in the user's repository a run starts, and whether swarm can work there."""

from collections.abc import Sequence
from dataclasses import dataclass

from swarm.errors import BadInput
from swarm.git import Git, Repo, require_recent_git
from swarm.text import counted, one_line


@dataclass(frozen=True)
class Base:
    commit: str
    branch: str  # into which the result is merged; empty on a detached HEAD
    files: Sequence[str]


def find_base(repo: Repo, revision: str | None) -> Base:
    require_recent_git()
    git = repo.git
    commit = git.commit_of(revision or "HEAD")
    if revision and not commit:
        raise BadInput(f"--base: '{revision}' names no commit.")
    if git.commit_of("refs/heads/swarm"):
        raise BadInput("A branch named 'swarm' is in the way of the branches swarm/RUN.", "Rename it: `git branch -m`.")
    named = revision if revision and git.commit_of(f"refs/heads/{revision}") == commit else ""
    commit = commit or repo.committer.commit(git("mktree"), [], "Start\n")
    files = git.files(commit)
    if ".gitmodules" in files:
        raise BadInput("This repository has submodules, which swarm's worktrees don't carry.")
    return Base(commit, named or current_branch(git), files)


def current_branch(git: Git) -> str:
    return git.optional("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")


def left_out(repo: Repo, ignoring: Sequence[str]) -> list[str]:
    """Notes on what the user has that the agents won't see."""
    lines = repo.git.as_user().fields("status", "--porcelain=v2", "--branch", "-z", "--no-renames")
    paths = [line.split(" ", {"1": 8, "u": 10, "?": 1}[line[0]])[-1] for line in lines if line[0] in "1u?"]
    paths = [path for path in paths if not path.startswith(("swarm.toml", ".swarm/", "aidlc-docs/", *ignoring))]
    behind = next((int(line.rpartition(" -")[2]) for line in lines if line.startswith("# branch.ab")), 0)
    notes = [f"Uncommitted changes are left out: {one_line(', '.join(paths), 160)}"] if paths else []
    return [*notes, *([f"Your branch is {counted(behind, 'commit')} behind its upstream."] if behind else [])]
