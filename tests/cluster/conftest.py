import os

import pytest

from tests.cluster.rig import Cluster, ClusterProject

collect_ignore = [] if os.environ.get("SWARM_TEST_THREE_NODES") else ["test_three_nodes.py"]


@pytest.fixture(scope="session")
def two_nodes():
    with Cluster() as cluster:
        yield cluster.start((3, "size=small"), (3, "size=large"))


@pytest.fixture
def remote(tmp_path, two_nodes):
    two_nodes.heal()
    made = ClusterProject(tmp_path, two_nodes)
    yield made
    made.close()


@pytest.fixture(params=["local", "ray"])
def anywhere(request):
    return request.getfixturevalue("project" if request.param == "local" else "remote")
