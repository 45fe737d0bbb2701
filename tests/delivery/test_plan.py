import shlex
import signal

import pytest

from swarm.dispatcher.starting.drafting import Draft, as_yaml
from swarm.engine.units import Unit
from swarm.plans import Plan, parse_plan, read_plan
from tests.kit import WRITE

GOOD = """\
Two steps. Dates are left out.

```yaml
units:
  - name: export
    task: |
      Add export.txt.
      It holds one line: a number.
    check: test -f export.txt
  - {name: "010", depends_on: export, task: Wire it up., check: test -f 010.txt, may_change: tests/add.sh}
```
"""
CYCLE = GOOD.replace("    check: test -f export", "    depends_on: 010\n    check: test -f export")
NO_TASK = GOOD.replace("task: Wire it up., ", "")


def plans(project, *documents, then=""):
    """The agent writes these in turn, and the last one from then on."""
    cases = "".join(f"{n}) TEXT={shlex.quote(text)};; " for n, text in enumerate(documents[:-1], 1))
    project.script(
        "write-plan",
        f"""case $N in {cases} *) TEXT={shlex.quote(documents[-1])};; esac
OUT=$(sed 's/.*"produces": \\["\\([^"]*\\)".*/\\1/' "$SWARM_DIRECTIVE")
mkdir -p "$(dirname "$OUT")" && printf %s "$TEXT" > "$OUT"
{then}""",
    )


def added(project):
    return {path.name for path in project.repo.iterdir()} - {".git", ".gitignore", "lib.sh", "settings.sh", "tests"}


def test_one_call_turns_an_intent_into_a_plan_that_runs(project):
    project.create(checks=None)
    asks = """echo stray > stray.txt; echo '{"questions": [{"question": "Which quoting?", "default": "minimal"}]}'"""
    plans(project, GOOD, then=asks)
    shown = project.swarm("plan", "Add CSV export").stdout

    [brief] = project.briefs("write-plan")
    assert "Add CSV export" in brief
    assert added(project) == {"plan.yaml", "swarm.toml"}
    text = (project.repo / "plan.yaml").read_text()
    assert text.startswith("# Two steps. Dates are left out.\n")
    assert "# Which quoting? Assumed: minimal\n" in text
    assert "    task: |\n      Add export.txt.\n      It holds one line: a number.\n" in text
    assert all(part in shown for part in ("010  (after export)", "may rewrite: tests/add.sh", "swarm run plan.yaml"))
    project.script("export", WRITE)
    project.script("010", WRITE)
    project.swarm("run", "plan.yaml")
    assert project.states() == {"export": "landed", "010": "landed"}


def test_a_document_reaches_the_agent_and_bad_plans_go_back(project):
    project.create(attempts=3)
    source = project.root / "unit-of-work-dependency.md"
    source.write_text("\ufeff# Units\r\n\r\n| export | none |\r\n")
    source.with_name("unit-of-work.md").write_text("Export writes a file.\n")
    plans(project, CYCLE, NO_TASK, GOOD, then='cat aidlc-docs/*/context/* > "$BOX/read"')
    project.swarm("plan", str(source), "-o", "mine.yml", cwd=project.repo / "tests")

    first, second, third = project.briefs("write-plan")
    assert "context/unit-of-work-dependency.md" in first
    assert all(part in (project.box / "read").read_text() for part in ("| export | none |", "Export writes a file."))
    assert "cycle" in second.partition("# Feedback")[2]
    assert "These lack one: 010" in third
    assert read_plan(str(project.repo / "tests/mine.yml")).units[1].task == "Wire it up."


@pytest.mark.slow
@pytest.mark.parametrize(("document", "cause"), [(CYCLE, "cycle"), (NO_TASK, "These lack one")], ids=["cycle", "task"])
def test_a_plan_that_stays_bad_is_not_written(project, document, cause):
    project.create({"aidlc-docs/earlier.md": "Mine.\n"})
    plans(project, document)
    assert cause in project.swarm("plan", "Add CSV export", exits=1).stderr.partition("No plan was written")[2]
    assert len(project.briefs("write-plan")) == 2
    assert added(project) == {"swarm.toml", "aidlc-docs"}
    assert [path.name for path in (project.repo / "aidlc-docs").iterdir()] == ["earlier.md"]


@pytest.mark.slow
def test_an_interrupt_leaves_nothing_and_a_file_that_appears_meanwhile_is_kept(project):
    project.create()
    plans(project, GOOD, then='mark "working$N"; await go')
    process = project.start("plan", "Add CSV export")
    project.wait_for("working1")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert added(project) == {"swarm.toml"}

    process = project.start("plan", "Add CSV export")
    project.wait_for("working2")
    project.write("plan.yaml", "mine")
    project.mark("go")
    assert process.wait() == 0
    assert (project.repo / "plan.yaml").read_text() == "mine"
    [beside] = project.repo.glob("plan-*.yaml")
    assert len(read_plan(str(beside)).units) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["PDR.md"], "Did you mean 'PRD.md'?"),
        (["PRD.md", "-o", "taken.yaml"], "never overwritten"),
        pytest.param(["PRD.md", "-o", "nowhere/plan.yaml"], "not a folder", marks=pytest.mark.slow),
        pytest.param(["PRD.md", "-o", "plan.md"], "must end in .yaml", marks=pytest.mark.slow),
        pytest.param(["empty.md"], "empty.md is empty", marks=pytest.mark.slow),
        pytest.param(["tests"], "Is a directory", marks=pytest.mark.slow),
        pytest.param([" "], "The intent is empty", marks=pytest.mark.slow),
    ],
)
def test_bad_input_starts_no_agent(project, arguments, cause):
    project.create({"PRD.md": "Export.\n", "taken.yaml": "mine", "empty.md": "\n"})
    assert cause in project.swarm("plan", *arguments, exits=2).stderr
    assert not project.briefs("write-plan")


def test_awkward_text_survives_as_readable_yaml():
    task = "Fix bug #12: now  \n\tindented by a tab\n```sh\n- [ ] café 🐝\n```\n"
    units = (
        Unit(name="no", task=task, check="a: b # c", estimate=1200, kind="library"),
        Unit(name="null", task="y\n\nz\n", check="true", depends_on=("no",), may_change=("*.py",)),
    )
    text = as_yaml(Draft("run", Plan(units, "", ("make",), "./setup"), "```\nunits: x\u2028y: 1\x1b\ufffe\n```", ()))
    plan = parse_plan(text, "plan.yaml")
    assert (plan.units, plan.checks, plan.setup) == (units, ("make",), "./setup")
    assert "      - [ ] café 🐝\n" in text
