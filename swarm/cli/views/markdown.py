"""Writes other people's text into Markdown so that a forge finds no markup, link, mention or command in it."""

import re

from swarm.text import one_line, printable

# Forges look for "fixes #1" in the raw text too. A word joiner parts the number from its sign, unseen.
_REFERENCE = re.compile(r"(#|\bGH-|/(?:issues|pull|work_items)/)(?=\d)", re.IGNORECASE)
_WORD = re.compile(r"`(?P<code>[^`]+)`(?P<after>[.,;:)]*)(?!\S)|(?P<word>\S+?)(?P<end>[.,;:)?]*)(?!\S)")
_PLAIN = re.compile(r"""[("']?(?:[^\W_]|[,'’%]|-(?!\d)|(?<=\d)\.(?=\d))*[^\W_][%"'!…]?""")  # noqa: RUF001


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _unreferenced(text: str) -> str:
    return _REFERENCE.sub("\\1\u2060", text)


def code(text: str, width: int = 200) -> str:
    text = _unreferenced(one_line(text, width)) or " "
    ticks, pad = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def cell(text: str) -> str:
    return code(text.replace("|", "¦"))  # a bar ends a cell even inside code


def prose(text: str, width: int = 400) -> str:
    """One line, in which any word that is more than letters and punctuation is set as code."""

    def safe(match: re.Match[str]) -> str:
        if match["code"]:
            return code(match["code"], width) + match["after"]
        return match[0] if _PLAIN.fullmatch(match["word"]) else code(match["word"], width) + match["end"]

    return _WORD.sub(safe, one_line(text, width))


def block(text: str) -> str:
    text = _unreferenced(printable(text)).strip("\n")
    return f"{_ticks(text, 3)}text\n{text}\n{_ticks(text, 3)}"
