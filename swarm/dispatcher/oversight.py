"""Without a sandbox, notices what changes outside a worktree. Nothing is undone: the user may have done it."""

import os
from contextlib import suppress
from pathlib import Path

from swarm.git import Repo
from swarm.text import one_line

Survey = dict[str, object]  # by the name under which a change is reported


def survey(repo: Repo) -> Survey:
    if repo.checkout == repo.common_dir:  # a bare clone, which nobody works in
        return {}
    git, common = repo.git, repo.common_dir
    listed = git.attempt("ls-files", "-z", "--others", "--modified", "--exclude-standard", "--exclude=/aidlc-docs")
    return {
        "your checkout's commit": git.commit_of("HEAD"),
        "the stash": _stamp(common / "logs/refs/stash"),
        "git's configuration": _stamp(common / "config"),
        "git's hooks": {hook.name: _stamp(hook) for hook in common.glob("hooks/*")},
        **{
            f"{path} in your checkout": _stamp(repo.checkout / path)
            for path in os.fsdecode(listed.stdout).split("\0")[:-1]
        },
    }


def changes_since(before: Survey, repo: Repo) -> tuple[str, ...]:
    after = survey(repo)
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    listed = one_line(", ".join(changed), 300)
    return (f"Changed while this agent ran without a sandbox, and not undone: {listed}.",) if changed else ()


def _stamp(path: Path) -> tuple[int, int]:
    with suppress(OSError):
        found = path.lstat()
        return found.st_mtime_ns, found.st_size
    return 0, 0
