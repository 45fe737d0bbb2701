"""`swarm clean`: removes swarm's own worktrees and spent refs, and never the only copy of any work."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swarm.dispatcher.conducting import workspaces
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session, all_runs
from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.slots.slot import Slot
from swarm.errors import SwarmError
from swarm.git import Repo
from swarm.text import one_line


@dataclass(frozen=True)
class Item:
    name: str
    size: int
    kept_because: str = ""  # empty if it is removed


def clean(repo: Repo, *, dry_run: bool) -> Iterator[Item]:
    sessions = []
    for run_id in all_runs(repo):
        try:
            sessions.append(Session(repo, run_id))
        except SwarmError as error:
            yield Item(f"run {run_id}", _size(repo.home / "runs" / run_id), error.message)
    if not dry_run:
        for session in sessions:
            workspaces.release_unused(session)
    pool = Pool(repo)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield from threads.map(lambda slot: _worktree(slot, dry_run), pool.slots())
    if not dry_run:
        pool.forget_absent()
    for session in sessions:
        yield from _refs(session, dry_run)
        yield Item(f"run {session.run.id}", _size(session.folder), "its journal and logs")


def _worktree(slot: Slot, dry_run: bool) -> Item:
    with slot.locked() as ours:
        size, owner = _size(slot.folder), slot.state.owner
        if not ours:
            kept_because = "in use"
        elif owner and owner.held:
            kept_because = f"lent to a conductor or a person by the run {owner.run}"
        elif slot.stranded:
            kept_because = "unsaved work of a repository that was moved or deleted"
        else:
            kept_because = "" if dry_run else _remove(slot)
        return Item(str(slot.tree), size, kept_because)


def _remove(slot: Slot) -> str:
    """Says why not, if it is kept."""
    try:
        slot.salvage()
        slot.destroy()
    except (SwarmError, OSError) as error:
        return one_line(str(error), 600)
    return ""


def _refs(session: Session, dry_run: bool) -> Iterator[Item]:
    git, run = session.repo.git, session.run
    listing = ("for-each-ref", "--format=%(objectname) %(refname)", run.ref(""))
    spent = git(*listing, f"--merged={run.tip}").splitlines()
    if spent and run.merged == run.tip and not dry_run and not control.is_live(session):
        git.set_refs(*(f"delete {line.split()[1]} {line.split()[0]}" for line in spent))
    for commit, ref in map(str.split, git(*listing, f"--no-merged={run.tip}").splitlines()):
        documents = ref == run.ref("documents")
        if documents or git.changes(f"{commit}^", commit) or git.commit_of(f"{commit}^2"):
            size = int(git("rev-list", "--disk-usage", "--objects", commit, f"^{run.tip}"))
            yield Item(ref, size, "versions of the documents" if documents else "work that has not landed")
    if run.tip != run.base and git.commit_of(f"refs/heads/{run.branch}"):
        size = int(git("rev-list", "--disk-usage", "--objects", run.tip, f"^{run.base}"))
        merged = "merged, so yours to delete" if run.merged == run.tip else "landed work that is not merged yet"
        yield Item(f"branch {run.branch}", size, merged)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total
