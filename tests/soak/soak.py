"""Kills runs and resumes them, holding swarm to its promises each time.

python -m tests.soak.soak random --kills 500 --seed 1
python -m tests.soak.soak boundaries
"""

import argparse
import itertools
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.kit import BREAK, CHECK, MEND, Project, eventually

# Every call leaves a token in its tree and only then says so: each token in the box is work that must land.
WORK = """(setsid sleep 600 </dev/null >/dev/null 2>&1 &)
token="token-$SWARM_UNIT-$N"; echo x > "$token"; echo "$token" >> "$BOX/tokens"; sleep 0.05
"""
# These go by the tree and the brief, since any call may be a repeat.
CONFLICTING = """{ grep = settings.sh | grep -v '^=='; echo "$SWARM_UNIT=1"; } | sort -u > "$TMPDIR/merged"
cp "$TMPDIR/merged" "$TMPDIR/whole"; mv "$TMPDIR/whole" settings.sh"""
FAILING_ONCE = f'if [ "$SWARM_ATTEMPT" = 1 ]; then {BREAK}; else {MEND}; fi'
SMALL = {
    "left": WORK + CONFLICTING,
    "right": WORK + CONFLICTING,
    "shaky": {"script": WORK + FAILING_ONCE, "depends_on": "left", "check": "test -f lib.sh"},
}
LARGE = SMALL | {f"u{n}": {"script": WORK, "depends_on": [f"u{n - 3}"] * (n >= 3)} for n in range(9)}
TARGETS = ("dispatcher", "worker", "git", "everything")


class Scene:
    def __init__(self, project, units):
        self.project, self.units = project, units
        self.plan = project.create(attempts=2, jobs=3).plan(units)
        self.untouched = project.users_things()

    def tokens(self):
        path = self.project.box / "tokens"
        return set(path.read_text().split()) if path.exists() else set()

    def calls(self):
        return len(list((self.project.box / "briefs").iterdir()))

    def outlast(self, processes):
        eventually(lambda: not set(processes) & set(self.project.processes()), "stray processes to end")

    def hold_promises(self, resumed=False):
        project = self.project
        assert project.users_things() == self.untouched, "the user's checkout changed"
        fsck = project.call("git", "fsck", "--no-dangling")
        # A git that is killed as it adds a worktree leaves it without a HEAD. Only a resume can remove that.
        half_made = not resumed and re.fullmatch(r"(error: worktrees/\w+/HEAD: .*\n)+", fsck.stderr + fsck.stdout)
        assert half_made or ("error" not in fsck.stderr and not fsck.returncode), fsck
        for branch in project.git("for-each-ref", "--format=%(refname)", "refs/heads/swarm/").split():
            landed = project.git("log", "--format=%(trailers:key=Swarm-Unit,valueonly)", branch).split()
            assert len(landed) == len(set(landed)), f"a unit landed twice: {landed}"
            with tempfile.TemporaryDirectory() as tree:
                green = project.call("sh", "-ec", f"git archive {branch} | tar -xC {tree}; cd {tree}; {CHECK}")
            assert green.returncode == 0, "the branch's tip is red"

    def finish(self):
        project = self.project
        project.swarm("run", self.plan)
        self.outlast(project.processes())
        self.hold_promises(resumed=True)
        assert self.tokens() <= project.landed_files(), f"work was lost: {self.tokens() - project.landed_files()}"
        assert project.landed("settings.sh").split() == ["LIMIT=1", "left=1", "right=1"]
        attempts = {name: unit["attempts"] for name, unit in project.status()["units"].items()}
        assert attempts == dict.fromkeys(self.units, 1) | {"shaky": 2}, f"a kill was charged: {attempts}"
        assert len(project.git("rev-list", f"main..{project.branch}").split()) == len(self.units)


@contextmanager
def scene_of(units):
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        try:
            yield Scene(project, units)
        except AssertionError:
            with suppress(OSError):
                print((project.root / "background.log").read_text()[-6000:], file=sys.stderr)
            raise


def _victims(run, target):
    dispatcher = psutil.Process(run.pid)
    children = [(child, child.cmdline()) for child in dispatcher.children()]
    workers = [child for child, argv in children if "--swarm-slot" in argv]
    gits = [child for child, argv in children if argv[:1] == ["git"]]
    everything = [dispatcher, *workers, *gits]
    return {"dispatcher": [dispatcher], "worker": workers[:1], "git": gits[:1], "everything": everything}[target]


def _strike(run, target):
    """Kill the next such process to be seen. False if the run ended first."""
    while run.poll() is None:
        with suppress(psutil.Error):
            if victims := _victims(run, target):
                victims[0].kill()
                for victim in victims[1:]:
                    with suppress(psutil.Error):
                        victim.kill()
                return True
        time.sleep(0.001)
    return False


def at_random(kills, seed):
    chance, done = random.Random(seed), Counter()
    while done.total() < kills:
        with scene_of(LARGE) as scene:
            orphans = []
            for _ in range(min(8, kills - done.total())):
                calls = scene.calls()
                run, target = scene.project.start("run", scene.plan), chance.choice(TARGETS)
                _wait_for_first_child(run)
                time.sleep(chance.uniform(0, 0.7))
                if not _strike(run, target):
                    break
                done[target] += 1
                # The dispatcher outlives the loss of a worker, and perhaps of git. End it, to resume it.
                time.sleep(chance.uniform(0, 0.2) * (target in ("worker", "git")))
                run.kill()
                run.wait()
                if scene.calls() > calls:  # it had resumed, so what earlier kills left must be gone
                    scene.outlast(orphans)
                    orphans = []
                # Only a resume can end what outlived its worker. Living workers end their own, given a moment.
                if not orphans and target in ("dispatcher", "git") and chance.random() < 0.5:
                    scene.outlast(scene.project.processes())
                orphans += scene.project.processes()
                scene.hold_promises()
            scene.finish()
    return dict(done)


def _wait_for_first_child(run):
    with suppress(psutil.Error):
        while run.poll() is None and not psutil.Process(run.pid).children():
            time.sleep(0.001)


def at_boundaries(first=1, every=1):
    """Returns how many were tried before a run had too few side effects to be killed."""
    for tried, boundary in enumerate(itertools.count(first, every)):
        with scene_of(SMALL) as scene:
            doomed = str(Path(__file__).with_name("doomed.py"))
            done = scene.project.call(sys.executable, "-P", doomed, str(boundary), "run", scene.plan)
            assert done.returncode in (0, -9), f"at boundary {boundary}: {done.stderr}"
            try:
                scene.hold_promises()
                scene.finish()
            except AssertionError as error:
                raise AssertionError(f"at boundary {boundary}, after:\n{done.stderr}") from error
            if done.returncode == 0:
                return tried
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["random", "boundaries"])
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    print("Survived:", at_random(given.kills, given.seed) if given.mode == "random" else at_boundaries())
