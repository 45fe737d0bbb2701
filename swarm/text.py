"""Keeps text from people and agents harmless in terminals, refs and paths."""

import hashlib
import re

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without escape sequences, and with other control characters made visible."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text.replace("\r\n", "\n")))


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def tail(text: str, size: int) -> str:
    """The last `size` bytes of the text, marked if anything was cut."""
    data = text.encode(errors="replace")
    return text if len(data) <= size else "[…]\n" + data[-size:].decode(errors="ignore")


def abridged(text: str, size: int) -> str:
    """A failure cut to about `size` bytes: its first lines say what failed, and its end says how."""
    if len(text.encode(errors="replace")) <= size:
        return text
    *opening, rest = text.split("\n", 2)
    head = "".join(f"{line[: size // 16]}\n" for line in opening)
    return head + tail(rest, size - len(head.encode(errors="replace")))


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()


def slug(text: str, width: int = 32) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:width].strip("-")


def identifier(name: str) -> str:
    """A name for refs and folders. Plain names stay; others get a hash, so that no two names share one."""
    plain = slug(name, 48)
    return name if name and plain == name else f"{plain[:32] or 'unit'}_{digest(name)[:8]}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
