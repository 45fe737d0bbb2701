"""What many commands share: their options, and how they speak."""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from swarm.dispatcher.session import Session
from swarm.engine.state import Run
from swarm.errors import SwarmError
from swarm.text import printable

F = TypeVar("F", bound=Callable[..., Any])
DEPTHS = click.Choice(["minimal", "standard", "comprehensive"], case_sensitive=False)


class Text(click.ParamType[str]):
    """Bytes on a command line that aren't UTF-8 could not be stored."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return printable(value)


TEXT = Text()
run_option = click.option("--run", "run_id", metavar="ID", help="The run to act on. Default: the current one.")


def on_run(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Gives the command the open run, in place of `--run`."""

    @run_option
    @functools.wraps(command)
    def with_session(run_id: str | None, **arguments: Any) -> int | None:
        return command(Session.open(run_id), **arguments)

    return with_session


def message_option(help: str, *, required: bool = False) -> Callable[[F], F]:
    default: dict[str, Any] = {"required": True} if required else {"default": ""}
    return click.option("-m", "--message", type=TEXT, help=help, **default)


def complete_names(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    with suppress(SwarmError):
        at = Session.open(ctx.params.get("run_id")).at
        return [name for name in (*at.route.units, *at.steps) if name.startswith(begun)]
    return []


def name_argument(*, required: bool = True) -> Callable[[F], F]:
    return click.argument("name", required=required, shell_complete=complete_names)


def command_on(run: Run, command: str) -> str:
    """As a person would type it. A single stage's run never becomes the current one, so it must be named."""
    return f"swarm {command} --run {run.id}" if run.single else f"swarm {command}"


def command_to_go_on(run: Run) -> str:
    return command_on(run, "next" if run.conducted else "run")


def result(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    with suppress(OSError):  # a closed terminal or pipe must not end a run
        click.echo(printable(text), err=True)


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
