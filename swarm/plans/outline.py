"""A Markdown file as a tree of sections and checkbox tasks, each knowing its own lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from swarm.errors import BadInput

# `[P]` and `[1]` are labels and `[x](url)` is a link: none is a box.
_BOX = re.compile(
    r"\s*+(?>(?:> ?)*)(?:[-*+]|\d+[.)]|#{1,6})?\s*+\\?\[\s*+(?P<mark>[^\w\s\\\]]\ufe0f?|[xX]|)\s*+\\?\](?![(:])"
    r"(?P<optional>\\?\*(?=\s))?\s*(?P<title>.*)"
)
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(?=\s*[\w-]+:).*?\n---[ \t]*$", re.S | re.M)
_COMMENT = re.compile(r"^[ \t]*<!--.*?(-->|\Z)", re.S | re.M)
_DONE = ("x", "X", "✓", "✔", "✅", "☑")
_BEGUN = ("-", "~", "/", ">")
_DEEPEST = 50


@dataclass(eq=False)
class Task:
    title: str
    mark: str
    optional: bool
    start: int  # lines count from 0
    end: int
    children: list["Task"] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.mark not in _DONE

    @property
    def is_begun(self) -> bool:
        return self.mark in _BEGUN

    def walk(self) -> Iterator["Task"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(eq=False)
class Section:
    title: str
    level: int
    start: int
    end: int
    tasks: list[Task] = field(default_factory=list)  # the outermost ones, up to the first subsection
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def all_tasks(self) -> list[Task]:
        return [task for section in self.walk() for outer in section.tasks for task in outer.walk()]


@dataclass(frozen=True)
class Fence:
    language: str
    text: str
    line: int  # of its first line of text, counting from 1


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


class Outline:
    def __init__(self, text: str, file: str) -> None:
        text = _FRONTMATTER.sub(_blank, text)
        self.file = file
        self.lines = text.split("\n")
        self.fences: list[Fence] = []
        self.root = Section("", 0, 0, len(self.lines))
        headings = {}
        visible = _COMMENT.sub(lambda match: _blank(match) if match[1] else match[0], text)
        # The lines of comments and examples, where a box is no task.
        self.quoted = {n for n, line in enumerate(visible.split("\n")) if line != self.lines[n]}
        # People indent lists freely: four spaces make no code, and a rule under a paragraph makes no heading.
        tokens = MarkdownIt().disable(["code", "inline", "html_block"]).parse(visible)
        for index, token in enumerate(tokens):
            start, end = token.map or (0, 0)
            if token.type == "fence":
                self.fences.append(Fence("".join(token.info.lower().split()[:1]), token.content, start + 2))
                self.quoted.update(range(start, end))
                self._refuse_if_unclosed(start, end, token.content)
            elif token.type == "heading_open" and (token.markup != "-" or self._is_underlined(start, end)):
                headings[start] = int(token.tag[1]), tokens[index + 1].content
        self._build(headings)
        self.tasks = self.root.all_tasks()

    def _refuse_if_unclosed(self, start: int, end: int, content: str) -> None:
        unclosed = len(content.splitlines()) == end - start - 1 and not "".join(self.lines[end:]).strip()
        if unclosed and any(_BOX.match(line) for line in self.lines[start:end]):
            raise BadInput(f"{self.file}:{start + 1}: this code fence is never closed, and hides the tasks below it.")

    def _is_underlined(self, start: int, end: int) -> bool:
        return end - start == 2 and len(self.lines[end - 1].strip()) > 3

    def _build(self, headings: dict[int, tuple[int, str]]) -> None:
        sections = [self.root]
        nest: list[tuple[int, Task]] = []
        for number, line in enumerate(self.lines):
            if not line.strip():
                continue
            indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
            box = None if number in self.quoted else _BOX.match(line)
            if number in headings:
                level, title = headings[number]
                while sections[-1].level >= level:
                    sections.pop().end = number
                sections[-1].children.append(Section(box["title"] if box else title, level, number, len(self.lines)))
                sections.append(sections[-1].children[-1])
                nest.clear()
            while nest and indent <= nest[-1][0]:
                nest.pop()
            if box and box["title"]:
                if len(nest) >= _DEEPEST:
                    raise BadInput(f"{self.file}:{number + 1}: tasks are nested more than {_DEEPEST} deep.")
                task = Task(box["title"].strip(), box["mark"][:1], bool(box["optional"]), number, number)
                (nest[-1][1].children if nest else sections[-1].tasks).append(task)
                nest.append((indent, task))
            for _, task in nest:
                task.end = number + 1
