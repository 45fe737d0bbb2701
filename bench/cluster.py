"""Throughput, traffic and the dispatcher's limit, on the tests' Ray cluster. Needs root and `.ci/install-ray`.

Run it as `python -m bench.cluster`. The agents only sleep and write a file, so all that is measured is swarm and Ray.
"""

import os
import random
import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.rig import Cluster, ClusterProject
from tests.cluster.support import landings

SLOTS_PER_NODE = 2
UNITS, SLEEP = 12, 10  # few and slow, since all the nodes share the cores of one machine
FEW, MANY = 12, 72  # units that take no time; the difference between the two runs leaves the start-up out
FILES, FILE_BYTES = 1000, 2000
SLOTS = {"work": {"cpu": 0.9}, "check": {"cpu": 0.1}}  # so that a full node still has room for checks
WRITE = f'head -c {FILE_BYTES} /dev/urandom | tr -c a-z " " > "$SWARM_UNIT.txt"'


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float  # the dispatcher's, with the git commands that it ran
    traffic: int  # bytes through the dispatcher's network interface, both ways


def measure(project: ClusterProject, units: int, sleep: float) -> Cost:
    def now() -> tuple[float, float, int]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), used.ru_utime + used.ru_stime, project.cluster.head.bytes_moved

    plan = project.plan({f"u{number}": f"sleep {sleep}; {WRITE}" for number in range(units)})
    before = now()
    project.swarm("run", plan, "--new", "--jobs", str(SLOTS_PER_NODE * len(project.cluster.nodes)))
    after = now()
    assert len(set(landings(project))) == units
    return Cost(after[0] - before[0], after[1] - before[1], after[2] - before[2])


def load() -> str:
    return f"load {os.getloadavg()[0]:.1f}"


def main() -> None:
    print(f"{os.cpu_count()} cores, {load()} before the start", flush=True)
    with tempfile.TemporaryDirectory() as root, Cluster() as cluster:
        draw = random.Random(0).randbytes
        files = {f"src/{number}.txt": draw(FILE_BYTES // 2).hex() for number in range(FILES)}
        project = ClusterProject(Path(root), cluster.start()).create(files, slots=SLOTS)
        for nodes in (1, 2, 3):
            cluster.add((SLOTS_PER_NODE, ""))
            first = measure(project, SLOTS_PER_NODE * nodes, 1)
            cost = measure(project, UNITS, SLEEP)
            asleep = UNITS * SLEEP / SLOTS_PER_NODE / nodes
            print(
                f"{nodes} x {SLOTS_PER_NODE} slots: {UNITS} units of {SLEEP} s in {cost.seconds:.1f} s"
                f" (sleep alone {asleep:.0f} s), {UNITS / cost.seconds * 60:.0f} a minute,"
                f" {cost.traffic / UNITS / 1000:.0f} kB a unit; {first.traffic / 1e6:.1f} MB in the new node's first"
                f" run; {load()}",
                flush=True,
            )
        few, many = measure(project, FEW, 0), measure(project, MANY, 0)
        more = MANY - FEW
        print(
            f"Agents that take no time: {more / (many.seconds - few.seconds):.1f} landings a second, each with"
            f" {(many.traffic - few.traffic) / more / 1000:.0f} kB and {(many.cpu - few.cpu) / more * 1000:.0f} ms of"
            f" the dispatcher's CPU, which fills one core at {more / (many.cpu - few.cpu):.0f} a second; {load()}"
        )


if __name__ == "__main__":
    main()
