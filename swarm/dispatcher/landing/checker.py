"""Runs checks on commits, never the same one twice on the same tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from swarm.dispatcher.jobs import HOOK, Check, Site
from swarm.engine.state import Proof
from swarm.workers.process import Handle


@dataclass(frozen=True)
class Verdict:
    failure: str = ""  # the output of the check that failed
    command: str = ""
    red: dict[str, str] = field(default_factory=dict)  # excused checks that failed, with their output
    flaky: tuple[str, ...] = ()


class Checker:
    def __init__(self, site: Site, hook: str) -> None:
        self.site = site
        self.hook = hook
        self._passed: set[tuple[str, str]] = set()
        self._failed: set[tuple[str, str]] = set()

    def project_checks(self, proof: Proof) -> tuple[str, ...]:
        return (*proof.checks, HOOK) if self.hook else proof.checks

    def once(
        self, commit: str, tree: str, proof: Proof, commands: Sequence[str], handle: Handle, log: Path, since: str = ""
    ) -> Verdict:
        # The hook goes last, because it may rewrite files, and always, because it looks at the change.
        due = [c for c in dict.fromkeys(commands) if c == HOOK or (tree, c) not in self._passed]
        due.sort(key=lambda command: command == HOOK)
        if not due:
            return Verdict()
        job = Check(commit, proof.setup, tuple(due), proof.excused, self.hook, since)
        checked = self.site.check(job, handle, log)
        self._passed.update((tree, command) for command in checked.passed)
        if not handle.stopped:
            self._failed.update((tree, command) for command in checked.failed)
        flaky = tuple(command for command in checked.passed if (tree, command) in self._failed)
        command = next((command for command in checked.failed if command not in proof.excused), "")
        red = {command: output for command, output in checked.failed.items() if command in proof.excused}
        return Verdict(checked.failed.get(command, ""), command, red, flaky)

    def twice_if_need_be(
        self, commit: str, tree: str, proof: Proof, commands: Sequence[str], handle: Handle, log: Path, since: str = ""
    ) -> Verdict:
        verdict = self.once(commit, tree, proof, commands, handle, log, since)
        if verdict.failure or verdict.red:
            return self.once(commit, tree, proof, commands, handle, log, since)
        return verdict
