"""Without a sandbox, notices what changes outside a worktree. Nothing is undone: the user may have done it."""

import time
from contextlib import suppress
from pathlib import Path

from swarm.git import Repo, split_fields
from swarm.text import one_line

FRESH_SECONDS = 1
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
        **{f"{path} in your checkout": _stamp(repo.checkout / path) for path in split_fields(listed.stdout)},
    }


class Overseer:
    """A survey scans the whole checkout, so the one that ends an attempt also serves the one that starts next."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._latest: tuple[float, Survey] = (-FRESH_SECONDS, {})

    def look(self) -> Survey:
        taken, found = self._latest
        return found if time.monotonic() - taken < FRESH_SECONDS else self._look_again()

    def changes_since(self, before: Survey) -> tuple[str, ...]:
        after = self._look_again()
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        listed = one_line(", ".join(changed), 300)
        return (f"Changed while this agent ran without a sandbox, and not undone: {listed}.",) if changed else ()

    def _look_again(self) -> Survey:
        found = survey(self.repo)
        self._latest = time.monotonic(), found
        return found


def _stamp(path: Path) -> tuple[int, int]:
    with suppress(OSError):
        found = path.lstat()
        return found.st_mtime_ns, found.st_size
    return 0, 0
