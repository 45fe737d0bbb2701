"""Every call to git, and its quirks."""

import functools
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from swarm.errors import BadInput, SwarmError

OLDEST = (2, 38)  # for `merge-tree --write-tree`
DEADLINE = 30 * 60
GITLINK = "160000"  # the mode of a submodule

# Inherited from a hook or an alias, these would point git at another repository.
_LOCATING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES"
    r"|\w+_PATHSPECS|EXTERNAL_DIFF|DIFF_OPTS)"
)
# swarm's own plumbing runs no hooks, starts no daemons and sees whole trees.
_PLUMBING = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "reftable.lockTimeout=10000",  # all its refs share one lock, for which git would wait only 100 ms
)
AS_SWARM = (*_PLUMBING, "user.name=swarm", "user.email=swarm@localhost")


class GitError(SwarmError):
    pass


@functools.cache
def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not _LOCATING.fullmatch(name)}
    return kept | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """What a git command wrote to stderr."""
    return done.stderr.decode(errors="replace").strip()


def split_fields(output: bytes) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def remove_ref_lock(common_dir: Path, ref: str) -> None:
    """For a ref that only the caller writes, so that its lock was left by a git that was killed."""
    with suppress(FileNotFoundError, NotADirectoryError):  # with reftable, `refs/heads` is a file
        (common_dir / f"{ref}.lock").unlink()


