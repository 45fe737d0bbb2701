"""A node's own bare clone of the user's repository, which all the slots on that node share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from swarm.dispatcher.cluster import bundles
from swarm.dispatcher.cluster.messages import Origin, Work
from swarm.dispatcher.slots.pool import Pool
from swarm.files import remove, write_whole
from swarm.git import Git, Repo


def state_folder() -> Path:
    folder = Path(platformdirs.user_state_dir("swarm")).resolve()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def lease_ref(lease: str) -> str:
    """Each lease has a ref of its own, so that a worker which outlives its lease overwrites nothing."""
    return f"refs/leases/{lease}"


class Clone:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.folder = state_folder() / "clones" / origin.key / origin.name / ".git"
        self.repo = Repo(self.folder, self.folder, self.folder)
        self.git = Git(self.folder, {"GIT_DIR": str(self.folder)})
        self._lock = FileLock(self.folder.parent / "lock")

    def prepare(self) -> None:
        for private in (self.folder.parents[2], Pool(self.repo).folder):
            private.mkdir(exist_ok=True, mode=0o700)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock:
            if not (self.folder / "info").exists():
                self.git("init", "-q", "--bare", "--template=", f"--object-format={self.origin.object_format}")
            for path, content in self.origin.git_files.items():
                write_whole(self.folder / path, content)

    def holdings(self) -> list[str]:
        """Some commits that it has in full."""
        return self.git("for-each-ref", "--format=%(objectname)", "refs/received/").split()

    def receive(self, commits: Sequence[str], bundle: bytes) -> None:
        bundles.unpack(self.git, bundle)
        # Sixteen refs are enough, since any recent commit brings nearly all of the history with it.
        refs = {f"refs/received/{commit[0]}": commit for commit in commits}
        with self._lock:
            for ref in refs:
                remove(self.folder / f"{ref}.lock")  # left by a slot that was killed
            self.git.set_refs(*(f"update {ref} {commit}" for ref, commit in refs.items()))

    def parcel(self, commit: str, shared: Sequence[str]) -> Work:
        return Work(commit, bundles.pack(self.git, [commit], shared))

    def forget(self, lease: str) -> None:
        self.git.attempt("update-ref", "-d", lease_ref(lease))


def leftovers(origin: Origin, run: str, leases: Mapping[str, Sequence[str]]) -> dict[str, Work]:
    """The work that this node still has from those leases, each given with the commits at which it began."""
    clone = Clone(origin)
    if not clone.folder.exists():
        return {}
    Pool(clone.repo).recover(run)
    found = {lease: clone.git.commit_of(lease_ref(lease)) for lease in leases}
    return {lease: clone.parcel(commit, leases[lease]) for lease, commit in found.items() if commit}
