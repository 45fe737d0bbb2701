"""The summary as Markdown, short enough to be a pull request's body."""

from collections.abc import Iterator
from itertools import accumulate

from swarm.cli import account
from swarm.cli.views import findings
from swarm.cli.views.markdown import block, cell, code, prose
from swarm.cli.waiting import Decision, decisions
from swarm.dispatcher.reporting.control import is_live
from swarm.dispatcher.session import Session
from swarm.engine.status import proof_line, run_state
from swarm.text import duration, one_line, tail

# Characters. GitHub takes 65,536 in a body, and these add up to less when every section is full.
ROOM_FOR_LANDED = 24_000
ROOM_FOR_DECISIONS = 10_000
ROOM_FOR_OTHERS = 3_000


def markdown(session: Session) -> str:
    live = is_live(session)
    session.journal.refresh()
    return "\n\n".join(_paragraphs(session, live)) + "\n"


def _paragraphs(session: Session, live: bool) -> Iterator[str]:
    at, run = session.at, session.run
    yield f"# {prose(account.headline(at, run_state(at, live)))}"
    facts = [f"- Intent: {prose(run.intent, 1000)}"] if run.intent else []
    if run.tip != run.base:
        facts.append(f"- Branch: {code(run.branch)}, {prose(proof_line(at), 1000)}")
    yield "\n".join((*facts, f"- Spent: {account.cost_line(session, live=live)}"))

    waiting = [_decision(decision) for decision in decisions(session)]
    yield from _section("Needs a decision", waiting, ROOM_FOR_DECISIONS, between="\n\n")
    done = findings.finished(at)
    width = max(60, min(400, ROOM_FOR_LANDED // (len(done) or 1) - 80))
    yield from _section("Landed", [_finished(one, width) for one in done if one.step.commits], ROOM_FOR_LANDED)
    yield from _section("Written", [_finished(one, width) for one in done if not one.step.commits])
    left = findings.left_over(at, live).items()
    yield from _section("Not landed", [f"- {state}: {prose(', '.join(names), 450)}" for state, names in left])
    for heading, lines in findings.notes(at).items():
        yield from _section(heading, [f"- {prose(line, 700)}" for line in lines])
    for by, totals in findings.costs(at).items():
        rows = [
            f"| {cell(name)} | {one.calls} | {duration(one.seconds)} | {findings.tokens(one)} | {one.price} |"
            for name, one in totals.items()
        ]
        head = f"| {by.capitalize()} | Calls | Time | Tokens | Cost |\n|---|--:|--:|--:|--:|"
        yield from _section(f"Cost by {by}", [f"{head}\n{rows[0]}", *rows[1:]])


def _section(heading: str, items: list[str], room: int = ROOM_FOR_OTHERS, between: str = "\n") -> Iterator[str]:
    if not items:
        return
    fitting = sum(used <= room for used in accumulate(len(item) + len(between) for item in items))
    yield f"## {heading}"
    yield between.join(items[:fitting])
    if fitting < len(items):
        yield f"And {len(items) - fitting} more, which `swarm summary --html` shows."


def _decision(decision: Decision) -> str:
    first, _, rest = decision.text.strip().partition("\n")
    text = block(f"{one_line(first, 500)}\n{tail(rest, 1200)}")
    choices = " or ".join(code(command, 1000) for command in decision.commands)
    return "\n\n".join(filter(None, (f"### {code(decision.name)}: {decision.kind}", text, choices)))


def _finished(one: findings.Finished, width: int) -> str:
    line = f"- {code(one.name)}"
    commits = [commit[:10] for commit in one.step.commits]
    if facts := ", ".join((*commits, *map(prose, one.proof))):
        line += f" ({facts})"
    if said := prose(one.step.summary, width):
        line += f": {said}"
    return line
