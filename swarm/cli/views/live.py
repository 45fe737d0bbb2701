"""The live view: a row for each step and each thing that waits, and keys that act on the chosen row."""

import asyncio
from collections.abc import Callable

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.coordinate import Coordinate
from textual.widgets import DataTable, Footer, Static

from swarm.cli.views.board import INTERVAL, WAITING, Board, Row
from swarm.cli.views.screens import DiffScreen, LogScreen, Prompt
from swarm.dispatcher.conducting.conductor import make_ready
from swarm.dispatcher.reporting import control
from swarm.dispatcher.session import Session
from swarm.engine.asks import open_asks
from swarm.engine.names import gate_named, step_named
from swarm.engine.reports import Answer, Approve, Reject, Reopen, Report
from swarm.errors import SwarmError
from swarm.text import duration, one_line, printable

STYLES = {"running": "cyan", "checking": "blue", "queued": "blue", "landed": "green", "done": "green"}
STYLES |= dict.fromkeys(WAITING, "bold yellow") | dict.fromkeys(("failed", "stopped"), "bold red")
ACTS_ON = {"approve": ("gate", "held"), "reject": ("gate", "held"), "answer": ("question",), "retry": ("failed",)}
STATE_WIDTH, TIME_WIDTH, COST_WIDTH = 8, 6, 7


