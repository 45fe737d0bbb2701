"""GitHub issues, as `gh issue list --json` prints them."""

import re
from collections import defaultdict
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from swarm.errors import BadInput
from swarm.plans.plan import Plan, listed
from swarm.plans.source import Source
from swarm.plans.tickets import Ticket, plan_from

_COMMAND = "gh issue list --limit 200 --json number,title,body,state"
_GH_DEFAULT_LIMIT = 30
# "#1 (the parser), #2 and #3", on one line or as a list below the words.
_BEFORE = r"(?>(?:[\s:*_,&-]|and\b|issues?\b|\[[ x]\])*)"  # not `*+`, which Python before 3.11.5 gets wrong on groups
_AFTER = r"(?: \([^)\n]{0,200}\)|[ :][^#\n]{0,200}(?=\n[-*] ))?"
_NUMBERS = rf"((?:{_BEFORE}#\d+\b{_AFTER})+)"
_NEEDS = re.compile(
    r"(?<!not )(?<!n't )\b(?:depends? on|blocked by|requires|dependencies|prerequisites?)" + _NUMBERS, re.I
)
_BLOCKS = re.compile(r"\b(?:blocks|blocking)" + _NUMBERS, re.I)


class Link(BaseModel):
    model_config = ConfigDict(defer_build=True)

    number: int
    state: str | None = None
    url: str | None = None


def _nodes(value: object) -> object:
    return (value.get("nodes") if isinstance(value, dict) else value) or []


Links = Annotated[list[Link], BeforeValidator(_nodes)]


class Issue(Link):
    title: str
    body: str | None = None
    closed: bool = False
    comments: object = None
    pull_request: object = None
    parent: Link | None = None
    blocked_by: Links = Field([], alias="blockedBy")
    blocking: Links = []
    sub_issues: Links = Field([], alias="subIssues")

    def id_of(self, link: Link) -> str:
        """An issue of another repository goes by its address."""
        elsewhere = link.url and self.url and link.url.rpartition("/")[0] != self.url.rpartition("/")[0]
        return str(link.url) if elsewhere else f"#{link.number}"


def read(source: Source) -> Plan | None:
    data = source.document.data
    if data == []:
        raise BadInput(f"{source.file}:1: the list is empty, so the plan has no units.")
    first = data[0] if isinstance(data, list) else None
    if not isinstance(first, dict) or not first.keys() & {"number", "title", "body"}:
        return None
    if not first.keys() >= {"number", "title"}:
        raise BadInput(f"{source.document.place(0)}: each issue needs its `number` and `title`.", f"Use: {_COMMAND}")
    issues = source.document.parse_as(RootModel[list[Issue]]).root
    needs = _needs(issues)
    ids = {f"#{issue.number}" for issue in issues}
    oldest_first = sorted(enumerate(issues), key=lambda pair: pair[1].number)
    tickets = [_ticket(issue, source.document.place(index), needs, ids) for index, issue in oldest_first]
    notes = ["Each issue is a unit. Issues run side by side, oldest first, except where one names another as needed."]
    absent = {id: None for t in tickets if not (t.finished or t.postponed) for id in t.needs if id not in ids}
    notes += listed("Needed but not in the list, and so taken as done", list(absent))
    if "body" not in first:
        notes.append(f"The list has no `body`, so agents get only titles. Use: {_COMMAND}")
    if len(issues) == _GH_DEFAULT_LIMIT:
        notes.append(f"gh stops at {_GH_DEFAULT_LIMIT} issues unless given --limit, so some may be missing.")
    return plan_from(source, "GitHub issues", tickets, notes)


def _needs(issues: list[Issue]) -> dict[str, list[str]]:
    needs: dict[str, list[str]] = defaultdict(list)
    for issue in issues:
        id = f"#{issue.number}"
        linked = [issue.id_of(link) for link in issue.blocked_by + issue.sub_issues]
        needs[id] += [other for other in linked + _named(_NEEDS, issue) if other != id]
        waiting = [issue.id_of(link) for link in (*issue.blocking, issue.parent) if link]
        for other in waiting + _named(_BLOCKS, issue):
            if other != id:
                needs[other].append(id)
    return needs


def _named(pattern: re.Pattern[str], issue: Issue) -> list[str]:
    return re.findall(r"#\d+", " ".join(pattern.findall((issue.body or "").replace("\r", ""))))


def _ticket(issue: Issue, place: str, needs: dict[str, list[str]], ids: set[str]) -> Ticket:
    id = f"#{issue.number}"
    closed = issue.closed or (issue.state or "open").lower() != "open"
    blockers = [issue.id_of(link) for link in issue.blocked_by if (link.state or "").lower() == "open"]
    outside = [blocker for blocker in blockers if blocker not in ids]
    comments = issue.comments if isinstance(issue.comments, list) else []
    remarks = [
        f"A comment:\n{comment['body']}" for comment in comments if isinstance(comment, dict) and "body" in comment
    ]
    return Ticket(
        id,
        issue.title,
        "\n\n".join([issue.body or "", *remarks]).replace("\r\n", "\n"),
        place,
        needs[id],
        finished="a pull request" if issue.pull_request else "closed" if closed else "",
        postponed=f"blocked by {outside[0]}, which is open and not in the list" if outside else "",
    )
