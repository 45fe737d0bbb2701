"""Where in the user's repository a run starts, and whether swarm can work there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from swarm.dispatcher.slots.submodules import submodules
from swarm.errors import BadInput
from swarm.git import Git, GitError, Repo, require_recent_git
from swarm.text import counted, one_line, printable


@dataclass(frozen=True)
class Base:
    commit: str
    branch: str  # into which the result is merged; empty on a detached HEAD
    files: Sequence[str]


def find_base(repo: Repo, revision: str | None) -> Base:
    require_recent_git()
    if str(repo.checkout) != printable(str(repo.checkout)):
        raise BadInput(f"The path {printable(str(repo.checkout))} is not plain UTF-8 text.", "Rename that folder.")
    git = repo.git
    commit = git.commit_of(revision or "HEAD")
    if revision and not commit:
        raise BadInput(f"--base: '{revision}' names no commit.", "Give a branch, a tag or a commit that is fetched.")
    if git.commit_of("refs/heads/swarm"):
        raise BadInput("A branch named 'swarm' is in the way of the branches swarm/RUN.", "Rename it: `git branch -m`.")
    named = revision if revision and git.commit_of(f"refs/heads/{revision}") == commit else ""
    commit = commit or repo.committer.commit(git("mktree"), [], "Start\n")
    files = git.files(commit)
    if ".gitmodules" in files:
        list(submodules(git, commit, repo.checkout))  # refuses one that a worktree could not be given
    if any(path.endswith(".gitattributes") for path in files) or (repo.common_dir / "info/attributes").exists():
        _require_working_filters(git, commit, files)
    return Base(commit, named or current_branch(git), files)


def _require_working_filters(git: Git, commit: str, files: Sequence[str]) -> None:
    """Takes one file out through each filter and back in, as every attempt will."""
    with git.indexed(commit) as staged:
        found = staged.fields("check-attr", "--cached", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(files)))
    samples = dict(zip(found[2::3], found[::3], strict=True))
    for name in samples.keys() - {"unspecified", "unset", "set"}:
        path = samples[name]
        install = "Install git-lfs, then run `git lfs install` and `git lfs pull`."
        if name == "lfs" and not git.optional("config", "--get-regexp", r"^filter\.lfs\.(process|clean)$"):
            raise BadInput(f"{one_line(path)} is kept in Git LFS, which is not set up here.", install)
        try:
            content = git.raw("cat-file", "--filters", f"{commit}:{path}")
            git("hash-object", "--stdin", f"--path={path}", stdin=content)
        except GitError as error:
            hint = install if name == "lfs" else f"Mend filter.{name} in git's configuration."
            raise BadInput(f"The git filter '{name}' fails on {one_line(path)}: {error}", hint) from None


def current_branch(git: Git) -> str:
    return git.optional("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")


def left_out(repo: Repo, ignoring: Sequence[str]) -> list[str]:
    """Notes on what the user has that the agents won't see."""
    lines = repo.git.as_user().fields("status", "--porcelain=v2", "--branch", "-z", "--no-renames")
    fields_before_path = {"1": 8, "u": 10, "?": 1}  # changed, unmerged, untracked
    paths = [line.split(" ", count)[-1] for line in lines if (count := fields_before_path.get(line[0]))]
    paths = [path for path in paths if not path.startswith(("swarm.toml", ".swarm/", "aidlc-docs/", *ignoring))]
    behind = next((int(line.rpartition(" -")[2]) for line in lines if line.startswith("# branch.ab")), 0)
    notes = [f"Uncommitted changes are left out: {one_line(', '.join(paths), 160)}"] if paths else []
    if behind:
        notes.append(f"Your branch is {counted(behind, 'commit')} behind its upstream.")
    return notes
