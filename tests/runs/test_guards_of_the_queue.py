"""The landing queue on a real repository and journal, with the test choosing when each check ends."""

from contextlib import nullcontext

import anyio
import pytest

from swarm.dispatcher.jobs import HOOK, Checked
from swarm.dispatcher.landing import branch, inspection
from swarm.dispatcher.landing.candidates import undoing
from swarm.dispatcher.landing.checker import Checker
from swarm.dispatcher.landing.queue import LandingQueue
from swarm.dispatcher.session import JOURNAL, Session
from swarm.dispatcher.tasks import Halt
from swarm.engine import reports as r
from swarm.engine.position import Refusal
from swarm.engine.state import Event, Landing, Proof, Run
from swarm.engine.units import Unit
from swarm.git import GitError, Repo
from swarm.journal import Journal
from swarm.workers.process import Handle
from tests.engine.world import graph_of


class FileChecks:
    """A site whose check `has X` or `lacks X` asks whether the commit holds that file. Any other check passes."""

    def __init__(self, git):
        self.git, self.ran = git, []

    def check(self, job, handle, log):
        files = self.git.files(job.commit)
        self.ran += job.commands

        def fails(command):
            verb, _, path = command.partition(" ")
            return handle.stopped or verb == ("lacks" if path in files else "has")

        failed = {command: f"FAILED {command}" for command in filter(fails, job.commands)}
        return Checked(tuple(command for command in job.commands if command not in failed), failed)


class HeldTasks:
    """Work that is started waits in `started` until the test lets it run."""

    full = False
    turn = nullcontext()

    def __init__(self):
        self.started = []
        self.passes = 0

    @property
    def stopping(self):
        """Asked on each pass of the queue, so that one that spins fails and doesn't hang."""
        self.passes += 1
        assert self.passes < 200, "the queue spins"
        return False

    def start(self, handle, work, finish):
        self.started.append(lambda: finish(work()))

    def require_room(self):
        if self.full:
            raise Halt("The disk is full.")


class Bench:
    def __init__(self, project, checks=("lacks bad",), excused=(), check_jobs=1, **own_checks):
        repo = Repo.find(project.create(check_jobs=check_jobs).repo)
        self.git = repo.committer
        self.base = self.git.commit_of("HEAD")
        run = Run(
            "run",
            str(project.repo),
            self.base,
            self.base,
            scope="units",
            attempts=1,
            proof=Proof(None, checks, excused),
        )
        planned = tuple(Unit(name=name, check=own_checks.get(name)) for name in "abc")
        folder = repo.home / "runs/run"
        folder.mkdir(parents=True)
        Journal.create(folder / JOURNAL, graph_of(), [Event("created", run=run, units=planned)]).close()
        self.session = Session(repo, "run")
        branch.reconcile(self.session)
        self.site, self.tasks = FileChecks(self.git), HeldTasks()
        self.queue = LandingQueue(self.session, Checker(self.site, ""), self.tasks)

    def commit(self, files, mode="100644"):
        """On the tip. None removes a file."""
        tip = self.session.run.tip
        entries = {
            path: text and (mode, self.git("hash-object", "-w", "--stdin", stdin=text.encode()))
            for path, text in files.items()
        }
        return self.git.commit(self.git.with_files(tip, entries), [tip], "Work")

    def step(self, unit):
        return self.session.at.step("build", unit)

    def submit(self, unit, files):
        evidence = r.Evidence(work=self.commit(files), files=tuple(files))
        self.session.report(r.Finished(stage="build", unit=unit, outcome="completed"), evidence)

    def advance(self):
        anyio.run(self.queue.advance)

    def drain(self):
        for _ in range(20):
            self.advance()
            if not self.tasks.started:
                return {step.unit: step.state for step in self.session.journal.state.steps.values()}
            self.tasks.started.pop(0)()
        raise AssertionError("the queue never settles")

    def landed(self):
        return set(self.git.files("swarm/run"))


def test_a_unit_that_is_redone_during_its_check_lands_as_redone(project):
    bench = Bench(project)
    bench.submit("a", {"old": "x"})
    bench.advance()
    bench.session.report(r.Reopen(stage="build", unit="a", note="Again."))
    bench.submit("a", {"new": "x"})
    assert bench.drain() == {"a": "done"} and bench.landed() & {"old", "new"} == {"new"}


def test_work_that_was_checked_on_top_of_a_cancelled_unit_lands_without_it(project):
    bench = Bench(project, check_jobs=2)
    bench.submit("a", {"a": "x"})
    bench.submit("b", {"b": "x"})
    bench.advance()
    bench.tasks.started.pop()()
    bench.session.report(r.Cancel(steps=[("build", "a")]))
    assert bench.drain() == {"a": "failed", "b": "done"} and "a" not in bench.landed()


def test_a_unit_that_is_cancelled_just_before_the_branch_moves_does_not_land(project):
    bench = Bench(project)

    class AfterACancel(nullcontext):
        async def __aenter__(self):
            bench.session.report(r.Cancel(steps=[("build", "a")]))

    bench.tasks.turn = AfterACancel()
    bench.submit("a", {"a": "x"})
    assert bench.drain() == {"a": "failed"} and "a" not in bench.landed()


