"""Sixty units on three nodes, through each kind of failure. SWARM_TEST_THREE_NODES=1 switches these on."""

import pytest

from tests.cluster.rig import Cluster, ClusterProject
from tests.cluster.support import LINGERS, OFTEN, checkpointed, files_in, finishes, landings, side_refs
from tests.kit import eventually

pytestmark = pytest.mark.real

NODE = (3, "")
UNITS = [f"u{number:02}" for number in range(60)]


@pytest.fixture(scope="module")
def three_nodes():
    with Cluster() as cluster:
        yield cluster.start(NODE, NODE, NODE)


@pytest.fixture
def project(tmp_path, three_nodes):
    three_nodes.heal()
    made = ClusterProject(tmp_path, three_nodes).create(jobs=7, attempts=1, slots=OFTEN)
    yield made
    made.close()


def plan(project, first="", **scripts):
    """Ten chains of six. Each unit notes its node, and fails unless the one before it has landed."""
    units = {}
    for number, name in enumerate(UNITS):
        before = UNITS[number - 10 : number - 9] if number >= 10 else []
        proof = "".join(f"test -e {other}.txt || exit 1\n" for other in before)
        script = f"{proof}{scripts.get(name, first)}\nsleep 0.5; cat /mnt/name > {name}.txt"
        units[name] = {"script": script, "depends_on": before}
    return project.plan(units)


def nodes_that_built(project):
    """Also proves that each unit landed, once. With one attempt allowed, none can have been charged for a loss."""
    assert sorted(landings(project)) == UNITS
    assert project.status()["state"] == "done"
    project.git("fsck", "--connectivity-only")
    return {project.landed(f"{name}.txt") for name in UNITS}


def test_every_node_takes_part(project):
    finishes(project, project.start("run", plan(project)))
    assert nodes_that_built(project) == {node.ip for node in project.cluster.nodes}
    assert all(len(project.briefs(name)) == 1 for name in UNITS)


def test_a_node_is_killed(project):
    running = project.start("run", plan(project, u12=LINGERS))
    node = checkpointed(project, "u12")
    node.kill()
    finishes(project, running)
    nodes_that_built(project)
    assert project.landed("u12.first") == "first"
    assert project.landed("u12.second") != node.ip


def test_a_node_is_cut_off_and_returns(project):
    running = project.start("run", plan(project, u12=LINGERS, u52="await end"))
    node = checkpointed(project, "u12")
    node.cut_off()
    project.mark("u12.go")
    project.wait_for("u12.wrote")
    eventually(lambda: project.briefs("u22"), "the unit to land from another node")
    node.reconnect()
    # Ray ends a node that it has given up on, and whatever supervises the node starts it again.
    eventually(lambda: not node.running("raylet/raylet") and not node.running("swarm"), "the node to end its work")
    node.start_ray().joined()
    project.mark("end")
    finishes(project, running)
    nodes_that_built(project)
    assert "u12.late" not in project.landed_files()
    assert any("u12.late" in files_in(project, ref) for ref in side_refs(project))


def test_a_node_joins(project):
    late = project.cluster.nodes[-1]
    late.kill()
    running = project.start("run", plan(project, first="case $SWARM_UNIT in u[2-5]?) await joined ;; esac"))
    eventually(lambda: any(map(project.briefs, UNITS[20:])), "a third of the plan")
    project.cluster.heal()
    project.mark("joined")
    finishes(project, running)
    assert late.ip in nodes_that_built(project)


def test_the_dispatcher_is_killed(project):
    running = project.start("run", plan(project, u22=LINGERS))
    checkpointed(project, "u22")
    project.mark("u22.go")
    project.wait_for("u22.wrote")
    project.kill(running)
    for node in project.cluster.nodes:
        eventually(lambda node=node: not node.running("swarm") and not node.running("ray::Relay"), "the slots to end")
    finishes(project, project.start("run"))
    nodes_that_built(project)
    assert {"u22.first", "u22.late", "u22.second"} <= project.landed_files()
