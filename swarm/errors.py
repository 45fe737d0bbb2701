"""Failures that are expected. Each carries its exit status and the next thing to try."""

from collections.abc import Iterable

# Exit statuses
FAILED = 1
BAD_INPUT = 2
NEEDS_A_PERSON = 3
INTERRUPTED = 130
PIPE_CLOSED = 141


class SwarmError(Exception):
    """Something failed or was refused."""

    status = FAILED

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}".strip()


class BadInput(SwarmError):
    """The input or the set-up is wrong, and nothing was started."""

    status = BAD_INPUT


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest spelling, or nothing."""
    import difflib

    names = list(known)
    begun = [name for name in names if len(word) > 3 and name.startswith(word)]
    near = difflib.get_close_matches(word, begun, n=1, cutoff=0) or difflib.get_close_matches(word, names, n=1)
    return f"Did you mean '{near[0]}'?" if near else ""


def unknown(what: str, word: str, known: Iterable[str]) -> BadInput:
    names = list(known)
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return BadInput(f"There is no {what} '{word}'.", f"{did_you_mean(word, names)} Known: {listed or 'none'}.".strip())