def test_a_red_check_that_work_ahead_has_mended_binds_for_work_already_checked(project):
    bench = Bench(project, checks=("has mended",), excused=("has mended",), check_jobs=2)
    bench.submit("a", {"mended": "x"})
    bench.submit("b", {"b": "x"})
    check = bench.site.check
    bench.site.check = lambda job, *rest: (
        Checked(failed={"has mended": "FAILED"}) if "b" in bench.git.files(job.commit) else check(job, *rest)
    )
    assert bench.drain() == {"a": "done", "b": "failed"}


def test_a_units_own_check_binds_though_it_was_red_on_the_base(project):
    bench = Bench(project, checks=("has mended",), excused=("has mended",), a="has mended")
    bench.submit("a", {"a": "x"})
    assert bench.drain() == {"a": "failed"}


def test_the_old_tests_of_every_member_of_a_group_count(project):
    bench = Bench(project)
    bench.submit("a", {"tests/add.sh": None})
    bench.submit("b", {"b": "x"})
    assert bench.drain() == {"a": "held", "b": "done"} and "tests/add.sh" in bench.landed()


def test_a_failure_on_a_full_disk_is_held_against_nobody(project):
    bench = Bench(project)
    bench.submit("a", {"bad": "x"})
    bench.tasks.full = True
    with pytest.raises(Halt):
        bench.drain()
    assert bench.step("a").state == "queued"


def test_a_unit_whose_lines_have_changed_since_cannot_be_reverted(project):
    bench = Bench(project)
    for unit in "ab":
        bench.submit(unit, {"settings.sh": f"LIMIT={unit}\n"})
        bench.drain()
    with pytest.raises(Refusal, match=r"same lines, in settings\.sh"):
        undoing(bench.git, bench.session.at, bench.step("a"))


def test_a_branch_that_is_moved_during_a_check_is_not_overwritten(project):
    bench = Bench(project)
    bench.submit("a", {"a": "x"})
    project.git("branch", "-f", "swarm/run", bench.commit({"theirs": "x"}))
    with pytest.raises(GitError):
        bench.drain()
    assert "theirs" in bench.landed()


@pytest.mark.parametrize(("moved", "state"), [(True, "done"), (False, "queued")])
def test_after_a_crash_a_landing_counts_only_if_the_branch_had_moved(project, moved, state):
    bench = Bench(project)
    bench.submit("a", {"a": "x"})
    bench.session.report(r.Advancing(landings=[Landing("build", "a", bench.step("a").work)]))
    if moved:
        branch.advance(bench.session.repo, bench.session.journal.state)
    branch.reconcile(bench.session)
    assert bench.step("a").state == state and not bench.session.run.landing


def test_only_the_hook_runs_again_on_a_tree_that_has_passed(project):
    bench = Bench(project)
    for _ in range(2):
        bench.queue.checker.once(bench.base, "tree", Proof(), [HOOK, "lacks bad"], Handle(), None)
    assert bench.site.ran == ["lacks bad", HOOK, HOOK]


def test_a_check_that_was_stopped_is_not_called_flaky(project):
    bench, stopped = Bench(project), Handle()
    stopped.stop()
    verdicts = [
        bench.queue.checker.once(bench.base, "tree", Proof(), ["lacks bad"], h, None) for h in (stopped, Handle())
    ]
    assert verdicts[0].failure and not verdicts[1].failure and not verdicts[1].flaky


def test_a_milestones_check_gets_a_second_try(project):
    bench = Bench(project)
    results = [Checked(passed=("test",)), Checked(failed={"test": "FAILED"})]
    bench.site.check = lambda *_: results.pop()
    verdict = bench.queue.checker.twice_if_need_be(bench.base, "tree", Proof(), ["test"], Handle(), None)
    assert not verdict.failure and verdict.flaky == ("test",)


def test_links_that_may_lead_out_of_the_tree_are_faults(project):
    bench = Bench(project)
    links = {"fine/up": "../lib.sh", "into-git": ".git/config", "out": "../secret", "through": "fine/up/../x"}
    faults = inspection.inspect_work(bench.git, bench.commit(links, mode="120000"), ()).faults
    assert [fault.split()[0] for fault in faults] == ["into-git", "out", "through"]


@pytest.mark.parametrize(("limit", "fault"), [("LARGEST_FILE", "big is over"), ("LARGEST_CHANGE", "come to over")])
def test_work_that_is_too_large_is_a_fault(project, monkeypatch, limit, fault):
    bench = Bench(project)
    monkeypatch.setattr(inspection, limit, 10)
    assert not inspection.inspect_work(bench.git, bench.commit({"big": "x" * 10}), ()).faults
    (found,) = inspection.inspect_work(bench.git, bench.commit({"big": "x" * 11}), ()).faults
    assert fault in found


def test_half_of_a_conflicts_markers_is_a_fault_even_in_a_file_marked_binary(project):
    bench = Bench(project)
    project.write(".gitattributes", "lib.sh binary\n")
    work = bench.commit({"lib.sh": f"{'<' * 7} {bench.base}\nadd() {{ :; }}\n"})
    assert inspection.inspect_work(bench.git, work, ()).faults == ("lib.sh has conflict markers in it.",)
