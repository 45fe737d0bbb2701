"""What the manual shows is accepted by the code that it describes."""

import json
import re
import shlex
from itertools import groupby, pairwise

import click
import pytest
import yaml

from docs.generate import files
from swarm.catalog import load_graph
from swarm.cli.main import swarm
from swarm.config import load_config
from swarm.plans import parse_plan
from tests.docs.manual import PAGES, ROOT, blocks, spans, tokens


def everywhere(find):
    found = [(page, item) for page in PAGES for item in find(page)]
    assert found
    return found


def swarm_commands(script):
    for line in script.replace("\\\n", "").splitlines():
        for part in (line, *re.findall(r"\$\((.*?)\)", line)):
            lexer = shlex.shlex(part, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            for _, words in groupby(lexer, key=lambda word: word in ("|", "&&", "||", ";", ">", ">>")):
                if (words := list(words))[0] == "swarm":
                    yield words[1:]


def anchors(page):
    titles = (title.content for opening, title in pairwise(tokens(page)) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_generated_files_are_current():
    stale = [name for name, text in files().items() if (ROOT / "docs" / name).read_text() != text]
    assert not stale, "Run: python -m docs.generate"


def test_commands_in_shell_blocks_parse():
    root = click.Context(swarm)
    for page, (name, *arguments) in everywhere(lambda page: swarm_commands("".join(blocks(page, "sh", "")))):
        try:
            swarm.get_command(root, name).make_context(name, list(arguments), root)
        except click.ClickException as error:
            pytest.fail(f"{page}: swarm {name} {shlex.join(arguments)}: {error.format_message()}")


def test_commands_and_options_in_prose_exist():
    root = click.Context(swarm)
    for page, span in everywhere(lambda page: spans(page, "code_inline")):
        if named := re.match(r"swarm ([a-z]+)\b", span.content):
            known = {option for parameter in swarm.get_command(root, named[1]).params for option in parameter.opts}
            assert set(re.findall(r"(?<=[ \[])--?[a-z][\w-]*", span.content)) <= {*known, "--help"}, (
                page,
                span.content,
            )


def test_plans_load():
    for page, text in everywhere(lambda page: (one for one in blocks(page, "yaml") if "units:" in one)):
        assert parse_plan(text, "plan.yaml").units, page


def test_other_data_parses():
    for page, text in everywhere(lambda page: blocks(page, "json")):
        assert json.loads(text), page
    for _, text in everywhere(lambda page: blocks(page, "yaml")):
        list(yaml.safe_load_all(text))


def test_settings_load(tmp_path):
    for page, text in everywhere(lambda page: blocks(page, "toml")):
        (tmp_path / "swarm.toml").write_text(text)
        assert load_config(tmp_path).model_fields_set, page


def test_definitions_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for page, text in everywhere(lambda page: blocks(page, "markdown")):
        introduction = rf"`(\.swarm/\S+)`:\n\n```markdown\n{re.escape(text)}"
        file = tmp_path / re.search(introduction, (ROOT / page).read_text())[1]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    graph = load_graph(tmp_path)
    assert graph.stages["privacy-review"].sensors == ("spelling",)
    assert "release-notes" in graph.scopes["hotfix"].stages and "dba" in graph.agents


def test_relative_links_resolve():
    broken = []
    for page, span in everywhere(lambda page: spans(page, "link_open", "image")):
        link = span.attrs.get("href") or span.attrs["src"]
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(f"{page}: {link}")
    assert not broken


def test_the_readme_names_every_page():
    linked = {span.attrs["href"].partition("#")[0] for span in spans("README.md", "link_open")}
    assert {page for page in PAGES if page.startswith("docs/")} <= linked


@pytest.mark.parametrize(("page", "folder"), [("docs/architecture.md", ROOT / "swarm"), ("CONTRIBUTING.md", ROOT)])
def test_source_files_that_are_named_exist(page, folder):
    named = [span.content for span in spans(page, "code_inline") if re.fullmatch(r"[a-z_/]+(\.py|/)", span.content)]
    named = [path for path in named if "/" in path.rstrip("/")]
    assert named and not [path for path in named if not (folder / path).exists()]
