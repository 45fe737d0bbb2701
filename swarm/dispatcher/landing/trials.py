"""What candidates must pass to land: the checks, and the tests as they were before each one's change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from swarm.dispatcher.landing.candidates import Candidate
from swarm.dispatcher.landing.checker import Checker, Verdict
from swarm.dispatcher.landing.old_tests import OldTests, old_tests
from swarm.dispatcher.session import Session
from swarm.dispatcher.starting.planning import detected_proof
from swarm.engine.assignments import may_change, own_checks
from swarm.engine.position import Position
from swarm.engine.state import Proof, Remark
from swarm.git import GITLINK, FileChange, Git
from swarm.text import one_line, printable
from swarm.workers.process import Handle

_NO_CHECK = "No way to check this project was found. Add the usual manifest, and a test that its usual runner finds."


@dataclass(frozen=True)
class Outcome:
    failure: str = ""
    flagged: dict[str, str] = field(default_factory=dict)  # if the failure is the old tests': the edits to them
    still_red: tuple[str, ...] = ()
    remarks: dict[str, tuple[Remark, ...]] = field(default_factory=dict)  # by commit
    proof: Proof = field(default_factory=Proof)


def try_out(session: Session, at: Position, checker: Checker, group: list[Candidate], handle: Handle) -> Outcome:
    """Check a run of candidates at its last commit, with every member's own checks and old tests."""
    git, last, proof = session.repo.git, group[-1], at.run.proof
    log = session.log_of(f"{last.step.id}.checks")
    own = [command for member in group for command in own_checks(at, member.step)]
    if at.run.new_project:
        proof = detected_proof(git, last.commit, proof)
        if not (proof.checks or own or proof.optional):
            return Outcome(_NO_CHECK)
    # A unit's own check binds even if the same command was red on the base.
    binding = replace(proof, excused=tuple(command for command in proof.excused if command not in own))
    commands = (*checker.project_checks(proof), *own)
    verdict = checker.once(last.commit, last.tree, binding, commands, handle, log, since=group[0].parent)
    if verdict.failure:
        return Outcome(f"A check failed on this work, merged with what had landed:\n{verdict.failure}")
    remarks = {member.commit: _flaky(verdict) if member is last else () for member in group}
    earlier = _EarlierTests(session, at, checker, proof, handle)
    for member, judge in (*((member, earlier.of_unit) for member in group), (last, earlier.of_run)):
        if not (member.step.reverting or at.run.new_project):
            outcome = judge(member)
            if outcome.failure:
                return outcome
            remarks[member.commit] += outcome.remarks.get(member.commit, ())
    return Outcome(still_red=tuple(verdict.red), remarks=remarks, proof=proof)


def _flaky(verdict: Verdict) -> tuple[Remark, ...]:
    return tuple(
        Remark(f"Flaky: `{check}` failed, then passed on the same commit.", "flaky") for check in verdict.flaky
    )


@dataclass(frozen=True)
class _EarlierTests:
    session: Session
    at: Position
    checker: Checker
    proof: Proof
    handle: Handle

    def of_unit(self, member: Candidate) -> Outcome:
        """The tests as they were before this candidate."""

        def is_accepted(path: str) -> bool:
            blob = member.step.accepted.get(f"tests:{printable(path)}")
            return bool(blob) and blob == self._version(member, path)

        rule, verdict = self._check(member, member.parent, is_accepted, may_change(self.at, member.step))
        listed = _listed((*rule.edited, *rule.deleted))
        if rule.deleted:
            return self._failure(member, rule, f"It deletes existing tests: {_listed(rule.deleted)}.")
        if rule.settings:
            cause = f"It changes swarm's own settings, which later runs would trust: {_listed(rule.settings)}."
            return self._failure(member, rule, cause)
        if verdict.failure:
            return self._failure(
                member, rule, f"It changes {listed}, and the tests as they were fail:\n{verdict.failure}"
            )
        remarks = [f"Changed tests: {listed}. They also pass as they were."] if listed else []
        remarks += [f"Changed how tests are run: {printable(path)}." for path in rule.runners]
        return Outcome(remarks={member.commit: (*(Remark(text, "tests") for text in remarks), *_flaky(verdict))})

    def of_run(self, member: Candidate) -> Outcome:
        """The tests as the run found them. Otherwise one unit could drop a test, and the next break what it guarded."""
        at = self.at
        if not at.run.brownfield or member.parent == at.run.base:
            return Outcome()
        steps = [step for step in at.state.steps.values() if step.commits or step.state == "queued"]
        accepted = {key for step in steps for key in step.accepted}
        patterns = [pattern for step in steps if at.find(*step.key) for pattern in may_change(at, step)]
        rule, verdict = self._check(member, at.run.base, lambda path: f"tests:{printable(path)}" in accepted, patterns)
        if not verdict.failure:
            return Outcome()
        cause = f"This run has changed {_listed(rule.edited)}, and with this work the tests as it found them fail"
        return self._failure(member, rule, f"{cause}:\n{verdict.failure}")

    def _check(
        self, member: Candidate, since: str, is_accepted: Callable[[str], bool], patterns: Sequence[str]
    ) -> tuple[OldTests, Verdict]:
        git = self.session.repo.committer
        changes = {change.path: change for change in git.changes(since, member.commit) if change.mode != GITLINK}
        rule = old_tests(
            {path: change.status for path, change in changes.items() if not is_accepted(path)},
            patterns,
            lambda path: git.read(since, path),
            lambda path: git.read(member.commit, path),
        )
        if not rule.undo:
            return rule, Verdict()
        tree = _with_contents(git, member.tree, rule.undo, changes)
        commit = git.commit(tree, [member.parent], "The same, with the tests as they were")
        log = self.session.log_of(f"{member.step.id}.checks")
        return rule, self.checker.once(commit, tree, self.proof, self.proof.checks, self.handle, log)

    def _version(self, member: Candidate, path: str) -> str:
        """As the agent left it, which a merge with other work doesn't change."""
        return (self.session.repo.git.entry(member.step.work, path) or ("", "deleted"))[1]

    def _failure(self, member: Candidate, rule: OldTests, text: str) -> Outcome:
        flagged = (*rule.edited, *rule.deleted, *rule.settings)
        return Outcome(text, {printable(path): self._version(member, path) for path in flagged})


def _listed(paths: Sequence[str]) -> str:
    return one_line(", ".join(sorted(paths)), 600)


def _with_contents(git: Git, tree: str, contents: Mapping[str, bytes | None], changes: Mapping[str, FileChange]) -> str:
    """The tree with these files rewritten in their old modes, or removed."""
    entries: dict[str, tuple[str, str] | None] = dict.fromkeys(contents)
    for path, content in contents.items():
        if content is not None:
            mode = "100644" if changes[path].status == "A" else changes[path].old_mode
            entries[path] = mode, git("hash-object", "-w", "--stdin", stdin=content)
    return git.with_files(tree, entries)
