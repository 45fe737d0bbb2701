"""The rules and variables by which a Makefile runs tests."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from swarm.toolchains.make import RULE
from swarm.toolchains.runner_settings.tables import BUILD_STEP

_TEST_TARGET = re.compile(r"(\w+[-_])?(tests?|check)([-_]\w+)*")
_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.]+)\s*[:+?!]*=")
_LINE = re.compile(r"(?:\\\r?\n|.)*\n")
_CONDITIONAL = re.compile(r"ifn?(eq|def)\b")
_SWITCHES = {".IGNORE", ".ONESHELL", ".SHELLFLAGS", "MAKEFLAGS", "SHELL"}
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".o", ".s")


class Entry(NamedTuple):
    names: frozenset[str]  # the targets of a rule, or one variable
    lines: list[str]


def restore(old: str, new: str, added: Collection[str]) -> str:
    before, after = _entries(old), _entries(new)
    guarded = _guarded(before)
    stems = {PurePosixPath(path).stem for path in added if path.endswith(_COMPILED)}

    def essence(line: str) -> list[str]:
        """The line less new source files and libraries, without which the old tests wouldn't link."""
        words = (word for word in line.split() if word != "\\" and not re.fullmatch(r"-[lLI]\S+|-pthread", word))
        return [word for word in words if not (word.endswith(_COMPILED) and PurePosixPath(word).stem in stems)]

    was, now = ([entry for entry in entries if entry.names & guarded] for entries in (before, after))
    extended = {tuple(essence(line)): line for entry in now for line in entry.lines}
    if [essence(line) for entry in was for line in entry.lines] == [
        essence(line) for entry in now for line in entry.lines
    ]:
        return new
    result: list[Entry] = []
    for entry in after:
        if not entry.names & guarded:
            result.append(entry)
        elif counterpart := next((other for other in was if other.names & entry.names), None):
            was.remove(counterpart)
            result.append(counterpart)

    def text(line: str) -> str:
        longer = extended.get(tuple(essence(line)), line)
        return longer if set(line.split()) < set(longer.split()) else line

    return "".join(text(line) if entry.names & guarded else line for entry in result + was for line in entry.lines)


def _entries(text: str) -> list[Entry]:
    entries = [Entry(frozenset(), [])]
    open_conditionals = 0  # that began among the lines of a recipe, and so belong to it
    lines = [line for line in _LINE.findall(text + "\n") if line.strip() and not line.lstrip().startswith("#")]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _CONDITIONAL.match(line) and (open_conditionals or following.startswith("\t")):
            open_conditionals += 1
        if line.startswith("\t") or open_conditionals:
            entries[-1].lines.append(line)
            open_conditionals -= line.startswith("endif")
        else:
            head = _ASSIGNMENT.match(line) or RULE.match(line)
            entries.append(Entry(frozenset(head[1].split() if head else ()), [line]))
    return entries


def _guarded(entries: list[Entry]) -> set[str]:
    """The test targets, the phony targets that they run, and the variables that choose a runner or its tests."""
    phony = {word for entry in entries if ".PHONY" in entry.names for word in entry.lines[0].split()[1:]}
    names = [name for entry in entries for name in entry.names if _TEST_TARGET.fullmatch(name)]
    for name in names:  # grows as it goes
        text = "".join(line for entry in entries if name in entry.names for line in entry.lines)
        steps = {word for word in text.split() if word in phony and not BUILD_STEP.fullmatch(word)}
        commands = set(re.findall(r"^\t[-@+]*\$[({](\w+)", text, re.MULTILINE))
        names += sorted({*steps, *commands, *re.findall(r"\$[({](\w*TEST\w*)", text)}.difference(names))
    return {*names, *_SWITCHES} if names else set()
