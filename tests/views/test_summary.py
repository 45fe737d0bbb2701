import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from swarm.cli.views import markdown as escaping
from swarm.cli.views.diagram import BOX, diagram
from swarm.cli.views.summary import markdown
from swarm.cli.views.timeline import critical_path, timeline
from swarm.engine.state import Remark, Spend, State, Step
from swarm.engine.units import Unit
from tests.views.conftest import NASTY, session_of

FORGE = MarkdownIt().enable(["table", "strikethrough"])
LIVE = re.compile(r"[@#<$\[]|://|www\.|:\w+:|GH-\d")


def inline_tokens(text):
    return [child for token in FORGE.parse(text) for child in token.children or ()]


def sections(text):
    return dict(part.split("\n", 1) for part in text.split("\n## ")[1:])


def imagined(project, units, steps):
    """A session on the project's run, with other units and steps in memory."""
    session = session_of(project)
    session.journal.state = State(session.run, tuple(units), {step.key: step for step in steps}, 10**6)
    return session


def worked(name, slot, started, seconds, **fields):
    return Step("build-unit", name, calls=(Spend("lead", "scripted", slot, started, seconds),), **fields)


def test_markdown_accounts_for_the_whole_run(morning):
    text = morning.swarm("summary").stdout
    found = sections(text)
    assert "failed (2 landed" in text.splitlines()[0]
    assert "`swarm retry refunds -m ADVICE`" in found["Needs a decision"]
    assert "`swarm approve tidy`" in found["Needs a decision"]
    assert f"`tax` ({morning.git('rev-parse', morning.branch)[:10]}, passed `mkdir" in found["Landed"]
    assert "blocked: credit" in found["Not landed"]
    assert "Round per line? Assumed: Yes" in found["Assumptions"]
    assert "tax: Flaky" in found["Flaky checks"]
    assert "tests/add.sh" in found["Changed tests"]
    assert re.search(r"`big` \| 1 .* 900 \| \$1.50", found["Cost by model"])
    assert re.search(r"`refunds` .* unknown \| unknown", found["Cost by unit"])

    tokens = inline_tokens(text)
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert not [token.content for token in tokens if token.type == "text" and re.search("@|www|://", token.content)]
    assert "#12" not in text and "@someone" in text


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*NASTY.split(), *"`\\|*_~<>[]()!#@&:$-1a \n\x1b", "``", "GH-1", "&lt;"])).map("".join))
def test_no_text_becomes_markup(text):
    tokens = inline_tokens(f"- x {escaping.prose(text)} {escaping.code(text)}")
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert not any(LIVE.search(token.content) for token in tokens if token.type == "text")
    assert [token.type for token in FORGE.parse(f"{escaping.block(text)}\n\n---")] == ["fence", "hr"]
    cells = inline_tokens(f"| a | b |\n|-|-|\n| {escaping.cell(text)} | end |")
    assert [token.type for token in cells] == ["text", "text", "code_inline", "text"]


def test_a_large_run_fits_a_pull_request_and_says_what_is_left_out(morning):
    units = [Unit(name=f"unit-{number}") for number in range(1000)]
    remarks = tuple(Remark(NASTY, topic) for topic in ("flaky", "tests", "other"))
    landed = {"state": "done", "commits": ("f" * 40,), "summary": NASTY * 5, "remarks": remarks}
    failed = {"state": "failed", "reason": f"{NASTY}\n" * 20}
    steps = [worked(unit.name, "work-1", n, 1, **(landed if n % 2 else failed)) for n, unit in enumerate(units)]
    text = markdown(imagined(morning, units, steps))
    assert len(text) < 65_536
    listed = sections(text)["Landed"]
    assert listed.count("\n- ") + int(re.search(r"And (\d+) more", listed)[1]) == 500


def test_the_page_is_self_contained_and_keeps_text_as_text(morning, tmp_path):
    tags, attributes, words = set(), set(), []

    class Reader(HTMLParser):
        handle_data = words.append

        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            attributes.update(dict(attrs))

    (tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    (tmp_path / "browser").chmod(0o755)
    page = tmp_path / "a page.html"
    done = morning.call(
        "env", f"BROWSER={tmp_path}/browser", "sh", "-c", f"{morning.swarm_command} summary --open -o '{page}'"
    )
    assert done.stdout == f"{page}\n"
    assert (tmp_path / "opened").read_text() == f"{page.as_uri()}\n"
    Reader().feed(page.read_text())
    assert "svg" in tags and not tags & {"script", "img", "a", "link"} and not attributes & {"src", "href"}
    assert NASTY in words
    assert "money → tax → " in "".join(words)


def test_a_file_that_cannot_be_written_is_named(morning):
    assert "Can't write nowhere/run.md" in morning.swarm("summary", "-o", "nowhere/run.md", exits=2).stderr


def test_the_critical_path_is_the_longest_chain_and_a_night_is_cut_out(morning):
    units = [Unit(name="slow"), Unit(name="quick"), Unit(name="late"), Unit(name="top", depends_on=("quick", "slow"))]
    steps = [worked("slow", "work-10", 0, 50), worked("quick", "work-2", 0, 10), worked("top", "work-2", 50, 20)]
    at = imagined(morning, units, [*steps, worked("late", "work-2", 30_070, 30)]).at
    assert [step.unit for step in critical_path(at)] == ["slow", "top"]
    drawn = timeline(at)
    assert list(drawn.lanes) == ["work-2", "work-10"]
    assert [seconds for _, _, seconds in drawn.cuts] == [30_000]
    late = drawn.lanes["work-2"][-1]
    assert late.left + late.width == pytest.approx(100) and late.width > 25
    longer = replace(steps[1], calls=(*steps[1].calls, replace(steps[1].calls[0], started=10, seconds=45)))
    assert critical_path(imagined(morning, units, [steps[0], longer, steps[2]]).at)[0].unit == "quick"


def test_the_diagram_runs_left_to_right_without_overlaps_or_implied_lines():
    needs = {"d": ("a", "b", "c", "e"), "a": (), "b": ("a",), "c": ("a",), "e": (), "alone": ()}
    drawn = diagram([Unit(name=name, depends_on=others) for name, others in needs.items()])
    nodes = {node.name: node for node in drawn.nodes}
    assert set(drawn.edges) == {("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("e", "d")}
    assert drawn.loose == ["alone"]
    assert all(nodes[first].x + nodes[first].width < nodes[second].x for first, second in drawn.edges)
    assert all(one.x != other.x or abs(one.y - other.y) > BOX for one, other in combinations(drawn.nodes, 2))
