"""Keeps up to `jobs` workers busy with the directives that are ready."""

import time
from collections.abc import Iterator

import anyio.from_thread

from swarm.dispatcher.jobs import Site
from swarm.dispatcher.session import Session
from swarm.dispatcher.staffing.attempts import Result, perform
from swarm.dispatcher.staffing.budget import Ledger, account_of
from swarm.dispatcher.staffing.lease import Lease
from swarm.dispatcher.staffing.providers import Providers
from swarm.dispatcher.tasks import Halt, Tasks
from swarm.engine.decide import decide
from swarm.engine.directives import Assignment, InvokeSwarm
from swarm.engine.reports import Leased, Limited, Refund
from swarm.engine.state import Key, Spend
from swarm.workers.contract import Progress

KILLS_FORGIVEN = 3  # per step and sitting; more suggests that the work itself runs the machine out of memory


class Crew:
    def __init__(self, session: Session, site: Site, tasks: Tasks, harness: str, secrets: tuple[str, ...]) -> None:
        self.session = session
        self.site = site
        self.tasks = tasks
        self.secrets = secrets
        self.providers = Providers(session.config, harness, session.run.paused)
        self.ledger = Ledger(session.config.budget, session.journal.state)
        self.leases: set[Lease] = set()
        self.warming = 0  # slots that are being got ready
        self.halted = ""  # why no more work starts
        self.withheld = ""  # why some work that is ready does not start
        self.awaits_provider = False
        self._clock_zero = time.monotonic() - session.run.seconds
        self._kills: list[Key] = []

    @property
    def jobs(self) -> int:
        return self.session.run.options.jobs or self.session.config.jobs

    @property
    def _free(self) -> int:
        return self.jobs - len(self.leases) - self.warming

    @property
    def _run_seconds(self) -> float:
        """Over all of the run's sittings."""
        return time.monotonic() - self._clock_zero

    def staff(self) -> None:
        self._recall()
        self.withheld, self.awaits_provider = "", False
        if self.providers.seems_broken and not self.leases:
            self._give_up_on_harness()
        # A directive that can't start yet hides those behind it, so each round asks the engine for more.
        extra = 0
        while self._free > 0 and not self.halted and not self.providers.seems_broken:
            passed_over = 0
            for directive in list(self._ready(self._free + extra)):
                if self._free <= 0 or not self._start(directive):
                    passed_over += 1
            if passed_over <= extra:
                return
            extra = 2 * passed_over

    def _ready(self, capacity: int) -> Iterator[Assignment]:
        session = self.session
        facts = session.facts(capacity=capacity)
        self.withheld = self.withheld or next((rules for rules in facts.rules.values() if isinstance(rules, str)), "")
        for directive in decide(session.graph, session.journal.state, facts):
            if isinstance(directive, InvokeSwarm):
                yield from directive.run_stages
            elif isinstance(directive, Assignment):
                yield directive

    def _running(self, account: str = "") -> list[Spend]:
        return [lease.spend(lease.progress.usage) for lease in self.leases if account in ("", lease.account)]

    def _over_budget(self, account: str) -> str:
        run_over = self.ledger.run_over(self._run_seconds, self._running())
        return run_over or self.ledger.unit_over(account, self._running(account))

    def _recall(self) -> None:
        """Stop the workers whose lease a person has ended, or whose budget is spent."""
        at = self.session.at
        run_over = self.ledger.run_over(self._run_seconds, self._running())
        for lease in self.leases:
            step = at.find(*lease.step.key)
            revoked = not step or step.leases.get(lease.directive.agent) != lease.number
            if revoked or run_over or self.ledger.unit_over(lease.account, self._running(lease.account)):
                lease.handle.stop()

    def _start(self, directive: Assignment) -> bool:
        at, agent = self.session.at, directive.agent
        step = at.step(directive.stage, directive.unit or "")
        # A recalled worker must have saved its work before the next one takes it up.
        winding_down = any(
            lease.step.key == step.key and (lease.handle.stopped or lease.directive.agent == agent)
            for lease in self.leases
        )
        if winding_down or (at.run.conducted and not step.delegated) or directive.gate == "unresolved":
            return False
        if over := self._over_budget(account_of(step)):
            self.withheld = over
            return False
        if (cast := self.providers.cast(at, step, agent)) is None:
            self.awaits_provider = True
            return False
        self.tasks.require_room()
        self.session.report(Leased(stage=step.stage, unit=step.unit, agent=agent))
        number = self.session.journal.state.steps[step.key].leases[agent]
        self.providers.started(cast.harness)
        lease = Lease(at, step, directive, number, cast, self.ledger.cost_left(account_of(step)))
        self.leases.add(lease)

        def on_progress(progress: Progress) -> None:
            used, lease.progress = lease.progress.usage, progress
            if progress.usage != used:
                anyio.from_thread.run_sync(self._on_usage, lease)

        self.tasks.start(
            lease.handle,
            lambda: perform(self.session, self.site, lease, self.secrets, on_progress),
            lambda result: self._finish(lease, result),
        )
        return True

    def _on_usage(self, lease: Lease) -> None:
        doubted = lease.cast.harness in self.providers.doubted
        if lease.progress.usage.tokens:
            self.providers.answered(lease.cast.harness, lease.started)
        if doubted or self._over_budget(lease.account):
            self.tasks.wake()

    def _finish(self, lease: Lease, result: Result) -> None:
        self.leases.remove(lease)
        report, call, harness = result.report, result.attempted.result, lease.cast.harness
        self.ledger.add(lease.account, [report.spend] if report.spend else [])
        self.providers.ended(lease.step, call, did_something=bool(result.evidence.files or result.attempted.documents))
        if call.ending == "limit":
            self.session.report(Limited(harness=harness, until=self.providers.limited(harness, call)))
        else:
            self.providers.answered(harness, lease.started)
        if call.ending == "unusable":
            self.halted = f"{harness} can't be used: {report.text}" if result.attempted.called else report.text
        if call.ending == "stopped" and not lease.handle.stopped and not self._over_budget(lease.account):
            self._kills.append(lease.step.key)
            if self._kills.count(lease.step.key) > KILLS_FORGIVEN:
                self.halted = f"The worker of {lease.at.name(lease.step)} keeps being killed. Is memory short?"
        try:
            if report.outcome == "failed" or result.evidence.faults:
                self.tasks.require_room()
        except Halt as full:
            report, self.halted = report.model_copy(update={"outcome": "interrupted"}), str(full)
        self.session.report(report, result.evidence)

    def _give_up_on_harness(self) -> None:
        failures = self.providers.instant_failures
        last = self.session.journal.state.steps[failures[-1]]
        self.halted = f"The harness fails at once, whatever the task. No attempt was spent.\n{last.feedback}"
        self.session.report(Refund(steps=tuple(failures)))
        failures.clear()

    def next_deadline(self) -> float:
        """Seconds until something may change by time alone."""
        caps = self.ledger.caps
        waits = [self.providers.next_opening(self.session.at), caps.time - self._run_seconds]
        if caps.unit_time:
            used = (self.ledger.units[one.account].plus(self._running(one.account)).seconds for one in self.leases)
            waits += [caps.unit_time - seconds for seconds in used]
        return min((wait for wait in waits if wait and wait > 0), default=3600)
