"""One reusable worktree: its lock, its owner, and moving content between it and git.

Nothing in the tree is trusted. Git is told where its folder is, since an agent can rewrite the `.git` pointer.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swarm.engine.model import Model
from swarm.files import open_up, remove, write_whole
from swarm.git import AS_SWARM, Git, GitError
from swarm.text import slug
from swarm.toolchains import NEVER_COMMITTED
from swarm.workers.callers import SLOT_MARK, end_survivors

_LITTER = tuple(f"--exclude={pattern}" for pattern in NEVER_COMMITTED)
_LEFT_BY_GIT = ("index.lock", "HEAD.lock", "rebase-merge", "rebase-apply", "sequencer")


class Owner(Model):
    """Whose work is in the tree, and all that is needed to save it."""

    run: str
    ref: str
    tip: str
    earlier: str = ""
    record: str
    secret: tuple[str, ...] = ()  # copied files, which enter no git object
    placed: dict[str, tuple[int, int]] = {}  # files that swarm put there; left out unless they change
    stale_locks: tuple[str, ...] = ()
    held: bool = False  # by a conductor or a person, who holds no lock


class SlotState(Model):
    git_dir: str = ""
    busy: bool = False  # still set when the slot is next taken, if its last user crashed
    owner: Owner | None = None
    setup: str = ""
    set_up_for: tuple[str, ...] = ()  # commits whose manifests the dependencies may reflect
    made: tuple[str, ...] = ()  # what the set-up left behind
    placed: dict[str, tuple[int, int]] = {}  # the part of that which git would pick up


class Slot:
    def __init__(self, common_dir: Path, folder: Path) -> None:
        self.common_dir = common_dir
        self.folder = folder
        self.name = folder.name
        self.tree = folder / (slug(common_dir.parent.name) or "tree")  # tools name new projects after their folder
        self.scratch = folder / ".scratch"
        self.state = SlotState()

    def reload(self) -> SlotState:
        with suppress(FileNotFoundError, ValueError):
            self.state = SlotState.model_validate_json((self.folder / ".state").read_bytes())
        return self.state

    def note(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        write_whole(self.folder / ".state", self.state.model_dump_json().encode())

    @contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[bool]:
        # Beside the slot's folder, so that removing the folder leaves the lock in force.
        lock = FileLock(self.folder.parent / "locks" / self.name, thread_local=False)
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            yield False
            return
        try:
            self.reload()
            yield True
        finally:
            lock.release()

    @property
    def git(self) -> Git:
        env = {"GIT_DIR": self.state.git_dir, "GIT_WORK_TREE": str(self.tree), "GIT_LITERAL_PATHSPECS": "1"}
        return Git(self.tree, {**env, SLOT_MARK: str(self.scratch)}, AS_SWARM)

    @property
    def exists(self) -> bool:
        with suppress(OSError):
            pointed = Path(self.state.git_dir, os.fsdecode((Path(self.state.git_dir) / "gitdir").read_bytes()).strip())
            return pointed.parent.resolve() == self.tree and self.tree.is_dir()
        return False

    @contextmanager
    def _administering(self) -> Iterator[Git]:
        """Side by side, `worktree add` and `remove` fail now and then."""
        with FileLock(self.folder.parent / "locks" / "worktrees"):
            yield Git(self.common_dir, {"GIT_DIR": str(self.common_dir), SLOT_MARK: str(self.scratch)})

    def _create(self, commit: str) -> None:
        remove(self.tree)
        self.note(**{**dict(SlotState()), "busy": True})
        with self._administering() as git:
            add = ("worktree", "add", "-qff", "--detach", "--no-checkout", "--lock", "--reason=swarm reuses it")
            git(*add, str(self.tree), commit)
        pointer = os.fsdecode((self.tree / ".git").read_bytes()).removeprefix("gitdir:").strip()
        self.note(git_dir=str((self.tree / pointer).resolve()))

    def destroy(self) -> None:
        if self.exists:
            self._repoint()
            open_up(self.tree)
        with self._administering() as git:
            if self.exists or not self.tree.exists():
                done = git.attempt("worktree", "remove", "-ff", str(self.tree))
                if done.returncode and self.exists:
                    raise GitError(f"git would not remove {self.tree}: {done.stderr.decode(errors='replace')}")
        remove(self.folder)

    def _repoint(self) -> None:
        remove(self.tree / ".git")
        (self.tree / ".git").write_bytes(os.fsencode(f"gitdir: {self.state.git_dir}\n"))

    def reset(self, commit: str, keep: Iterable[str]) -> None:
        """Make the tree exactly the commit, apart from untracked paths that match `keep`."""
        fresh = not self.exists
        self._create(commit) if fresh else self.note(busy=True)
        remove(self.scratch / "tmp")
        (self.scratch / "tmp").mkdir(parents=True, mode=0o700)
        if not fresh:
            self._repoint()
            self._clear_git_state()
        for last_try in (False, True):
            try:
                self.git("checkout", "-qf", "--detach", commit)
                if not fresh:
                    self.git("clean", "-qffdx", *(f"--exclude={pattern}" for pattern in keep))
                return
            except GitError:
                if last_try:
                    raise
                open_up(self.tree)  # a test may have left a read-only folder
                self._clear_git_state()

    def _clear_git_state(self) -> None:
        for name in _LEFT_BY_GIT:
            remove(Path(self.state.git_dir, name))

    def loose_files(self) -> list[str]:
        """What differs from the index and is not ignored."""
        while True:
            paths = self.git.fields("ls-files", "-z", "--others", "--modified", "--exclude-standard", *_LITTER)
            # Git would store a repository in the tree as a bare pointer, and lose its files.
            nested = [path for path in paths if path.endswith("/") and os.path.lexists(self.tree / path / ".git")]
            if not nested:
                return paths
            for path in nested:
                remove(self.tree / path / ".git")

    def signatures(self, paths: Iterable[str]) -> dict[str, tuple[int, int]]:
        stats = {path: (self.tree / path).lstat() for path in paths if os.path.lexists(self.tree / path)}
        return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in stats.items()}

    def snapshot(self, *, with_drafts: bool = False) -> str:
        """Commit the tree as it stands to its owner's ref."""
        owner, git = self.state.owner, self.git
        assert owner
        self._clear_git_state()
        now = self.signatures(owner.placed)
        left_out = {*owner.secret, *(path for path in now if now[path] == owner.placed[path])}
        if paths := [path for path in self.loose_files() if path not in left_out]:
            git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
        unwanted = [*owner.secret, *([owner.record] if owner.record and not with_drafts else [])]
        if unwanted:
            named = os.fsencode("\0".join(unwanted))
            git(
                "rm",
                "-rqf",
                "--cached",
                "--ignore-unmatch",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                stdin=named,
            )
        work = git.commit(
            git("write-tree"), dict.fromkeys(filter(None, (owner.tip, owner.earlier))), "Work in progress"
        )
        remove(self.common_dir / f"{owner.ref}.lock")  # only this slot's owner writes that ref
        git("update-ref", owner.ref, work)
        return work

    def release(self, work: str = "") -> None:
        reflected = (*self.state.set_up_for, work) if self.state.setup and work else self.state.set_up_for
        self.note(busy=False, owner=None, set_up_for=reflected)

    def salvage(self) -> None:
        """End what its last user left running, and save what they left unsaved."""
        if self.state.busy:
            end_survivors(self.scratch)
        if self.state.busy or self.state.owner:
            self.release(self.snapshot(with_drafts=True) if self.state.owner and self.exists else "")
