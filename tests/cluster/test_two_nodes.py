"""What only a cluster has: other machines, which may differ from this one and may be lost."""

import pytest

from tests.cluster.rig import NETWORK, give_token
from tests.cluster.support import LINGERS, OFTEN, checkpointed, files_in, finishes, landings, logs, side_refs
from tests.kit import CHECK, WRITE, eventually

pytestmark = pytest.mark.real


def test_labels_place_slots_and_the_nodes_share_no_disk(remote):
    small, large = remote.cluster.nodes
    slots = {"work": {"labels": {"size": "small"}}, "check": {"cpu": 2, "labels": {"size": "large"}}}
    apart = f"test ! -e {remote.repo}/.git && test ! -e {small.disk} && test ! -e {large.disk}"
    remote.create(slots=slots, checks=[CHECK, f"grep -x {large.ip} /mnt/name && {apart}"])
    remote.swarm("run", remote.plan({"a": f"{apart} && cat /mnt/name > a.txt"}))
    assert remote.landed("a.txt") == small.ip


def test_agents_and_checks_take_turns_where_only_one_slot_fits(remote):
    whole_node = {"cpu": 3, "labels": {"size": "small"}}
    remote.create(jobs=2, slots={"work": whole_node, "check": whole_node})
    remote.swarm("run", remote.plan({"a": WRITE, "b": WRITE}))
    assert sorted(landings(remote)) == ["a", "b"]


def test_agents_get_the_variables_that_are_sent_and_nothing_of_rays(remote):
    remote.env |= {"OPENAI_API_KEY": "sent-0123456789", "MISTRAL_API_KEY": "kept-0123456789"}
    remote.create(slots={"send_env": ["OPENAI_API_KEY"]})
    script = f'env > "$BOX/env"; test -e ~/.ray/auth_token || exit 1; cat ~/.ray/auth_token > "$BOX/token"; {WRITE}'
    remote.swarm("run", remote.plan({"a": script}))
    seen = (remote.box / "env").read_text()
    assert "OPENAI_API_KEY=sent-0123456789" in seen
    assert not [word for word in ("kept-0123456789", "RAY_", NETWORK, remote.cluster.token) if word in seen]
    assert (remote.box / "token").read_text() == ""


def test_the_harness_belongs_to_the_nodes(remote):
    small, large = remote.cluster.nodes
    name = f"agent-{remote.root.name}"
    remote.create(command=[name], cluster=None)
    command = ("run", remote.plan({"a": WRITE}), "--cluster", f"ray://{NETWORK}.1:10001")

    def install(node):
        (node.disk / "bin" / name).write_text(f"#!/bin/sh\nexec sh {remote.box}/agent.sh {remote.box}\n")
        (node.disk / "bin" / name).chmod(0o755)

    install(small)
    refusal = remote.swarm(*command, exits=2).stderr
    assert f"node {large.ip}" in refusal and name in refusal and f"node {small.ip}" not in refusal
    assert not list(remote.repo.glob(".git/swarm/runs/*"))
    report = remote.swarm("doctor", "--cluster", f"{NETWORK}.1:6379", exits=2).stdout.splitlines()
    assert [line.startswith("ok") for line in report if "node 1" in line and name in line] == [True, False]

    install(large)
    remote.swarm(*command)
    assert landings(remote) == ["a"]


def test_a_wrong_token_and_a_slot_that_fits_nowhere_are_refused(remote):
    remote.create(slots={"wait": "1s", "check": {"labels": {"size": "huge"}}})
    plan = remote.plan({"a": WRITE})
    assert "no room for a check slot (1 CPU, 1 GB, size=huge)" in remote.swarm("run", plan, exits=2).stderr
    give_token(remote.home, "0" * 64)
    assert "token" in remote.swarm("run", plan, exits=2).stderr
    assert not remote.briefs("a")


def test_a_lost_node_costs_no_attempt_and_its_late_work_never_lands(remote):
    remote.create(attempts=1, slots={"checkpoint": "4s"})
    holds_the_run = {"script": f"await end; {WRITE}", "depends_on": ["a"]}
    running = remote.start("run", remote.plan({"a": LINGERS, "b": holds_the_run}))
    node = checkpointed(remote, "a")
    node.cut_off()
    remote.mark("a.go")
    remote.wait_for("a.wrote")
    node.kill()
    eventually(lambda: remote.briefs("b"), "the unit to land from the other node")
    remote.cluster.heal()
    remote.mark("end")
    finishes(remote, running)

    assert landings(remote) == ["b", "a"]
    assert remote.landed("a.second") != node.ip
    assert "a.late" not in remote.landed_files()
    assert ["a.late" in files_in(remote, ref) for ref in side_refs(remote)] == [True]
    assert "a.late" not in files_in(remote, remote.status()["units"]["a"]["ref"] or remote.branch)


def test_a_check_lost_with_its_node_runs_again_and_is_not_flaky(remote):
    box = remote.box
    hangs_once = f"test ! -e a.txt || test -s {box}/at || {{ cat /mnt/name > {box}/at; : > {box}/began; sleep 600; }}"
    remote.create(attempts=1, checks=[hangs_once], slots=OFTEN)
    running = remote.start("run", remote.plan({"a": WRITE}))
    remote.wait_for("began")
    remote.cluster.node_at((box / "at").read_text()).kill()

    assert "flaky" not in finishes(remote, running).lower()
    assert landings(remote) == ["a"]
    assert len(remote.briefs("a")) == 1
    assert "the check runs again" in logs(remote)
