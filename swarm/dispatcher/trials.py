"""What candidates must pass to land: the checks, and the tests as they were before each one's change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from swarm.dispatcher.candidates import Candidate
from swarm.dispatcher.checker import Checker, Verdict
from swarm.dispatcher.old_tests import old_tests
from swarm.dispatcher.planning import detected_proof
from swarm.dispatcher.session import Session
from swarm.engine.assignments import may_change, own_checks
from swarm.engine.position import Position
from swarm.engine.state import Proof
from swarm.git import GITLINK, FileChange, Git
from swarm.text import one_line, printable
from swarm.workers.process import Handle

_NO_CHECK = "No way to check this project was found. Add the usual manifest, and a test that its usual runner finds."


@dataclass(frozen=True)
class Outcome:
    failure: str = ""
    flagged: dict[str, str] = field(default_factory=dict)  # if the failure is the old tests': the edits to them
    still_red: tuple[str, ...] = ()
    remarks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by commit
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
    remarks = {}
    for member in group:
        outcome = _as_tests_were(session, at, checker, member, proof, handle)
        if outcome.failure:
            return outcome
        remarks[member.commit] = outcome.remarks.get(member.commit, ())
    remarks[last.commit] += _flaky(verdict)
    return Outcome(still_red=tuple(verdict.red), remarks=remarks, proof=proof)


def _flaky(verdict: Verdict) -> tuple[str, ...]:
    return tuple(f"Flaky: `{command}` failed, then passed on the same commit." for command in verdict.flaky)


def _as_tests_were(
    session: Session, at: Position, checker: Checker, member: Candidate, proof: Proof, handle: Handle
) -> Outcome:
    git, step = session.repo.committer, member.step
    if step.reverting or at.run.new_project:
        return Outcome()
    changes = {change.path: change for change in git.changes(member.parent, member.commit)}

    def version(path: str) -> str:
        """As the agent left it, which a merge with other work doesn't change."""
        return (git.entry(step.work, path) or ("", "deleted"))[1]

    allowed = {p for p in changes if (blob := step.accepted.get(f"tests:{printable(p)}")) and blob == version(p)}
    rule = old_tests(
        {path: change.status for path, change in changes.items() if path not in allowed and change.mode != GITLINK},
        may_change(at, step),
        lambda path: git.read(member.parent, path),
        lambda path: git.read(member.commit, path),
    )
    edits = sorted({*rule.edited, *rule.deleted})
    listed = one_line(", ".join(edits), 600)
    failure, verdict = "", Verdict()
    if rule.deleted:
        failure = f"It deletes existing tests: {one_line(', '.join(rule.deleted), 600)}."
    elif rule.undo:
        tree = _with_contents(git, member.tree, rule.undo, changes)
        commit = git.commit(tree, [member.parent], "The same, with the tests as they were")
        verdict = checker.once(commit, tree, proof, proof.checks, handle, session.log_of(f"{step.id}.checks"))
        if verdict.failure:
            failure = f"It changes {listed}, and the tests as they were fail:\n{verdict.failure}"
    if failure:
        return Outcome(failure, {printable(path): version(path) for path in edits})
    remarks = [f"Changed tests: {listed}. They also pass as they were."] if edits else []
    remarks += [f"Changed how tests are run: {printable(path)}." for path in rule.runners]
    return Outcome(remarks={member.commit: (*remarks, *_flaky(verdict))})


def _with_contents(git: Git, tree: str, contents: Mapping[str, bytes | None], changes: Mapping[str, FileChange]) -> str:
    """The tree with these files rewritten in their old modes, or removed."""
    entries: dict[str, tuple[str, str] | None] = dict.fromkeys(contents)
    for path, content in contents.items():
        if content is not None:
            mode = "100644" if changes[path].status == "A" else changes[path].old_mode
            entries[path] = mode, git("hash-object", "-w", "--stdin", stdin=content)
    return git.with_files(tree, entries)
