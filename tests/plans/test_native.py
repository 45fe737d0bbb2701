import json
import subprocess
import sys

import pytest

from swarm.errors import BadInput
from swarm.plans import parse_plan, read_plan

CLEAN = """\
checks: [pytest -q]
units:
  - name: 010
    task: Add a ledger 📒.
  - name: no
    task: Expose it.
    depends_on: [010]
    estimate: 20m
"""
AS_JSON = {
    "checks": ["pytest -q"],
    "units": [
        {"name": "010", "task": "Add a ledger 📒."},
        {"name": "no", "task": "Expose it.", "depends_on": ["010"], "estimate": "20m"},
    ],
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plan.yaml", CLEAN),
        ("PLAN.YML", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("plan.yaml", "# A title\n---\n" + CLEAN.replace("[010]", "010  # first").replace("20m", "20 min") + "---\n"),
        ("plan.yaml", f"```yaml\n{CLEAN}```\n"),
        ("plan", CLEAN),
        ("plan.json", json.dumps(AS_JSON, indent="\t")),
        ("PLAN.MD", f"---\ntitle: x\n---\n# Plan\n\n- [ ] reviewed\n\n~~~YAML\n{CLEAN}~~~\n"),
        ("plan.md", f"```yaml\nunits: metric\n```\n\n```json\n{json.dumps(AS_JSON)}\n```\n"),
    ],
)
def test_saved_forms_read_alike(read, name, text):
    plan = read(name, text.encode())
    assert [(unit.name, unit.task, unit.depends_on, unit.estimate) for unit in plan.units] == [
        ("010", "Add a ledger 📒.", (), None),
        ("no", "Expose it.", ("010",), 1200),
    ]
    assert (plan.checks, plan.setup) == (("pytest -q",), None)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("- {name: a, depends_on: b}\n- {name: b, depends_on: c}\n- {name: c, depends_on: a}", 2, "a -> b -> c -> a"),
        ("- name: a\n  depends_on: a", 3, "'a' depends on itself"),
        ("- name: ledger\n- name: api\n  depends_on: [legder]", 4, "Did you mean 'ledger'?"),
        ("- name: a\n- name: b\n- name: c\n  depends_on: a, b", 5, "brackets: [a, b]"),
        ("- name: twin\n- name: twin", 3, "'twin' is repeated; it is first at plan.yaml:2"),
        ("- name: a\n  depend_on: b", 3, "Did you mean 'depends_on'?"),
        ("- name: a\n  task: x\n  task: y", 4, "'task' appears twice"),
        ("", 1, "no units"),
        ("- name: ' '", 2, "name is empty"),
        ("- task: x", 2, "name' is missing"),
        ("- a", 2, "expected keys with values, found 'a'"),
        ("- name: a\n  task: b\0", 3, "NUL"),
        ('- name: a\n  check: "b\\0"', 3, "NUL"),
        ('- name: "a\\e[2J"', 2, "control character"),
        ("- name: a\n  task: \x07", 3, "control character"),
        ("- name: 日本語📒\n  task: Fix bug #12 too", 3, "'#12' and the rest of the line as a comment"),
        ("- name: a\n  check: ! grep -r TODO", 3, "'!' as a tag"),
        ("- name: a\n  may_change: *tests", 3, "alias"),
        ("- name: a\n  task: Fix: this", 3, "quotes"),
        ("- name: a\n\ttask: b", 3, "not tabs"),
        ("- name: a\n  estimate: soon", 3, "not a duration"),
        ("- name: a\n---\nunits: []", 4, "second YAML document"),
        ("- &loop [*loop]", 2, "alias"),
        pytest.param("- " + "[" * 150, 2, "nested 100 deep", id="deep"),
        pytest.param("- " + "[" * 200_000, 2, "nest", id="deeper than the C stack"),
        pytest.param("- name: " + "a" * 501, 2, "over 500", id="long name"),
        pytest.param("- name: a\n  task: " + "a" * 1_000_001, 2, "over 1000000", id="long task"),
        pytest.param("".join(f"- name: u{n}\n" for n in range(10_001)), 10_002, "10000 units", id="many"),
    ],
)
def test_a_fault_has_its_line_and_cause(text, line, words):
    with pytest.raises(BadInput) as caught:
        parse_plan(f"units:\n{text}\n", "plan.yaml")
    assert str(caught.value).startswith(f"plan.yaml:{line}: ")
    assert words in str(caught.value)


def test_aliases_share_values_but_cannot_explode():
    plan = parse_plan("units:\n- &first {name: a, check: make}\n- {<<: *first, name: b}", "plan.yaml")
    assert [(unit.name, unit.check) for unit in plan.units] == [("a", "make"), ("b", "make")]
    bomb = "k0: &k0 [x, x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40))
    with pytest.raises(BadInput, match="limit"):
        parse_plan(bomb, "plan.yaml")


def test_a_name_is_the_task_unless_prose_describes_it(read, write):
    assert read("plan.yaml", "units: [{name: Add a ledger}]").units[0].task == "Add a ledger"
    sibling = write("docs/unit-of-work.md", "The ledger is...")
    path = write("docs/unit-of-work-dependency.md", "```yaml\nunits:\n  - name: ledger\n```\n")
    (unit,) = read_plan(path).units
    assert (unit.task, unit.context) == ("", (path, sibling))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Units\n\n```yaml\nunits:\n  - name: a\n    depends_on: b\n```", ":6: 'a' depends on 'b'"),
        ("- [ ] reviewed\n```yaml\nunit:\n  - name: a\n    depends_on: []\n```", ":3: unknown key 'unit'. Did you"),
        ("```yaml\nunits: [name: a]\n```\n```yaml\nunits: [name: b]\n```", ":5: a second `units:` block"),
        ("# Units\n\n- [ ] No cycles", "no fenced YAML block with a `units:` list"),
    ],
)
def test_faults_in_a_unit_file(text, message):
    with pytest.raises(BadInput, match=message):
        parse_plan(text, "unit-of-work-dependency.md")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("plan.yaml", CLEAN.encode("utf-16"), "plan.yaml:1: this is not UTF-8"),
        ("plan.yaml", "units:\n- name: café".encode("cp1252"), "plan.yaml:2: this is not UTF-8"),
        ("plan.json", b'{"units": [\n{"name": "a"} {"name": "b"}]}', "plan.json:2: not valid JSON"),
        pytest.param("plan.yaml", b"#" * (8 * 2**20 + 1), "limit of 8 MB", id="large"),
    ],
)
def test_unreadable_files(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


def test_yaml_on_stdin_needs_no_markdown_parser():
    script = "import sys, swarm.plans as p; print(p.read_plan('-').units[1].name, 'markdown_it' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], input=CLEAN.encode("utf-8-sig"), capture_output=True)
    assert done.stdout == b"no False\n", done.stderr


def test_a_blank_check_is_no_check():
    assert parse_plan("checks: [' ', make]\nunits: [name: a]", "plan.yaml").checks == ("make",)


def test_both_spellings_of_an_accent_name_one_unit():
    plan = parse_plan("units: [{name: cafe\u0301}, {name: b, depends_on: caf\u00e9}]", "plan.yaml")
    assert plan.units[1].depends_on == (plan.units[0].name,)
