"""Moves content between git and a folder in which anything may have happened.

Git is told where its own folder is, since an agent can rewrite the `.git` pointer.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from swarm.files import open_up, remove, write_whole
from swarm.git import AS_SWARM, GITLINK, Git, GitError, split_fields
from swarm.toolchains import NEVER_COMMITTED

T = TypeVar("T")

_LITTER = tuple(f"--exclude={pattern}" for pattern in NEVER_COMMITTED)
LIST_LOOSE = ("ls-files", "-z", "--others", "--modified", "--exclude-standard", *_LITTER)
_LOCKS = ("index.lock", "HEAD.lock")
_UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer", "BISECT_START", "BISECT_LOG", "info/sparse-checkout")


@dataclass(frozen=True)
class Worktree:
    root: Path
    git_dir: Path
    env: Mapping[str, str]

    @property
    def git(self) -> Git:
        env = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root), "GIT_LITERAL_PATHSPECS": "1"}
        return Git(self.root, {**self.env, **env}, AS_SWARM)

    @property
    def stamp(self) -> str:
        """Differs once any git command has written the index or HEAD."""
        with suppress(OSError):
            stats = [(self.git_dir / name).stat() for name in ("index", "HEAD")]
            return " ".join(f"{stat.st_ino}:{stat.st_ctime_ns}" for stat in stats)
        return "missing"

    def repoint(self) -> None:
        def write() -> None:
            remove(self.root / ".git")
            (self.root / ".git").write_bytes(b"gitdir: %s\n" % bytes(self.git_dir))

        self._insisting(write)

    def unlock(self) -> None:
        for name in _LOCKS:
            remove(self.git_dir / name)

    def _insisting(self, action: Callable[[], T]) -> T:
        """A test may have left a folder that is read-only, or a file that is unreadable."""
        try:
            return action()
        except (GitError, PermissionError):
            open_up(self.root)
            self.unlock()
            return action()

    def force(self, commit: str, keep: Iterable[str] | None) -> None:
        """Make it exactly the commit, but for untracked paths that match `keep`. None says that it is empty."""
        for name in (*_LOCKS, *_UNFINISHED):
            remove(self.git_dir / name)
        spared = [f"--exclude={pattern}" for pattern in keep or ()]

        def check_out() -> None:
            self.git("checkout", "-qf", "--detach", commit)
            if keep is not None:
                self.git("clean", "-qffdx", *spared)

        self._insisting(check_out)

    def remove_unignored(self, but: Iterable[str]) -> None:
        spared = (f"--exclude={pattern}" for pattern in but)
        self.git("clean", "-qffd", *_LITTER, *spared)

    def loose_files(self) -> list[str]:
        """What differs from the index and is not ignored. A repository in the tree is one entry, ending in a slash."""
        done = self.git.attempt(*LIST_LOOSE)
        if not (done.returncode or done.stderr):
            return split_fields(done.stdout)
        open_up(self.root)  # git only warns of a folder that it can't read
        return self.git.fields(*LIST_LOOSE)

    def stage(self, is_wanted: Callable[[str], bool]) -> None:
        while True:
            paths = list(filter(is_wanted, self.loose_files()))
            # Git would store a repository in the tree as a bare pointer, and lose its files.
            folders = {path.rpartition("/")[0] for path in paths}
            folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
            inner = (self.root / folder for folder in folders - {"", "."})
            nested = [path / ".git" for path in inner if os.path.lexists(path / ".git") and path.resolve() == path]
            if not nested:
                break
            for git_dir in nested:
                self._insisting(partial(remove, git_dir))
        # Git refuses a path whose folder has become a link. Adding the link replaces it.
        linked = {folder for folder in folders if os.path.realpath(self.root / folder) != str(self.root / folder)}
        # Sorted, so that a file goes before the folder that took its place is filled.
        paths = sorted({path for path in paths if path.rpartition("/")[0] not in linked})
        self._insisting(lambda: self._update(["--add", "--remove", "--replace"], paths))

    def _update(self, flags: list[str], paths: Iterable[str]) -> None:
        if listed := "\0".join(paths):
            self.git("update-index", *flags, "-z", "--stdin", stdin=os.fsencode(listed))

    def reclaim_index(self, *, keep_absent: bool) -> None:
        """Undo what someone else's git commands did to hide files, and settle the conflicts that they left."""
        entries = [line.partition("\t") for line in self.git.fields("ls-files", "-zvs")]
        tagged = [(facts[0], facts.split()[1], path) for facts, _, path in entries]
        flagged = [path for tag, _, path in tagged if tag in "Ssh"]
        # A file that a sparse checkout took away has not been deleted.
        hidden = [path for path in flagged if not keep_absent or os.path.lexists(self.root / path)]
        self._update(["--no-skip-worktree"], hidden)
        self._update(["--no-assume-unchanged"], hidden)
        self._update(["--add", "--remove", "--replace"], {path for tag, _, path in tagged if tag in "Mm"})
        added = (path for _, mode, path in tagged if mode == GITLINK and (self.root / path / ".git").is_dir())
        self._update(["--force-remove"], added)

    def rebasing(self) -> str:
        """The commit from which an unfinished rebase began. The tree holds only part of it."""
        for kind in ("rebase-merge", "rebase-apply"):
            with suppress(OSError):
                return self.git.commit_of((self.git_dir / kind / "orig-head").read_text().strip())
        return ""


def borrowing_repository(folder: Path, lender: Path, settings: Mapping[str, str], index: Path) -> None:
    """Make a git folder that reads another's objects, and writes nothing there. It starts with that index."""
    draft = folder.with_suffix(".index")
    if index.exists():
        shutil.copy2(index, draft)  # with its time, by which git tells the entries that it must compare
    remove(folder)
    folder.mkdir(parents=True)
    if draft.exists():
        draft.replace(folder / "index")
    form = Git(lender, {"GIT_DIR": str(lender), "GIT_WORK_TREE": str(folder)})("rev-parse", "--show-object-format")
    Git(folder)("init", "-q", "--bare", "--template=", f"--object-format={form}")
    write_whole(folder / "objects/info/alternates", bytes(lender / "objects"))
    with (folder / "config").open("ab") as config:
        for name, value in {**settings, "core.bare": "false"}.items():
            group, _, key = name.rpartition(".")
            section, _, subsection = group.partition(".")
            heading = f"{section} {_quoted(subsection)}" if subsection else section
            config.write(os.fsencode(f"[{heading}]\n{key} = {_quoted(value)}\n"))
    if (lender / "shallow").exists():
        shutil.copy(lender / "shallow", folder)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
