"""Real harnesses as conductors, with the installed skill and hook, and a scripted model that keeps stopping early."""

import json
import shlex

import pytest

from tests.delivery.test_hook import TWO_STAGES
from tests.kit import SWARM
from tests.real.conftest import rig  # noqa: F401
from tests.real.model_server import Reply

pytestmark = pytest.mark.real

CHATS = {
    "claude": ["-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    "codex": ["exec", "--trust", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"],
    "gemini": ["--approval-mode", "yolo"],
}
NUDGE = "has work due"
PROGRAM = shlex.join(SWARM)  # by its path, since Codex's login shell resets PATH
WRITE = f"""{PROGRAM} next | grep -o 'aidlc-docs/[^"]*first-notes.md' | head -1 | xargs install -D -m 644 lib.sh"""


def model(request):
    """Stops after every step, so that only the hook takes it to the gate."""
    nudges = sum(NUDGE in prompt for prompt in request.prompts)
    if "Use swarm" not in request.everything:
        return Reply("It adds numbers.", ["cat lib.sh"])
    if nudges == 0:
        return Reply("Started.", [f"{PROGRAM} init 'Take notes' --scope tiny"])
    if nudges == 1:
        return Reply("Written.", [WRITE])
    return Reply("Do you approve?", [f"{PROGRAM} report --stage first --result completed"])


@pytest.mark.parametrize("harness", CHATS)
def test_the_hook_keeps_a_conductor_going_until_the_gate_and_leaves_other_chats_alone(project, rig, harness):  # noqa: F811
    def run(*argv, said=""):
        done = rig.run(*argv, cwd=project.repo, input=said)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def chat(said):
        rig.server.requests.clear()
        answer = run(rig.root / "bin" / harness, *CHATS[harness], said=said)
        return answer, max(sum(NUDGE in prompt for prompt in request.prompts) for request in rig.server.requests)

    project.create(TWO_STAGES)
    rig.server.script = model
    rig.write(".gemini/trustedFolders.json", json.dumps({str(project.repo): "TRUST_FOLDER"}))
    run("swarm", "install")

    answer, nudges = chat("Use swarm to take notes.")
    offered = ("Conduct a swarm (AI-DLC) run", "swarm/SKILL.md")  # Codex lists only the file
    assert any(skill in request.everything for request in rig.server.requests for skill in offered)
    assert nudges == 2
    assert "Do you approve?" in answer
    assert json.loads(run("swarm", "next"))["kind"] == "present-gate"

    assert json.loads(run("swarm", "report", "--stage=first", "--result=approved", "--user-input=Yes"))["produces"]
    answer, nudges = chat("What does lib.sh do?")
    assert nudges == 0
    assert "It adds numbers." in answer
