"""The screens that open over the live view. All text reaches Textual as `Text`, in which it reads no markup."""

import asyncio
from itertools import islice

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Footer, Input, RichLog, Static

from swarm.cli.views import changes
from swarm.cli.views.board import INTERVAL
from swarm.cli.views.trail import Trail
from swarm.dispatcher.session import Session
from swarm.errors import SwarmError
from swarm.text import printable

MOST_LINES = 3000
WIDEST_LINE = 2000
LOG_BYTES = 60_000


class Reader(Screen[None]):
    BINDINGS = [Binding("escape,q", "dismiss", "Back")]
    DEFAULT_CSS = """
    Reader #title { background: $panel; text-style: bold; padding: 0 1; height: 1; }
    Reader RichLog { background: $background; padding-left: 1; scrollbar-size-vertical: 1; overflow-x: hidden; }
    Reader RichLog:focus { background-tint: transparent; }
    """
    command = ""

    def __init__(self, session: Session, source: str | None) -> None:
        super().__init__()
        self.session = session
        self.source = source
        self.lines = RichLog(max_lines=4 * MOST_LINES, min_width=20, wrap=True, auto_scroll=False)

    def compose(self) -> ComposeResult:
        yield Static(Text(printable(f"swarm {self.command} {self.source or ''}")), id="title")
        yield self.lines
        yield Footer()


class LogScreen(Reader):
    command = "log -f"

    def on_mount(self) -> None:
        self.trail = Trail(self.session, self.source, last_bytes=LOG_BYTES)
        self.call_after_refresh(self.follow)
        self.set_interval(INTERVAL, self.follow)

    def follow(self) -> None:
        try:
            lines = list(self.trail.new_lines())[-MOST_LINES:]
        except SwarmError:  # the unit has left the plan
            return
        if lines:
            text = Text("\n").join(Text(line[:WIDEST_LINE], "bold" if line.endswith("<==") else "") for line in lines)
            self.lines.write(text, scroll_end=self.lines.is_vertical_scroll_end)


class DiffScreen(Reader):
    command = "diff"

    @work
    async def on_mount(self) -> None:
        self.lines.write(await asyncio.to_thread(self._patch))

    def _patch(self) -> Text:
        try:
            patch = islice(changes.patch(self.session, self.source, "--patch"), MOST_LINES + 1)
            lines = [Text(*changes.shown(line)) for line in patch]
        except SwarmError as error:
            return Text(printable(str(error)))
        if len(lines) > MOST_LINES:
            lines[-1] = Text("There is more, which `swarm diff` prints.", "bold yellow")
        return Text("\n").join(lines or [Text("No change to the source.")])


class Prompt(ModalScreen[str | None]):
    """Shows what is being decided, and takes a line of text."""

    BINDINGS = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("up,pageup", "read(-1)", show=False),
        Binding("down,pagedown", "read(1)", show=False),
    ]
    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    Prompt { align: center middle; background: $background; }
    Prompt Vertical { width: 94%; max-width: 110; height: auto; padding: 0 1; border: round $primary; }
    Prompt VerticalScroll { height: auto; max-height: 60vh; margin: 1 0; scrollbar-size-vertical: 1; }
    Prompt #keys { color: $text-muted; margin-top: 1; }
    """

    def __init__(self, heading: str, about: str, asked: str, *, required: bool = False) -> None:
        super().__init__()
        self.heading = heading
        self.about = about
        self.required = required
        self.input = Input(placeholder=asked, compact=True)

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(Text(printable(self.heading), "bold"))
            yield VerticalScroll(Static(Text(printable(self.about))))
            yield self.input
            yield Static("Enter confirms · Esc cancels · ↑ ↓ scroll", id="keys")

    def action_read(self, direction: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=3 * direction, animate=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() or not self.required:
            self.dismiss(printable(event.value.strip()))
        else:
            self.app.bell()
