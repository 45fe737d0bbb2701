"""Tells a plan's path from a one-line intent. A wrong "intent" would spend money, so doubt means path."""

import os
import re
import unicodedata
from pathlib import Path

from swarm.errors import BadInput, did_you_mean

EXTENSIONS = ("yaml", "yml", "json", "md", "markdown", "txt")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_VERBS = re.compile(
    r"(add|build|bump|change|check|clean|convert|create|delete|document|drop|edit|expand|fix|format|generate"
    r"|implement|improve|lint|make|migrate|move|parse|polish|proofread|refactor|refresh|remove|rename|replace|review"
    r"|rewrite|shorten|simplify|sort|split|support|test|tidy|translate|update|upgrade|validate|write) ",
    re.IGNORECASE,
)


def looks_like_path(argument: str) -> bool:
    text = argument.strip()
    words = text.split()
    if not words or os.path.lexists(argument) or _has_near_file(text):
        return True
    ending = words[-1].split(".")[1:]
    like_plan = any(did_you_mean(part.lower(), EXTENSIONS) for part in ending if part.isascii())
    if len(words) == 1:
        return like_plan or not _is_unspaced_sentence(text)
    if re.match(r"(\.{0,2}|~|[A-Za-z]:)[/\\]", text) and (len(words) < 4 or "/" in words[-1]):
        return True
    # "my plan.yaml" and "my plans/x" against "Update README.md" and "Describe the new flags in README.md".
    if like_plan and "/" in words[0]:
        return True
    return (like_plan or (len(words) < 4 and "/" in text)) and not (_VERBS.match(text) or _is_sentence(words))


def _is_sentence(words: list[str]) -> bool:
    return len(words) > 3 and not {"the", "a", "an", "in", "to", "from", "into", "of"}.isdisjoint(words)


def _is_unspaced_sentence(text: str) -> bool:
    letters = sum(unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) for character in text)
    return letters >= 5 and not re.match(r"[.~]*/|[\w.-]+/[^.]*$", text)


def _has_near_file(text: str) -> bool:
    return _nearest(text, cutoff=0.85) is not None


def _nearest(path: str, cutoff: float) -> Path | None:
    """The existing path that is closest, part by part."""
    import difflib

    found = Path()
    for part in Path(path).parts:
        if not os.path.lexists(found / part):
            try:
                names = {entry.name.casefold(): entry.name for entry in found.iterdir()}
            except (OSError, ValueError):
                return None
            typed = part.casefold()
            near = [f"{typed}.{extension}" for extension in EXTENSIONS if f"{typed}.{extension}" in names]
            near += difflib.get_close_matches(typed, names, n=1, cutoff=cutoff)
            if not near:
                return None
            part = names[near[0]]
        found /= part
    return found


def no_such_plan(path: str) -> BadInput:
    near = _nearest(path, cutoff=0.6) if path else None
    return BadInput(
        f"There is no plan file '{path}'.",
        f"Did you mean '{near}'?" if near else "Check the path. If you meant an intent, say it in a full sentence.",
    )


def folder_not_plan(path: str) -> BadInput:
    inside = [file for pattern in ("tasks.*", "plan.*", "tasks/tasks.json") for file in Path(path).glob(pattern)]
    return BadInput(f"'{path}' is a folder, not a plan file.", f"Did you mean '{inside[0]}'?" if inside else "")
