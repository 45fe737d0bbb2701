"""The layered rules that every stage is given, and the learnings that are added to them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from swarm.catalog.files import PROJECT, SHIPPED, read_file, without_frontmatter
from swarm.errors import BadInput, SwarmError
from swarm.text import printable

_HEADINGS_AND_COMMENTS = re.compile(r"<!--(?s:.*?)-->|^ {0,3}#{1,6}(?:[ \t].*)?$", re.MULTILINE)


def load_rules(checkout: Path, phase: str) -> list[tuple[str, str]]:
    """The path and text of each layer that says something: org, team, project, then phase."""
    rules = []
    for name in ("org.md", "team.md", "project.md", f"phases/{phase}.md"):
        if found := _find(checkout, name):
            root, file = found
            text = without_frontmatter(_read(root / file))
            if _HEADINGS_AND_COMMENTS.sub("", text).strip():
                rules.append((file, text))
    return rules


def add_project_rules(checkout: Path, stage: str, lines: Sequence[str]) -> None:
    """Appends the learnings that the project's rules don't hold yet."""
    _, file = _find(checkout, "project.md") or (SHIPPED, "")
    path = checkout / (file if file.startswith(PROJECT) else f"{PROJECT}/rules/project.md")
    text = _read(path) if os.path.lexists(path) else ""
    known = {_plain(line).casefold() for line in text.splitlines()} | {""}
    addition = ""
    for line in map(_plain, lines):
        if line.casefold() not in known:
            known.add(line.casefold())
            addition += f"- {line}\n"
    if not addition:
        return
    heading = f"## Learned in {stage}"
    if re.findall(r"^#.*", text, re.MULTILINE)[-1:] != [heading]:
        addition = ("\n" if text else "") + f"{heading}\n\n{addition}"
    if text and not text.endswith("\n"):
        addition = f"\n{addition}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8", newline="\r\n" if text and b"\r\n" in path.read_bytes() else "\n") as out:
            out.write(addition)
    except OSError as error:
        raise SwarmError(f"{path} can't be written: {error.strerror}.") from None


def _find(checkout: Path, name: str) -> tuple[Path, str] | None:
    for root, folder in (
        (checkout, f"{PROJECT}/rules"),
        (checkout, f"{PROJECT}/stages/rules"),
        (SHIPPED, "stages/rules"),
    ):
        if _is_there(root / folder / name):
            return root, f"{folder}/{name}"
    return None


def _is_there(path: Path) -> bool:
    """True also behind a broken link or a closed folder, so that no rule is passed over in silence."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return any(folder.is_symlink() and not folder.exists() for folder in path.parents[:3])
    except OSError:
        pass
    return True


def _read(path: Path) -> str:
    try:
        return read_file(path)
    except BadInput as error:
        raise SwarmError(f"The rule file {error.message}", error.hint or "Mend or remove it.") from None


def _plain(line: str) -> str:
    return re.sub(r"^[-*+]( |$)", "", " ".join(printable(line).split()))
