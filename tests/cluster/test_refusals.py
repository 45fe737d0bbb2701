"""What can't work on a cluster is refused before a run exists. None of these gets as far as a cluster."""

import socket
import sys

import pytest

from tests.kit import WRITE

WITHOUT_RAY = "import sys; sys.modules['ray'] = None; from swarm.cli.main import main; main()"


@pytest.fixture
def nowhere():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def refusal(project, address):
    said = project.swarm("run", project.plan({"a": WRITE}), "--cluster", address, exits=2).stderr
    assert not list(project.repo.glob(".git/swarm/runs/*"))
    return said


def test_without_the_extra_the_flag_says_what_to_install_and_local_runs_work(project, nowhere):
    command = (sys.executable, "-c", WITHOUT_RAY, "run", project.create(cluster=nowhere).plan({"a": WRITE}))
    done = project.call(*command)
    assert (done.returncode, ".[ray]" in done.stderr) == (2, True)
    assert not list(project.repo.glob(".git/swarm/runs/*"))
    assert project.call(*command, "--cluster", "off").returncode == 0


@pytest.mark.real
@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({}, {"copy": [".env"]}, 'send = ["copy"]'),
        ({}, {"slots": {"send_env": ["ABSENT_KEY"]}}, "ABSENT_KEY is not set"),
        ({}, {"slots": {"work": {"labels": {"size": "very large"}}}}, "labels"),
        ({"art/.gitattributes": "*.png filter=lfs diff=lfs -text\n"}, {}, "Git LFS"),
        ({".gitmodules": ""}, {}, "submodules"),
        ({}, {}, "Nothing answers at"),
    ],
)
def test_the_cause_is_named(project, nowhere, files, settings, cause):
    assert cause in refusal(project.create(files, **settings), nowhere)


@pytest.mark.real
def test_a_hook_is_not_sent_unasked(project, nowhere):
    project.create().write(".git/hooks/pre-commit", "#!/bin/sh\n")
    (project.repo / ".git/hooks/pre-commit").chmod(0o755)
    assert 'send = ["hook"]' in refusal(project, nowhere)


@pytest.mark.real
@pytest.mark.parametrize("address", ["local", "head:port", ":6379", "http://127.0.0.1:8265"])
def test_a_malformed_address_starts_no_ray(project, address):
    assert "is not the address of a cluster" in refusal(project.create(), address)
