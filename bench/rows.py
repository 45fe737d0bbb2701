"""One function for each row of the speed table. Each yields its figures."""

import json
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.scenes import UNITTEST, Job, lower_bound, project_of, the_usual_way, timed, uneven_plan, with_swarm
from swarm.engine.state import Event
from swarm.journal import Journal
from tests.kit import eventually

CHECK_SECONDS = 0.6
STAGE_AGENT = Path(__file__).parents[1] / "tests/lifecycle/agent.py"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    limit: float
    basis: str


def ratio(name, ours, other, what, limit):
    return Figure(name, ours / other, limit, f"{ours:.3g} s against {other:.3g} s for {what}")


def uneven():
    check = f"sleep {CHECK_SECONDS}"
    for seed in (1, 2, 3):
        plan = uneven_plan(seed)
        with project_of(jobs=8, check_jobs=8, checks=[check]) as project:
            ours, usual = with_swarm(project, plan), the_usual_way(project, plan, 8, check)
        bound = lower_bound(plan, 8, CHECK_SECONDS)
        yield ratio(f"24 uneven units, seed {seed}", ours, bound, "the lower bound", 1.15)
        yield ratio(f"The same, seed {seed}", ours, usual, "the usual way", max(0.5, 1.15 * bound / usual))


def _instant(count, files, limit):
    plan = {f"u{n}": Job() for n in range(count)}
    with project_of(files, checks=[UNITTEST]) as project:
        ours, usual = with_swarm(project, plan), the_usual_way(project, plan, 4, UNITTEST)
    yield ratio(f"{count} instant units, {files:,} files", ours, usual, "the usual way", limit)


def small():
    yield from _instant(16, 2_000, 0.7)


def large():
    yield from _instant(40, 20_000, 0.3)


def many():
    def per_unit(count):
        with project_of(checks=["true"]) as project:
            return with_swarm(project, {f"u{n}": Job() for n in range(count)}) / count

    yield ratio("500 units, per unit", per_unit(500), per_unit(50), "each of 50", 1.25)


def with_stage_agent(project, behaviour=""):
    (project.box / "behaviour").write_text(behaviour)
    return {"command": [sys.executable, "-I", "-S", str(STAGE_AGENT), str(project.box)], "checks": ["true"]}


def commands():
    floor = (sys.executable, "-c", "import pydantic\nclass M(pydantic.BaseModel): a: int")
    from tests.lifecycle.agent import do_turn

    with project_of() as project:
        project.configure(**with_stage_agent(project))
        turn = json.loads(project.swarm("init", "Build a ledger", "--scope", "feature").stdout)
        folder = project.repo / ".git/swarm/runs" / project.run_id
        journal = Journal(folder / "journal.sqlite")
        journal.write(lambda state: [Event("ticked", run=state.run)] * 10_000)
        journal.close()
        do_turn(turn, str(project.repo))
        before = (folder / "journal.sqlite").read_bytes()
        (project.box / "transcript").write_text(json.dumps(turn))
        stop = json.dumps({"cwd": str(project.repo), "session_id": "s", "transcript_path": f"{project.box}/transcript"})
        timings = {
            "next": ("next",),
            "report": ("report", "--stage", turn["stage"], "--result", "completed"),
            "status": ("status",),
            "status --json": ("status", "--json"),
            "hook": ("hook",),
        }
        for name, args in timings.items():
            pairs = []
            for _ in range(15):
                (folder / "journal.sqlite").write_bytes(before)
                pairs.append((timed(project.swarm, *args, stdin=stop), timed(project.call, *floor)))
            ours, python = map(statistics.median, zip(*pairs, strict=True))
            yield ratio(f"swarm {name}, after 10,000 events", ours, python, "Python with one model", 1.75)


def lifecycle():
    seconds, needs = 1.0, {"a": "", "b": "", "c": "", "d": "a", "e": "b", "f": "c", "g": "de", "h": "ef"}
    units = "".join(f"- {{name: {name}, kind: service, depends_on: {list(on)}}}\n" for name, on in needs.items())
    behaviour = f"time.sleep({seconds}); do_turn(turn, units={f'```yaml{chr(10)}units:{chr(10)}{units}```'!r})"
    with project_of() as project:
        project.configure(jobs=8, **with_stage_agent(project, behaviour))
        ours = timed(project.swarm, "run", "Build a ledger", "--scope", "mvp", "--autonomous")
        assert set(project.states()) == set(needs)
        calls = len((project.box / "calls").read_text().splitlines())
    yield ratio("An unattended mvp run, 8 units", ours, calls * seconds, f"its {calls} calls one by one", 0.5)


def crowd():
    """64 Claude Code streams, each with an event every second."""
    start = '{"type":"system","subtype":"init","session_id":"s","model":"m"}'
    tool = {"type": "tool_use", "name": "Bash", "input": {"command": "make test"}}
    call = json.dumps({"type": "assistant", "message": {"id": "@", "content": [tool], "usage": {"input_tokens": 9}}})
    with project_of() as project:
        events = call.replace("@", "'$n'")
        project.script(
            "stream",
            f"echo '{start}'; touch {project.box}/at-$SWARM_UNIT\n"
            f"for n in $(seq 99); do echo '{events}'; sleep 1; done",
        )
        harness = {"claude": {"command": ["sh", str(project.box / "scripts/stream")]}}
        project.configure(jobs=64, checks=["true"], harness="claude", harnesses=harness)
        run = project.start("run", project.plan({f"u{n}": "" for n in range(64)}))
        eventually(lambda: len(list(project.box.glob("at-*"))) == 64)
        dispatcher = psutil.Process(run.pid)
        dispatcher.cpu_percent()
        time.sleep(10)
        busy, largest = dispatcher.cpu_percent(), max(worker.memory_info().rss for worker in dispatcher.children())
        project.swarm("stop")
    yield Figure("64 agents: the dispatcher's share of a core", busy / 100, 0.1, "over 10 s, at 64 events a second")
    yield Figure("64 agents: the largest worker, in MB", largest / 1e6, 15, "resident memory")


def failures():
    plan = uneven_plan(4, count=30, failing_every=10)
    with project_of(jobs=8, check_jobs=8, checks=[f"sleep {CHECK_SECONDS}; test ! -e broken"]) as project:
        ours = with_swarm(project, plan)
        assert all(len(project.briefs(name)) == 1 + job.fails_once for name, job in plan.items()), "a unit was rebuilt"
    bound = lower_bound(plan, 8, CHECK_SECONDS)
    yield ratio("30 units, one in ten failing once", ours, bound, "the bound with retries", 1.4)


ROWS = {row.__name__: row for row in (uneven, small, large, many, commands, lifecycle, crowd, failures)}
