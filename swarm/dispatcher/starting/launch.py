"""From a command line to a run: a new one, or the one that the same command began before."""

import os
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

from filelock import FileLock

from swarm.catalog.cache import load_compiled
from swarm.config import Config
from swarm.dispatcher.session import CURRENT, JOURNAL, Session, current_run, exists
from swarm.dispatcher.starting.planning import detected_proof, with_known_kinds
from swarm.dispatcher.starting.repository import find_base
from swarm.engine.graph import PLAN_SCOPE, Depth, Graph
from swarm.engine.position import Position
from swarm.engine.reports import Began, Evidence, Replanned, Report, Reshape
from swarm.engine.state import Event, Options, Proof, Run, State, apply
from swarm.engine.transitions import transition
from swarm.engine.units import Unit
from swarm.errors import BadInput, unknown
from swarm.files import remove, write_whole
from swarm.git import Repo
from swarm.journal import Journal
from swarm.plans import Plan
from swarm.text import digest, slug
from swarm.toolchains import is_new_project

REVIEWER = "architecture-reviewer"


@dataclass(frozen=True)
class Request:
    plan: Plan | None = None
    path: str = ""  # the plan's
    intent: str = ""
    scope: str | None = None
    depth: Depth | None = None
    autonomous: bool = False
    options: Options = field(default_factory=Options)
    base: str | None = None
    new: bool = False
    review: bool = False
    allow_red_base: bool = False
    no_check: bool = False
    conducted: bool = False


@dataclass(frozen=True)
class Launch:
    """A run that is about to be dispatched. Making one changes nothing, so a dry run stops here."""

    repo: Repo
    graph: Graph
    state: State
    began: Began
    before: tuple[Report, ...] = ()
    session: Session | None = None  # if it exists already
    key: str = ""  # what the same command would find it by
    follows: str = ""  # the run that the key named until now
    notes: tuple[str, ...] = ()

    @property
    def at(self) -> Position:
        """The run as it will be once it has begun."""
        state = self.state
        for report in (self.began, *self.before):
            state = reduce(apply, transition(self.graph, state, report, Evidence()), state)
        return Position(self.graph, state)

    def open(self) -> Session:
        repo, session = self.repo, self.session
        if session is None:
            with FileLock(repo.home / "lock"):
                # The same command, typed twice at once, must meet itself.
                session = _known(repo, self.key)
                if session is None or session.run.id == self.follows:
                    session = self._create()
                if self.key:
                    write_whole(repo.home / "known" / self.key, session.run.id.encode())
        if not session.run.single:
            write_whole(repo.git_dir / CURRENT, session.run.id.encode())
        return session

    def _create(self) -> Session:
        run, folder = self.state.run, self.repo.home / "runs" / self.state.run.id
        folder.mkdir(parents=True, mode=0o700)
        created = Event("created", run.plan or run.intent, run=run, units=self.state.units)
        carried = [Event("carried", "merged by an earlier run", step) for step in self.state.steps.values()]
        Journal.create(folder / JOURNAL, self.graph, [created, *carried]).close()
        return Session(self.repo, run.id)


def discard(session: Session, former: str) -> None:
    """Take back a run in which nothing happened, so that the next try starts from the mended base."""
    run, repo = session.run, session.repo
    session.journal.close()
    repo.git.attempt("update-ref", "-d", f"refs/heads/{run.branch}", run.base)
    session.record.remove_view()
    remove(session.folder)
    if current_run(repo) == run.id:
        write_whole(repo.git_dir / CURRENT, former.encode())


def prepare(repo: Repo, config: Config, request: Request) -> Launch:
    key = digest(f"{repo.checkout}\n{request.path}\n{request.intent}")[:24]
    known = _known(repo, key)
    earlier = None if request.new else known
    if earlier:
        replanned = request.plan and request.plan.units != earlier.journal.state.units
        if not (replanned and _is_over(earlier)):
            return resume(earlier, config, request)
    compiled = load_compiled(repo.checkout)
    graph = _with_reviewer(compiled.graph) if request.plan and (request.review or config.review) else compiled.graph
    if request.scope and request.scope not in graph.intent_scopes:
        raise unknown("scope", request.scope, graph.intent_scopes)
    units = with_known_kinds(request.plan.units, graph, request.path) if request.plan else ()
    launch = new_run(repo, config, graph, request, units, scope=PLAN_SCOPE if request.plan else request.scope or "")
    landed = (step for step in earlier.at.all_steps() if step.state == "done") if earlier else ()
    tasks = {unit.name: unit.task_digest for unit in units}
    carried = {step.key: replace(step, calls=(), commits=()) for step in landed if tasks.get(step.unit) == step.task}
    state, follows = replace(launch.state, steps=carried), known.run.id if known else ""
    return replace(launch, key=key, follows=follows, state=state, notes=tuple(compiled.warnings))


