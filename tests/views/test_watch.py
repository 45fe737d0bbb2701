import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from textual.widgets import RichLog

from swarm.cli.views.live import Watch
from swarm.cli.views.screens import Prompt
from swarm.cli.views.summary import markdown
from tests.kit import BREAK, MEND, PATIENCE, WRITE
from tests.views.conftest import says, session_of

pytestmark = pytest.mark.anyio
DROP_TEST = "rm -f tests/add.sh; echo true > tests/new.sh"


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Viewer:
    def __init__(self, pilot):
        self.app, self.press = pilot.app, pilot.press

    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text()
            await asyncio.sleep(0.05)

    async def sees(self, *words):
        await self.until(lambda: any(all(word in line for word in words) for line in self.text().splitlines()))

    async def decide(self, key, text=""):
        await self.press(key)
        await self.until(lambda: isinstance(self.app.screen, Prompt))
        await self.press(*text, "enter")


@asynccontextmanager
async def watching(project):
    async with Watch(session_of(project)).run_test(size=(80, 24), notifications=True) as pilot:
        yield Viewer(pilot)


def test_without_a_terminal_it_says_what_to_use(morning):
    assert "swarm log -f" in morning.swarm("watch", exits=2).stderr


async def test_an_ended_run_shows_what_waits_and_opens_logs_and_diffs(morning):
    async with watching(morning) as viewer:
        await viewer.sees("Waiting for you (2): tidy, refunds")
        await viewer.sees("credit", "blocked", "after refunds")
        await viewer.sees("money", "landed", "$1.50")
        await viewer.sees("refunds", "failed", "unknown")
        assert not viewer.app.board.update()
        await viewer.press("down", "d")
        await viewer.sees("+add() { echo $(($1 - $2)); }")
        await viewer.press("r", "escape", "j", "j", "enter")
        await viewer.sees("money: agent")
        assert "[bold]loud[/nothing]" in "".join(line.text for line in viewer.app.screen.query_one(RichLog).lines)
        await viewer.press("q", "a", "x", "r")
        assert len(viewer.app.screen_stack) == 1


async def test_a_live_run_is_shown_and_decided_from_the_view(project):
    units = {
        "slow": f"{WRITE}; echo 'Edit [/red] a.py'; await finish",
        "tidy": DROP_TEST,
        "sums": f'if [ "$N" = 1 ]; then {BREAK}; else {MEND}; fi',
        "checked": {"check": f"while [ ! -e {project.box}/finish ]; do sleep 0.1; done", "depends_on": ["tidy"]},
    }
    run = project.create(attempts=1).start("run", project.plan(units))
    await asyncio.to_thread(project.wait_for, "briefs/slow.1")
    async with watching(project) as viewer:
        await viewer.sees("slow", "running", "Edit [/red] a.py")
        await viewer.sees("Waiting for you (2): tidy, sums")
        await viewer.press("end", "home", "down")
        await viewer.decide("r", "zebra")
        await viewer.sees("sums", "landed")
        assert viewer.app.chosen.name == "sums"
        await viewer.press("home")
        await viewer.decide("a", "ok")
        await viewer.sees("checked", "checking")
        await viewer.sees("Landing queue (1): checked")
        project.mark("finish")
        await viewer.sees("done (4 landed)")
    assert run.wait() == 0
    assert "zebra" in project.briefs("sums")[1]
    assert ("approved", "by person: ok") in [(e.name, e.detail) for e in session_of(project).journal.entries()]


async def test_work_that_changed_behind_the_prompt_is_not_approved(project):
    project.create(attempts=1)
    project.swarm("run", project.plan({"tidy": f"{DROP_TEST}; {WRITE}; {says(summary='Tidied.')}"}), exits=3)
    async with watching(project) as viewer:
        await viewer.press("a")
        await viewer.sees("Approve tidy?")
        project.swarm("reject", "-m", "Again")
        project.swarm("run", exits=3)
        await viewer.press("enter")
        await viewer.sees("tidy has changed")
    assert project.states() == {"tidy": "held"}


async def test_a_gate_is_rejected_and_approved_with_no_dispatcher(lifecycle):
    session = session_of(lifecycle)
    (gate,) = session.at.gates
    async with watching(lifecycle) as viewer:
        await viewer.sees("Waiting for you (1)", gate.stage)
        await viewer.decide("x")
        assert isinstance(viewer.app.screen, Prompt)  # a rejection needs words
        await viewer.press(*"zebra", "enter")
        await viewer.sees("Waiting for you: nothing")
        lifecycle.swarm("run", exits=3)
        await viewer.sees("Waiting for you (1)", gate.stage)
        await viewer.decide("a")
        await viewer.sees("Waiting for you: nothing")
    summary = markdown(session)
    assert f"`{gate.stage}` (" in summary and "approved by a person" in summary and "## Cost by stage" in summary
    assert ("rejected", "zebra") in [(entry.name, entry.detail) for entry in session.journal.entries()]


async def test_a_question_is_answered(project):
    project.create(command=["sh", "-c", says(scope="bugfix")]).swarm("run", "Mend the rounding", exits=3)
    async with watching(project) as viewer:
        await viewer.sees("scope", "question")
        await viewer.decide("a", "pox")
        await viewer.sees("Did you mean 'poc'?")
        await viewer.decide("a", "poc")
        await viewer.sees("Waiting for you: nothing")
    assert project.status()["scope"] == "poc"
