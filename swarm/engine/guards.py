"""What a step's documents must be, judged from their text alone."""

import re
from collections.abc import Iterator, Mapping, Sequence

from swarm.engine.paths import matching

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_PLACEHOLDER = re.compile(r"(\W*(todo|tbd|tbc|fixme)\b)+\W*", re.IGNORECASE)
_NOT_APPLICABLE = re.compile(r"not applicable: +\S.*", re.IGNORECASE)


def inapplicable(texts: Mapping[str, str]) -> list[str]:
    """Those of a step's documents that only say why they don't apply. If all do, that is a skip, and none counts."""
    found = [path for path, text in texts.items() if _NOT_APPLICABLE.fullmatch(text.strip())]
    return found if len(found) < len(texts) else []


def document_faults(
    required: Sequence[str], headings: Mapping[str, Sequence[str]], texts: Mapping[str, str]
) -> Iterator[str]:
    yield from (f"{path} is missing." for path in required if not matching([path], texts))
    for pattern in dict.fromkeys((*required, *headings)):
        for path in matching([pattern], texts):
            yield from _faults(path, texts[path], headings.get(pattern, ()))


def _faults(path: str, text: str, headings: Sequence[str]) -> Iterator[str]:
    if not text.strip():
        yield f"{path} is empty."
        return
    folder, name = path.split("/")[-2:]
    signature = f"**Collaborator:** {name.removesuffix('.md')}"
    if folder == "contributions" and text.lstrip().splitlines()[0].strip() != signature:
        yield f"{path} must begin with the line `{signature}`."
    found = sections(text)
    for heading in headings:
        if _plain(heading) not in found:
            yield f"{path} lacks the section `## {heading}`."
        elif not found[_plain(heading)]:
            yield f"{path} has nothing under `## {heading}`."


def sections(text: str) -> dict[str, str]:
    """Each heading, in plain form, with all that stands under it."""
    found: dict[str, list[str]] = {}
    enclosing: list[tuple[int, list[str]]] = []
    fence = ""
    for line in text.splitlines():
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        if not fence and (heading := _HEADING.match(line)):
            enclosing = [entry for entry in enclosing if entry[0] < len(heading[1])]
            enclosing.append((len(heading[1]), found.setdefault(_plain(heading[2]), [])))
        else:
            for _, lines in enclosing:
                lines.append(line)
    return {heading: "\n".join(lines).strip() for heading, lines in found.items()}


def _plain(heading: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"^[\d.)\s]+\s", "", heading).casefold().replace("&", " and ")))


def upstream_coverage(texts: Mapping[str, str], inputs: Sequence[str]) -> Iterator[str]:
    written = "\n".join(texts.values())
    names = dict.fromkeys(path.rpartition("/")[2].removesuffix(".md") for path in inputs)
    if unnamed := [f"{name}.md" for name in names if name not in written]:
        yield f"No document mentions these required inputs, so they may not have been read: {', '.join(unnamed)}."


def no_placeholders(texts: Mapping[str, str], inputs: Sequence[str]) -> Iterator[str]:
    for path, text in texts.items():
        for heading, body in sections(text).items():
            if len(body) < 60 and _PLACEHOLDER.fullmatch(body):
                yield f"{path} has only a placeholder under '{heading}'."


SENSORS = {"upstream-coverage": upstream_coverage, "no-placeholders": no_placeholders}


def learnings(memory: str) -> list[str]:
    """The bullets of a stage's memory file."""
    return re.findall(r"^[-*] +(\S.*?)\s*$", memory, re.MULTILINE)