def new_run(repo: Repo, config: Config, graph: Graph, request: Request, units: tuple[Unit, ...], scope: str) -> Launch:
    base = find_base(repo, request.base)
    new = is_new_project(base.files)
    title = Path(request.path).stem if request.plan else request.intent or scope
    run = Run(
        id=f"{slug(title, 28) or 'run'}-{os.urandom(2).hex()}",
        checkout=str(repo.checkout),
        base=base.commit,
        tip=base.commit,
        target=base.branch,
        intent=request.intent,
        plan=request.path,
        scope=scope,
        depth=request.depth,
        brownfield=not new,
        new_project=new,
        autonomy="autonomous" if request.autonomous else None,
        conducted=request.conducted,
    )
    if exists(repo, run.id):
        return new_run(repo, config, graph, request, units, scope)
    proof = _given_proof(config, request, Proof())
    proof = proof if new else detected_proof(repo.git, base.commit, proof, base.files)
    return _unless_unchecked(Launch(repo, graph, State(run, units), _began(config, request, run, proof)))


def resume(session: Session, config: Config, request: Request) -> Launch:
    run, repo = session.run, session.repo
    if request.base and repo.git.commit_of(request.base) != run.base:
        raise BadInput(f"The run {run.id} began from another commit.", "Pass --new to start afresh from that base.")
    if request.review and not any(stage.reviewer for stage in session.at.route.stages.values()):
        raise BadInput(f"The run {run.id} began without --review.", "Pass --new to start afresh with it.")
    before: list[Report] = []
    if request.plan:
        before.append(Replanned(units=with_known_kinds(request.plan.units, session.graph, request.path)))
    if request.scope or request.depth or request.autonomous:
        scope = request.scope if request.scope != run.scope else None
        before.append(Reshape(scope=scope, depth=request.depth, autonomy="autonomous" if request.autonomous else None))
    proof = _given_proof(config, request, run.proof)
    proof = proof if run.new_project else detected_proof(repo.git, run.tip, proof)
    if (proof.setup, proof.checks) != (run.proof.setup, run.proof.checks):
        proof = replace(proof, base_checked=False)
    began = _began(config, request, run, proof)
    head = repo.git.commit_of(f"refs/heads/{run.target}") if run.target else ""
    moved = head and not run.merged and not repo.git.is_ancestor(head, run.tip)
    notes = (f"{run.target} has moved since this run began. `swarm land` merges the two; --new starts from there.",)
    launch = Launch(repo, session.graph, session.journal.state, began, tuple(before), session)
    return _unless_unchecked(replace(launch, notes=notes if moved else ()))


def _known(repo: Repo, key: str) -> Session | None:
    pointer = repo.home / "known" / key
    run_id = pointer.read_text() if pointer.is_file() else ""
    return Session(repo, run_id) if run_id and exists(repo, run_id) else None


def _is_over(session: Session) -> bool:
    """Done, and merged by swarm or by hand."""
    run, git = session.run, session.repo.git
    if not session.at.done:
        return False
    if run.merged == run.tip:
        return True
    target = git.commit_of(f"refs/heads/{run.target}" if run.target else "HEAD")
    return bool(target) and git.is_ancestor(run.tip, target)


def _with_reviewer(graph: Graph) -> Graph:
    reviewed = {
        slug: stage.model_copy(update={"reviewer": stage.reviewer or REVIEWER})
        for slug, stage in graph.stages.items()
        if slug in graph.scopes[PLAN_SCOPE].stages
    }
    return graph.model_copy(update={"stages": graph.stages | reviewed})


def _given_proof(config: Config, request: Request, pinned: Proof) -> Proof:
    """swarm.toml comes first, then the plan, then what the run has pinned."""
    plan = request.plan or Plan((), "")
    setup = next((s for s in (config.setup, plan.setup, pinned.setup) if s is not None), None)
    given = next((c for c in (config.checks, plan.checks) if c is not None), None)
    checks = () if request.no_check else tuple(filter(str.strip, pinned.checks if given is None else given))
    return replace(
        pinned,
        setup=setup,
        checks=checks,
        excused=tuple(command for command in pinned.excused if command in checks),
        optional=request.no_check or (pinned.optional and not checks),
        detects=given is None and not request.no_check and not pinned.optional,
        allow_red=request.allow_red_base or pinned.allow_red,
    )


def _began(config: Config, request: Request, run: Run, proof: Proof) -> Began:
    asked, kept = request.options, run.options
    options = Options(asked.harness or kept.harness, asked.jobs or kept.jobs, asked.cluster or kept.cluster)
    limits = {"attempts": config.attempts, "conflicts": config.conflicts, "jobs": config.jobs}
    return Began(conducted=request.conducted, options=options, proof=proof, **limits)


def _unless_unchecked(launch: Launch) -> Launch:
    at = launch.at
    proof, units = at.run.proof, at.state.units
    self_checked = bool(units) and all(unit.check for unit in units)
    detected_later = at.run.new_project and proof.detects
    if at.writes_source and not (proof.checks or proof.optional or self_checked or detected_later):
        raise BadInput(
            "There is no check: none was given, and none could be detected.",
            'Add `checks = ["COMMAND"]` to swarm.toml, or pass --no-check for a result that is unverified.',
        )
    return launch
