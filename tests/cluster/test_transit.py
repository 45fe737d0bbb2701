"""Bundles, checkpoints and leases, with real repositories and no Ray."""

import os

import pytest

from swarm.dispatcher.cluster import bundles
from swarm.dispatcher.cluster.checkpoints import WatchedPool
from swarm.dispatcher.cluster.clone import Clone
from swarm.dispatcher.cluster.leases import Leases
from swarm.dispatcher.cluster.messages import Origin
from swarm.dispatcher.jobs import Furnishing, Start
from swarm.dispatcher.slots.workbench import Workbench
from swarm.errors import SwarmError
from swarm.git import AS_SWARM, Git, GitError
from swarm.workers.process import Handle

REF = "refs/swarm/run/unit"


class Pair:
    """A user's repository with a large file in it, and a node's clone of it."""

    def __init__(self, project, form):
        project.create({"large.txt": os.urandom(100_000).hex()}, init=(f"--object-format={form}",))
        self.project, self.git, self.tip = project, Git(project.repo), project.git("rev-parse", "HEAD")
        self.clone = Clone(Origin("key", "repo", form, {"info/exclude": b""}))
        self.clone.prepare()
        self.leases = Leases(self.git, project.root / "leases")
        self.send(self.tip)

    def send(self, commit):
        bundle = bundles.pack(self.git, [commit], bundles.known(self.git, self.clone.holdings()))
        self.clone.receive([commit], bundle)
        return bundle

    def work(self, text, parent=None):
        git = Git(self.clone.folder, settings=AS_SWARM)
        tree = git.with_files(self.tip, {"work.txt": ("100644", git("hash-object", "-w", "--stdin", stdin=text))})
        return self.clone.parcel(git.commit(tree, [parent or self.tip], "Work"), [self.tip])


@pytest.fixture(params=["sha1", "sha256"])
def pair(project, monkeypatch, request):
    monkeypatch.setenv("XDG_STATE_HOME", str(project.root / "state"))
    return Pair(project, request.param)


@pytest.mark.parametrize("files", [1, 2 * bundles.FEW_OBJECTS])
def test_a_bundle_holds_only_what_is_new_and_git_reads_it(pair, files):
    for number in range(files):
        pair.project.write(f"new/{number}", str(number))
    pair.project.commit("More")
    commit = pair.project.git("rev-parse", "HEAD")
    bundle = pair.send(commit)
    assert len(bundle) < 20_000
    assert pair.clone.git.files(commit) == pair.git.files(commit)
    (pair.project.root / "sent").write_bytes(bundle)
    pair.project.git("bundle", "verify", str(pair.project.root / "sent"))


def test_work_that_is_incomplete_is_not_taken(pair):
    first = pair.work(b"1")
    with pytest.raises(GitError):
        bundles.unpack(pair.git, bundles.pack(pair.clone.git, [pair.work(b"2", first.commit).commit], [first.commit]))


@pytest.mark.parametrize("ending", ["lost", "granted anew", "moved by a person"])
def test_only_a_current_lease_moves_the_ref(pair, ending):
    grant, early, late = pair.leases.grant(REF, (pair.tip,)), pair.work(b"early"), pair.work(b"late")
    assert pair.leases.save(grant, early)
    assert pair.git.commit_of(REF) == early.commit
    if ending == "lost":
        pair.leases.expire(grant)
    elif ending == "granted anew":
        pair.leases.grant(REF, (pair.tip, early.commit))
    else:
        pair.git("update-ref", REF, pair.tip)
    before = pair.git.commit_of(REF)
    assert not pair.leases.save(grant, late)
    assert (pair.git.commit_of(REF), pair.git.commit_of(grant.side_ref)) == (before, late.commit)


def test_work_on_another_parent_is_refused_and_kept(pair):
    grant, astray = pair.leases.grant(REF, (pair.tip,)), pair.work(b"2", parent=pair.work(b"1").commit)
    with pytest.raises(SwarmError, match="does not begin at"):
        pair.leases.save(grant, astray)
    assert (pair.git.commit_of(REF), pair.git.commit_of(grant.side_ref)) == ("", astray.commit)


def test_a_checkpoint_leaves_no_trace_and_takes_no_copied_file(pair):
    root, pool = pair.project.root, WatchedPool(pair.clone.repo)
    (root / "key").write_text("private")
    furnishing = Furnishing("run", "record", sandbox=False, timeout=60, copies={"key.txt": root / "key"})
    with pool.take("work") as slot:
        Workbench(slot, furnishing, Handle(), root / "log").open(Start(REF, pair.tip), {})
        (slot.tree / "new.txt").write_text("new")
        (slot.tree / "lib.sh").unlink()
        pair.project.git("init", "-q", str(slot.tree / "inner"))
        before = slot.git("status", "--porcelain"), slot.worktree.stamp
        commit = pool.checkpoint(root / "index")
        assert (slot.git("status", "--porcelain"), slot.worktree.stamp) == before
        assert (slot.tree / "inner/.git").is_dir()
    assert {(c.path, c.status) for c in pair.clone.git.changes(pair.tip, commit)} == {("new.txt", "A"), ("lib.sh", "D")}
    assert pool.checkpoint(root / "index") == ""
