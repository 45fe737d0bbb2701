"""Tests and test settings that are a bracketed block in source: Rust's test modules, and `test` in Vite's settings."""

import re
from collections import Counter
from collections.abc import Collection

_COMMENT_OR_STRING = r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"'
_RUST_TEXT = re.compile(rf"""\b[bc]?r(#*)".*?"\1|{_COMMENT_OR_STRING}|'(?:\\.[^'\n]*|[^'\\])'""", re.DOTALL)
_SCRIPT_TEXT = re.compile(rf"{_COMMENT_OR_STRING}|'(?:\\.|[^'\\])*'|`[^`]*`", re.DOTALL)
_ITEM = re.compile(r"((?:#\[[^\]]*\]\s*)+)(?:(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(mod|fn)\s+(\w+))?")
_TEST_MODULE = re.compile(r"#\[cfg\((all\(\s*)?test\b")
_TEST_FUNCTION = re.compile(r"#\[(\w+::)*(rs)?test\b")


def rust(old: str, new: str, added: Collection[str]) -> str:
    was = {name: old[span] for name, span in _test_items(old).items()}
    pieces, position = [], 0
    for name, span in _test_items(new).items():
        pieces += [new[position : span.start], was.pop(name, "")]
        position = span.stop
    return "".join([*pieces, new[position:], *(f"\n{item}\n" for item in was.values())])


def rust_tests(source: str) -> set[str]:
    """The text of each test module and lone test function, without its layout."""
    return {" ".join(source[span].split()) for span in _test_items(source).values()}


def vite(old: str, new: str, added: Collection[str]) -> str:
    was, now = _vite_block(old), _vite_block(new)
    if now is None:
        return old if was else new
    return new[: now.start] + (old[was] if was else "test: {}") + new[now.stop :]


def _vite_block(source: str) -> slice | None:
    code = _blanked(source, _SCRIPT_TEXT)
    found = re.search(r"\btest\s*:\s*(?=\{)", code)
    return found and slice(found.start(), _end(code, found.end()))


def _test_items(source: str) -> dict[tuple[str, int], slice]:
    """Where each outermost test item is, by its name and how many of that name came before."""
    code = _blanked(source, _RUST_TEXT)
    items: dict[tuple[str, int], slice] = {}
    seen: Counter[str] = Counter()
    position = 0
    while found := _ITEM.search(code, position):
        attributes, kind, name = found.groups()
        position = found.end()
        if kind and (_TEST_MODULE if kind == "mod" else _TEST_FUNCTION).search(attributes):
            position = _end(code, position)
            items[name, seen[name]] = slice(found.start(), position)
            seen[name] += 1
    return items


def _blanked(source: str, text: re.Pattern[str]) -> str:
    """The source with spaces for its comments and strings, whose brackets mean nothing."""
    return text.sub(lambda found: " " * len(found[0]), source)


def _end(code: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"[{};]").finditer(code, start):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        if depth <= 0:
            return mark.end()
    return len(code)
