"""The repositories and plans that the benchmarks time, and the usual way to build them."""

import functools
import graphlib
import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.kit import Project

UNITTEST = f"{sys.executable} -B -m unittest discover -q -s checks"
SOURCE = {"checks/test_it.py": "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertTrue(1)\n"}


@dataclass(frozen=True)
class Job:
    """A unit whose agent sleeps, then writes one file."""

    seconds: float = 0
    needs: list[str] = field(default_factory=list)
    fails_once: bool = False

    @property
    def script(self):
        spoil = 'if [ "$SWARM_ATTEMPT" = 1 ]; then touch broken; else rm broken; fi; ' * self.fails_once
        return f"sleep {self.seconds}; " * bool(self.seconds) + spoil + 'echo x > "$SWARM_UNIT.txt"'


@contextmanager
def project_of(files=0, **settings):
    with tempfile.TemporaryDirectory(prefix="swarm-bench-") as folder, closing(Project(Path(folder))) as project:
        filler = {f"src/{n % 97}/{n % 5}/{n}.txt": f"text of {n}\n" * 120 for n in range(files)}
        (project.home / ".gitconfig").write_text((project.home / ".gitconfig").read_text() + "[gc]\nauto = 0\n")
        yield project.create(SOURCE | filler, **settings)


def timed(work, *args, **options):
    began = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - began


def uneven_plan(seed, count=24, failing_every=0):
    chance = random.Random(seed)
    return {
        f"u{n}": Job(
            round(chance.lognormvariate(0.7, 0.7), 2),
            [f"u{m}" for m in range(n) if chance.random() < 1 / n],
            bool(failing_every) and n % failing_every == 3,
        )
        for n in range(count)
    }


def lower_bound(plan, workers, check):
    """The base's check, then the longer of the critical path and all the work spread evenly."""

    def own(job):
        # A failed check is run twice before it counts.
        return job.seconds + check + job.fails_once * (job.seconds + 2 * check)

    @functools.cache
    def landed(name):
        return own(plan[name]) + max(map(landed, plan[name].needs), default=0)

    work = sum(job.seconds * (1 + job.fails_once) for job in plan.values())
    return check + max(work / workers, *map(landed, plan))


def with_swarm(project, plan):
    file = project.plan({name: {"script": job.script, "depends_on": job.needs} for name, job in plan.items()})
    seconds = timed(project.swarm, "run", file)
    assert {f"{name}.txt" for name in plan} <= project.landed_files()
    return seconds


def the_usual_way(project, plan, workers, check):
    """Level by level; a fresh worktree for each unit, checked there; then one merge and one check at a time."""
    clone, adding = project.root / "usual", threading.Lock()
    project.git("clone", "-q", ".", str(clone))

    def shell(script, cwd=clone):
        done = project.call("sh", "-ec", script, cwd=cwd)
        assert done.returncode == 0, done.stderr

    def build(name):
        tree = project.root / f"usual-{name}"
        with adding:
            shell(f"git worktree add -q --no-checkout -b {name} {tree}")
        shell(
            f"git reset -q --hard; SWARM_UNIT={name}; {plan[name].script}; git add -A; git commit -qm x; {check}", tree
        )
        shutil.rmtree(tree)

    def run():
        levels = graphlib.TopologicalSorter({name: job.needs for name, job in plan.items()})
        levels.prepare()
        with ThreadPoolExecutor(workers) as threads:
            while level := levels.get_ready():
                list(threads.map(build, level))
                for name in level:
                    shell(f"git merge -q --no-edit {name}; {check}")
                levels.done(*level)

    return timed(run)
