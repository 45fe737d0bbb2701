"""The run's branch. It moves only from the tip that the journal knows, to a commit that the journal announced."""

from swarm.dispatcher.session import Session
from swarm.engine.reports import Advanced, Advancing
from swarm.engine.state import State
from swarm.errors import SwarmError
from swarm.git import Repo, remove_ref_lock


def advance(repo: Repo, state: State) -> None:
    run, git = state.run, repo.git
    if repo.is_rebasing(run.branch):
        raise SwarmError(f"{run.branch} is being rebased, so it can't move.", "Abort that rebase, then `swarm run`.")
    if tree := git.checked_out_in(run.branch):
        raise SwarmError(
            f"{run.branch} is checked out in {tree}, so it can't move.",
            "Switch that checkout to another branch (or `git switch --detach`), then `swarm run`.",
        )
    git.set_refs(f"update refs/heads/{run.branch} {run.landing[-1].commit} {run.tip}", *_step_updates(state))


def _step_updates(state: State) -> list[str]:
    """The commands that point each landing step's ref at its commit."""
    run = state.run
    return [f"update {run.ref(state.steps[one.stage, one.unit].id)} {one.commit}" for one in run.landing]


def reconcile(session: Session) -> None:
    """Bring the journal and the branch back together after a crash."""
    run, git, common = session.run, session.repo.git, session.repo.common_dir
    # Only the run's dispatcher writes these refs, so their locks were left by a git that was killed.
    remove_ref_lock(common, f"refs/heads/{run.branch}")
    for lock in (common / run.ref("")).glob("*.lock"):
        lock.unlink(missing_ok=True)
    actual = git.commit_of(f"refs/heads/{run.branch}")
    if run.landing and actual == run.landing[-1].commit:
        git.set_refs(*_step_updates(session.journal.state))
        session.report(Advanced())
    elif run.landing:
        session.report(Advancing(landings=()))
    if not actual and (session.at.writes_source or not run.single):
        git.set_refs(f"create refs/heads/{run.branch} {run.tip}")
    else:
        require_untouched(session, actual)


def require_untouched(session: Session, actual: str) -> None:
    run = session.run
    if actual and actual != run.tip:
        raise SwarmError(
            f"{run.branch} is at {actual[:10]}, where swarm did not put it, so nothing vouches for it.",
            f"Keep that commit with `git branch NAME {actual[:10]}`, put the branch back with "
            f"`git branch -f {run.branch} {run.tip[:10]}`, then `swarm run`.",
        )
