import json
import shlex
import sys
from pathlib import Path

import pytest

from swarm.dispatcher.session import Session
from swarm.git import Repo
from tests.kit import BREAK, WRITE, Project

NASTY = (
    "<script>document.title='taken'</script> <img src=x> [link](https://example.invalid) www.example.invalid "
    "@someone fixes #12 [bold]loud[/nothing] ``` **strong** " + "long" * 40
)
ODD_FILES = r"printf 'a\033]0;hidden\007b\r\nlatin \351\n' > odd.txt; printf '\000\001' > odd.bin"


def says(**answer):
    return f"printf '%s\\n' {shlex.quote(json.dumps(answer))}"


def session_of(project):
    return Session(Repo.find(project.repo), project.run_id)


@pytest.fixture(scope="session")
def morning(tmp_path_factory):
    """A run that has ended with something under every heading. Tests only look at it."""
    project = Project(tmp_path_factory.mktemp("morning")).create(jobs=2, attempts=1)
    asking = says(cost=0.25, model="small", questions=[{"question": "Round per line?", "default": "Yes"}])
    flaky = f"mkdir {project.box}/once 2>/dev/null && exit 1; true"
    units = {
        "money": {"script": f"{WRITE}; {ODD_FILES}; {says(summary=NASTY, cost=1.5, tokens=900, model='big')}"},
        "tax": {
            "script": f"echo '# note' >> tests/add.sh; {asking}",
            "depends_on": ["money"],
            "check": flaky,
        },
        "refunds": {"script": rf"printf 'working \033[2Jon it\n'; {BREAK}", "depends_on": ["tax"]},
        "credit": {"depends_on": ["refunds"]},
        "tidy": {"script": f"rm tests/add.sh; echo true > tests/new.sh; {says(summary=NASTY)}", "depends_on": ["tax"]},
    }
    project.swarm("run", project.plan(units), exits=1)
    yield project
    project.close()


@pytest.fixture
def lifecycle(project):
    """A run from an intent, stopped at its first gate."""
    project.create(command=[sys.executable, "-S", str(Path(__file__).with_name("writer.py"))])
    project.swarm("run", "Mend the rounding", "--scope", "bugfix", exits=3)
    return project