@dataclass(frozen=True)
class Git:
    """Runs git in one folder."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = _PLUMBING

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        argv = ["git", *(part for setting in self.settings for part in ("-c", setting)), *args]
        try:
            # In a session of its own, so that Ctrl-C never cuts a git command in half.
            done = subprocess.run(
                argv,
                cwd=self.cwd,
                env={**_environment(), **self.env},
                input=stdin,
                capture_output=True,
                timeout=DEADLINE,
                start_new_session=bool(self.settings),
            )
        except FileNotFoundError as error:
            if not self.cwd.is_dir():
                raise GitError(f"The folder {self.cwd} has gone.") from None
            raise BadInput(f"Can't run git: {error}.", "swarm needs git 2.38 or newer on PATH.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish within {DEADLINE // 60} minutes.") from None
        if done.returncode < 0:  # which no caller may take for an answer
            raise GitError(f"git {args[0]} was killed by signal {-done.returncode}.", "Run the command again.")
        return done

    def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            cause = complaint(done) or f"exit status {done.returncode}"
            raise GitError(f"git {args[0]} failed: {cause}")
        return done.stdout

    def __call__(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        return split_fields(self.raw(*args, stdin=stdin))

    def _answer(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        """For a query whose exit status 1 means "no", or "there is none"."""
        done = self.attempt(*args)
        if done.returncode not in (0, 1):
            raise GitError(f"git {args[0]} failed: {complaint(done)}")
        return done

    def optional(self, *args: str) -> str:
        return os.fsdecode(self._answer(*args).stdout).removesuffix("\n")

    def as_user(self) -> "Git":
        """With the user's hooks, settings and terminal, for commands run on their behalf."""
        return replace(self, settings=())

    def commit_of(self, revision: str) -> str:
        return self.optional("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def commits_between(self, older: str, newer: str) -> list[str]:
        """Oldest first, without `older` itself."""
        return self("rev-list", "--reverse", f"{older}..{newer}").split()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._answer("merge-base", "--is-ancestor", older, newer).returncode == 0

    def files(self, commit: str) -> list[str]:
        return self.fields("ls-tree", "-rz", "--name-only", "--full-tree", commit)

    def read(self, commit: str, path: str) -> bytes:
        return self.raw("cat-file", "blob", f"{commit}:{path}")

    def commit(self, tree: str, parents: Iterable[str], message: str, *, signed: bool = False) -> str:
        links = [part for parent in parents for part in ("-p", parent)]
        signing = "-S" if signed else "--no-gpg-sign"
        return self("commit-tree", signing, tree, *links, stdin=message.encode(errors="replace"))

    def merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The merged tree, with markers in place, and the paths that conflict."""
        options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
        done = self.attempt("merge-tree", *options, ours, theirs)
        if done.returncode not in (0, 1) or not done.stdout:
            raise GitError(f"git merge-tree failed: {complaint(done)}")
        tree, *conflicts = split_fields(done.stdout)
        if done.returncode and not conflicts:  # git names no file when only a folder's new name is in doubt
            return tree, ["(a renamed folder)"]
        return tree, conflicts

    def changes(self, old: str, new: str) -> list["FileChange"]:
        fields = self.fields("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        entries = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return [
            FileChange(path, status.replace("T", "M"), was[1:], mode, blob)
            for (was, mode, _, blob, status), path in entries
        ]

    def entry(self, tree: str, path: str) -> tuple[str, str] | None:
        """A file's mode and blob."""
        listed = self("--literal-pathspecs", "ls-tree", "--full-tree", tree, "--", path).split()
        return (listed[0], listed[2]) if listed else None

    @contextmanager
    def indexed(self, tree: str) -> Iterator["Git"]:
        """With a throwaway index that holds the tree."""
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            git = replace(self, env={**self.env, "GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", tree)
            yield git

    def with_files(self, tree: str, entries: Mapping[str, tuple[str, str] | None]) -> str:
        """The tree with these files set to a mode and blob, or removed."""
        absent = ("0", "0" * len(tree))
        lines = "".join(f"{' '.join(entry or absent)}\t{path}\0" for path, entry in entries.items())
        with self.indexed(tree) as git:
            git("update-index", "--replace", "-z", "--index-info", stdin=os.fsencode(lines))
            return git("write-tree")

    def checked_out_in(self, branch: str) -> Path | None:
        tree = self("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").partition("\n")[0]
        return Path(tree) if tree else None

    def set_refs(self, *commands: str) -> None:
        """Apply `git update-ref --stdin` commands, all or none."""
        self("update-ref", "--stdin", stdin="".join(f"{command}\n" for command in commands).encode())


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str  # A, M or D
    old_mode: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Repo:
    checkout: Path
    git_dir: Path  # this checkout's own
    common_dir: Path  # shared by all worktrees

    @classmethod
    def find(cls, start: Path) -> "Repo":
        done = Git(start).attempt(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"
        )
        paths = os.fsdecode(done.stdout).split("\n")[:-1]
        if done.returncode or len(paths) != 3:
            require_recent_git()  # an old one prints the option that it doesn't know as if it were a path
            if len(paths) > 3:
                raise BadInput(f"The path {str(start)!r} has a line break in it.", "Rename that folder.")
            cause = complaint(done).removeprefix("fatal: ")
            raise BadInput(f"{start} is not in a git checkout: {cause}", "Go to your project, or run `git init`.")
        return cls(*map(Path, paths))

    @property
    def home(self) -> Path:
        """Where swarm keeps its runs."""
        return self.common_dir / "swarm"

    @property
    def git(self) -> Git:
        return Git(self.checkout)

    def is_rebasing(self, branch: str) -> bool:
        """A rebase detaches HEAD, so git lists the branch as free. Its end or its abort would still move it."""
        names = (*self.common_dir.glob("rebase-*/head-name"), *self.common_dir.glob("worktrees/*/rebase-*/head-name"))
        for path in names:
            with suppress(FileNotFoundError):  # that rebase has just ended
                if os.fsdecode(path.read_bytes()).strip() == f"refs/heads/{branch}":
                    return True
        return False

    @functools.cached_property
    def committer(self) -> Git:
        """Git with the user's identity or, where they have none, swarm's."""
        known = all(self.git.attempt("var", f"GIT_{who}_IDENT").returncode == 0 for who in ("COMMITTER", "AUTHOR"))
        return Git(self.checkout, settings=_PLUMBING if known else AS_SWARM)


def require_recent_git() -> str:
    version = Git(Path("/"))("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise BadInput(f"This is {version}, and swarm needs git 2.38 or newer.", "Upgrade git.")
    return version
