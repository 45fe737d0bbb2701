"""The landing queue. Candidates are checked side by side, each on top of the healthy ones ahead of it.

One rule repairs it after any change: every entry must rest on the nearest healthy entry ahead, or be rebuilt.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from swarm.dispatcher.landing import branch
from swarm.dispatcher.landing.candidates import Candidate, build
from swarm.dispatcher.landing.checker import Checker
from swarm.dispatcher.landing.trials import Outcome, try_out
from swarm.dispatcher.session import Session
from swarm.dispatcher.tasks import Tasks, blocking
from swarm.engine.reports import Advanced, Advancing, Bounced
from swarm.engine.state import Landing, Step
from swarm.workers.process import Handle

WINDOW = 32  # candidates built at once; a failure rebuilds all those behind it


@dataclass(eq=False)
class Trial:
    members: list["Entry"]
    handle: Handle = field(default_factory=Handle)
    outcome: Outcome | None = None
    rerun: bool = False


@dataclass(eq=False)
class Entry:
    step: Step
    candidate: Candidate | None = None
    trial: Trial | None = None
    group_size: int = WINDOW  # halved each time that a group with it fails

    @property
    def failure(self) -> Outcome | None:
        outcome = self.trial and self.trial.outcome
        return outcome if outcome and outcome.failure else None

    @property
    def healthy(self) -> bool:
        under_suspicion = self.trial and self.trial.rerun and not self.trial.outcome
        return bool(self.candidate and self.candidate.commit) and not self.failure and not under_suspicion


class LandingQueue:
    def __init__(self, session: Session, checker: Checker, tasks: Tasks) -> None:
        self.session = session
        self.checker = checker
        self.tasks = tasks
        self.entries: list[Entry] = []
        self.trials: set[Trial] = set()  # those that hold a check slot
        self.warming = 0  # check slots that are being got ready

    @property
    def _free(self) -> int:
        return self.session.config.check_jobs - len(self.trials) - self.warming

    async def advance(self) -> None:
        """Do all that can be done without waiting for a check."""
        while not self.tasks.stopping:
            self._follow_the_journal()
            self._bisect()
            if not (await self._land() or await self._repair() or self._judge_head()):
                self._start_trials()
                return

    def _follow_the_journal(self) -> None:
        queued = {step.key: step for step in self.session.at.queued}
        for entry in list(self.entries):
            if queued.get(entry.step.key) == entry.step:
                del queued[entry.step.key]
            else:
                self._abandon(entry.trial)
                self.entries.remove(entry)
        self.entries += map(Entry, queued.values())

    def _abandon(self, trial: Trial | None) -> None:
        if trial:
            trial.handle.stop()
            for member in trial.members:
                member.trial = None

    def _bisect(self) -> None:
        for entry in self.entries[:WINDOW]:
            if entry.failure and entry.trial and len(members := entry.trial.members) > 1:
                for member in members:
                    member.group_size, member.trial = math.ceil(len(members) / 2), None

    async def _repair(self) -> bool:
        at, rebuilt = self.session.at, False
        parent = at.run.tip
        for entry in self.entries[:WINDOW]:
            if not entry.candidate or entry.candidate.parent != parent:
                self._abandon(entry.trial)
                entry.candidate = await blocking(build, self.session.repo.committer, at, entry.step, parent)
                rebuilt = True
            if entry.healthy:
                parent = entry.candidate.commit
        return rebuilt

    async def _land(self) -> bool:
        run, landings = self.session.run, []
        proof, parent = run.proof, run.tip
        for entry in self.entries:
            outcome = entry.trial and entry.trial.outcome
            if not (outcome and entry.healthy and entry.candidate and entry.candidate.parent == parent):
                break
            if not set(outcome.still_red) <= set(proof.excused):  # work ahead has made that check binding since
                self._abandon(entry.trial)
                break
            proof, parent = replace(outcome.proof, excused=outcome.still_red), entry.candidate.commit
            landings.append(Landing(*entry.step.key, parent, outcome.remarks[parent]))
        if not landings:
            return False
        async with self.tasks.turn:  # no person's report may come between the intent and its outcome
            if any(entry.step not in self.session.at.queued for entry in self.entries[: len(landings)]):
                return True
            self.session.report(Advancing(landings=tuple(landings), proof=proof))
            await blocking(branch.advance, self.session.repo, self.session.journal.state)
            self.session.report(Advanced())
        return True

    def _judge_head(self) -> bool:
        """A conflict or a failure counts only once nothing is ahead of it, and a failure only the second time."""
        head = self.entries[0] if self.entries else None
        if not (head and head.candidate):
            return False
        stage, unit = head.step.key
        if head.candidate.conflicts:
            output = f"It conflicts with work that has landed since, in {', '.join(head.candidate.conflicts[:20])}."
            self.session.report(Bounced(stage=stage, unit=unit, cause="conflict", output=output))
            return True
        if not (head.failure and head.trial):
            return False
        if not head.trial.rerun:
            if self._free > 0:
                self._start(Trial([head], rerun=True))
            return False
        self.tasks.require_room()
        output, flagged = head.failure.failure, head.failure.flagged
        self.session.report(
            Bounced(stage=stage, unit=unit, cause="tests" if flagged else "check", output=output, flagged=flagged)
        )
        return True

    def _start_trials(self) -> None:
        while self._free > 0 and (waiting := list(self._waiting())):
            size = min(math.ceil(len(waiting) / self._free), waiting[0].group_size)
            self._start(Trial(waiting[:size]))

    def _waiting(self) -> Iterator[Entry]:
        """The first unbroken run of candidates that nobody is checking."""
        found = False
        for entry in self.entries[:WINDOW]:
            if entry.healthy and not entry.trial:
                found = True
                yield entry
            elif found:
                return

    def _start(self, trial: Trial) -> None:
        at, group = self.session.at, [member.candidate for member in trial.members if member.candidate]
        for member in trial.members:
            member.trial = trial
        self.trials.add(trial)

        def finish(outcome: Outcome) -> None:
            self.trials.remove(trial)
            trial.outcome = None if trial.handle.stopped else outcome

        self.tasks.start(trial.handle, lambda: try_out(self.session, at, self.checker, group, trial.handle), finish)
