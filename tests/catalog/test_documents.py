import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from swarm.catalog.compiler import compile_graph
from swarm.catalog.documents import read_document
from swarm.catalog.files import Source, read_sources
from swarm.catalog.schemas import AgentKeys, ScopeKeys, SensorKeys, StageKeys
from swarm.engine.graph import Graph
from swarm.errors import BadInput

CLEAN = "---\nphase: inception\nname: 010\ncondition: no\n---\nAbove\n\n---\n\nBelow\n"
FUZZ = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60")), deadline=None, database=None)


@pytest.mark.parametrize(
    "saved", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), "\n\n" + CLEAN, CLEAN.replace("---", "--- ", 2)]
)
def test_a_file_reads_the_same_however_it_was_saved(project, saved):
    project.write(".swarm/stages/extra.md", saved)
    stage = project.graph().stages["extra"]
    assert (stage.name, stage.condition, stage.body) == ("010", "no", "Above\n\n---\n\nBelow")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "f:1: there is no frontmatter"),
        ("# Title\n---\na: b\n---\n", "f:1: there is no frontmatter"),
        ("---\na: b\n", "f:1: the frontmatter has no closing"),
        ("---\n- a\n---\n", "f:1: the frontmatter must hold"),
        ("---\n---\n", "f:1: the frontmatter must hold"),
        ("\n---\n\n\na: b\na: c\n---\n", "f:6: the key 'a' appears twice"),
    ],
)
def test_frontmatter_is_never_lost_in_silence(text, expected):
    with pytest.raises(BadInput, match=expected):
        read_document(text, "f")


PIECES = [
    "---",
    "\n",
    "\r\n",
    "a: ",
    "- ",
    "  ",
    "\t",
    "[",
    "]",
    "{",
    "}",
    "&x ",
    "*x",
    "? ",
    "!!",
    "|",
    '"',
    "\\",
    "#",
]


@seed(1)
@FUZZ
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        front, body = read_document(f"---\n{text}\n---\nbody", "f")
    except BadInput as error:
        assert error.message.startswith("f")
    else:
        assert isinstance(front.data, dict)
        assert body.endswith("body")


@cache
def few_shipped_files():
    wanted = ("/build-unit.md", "/units.md", "/developer.md", "/service.md")
    return [source for source in read_sources(Path(os.devnull)) if source.file.endswith(wanted)]


WORDS = ["~", "''", "extra", "units", "build-unit", "developer", "true", "none", "SKIP", "1.2", "unit-of-work", "'*'"]
PATHS = ["a/b.md", "'{unit-name}/*'", "../a", "./", "a/./b", "artifact", "required", "service", '"\\0"']
VALUES = st.recursive(
    st.sampled_from(WORDS + PATHS),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(inner, inner).map(lambda pair: f"{{{pair[0]}: {pair[1]}}}")
    ),
    max_leaves=3,
)
SCHEMAS = {"stages": StageKeys, "scopes": ScopeKeys, "agents": AgentKeys, "sensors": SensorKeys}


@seed(2)
@FUZZ
@given(st.sampled_from(["stages"] * 4 + list(SCHEMAS)), st.data())
def test_any_values_compile_or_are_refused_by_place(kind, data):
    keys = data.draw(st.dictionaries(st.sampled_from(list(SCHEMAS[kind].model_fields)), VALUES, max_size=3))
    keys = {"phase": "inception", **keys} if kind == "stages" else keys
    text = "---\n" + "".join(f"{key}: {value}\n" for key, value in keys.items()) + "---\n"
    try:
        graph, _ = compile_graph([*few_shipped_files(), Source(kind, ".swarm/extra.md", text)])
    except BadInput as error:
        assert error.message.startswith(".swarm/extra.md:")
    else:
        assert Graph.model_validate_json(graph.model_dump_json()) == graph
        for made in (made for stage in graph.stages.values() for made in stage.produces):
            assert os.path.normpath(f"/record/{made.path}") == f"/record/{made.path}"
