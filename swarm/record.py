"""The run's documents in the user's checkout, and `aidlc-state.md`, the view of the journal among them."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from swarm.engine.position import Position
from swarm.engine.state import Run
from swarm.engine.status import stage_states, unit_states
from swarm.files import plain_files, write_whole
from swarm.git import Git
from swarm.text import digest, one_line

LARGEST_DOCUMENT = 2 * 2**20
VIEW = "aidlc-state.md"
_BEGIN = "<!-- BEGIN ENGINE-STATE | written by swarm from its journal; an edit here changes nothing -->"
_END = "<!-- END ENGINE-STATE -->"
_MARKS = {"running": "-", "awaiting-approval": "?", "revising": "R", "completed": "x", "skipped": "S", "failed": "!"}


class Record:
    def __init__(self, checkout: Path, run: Run, folder: Path) -> None:
        self.root = checkout
        self._run = run
        self._view = self.root / run.record / VIEW
        self._view_digest = folder / "view"
        self._known: dict[str, tuple[tuple[int, int, int], str]] = {}
        self._keeping = threading.Lock()

    def digests(self) -> dict[str, str]:
        """Every document that the run can see, by its path from the repository root."""
        found = {}
        for folder in filter(None, (self._run.record, self._run.inputs_from)):
            for path, stat in plain_files(self.root, folder):
                if path == f"{folder}/{VIEW}":
                    continue
                signature = stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size
                if (known := self._known.get(path)) is None or known[0] != signature:
                    known = self._known[path] = signature, digest(self.read(path))
                found[path] = known[1]
        return found

    def read(self, path: str) -> bytes:
        """At most one byte more than a document may hold. A file that can't be read is as good as empty."""
        with suppress(OSError), open(f"{self.root}/{path}", "rb") as document:  # noqa: PTH123 (pathlib is slower)
            return document.read(LARGEST_DOCUMENT + 1)
        return b""

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.read(path).decode("utf-8-sig", errors="replace") for path in paths}

    def collect(self, written: Mapping[str, bytes], given: Mapping[str, bytes]) -> list[str]:
        """Take in an agent's documents. One that a person has edited meanwhile stays, with the agent's beside it."""
        remarks = []
        for path, content in written.items():
            if content == given.get(path):
                continue
            if self.read(path) not in (given.get(path, b""), content):
                beside = f"{path.removesuffix('.md')}.agent.md"
                remarks.append(f"{path} was edited while the agent worked. The edit stands; the agent's is {beside}.")
                path = beside
            write_whole(self.root / path, content)
        return remarks

    def keep(self, paths: Iterable[str]) -> None:
        """Store documents as git objects too, named by their digests, so that no version is ever lost."""
        contents = [self.read(path) for path in paths]
        if not contents:
            return
        git, ref = Git(self.root), self._run.ref("documents")
        with self._keeping:
            parent = git.commit_of(ref)
            head = f"commit {ref}\ncommitter swarm <swarm@localhost> now\ndata 9\nDocuments\n"
            stream = [head.encode(), f"from {parent}\n".encode() if parent else b""]
            stream += [b"M 644 inline %s\ndata %d\n%s\n" % (digest(c).encode(), len(c), c) for c in contents]
            git("fast-import", "--quiet", "--date-format=now", stdin=b"".join(stream))

    def kept(self, version: str) -> str:
        done = Git(self.root).attempt("cat-file", "blob", f"{self._run.ref('documents')}:{version}")
        return done.stdout.decode("utf-8-sig", errors="replace")

    def write_view(self, at: Position) -> None:
        view = _view(at).encode()
        if self.read(f"{self._run.record}/{VIEW}") != view:
            write_whole(self._view, view)
            write_whole(self._view_digest, digest(view).encode())

    def remove_view(self) -> None:
        with suppress(OSError):
            self._view.unlink()
            self._view.parent.rmdir()
            self._view.parent.parent.rmdir()

    def view_warning(self) -> str:
        with suppress(FileNotFoundError):
            view = self.read(f"{self._run.record}/{VIEW}").replace(b"\r\n", b"\n")
            if digest(view) != self._view_digest.read_text():
                return f"{self._run.record}/{VIEW} was edited. That changes nothing; the next report rebuilds it."
        return ""


def _view(at: Position) -> str:
    run, lines, phase = at.run, ["State Version: 1", "", "## Stage Progress"], ""
    for slug, state in stage_states(at).items():
        if phase != (phase := at.graph.stages[slug].phase):
            lines += ["", f"### {phase}", ""]
        lines.append(f"- [{_MARKS.get(state, ' ')}] {slug}")
    if units := unit_states(at, live=True):
        lines += ["", "## Units", "", *(f"- {one_line(name)}: {state}" for name, state in units.items())]
    block = "\n".join(lines)
    return f"""\
# AI-DLC state

- **Intent**: {one_line(run.intent, 500)}
- **Project Type**: {"Brownfield" if run.brownfield else "Greenfield"}
- **Scope**: {run.scope or "not chosen yet"}
- **Depth**: {at.depth}
- **Autonomy**: {run.autonomy or "gated"}
- **Branch**: {run.branch}

{_BEGIN}
{block}

## State Digest

sha256: {digest(block)}
{_END}
"""
