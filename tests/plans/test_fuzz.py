"""Whatever the text, the answer is a sound plan or BadInput. FUZZ_EXAMPLES=20000 searches for longer."""

import json
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swarm.config import Config, load_config
from swarm.engine.units import by_priority
from swarm.errors import BadInput
from swarm.plans import looks_like_path, parse_plan

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
YAML = "checks: [make]\nunits:\n  - &a\n    name: a\n    estimate: 5m\n  - name: b\n    depends_on: [a]\n"
SAMPLES = [
    ("plan.yaml", YAML),
    ("plan.md", f"---\na: b\n---\n# Plan\n```yaml\n{YAML}```\n"),
    ("plan.json", '{"units": [{"name": "a", "task": "\\ud83d\\udcd2"}]}'),
    ("<stdin>", "## Phase 1: US1\n- [ ] T001 a\n## Phase 2: US2\n- [ ] T002 b\n## Order\n- US2: after US1\n"),
    ("tasks.md", "- [ ] 1. Add tests\n  - [x] 1.1 a\n_Requirements: 1_\n- [ ]* 2. b\n- [-] 3. Run it\n"),
]
SYNTAX = [
    *"\n\t\r\0\x85\u2028\"'\\[]{}:,#*&!|>?%-",
    "```",
    "<!--",
    "---\n",
    "\n- [ ] ",
    "\n# ",
    "*a",
    "<<: ",
    "\\ud800",
]
KEYS = "name task depends_on estimate id title status dependencies subtasks number body blockedBy parent comments"
scalars = st.sampled_from(["1", "2", "1.1", "done", "5m", "Requires #1", None, True, 1, 2, -1]) | st.text(max_size=5)
keys = st.sampled_from(KEYS.split())
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=4)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(SYNTAX) | st.text(max_size=3)) + text[at + draw(st.integers(0, 5)) :]
    return text


def assert_sound_or_refused(text, file):
    try:
        units = parse_plan(text, file).units
    except BadInput as error:
        assert error.message.startswith(f"{file}:")
    else:
        assert len({unit.name for unit in by_priority(units)}) == len(units) > 0
        assert all(unit.name and "\0" not in unit.name + unit.task for unit in units)


@fuzz
@given(st.sampled_from(SAMPLES), st.data())
def test_damaged_plans(sample, data):
    assert_sound_or_refused(data.draw(damaged(sample[1])), sample[0])


@fuzz
@given(st.lists(st.dictionaries(keys, values, max_size=3), max_size=3))
def test_data_of_any_shape(entries):
    for data in (
        {"units": [{"name": str(n), **entry} for n, entry in enumerate(entries)]},
        {"tasks": [{"id": n, "title": "a", **entry} for n, entry in enumerate(entries)]},
        [{"number": n, "title": "a", **entry} for n, entry in enumerate(entries)],
    ):
        assert_sound_or_refused(json.dumps(data), "plan.json")


@fuzz
@given(st.text(max_size=30))
def test_any_argument_ending_as_a_plan_in_a_folder_is_a_path(middle):
    assert looks_like_path(f"plans/{middle}.yaml")


@fuzz
@given(st.sampled_from([*Config.model_fields, "budget.cost", "harnesses.x.command"]), st.data())
def test_damaged_configuration(tmp_path, key, data):
    value = data.draw(st.sampled_from(["1", "nan", "inf", '"5m"', '["a"]', "[[]]", "{a = 1}", "true", "2020-01-01"]))
    text = f'{key} = {value}\n[notify]\ncommand = "true"\n'
    (tmp_path / "swarm.toml").write_text(data.draw(st.just(text) | damaged(text)), encoding="utf-8")
    try:
        assert load_config(tmp_path).jobs >= 1
    except BadInput as error:
        assert "swarm.toml" in error.message
