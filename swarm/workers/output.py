"""What a program prints, on its way to a log: in whole lines, redacted, and in bounded memory and disk."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from swarm.text import printable, tail
from swarm.workers.contract import Place
from swarm.workers.environment import secret_values

LONGEST_LINE = 8 << 20  # bytes; of a longer line only the end is kept
LONGEST_ENTRY = 256 << 10
LARGEST_LOG = 8 << 20
TAIL = 16_000
SHORTEST_SECRET = 6  # shorter values, such as "true", would blot out ordinary text
HIDDEN = "[redacted]"

# Each begins with a literal, which keeps the search quick. The look-behind then asks for the start of a word.
_TOKEN_SHAPES = [
    re.compile(rf"{start}(?<![A-Za-z0-9]{start}){rest}")
    for start, rest in {
        "sk": r"(?:-|_live_|_test_)[\w-]{20,}",
        "gh": r"[pousr]_[A-Za-z0-9]{30,}",
        "github_pat_": r"\w{30,}",
        "glpat-": r"[\w-]{20,}",
        "xox": r"[abeprs]-[\w-]{10,}",
        "A[KS]IA": r"[A-Z0-9]{16}\b",
        "AIza": r"[\w-]{35}",
        r"ya29\.": r"[\w.-]{20,}",
        "npm_": r"[A-Za-z0-9]{36}",
        "pypi-": r"Ag[\w-]{40,}",
        "hf_": r"[A-Za-z0-9]{30,}",
        "eyJ": r"[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]+",
        "Bearer ": r"[\w.~+/=-]{20,}",
        "-----BEGIN ": r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----[A-Za-z0-9+/=\s\\]*",
    }.items()
]
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}+:)[^\s/@]{1,500}+(?=@)")
_FIRST_WORD = re.compile(rb"\S{0,4096}")


class Lines:
    """Turns chunks of bytes into text that ends where a line ends."""

    def __init__(self, listener: Callable[[str], object]) -> None:
        self._listener = listener
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> None:
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            self._partial += whole + newline
            self.close()
        self._partial += rest
        if len(self._partial) > LONGEST_LINE:
            # The cut may fall inside a secret, whose remainder nobody would recognise.
            self._partial = bytearray(_FIRST_WORD.sub("[…]".encode(), self._partial[-LONGEST_ENTRY:], count=1))

    def close(self) -> None:
        if self._partial:
            text = self._partial.decode(errors="replace")
            self._partial.clear()
            self._listener(text)


class Log:
    """Appends to a log file. Past its size limit the middle goes, since the start and the end tell the most."""

    def __init__(self, path: Path, place: Place) -> None:
        values = [*place.secrets, *secret_values({**os.environ, **place.env})]
        lines = {line.strip() for value in values for line in value.splitlines()}
        forms = {form for line in lines if len(line) >= SHORTEST_SECRET for form in (line, json.dumps(line)[1:-1])}
        self._secrets = sorted(forms, key=len, reverse=True)
        self._tail = ""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b", buffering=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def redact(self, text: str) -> str:
        text = printable(text)  # first, or a colour code inside a secret would hide it from the search
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for shape in _TOKEN_SHAPES:
            text = shape.sub(HIDDEN, text)
        return _URL_PASSWORD.sub(rf"\1{HIDDEN}", text)

    def write(self, text: str) -> str:
        """Returns the text as it was logged."""
        entry = tail(self.redact(text), LONGEST_ENTRY).removesuffix("\n") + "\n"
        self._tail = (self._tail + entry)[-2 * TAIL :]
        self._file.write(entry.encode())
        if self._file.tell() > LARGEST_LOG:
            self._file.seek(-LARGEST_LOG // 4, os.SEEK_END)
            end = self._file.read()
            self._file.truncate(LARGEST_LOG // 16)
            self._file.write("\n[… the middle of this log was dropped …]\n".encode() + end)
        return entry

    def tail(self) -> str:
        """The end of what was written since this was opened."""
        return tail(self._tail, TAIL)
