"""Shows a run as it goes: a line for each event and, at a terminal, what each agent is doing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from swarm.cli.common import note
from swarm.dispatcher.session import Session
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.state import Event
from swarm.journal import Entry
from swarm.text import duration, one_line

if TYPE_CHECKING:
    from swarm.dispatcher.loop import Dispatcher

BOOKKEEPING = {"advancing", "advanced", "began", "conducted", "delegated", "ended", "housed", "seen", "ticked"}
COLOURS = {"landed": "green", "completed": "green", "failed": "red", "red": "red"}
COLOURS |= dict.fromkeys(("retrying", "conflict", "held", "limited", "halted", "not-ready"), "yellow")


def event_heading(session: Session, entry: Entry) -> str:
    """What happened and to which step, ready for the detail to follow. A plan's one stage is left out."""
    stage = None if session.run.scope == PLAN_SCOPE else entry.stage
    name = "/".join(filter(None, (stage, entry.unit)))
    return f"{entry.name:<11} {name}  " if name else f"{entry.name:<11} "


def event_line(session: Session, entry: Entry, width: int = 110) -> str:
    detail = entry.detail
    if entry.name == "limited":
        detail += f" is at its usage limit; waiting until {_clock(session.run.paused[entry.detail])}"
    return f"{_clock(entry.at)} {event_heading(session, entry)}{one_line(detail, width)}".rstrip()


def _clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))


@contextmanager
def showing_progress(session: Session, *, live: bool) -> Iterator[Callable[["Dispatcher"], None]]:
    """Yields the function to call once the dispatcher is ready."""
    dispatchers: list[Dispatcher] = []
    with _display(dispatchers, live and sys.stderr.isatty()) as show:

        def hear(event: Event) -> None:
            if event.name not in BOOKKEEPING:
                stage, unit = event.step.key if event.step else (None, None)
                entry = Entry(0, time.time(), event.name, event.detail, stage, unit)
                show(event_line(session, entry), COLOURS.get(event.name, ""))

        session.listeners.append(hear)
        try:
            yield dispatchers.append
        finally:
            session.listeners.remove(hear)


@contextmanager
def _display(dispatchers: list["Dispatcher"], live: bool) -> Iterator[Callable[[str, str], None]]:
    if not live:
        yield lambda line, colour: note(line)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def now() -> Text:
        if not dispatchers:
            return Text("Checking the base…", style="dim")
        doing = dispatchers[0].activity()
        workers = doing["workers"][:12]
        rows = [f"{one['unit'] or one['stage']}  {duration(one['seconds'])}  {one['activity']}" for one in workers]
        if checking := ", ".join(one["unit"] or one["stage"] for one in doing["queue"]):
            rows.append(f"checking: {checking}")
        return Text("\n".join(f"  {one_line(row)}" for row in rows), style="dim", no_wrap=True, overflow="ellipsis")

    console = Console(stderr=True)
    with Live(console=console, get_renderable=now, transient=True, refresh_per_second=2, redirect_stdout=False):
        yield lambda line, colour: console.print(Text(line, style=colour), no_wrap=True, overflow="ellipsis")
