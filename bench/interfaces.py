"""Every other interface, on a usual input and on one ten times as large. None may grow faster than its input."""

import sys

from bench.rows import Figure
from bench.scenes import Job, project_of, timed, with_swarm

USUAL = 20  # units, with a hundred files for each
LEEWAY = 1.25  # as in the row `many`
OPEN_THE_LIVE_VIEW = """
import asyncio
from swarm.cli.views.live import Watch
from swarm.dispatcher.session import Session

async def first_screen():
    async with Watch(Session.open()).run_test(size=(80, 24)) as pilot:
        await pilot.pause()

asyncio.run(first_screen())
"""


def _watch(project):
    done = project.call(sys.executable, "-c", OPEN_THE_LIVE_VIEW)
    assert done.returncode == 0, done.stderr


def _timings(count):
    plan = {f"u{n}": Job(needs=[f"u{n // 2}"] if n else []) for n in range(count)}
    with project_of(100 * count, checks=["true"]) as project:
        sections = (f"## Part {n}\n\n" + "".join(f"- [ ] Add thing {n}.{m}\n" for m in range(10)) for n in range(count))
        (project.root / "tasks.md").write_text("\n".join(sections))
        yield "run --dry-run, of a checklist", timed(project.swarm, "run", "../tasks.md", "--dry-run")
        yield "run", with_swarm(project, plan)
        for command in ("next", "status", "log", "diff", "summary", "summary --html -o ../page.html"):
            yield command.partition(" -o")[0], timed(project.swarm, *command.split())
        yield "watch, to its first screen", timed(_watch, project)
        project.write("moved.txt", "x\n")
        project.commit("Move on")
        yield "land, into a branch that moved", timed(project.swarm, "land")
        yield "clean", timed(project.swarm, "clean")


def interfaces():
    for (name, usual), (_, large) in zip(list(_timings(USUAL)), list(_timings(10 * USUAL)), strict=True):
        growth = 100 if name == "run" else 10  # each unit's tree must be searched for what changed
        basis = f"{large:.2f} s at {10 * USUAL} units, {usual:.2f} s at {USUAL}"
        yield Figure(f"swarm {name}", large / usual, growth * LEEWAY, basis)
