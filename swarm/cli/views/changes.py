"""The source that a unit, a stage or a whole run has changed, as a patch."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from swarm.dispatcher.session import Session
from swarm.engine.names import steps_named
from swarm.git import Git
from swarm.text import printable

_COLOURS = {("diff ", "+++ ", "--- ", "# "): "", ("+",): "green", ("-",): "red", ("@@",): "cyan"}


def patch(session: Session, name: str | None, *options: str) -> Iterator[bytes]:
    """Its lines, exactly. Landed commits come in the order in which they apply, then work that has not landed."""
    run, git = session.run, session.repo.git
    if not name:
        yield from _lines(git, "diff-tree", *options, run.base, run.tip)
        return
    steps = steps_named(session.at, name)
    landed = {commit: step for step in steps for commit in step.commits}
    for commit in git("rev-list", "--reverse", f"{run.base}..{run.tip}").split():
        if commit in landed:
            title = f"{session.at.name(landed[commit])}: landed as {commit[:10]}"
            yield from _titled(title, _lines(git, "diff-tree", *options, f"{commit}^", commit))
    for step in steps:
        saved = git.commit_of(run.ref(step.id)) if step.key in session.at.state.steps else ""
        if saved and not git.is_ancestor(saved, run.tip):
            title = f"{session.at.name(step)}: not landed"
            yield from _titled(title, _lines(git, "diff-tree", *options, f"{saved}^", saved))


def _titled(title: str, lines: Iterator[bytes]) -> Iterator[bytes]:
    """`git apply` passes over the title."""
    if first := next(lines, b""):
        yield f"# {printable(title)}\n".encode()
        yield first
        yield from lines


def _lines(git: Git, command: str, *arguments: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:  # through a file, so that memory stays flat
        output = Path(folder, "patch")
        git(command, "-M", f"--output={output}", *arguments)
        with output.open("rb") as lines:
            yield from lines


def shown(line: bytes) -> tuple[str, str]:
    """A patch's line for a terminal, and its colour. An escape sequence is spelt out, since it could hide code."""
    text = printable(line.decode(errors="replace").replace("\x1b", "␛")).removesuffix("\n")
    return text, next((colour for starts, colour in _COLOURS.items() if text.startswith(starts)), "")