class Watch(App[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        Binding("l", "log", "Log"),
        Binding("d", "diff", "Diff"),
        Binding("a", "approve", "Approve"),
        Binding("a", "answer", "Answer"),
        Binding("x", "reject", "Reject"),
        Binding("r", "retry", "Retry"),
        Binding("t", "trail", "Audit trail"),
        Binding("q,ctrl+c", "quit", "Quit"),
        Binding("j", "move(1)", show=False),
        Binding("k", "move(-1)", show=False),
        Binding("home", "move(-1000000)", show=False, priority=True),
        Binding("end", "move(1000000)", show=False, priority=True),
    ]
    CSS = """
    #top, #queue { padding: 0 1; height: 2; text-wrap: nowrap; text-overflow: ellipsis; }
    #top { background: $panel; }
    #queue { border-top: solid $panel; height: 3; }
    #detail { padding: 0 1; height: 20%; min-height: 4; border-top: solid $panel; }
    DataTable { height: 1fr; background: $background; overflow: hidden scroll; scrollbar-size-vertical: 1; }
    DataTable:focus { background-tint: transparent; }
    #rows > .datatable--header { background: $background; background-tint: transparent; color: $text-muted; }
    #rows > .datatable--cursor { background: $primary 35%; text-style: none; }
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.board = Board(session)
        self.table = DataTable[Text](id="rows", cursor_type="row", cursor_foreground_priority="renderable")
        self.top, self.queue, self.detail = Static(id="top"), Static(id="queue"), Static(id="detail")
        self._shown: list[Row] = []
        self._widths: tuple[int, ...] = ()
        self._chosen: Row | None = None

    def compose(self) -> ComposeResult:
        yield from (self.top, self.table, self.queue, self.detail, Footer())

    def on_mount(self) -> None:
        self.board.pulse.start()
        self.tick()
        self.set_interval(INTERVAL, self.tick)

    def on_unmount(self) -> None:
        self.board.pulse.stopped.set()

    def on_resize(self) -> None:
        self.call_after_refresh(self._fill_table)

    def tick(self) -> None:
        board = self.board
        if not board.update():
            return
        waiting = [row.name for row in board.rows.values() if row.state in WAITING]
        top = (Text(one_line(board.headline), "bold"), Text(board.spent))
        asked = Text(one_line(f"Waiting for you ({len(waiting)}): {', '.join(waiting)}"), "yellow")
        notice = Text(one_line(board.notice), "bold")
        self.top.update(Text("\n").join(top), layout=False)
        queue = Text("  ").join((Text(one_line(board.queue)), notice))
        self.queue.update(
            Text("\n").join((queue, asked if waiting else Text("Waiting for you: nothing"))), layout=False
        )
        self._fill_table()

    def _fill_table(self) -> None:
        table, rows, chosen = self.table, list(self.board.rows.values()), self.chosen
        room = self.size.width - STATE_WIDTH - TIME_WIDTH - COST_WIDTH - 11  # padding and the scroll bar
        name = max(4, min(room * 3 // 5, max((len(row.name) for row in rows), default=0)))
        widths = (name, STATE_WIDTH, TIME_WIDTH, COST_WIDTH, max(4, room - name))
        if widths != self._widths or len(rows) != len(self._shown):
            table.clear(columns=True)
            for label, width in zip(("Name", "State", "  Time", "   Cost", "Now"), widths, strict=True):
                table.add_column(label, width=width)
            table.add_rows(_cells(row, widths) for row in rows)
        else:
            for index, (row, before) in enumerate(zip(rows, self._shown, strict=True)):
                for column, cell in enumerate(_cells(row, widths) if row != before else ()):
                    table.update_cell_at(Coordinate(index, column), cell)
        # A choice stays on its row, so that a key never hits a neighbour. At the top, it stays with what is urgent.
        names = [row.name for row in rows]
        if chosen and chosen.name in names and (chosen is not self._shown[0] or chosen.state in WAITING):
            table.move_cursor(row=names.index(chosen.name), scroll=names.index(chosen.name) != table.cursor_row)
        self._shown, self._widths = rows, widths
        self.on_data_table_row_highlighted()

    @property
    def chosen(self) -> Row | None:
        return self._shown[self.table.cursor_row] if self.table.cursor_row < len(self._shown) else None

    def on_data_table_row_highlighted(self) -> None:
        before, self._chosen = self._chosen, self.chosen
        if (row := self._chosen) and row != before:
            name = Text("" if row.text.startswith(row.name) else f"{one_line(row.name)}: ", "bold")
            self.detail.update(Text.assemble(name, printable(row.text[:2000])), layout=False)
            if not before or before.state != row.state:
                self.refresh_bindings()

    def on_data_table_row_selected(self) -> None:
        self.action_log()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in (*ACTS_ON, "log", "diff", "trail", "move") and len(self.screen_stack) > 1:
            return False
        return action not in ACTS_ON or bool(self.chosen and self.chosen.state in ACTS_ON[action])

    def action_move(self, rows: int) -> None:
        self.table.move_cursor(row=max(0, min(self.table.cursor_row + rows, self.table.row_count - 1)))

    def action_log(self) -> None:
        self.push_screen(LogScreen(self.session, self.chosen.source if self.chosen else None))

    def action_trail(self) -> None:
        self.push_screen(LogScreen(self.session, None))

    def action_diff(self) -> None:
        self.push_screen(DiffScreen(self.session, self.chosen.source if self.chosen else None))

    def action_approve(self) -> None:
        def report(name: str, note: str) -> Report:
            gate = gate_named(self.session.at, name)
            return Approve(stage=gate.stage, unit=gate.unit, by="person", note=note)

        self._decide("Approve", "A note for the audit trail (optional)", report)

    def action_reject(self) -> None:
        def report(name: str, note: str) -> Report:
            gate = gate_named(self.session.at, name)
            return Reject(stage=gate.stage, unit=gate.unit, note=note)

        self._decide("Reject", "What should change (required)", report, required=True)

    def action_retry(self) -> None:
        def report(name: str, note: str) -> Report:
            step = step_named(self.session.at, name)
            return Reopen(stage=step.stage, unit=step.unit, note=note)

        self._decide("Retry", "Advice for the agent (optional)", report)

    def action_answer(self) -> None:
        asks = open_asks(self.session.at, self.session.documents())
        default = next((ask.default for ask in asks if self.chosen and ask.id == self.chosen.name), "")

        def report(name: str, value: str) -> Report:
            return Answer(id=name, value=value or default, by="person")

        self._decide("Answer", f"Your answer (default: {one_line(default, 50)})", report)

    @work
    async def _decide(
        self, verb: str, asked: str, report: Callable[[str, str], Report], required: bool = False
    ) -> None:
        if not (row := self.chosen):
            return
        text = await self.push_screen_wait(Prompt(f"{verb} {row.name}?", row.text, asked, required=required))
        if text is None:
            return
        self.tick()
        try:
            if self.board.rows.get(row.name) != row:
                raise SwarmError(f"{row.name} has changed since it was shown, so nothing was done.", "Look again.")
            await asyncio.to_thread(self._submit, report(row.name, text))
        except (SwarmError, OSError) as error:
            self.notify(printable(str(error)), severity="error", timeout=15, markup=False)
        self.tick()

    def _submit(self, report: Report) -> None:
        session = Session(self.session.repo, self.session.run.id)  # this thread's own
        try:
            control.submit(session, report)
            if session.run.conducted:
                make_ready(session)
        finally:
            session.journal.close()


def _cells(row: Row, widths: tuple[int, ...]) -> list[Text]:
    total = row.total
    if total.unpriced == total.calls:
        cost = "…" if row.state == "running" else "unknown"  # some harnesses tell only at the end
    else:
        cost = f"${total.cost:.2f}+" if total.unpriced else f"${total.cost:.2f}"
    name = one_line(row.name)
    if len(name) > widths[0]:  # names differ at both ends
        name = f"{name[: widths[0] // 2 - 1]}…{name[widths[0] // 2 - widths[0] :]}"
    said = row.text.removeprefix(f"{row.name} is held: ")
    quiet = "" if row.state in (*WAITING, "running") else "dim"
    return [
        Text(name),
        Text(row.state, STYLES.get(row.state, "dim")),
        Text(duration(row.seconds) if total.calls else "", justify="right"),
        Text(cost if total.calls else "", justify="right"),
        Text(one_line(said, widths[-1]), quiet),
    ]
