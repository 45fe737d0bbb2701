"""Runs attempts and checks in this machine's pool."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from swarm.dispatcher.jobs import HOOK, SETUP, Attempt, Attempted, Check, Checked, Furnishing, Start
from swarm.dispatcher.slots.oversight import Overseer
from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.slots.slot import Slot
from swarm.dispatcher.slots.workbench import Opening, Workbench
from swarm.dispatcher.slots.worktree import borrowing_repository
from swarm.files import plain_files, write_whole
from swarm.record import LARGEST_DOCUMENT
from swarm.text import tail
from swarm.workers.agent import call_agent
from swarm.workers.contract import CallResult, Progress
from swarm.workers.process import Handle


class LocalSite:
    def __init__(self, pool: Pool, furnishing: Furnishing) -> None:
        self.pool = pool
        self.furnishing = furnishing
        self.overseer = Overseer(pool.repo)
        self._warmed: dict[str, tuple[str, str | None, str]] = {}  # by slot: its commit, set-up and stamp

    def attempt(self, job: Attempt, handle: Handle, log: Path, on_progress: Callable[[Progress], None]) -> Attempted:
        with self.pool.take("work", prefer=job.start.slot, ref=job.start.ref) as slot:
            bench = Workbench(slot, self.furnishing, handle, log)
            as_warmed = self._warmed.pop(slot.name, None) == (job.start.tip, job.start.setup, slot.worktree.stamp)
            opening = bench.open(job.start, job.files, at_the_tip=as_warmed)
            assert slot.state.owner
            if handle.stopped or (opening.setup_failure and not slot.state.owner.earlier):
                slot.release()
                failure = f"The set-up failed in a new worktree:\n{opening.setup_failure}"
                result = CallResult("stopped", 0) if handle.stopped else CallResult("unusable", 0, failure)
                return Attempted(slot.name, result, called=False)
            called = not (job.merge_only and slot.state.owner.stale_locks and not opening.conflicts)
            before = {} if self.furnishing.sandbox else self.overseer.look()
            result = self._call(job, bench, opening, on_progress) if called else CallResult("finished", 0)
            remarks = self.overseer.changes_since(before) if before else ()
            bench.relock()
            documents = self._collect(slot, job.outputs)
            work = slot.snapshot()
            slot.release(work)
            return Attempted(slot.name, result, work, documents, called, remarks)

    def _call(
        self, job: Attempt, bench: Workbench, opening: Opening, on_progress: Callable[[Progress], None]
    ) -> CallResult:
        directive = bench.slot.scratch / "directive.json"
        write_whole(directive, job.directive.encode())
        bench.log.parent.mkdir(parents=True, exist_ok=True)
        call = replace(
            job.call,
            brief=job.call.brief + _state_of_the_tree(opening),
            env={**job.call.env, "SWARM_DIRECTIVE": str(directive)},
            session=job.call.session if bench.slot.name == job.start.slot else None,
        )
        result = call_agent(call, bench.place, bench.handle, log=bench.log, on_progress=on_progress)
        return replace(result, detail=_explained(bench, result.detail))

    def _collect(self, slot: Slot, patterns: tuple[str, ...]) -> dict[str, bytes]:
        folder = slot.tree / self.furnishing.record
        if not patterns or folder.resolve() != folder:
            return {}
        documents = {}
        for path, _ in plain_files(slot.tree, self.furnishing.record):
            if any(fnmatchcase(path, pattern) for pattern in patterns):
                with (slot.tree / path).open("rb") as document:
                    documents[path] = document.read(LARGEST_DOCUMENT + 1)
        return documents

    def check(self, job: Check, handle: Handle, log: Path) -> Checked:
        with self.pool.take("check") as slot:
            bench = Workbench(slot, self.furnishing, handle, log)
            failure = bench.check_out(job.commit, job.setup)
            checked = Checked(failed={SETUP: failure}) if failure else _run_checks(bench, job)
            slot.release()
            return checked

    def warm(self, start: Start, handle: Handle, log: Path) -> None:
        with self.pool.take(start.slot.partition("-")[0] or "work", prefer=start.slot) as slot:
            if not Workbench(slot, self.furnishing, handle, log).check_out(start.tip, start.setup):
                self._warmed[slot.name] = start.tip, start.setup, slot.worktree.stamp
            slot.release()

    def recover(self) -> None:
        self.pool.recover(self.furnishing.run)

    def close(self) -> None:
        """The pool outlives the run."""


def _run_checks(bench: Workbench, job: Check) -> Checked:
    passed, failed = [], {}
    for command in job.commands:
        result = bench.shell(_as_if_committing(bench.slot, job) if command == HOOK else command)
        if result.status == 0:
            passed.append(command)
            continue
        status = "" if result.status is None else f"  # exit status {result.status}"
        failed[command] = f"$ {command}{status}\n{_explained(bench, result.output)}"
        if command not in job.excused:
            break
    return Checked(tuple(passed), failed)


def _explained(bench: Workbench, failure: str) -> str:
    if bench.furnishing.sandbox and any(words in failure for words in ("Permission denied", "Read-only file system")):
        return f"{failure.rstrip()}\nThe sandbox may be the cause. `writable` and `readable` in swarm.toml open paths."
    return failure


def _state_of_the_tree(opening: Opening) -> str:
    notes = ""
    if opening.conflicts:
        files = "\n".join(f"- {path}" for path in opening.conflicts[:40])
        notes += (
            "\n# Conflicts\n\nThis work was merged with what has landed since, and these files conflict. Keep what "
            f"both sides meant, and leave no markers. Lock files are regenerated for you.\n\n{files}\n"
        )
    if opening.setup_failure:
        notes += f"\n# The set-up fails on this tree\n\n{tail(opening.setup_failure, 2000)}\n"
    return notes


def _as_if_committing(slot: Slot, job: Check) -> str:
    """Lend the tree a throwaway repository with the change staged, which a hook may write to. Returns its command."""
    lent = replace(slot.worktree, git_dir=slot.scratch / "tmp" / "hook.git")
    settings = {"include.path": str(slot.common_dir / "config"), "core.sparseCheckout": "false"}
    borrowing_repository(lent.git_dir, slot.common_dir, settings, slot.worktree.git_dir / "index")
    lent.git("update-ref", "--no-deref", "HEAD", job.since or job.commit)
    lent.repoint()
    # An agent can't run a fixer that needs to write to git, so it is shown the fixes.
    rewritten = 'git diff --quiet || { echo "The hook made these changes:"; git diff --no-ext-diff | head -n 60; }'
    return f"{shlex.quote(job.hook)} || {{ {rewritten}; exit 1; }}"
