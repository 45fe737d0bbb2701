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
    if not words or os.path.lexists(argument) or re.match(r"(\.{1,2}|~)[/\\]|[A-Za-z]:\\|/\S+/", text):
        return True
    extension = re.search(r"\.([A-Za-z]{1,9})$", text)
    like_plan = bool(extension and did_you_mean(extension[1].lower(), EXTENSIONS))
    if len(words) == 1:
        return like_plan or not _is_unspaced_sentence(text) or _has_near_file(text)
    if like_plan:
        # "my plan.yaml" against "Update README.md" and "Describe the new flags in README.md".
        in_folder = "/" in words[0]
        return in_folder or _has_near_file(text) or not (_VERBS.match(text) or _is_sentence(words))
    return _has_near_file(text)


def _is_sentence(words: list[str]) -> bool:
    return len(words) > 3 and not {"the", "a", "an", "in", "to", "from", "into", "of"}.isdisjoint(words)


def _is_unspaced_sentence(text: str) -> bool:
    letters = sum(unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) for character in text)
    return letters >= 4 and not re.match(r"[\w.-]+/[^.]*$", text)


def _has_near_file(text: str) -> bool:
    return _nearest(text, cutoff=0.9) is not None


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
