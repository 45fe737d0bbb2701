"""The `swarm` command. A subcommand's module is imported only when it is called."""

import importlib
import io
import os
import sys
from typing import NoReturn

import click

from swarm.errors import FAILED, INTERRUPTED, PIPE_CLOSED, SwarmError, did_you_mean
from swarm.text import printable

# Each command, by the module that holds it.
GROUPS = {
    "Build": {"run": "run", "plan": "single", "dispatch": "single", "land": "land", "demo": "demo"},
    "Look": {"status": "status", "watch": "watch", "log": "log", "diff": "log", "summary": "summary", "wait": "wait"},
    "Decide": dict.fromkeys(("approve", "reject", "answer", "retry"), "decide"),
    "Steer": dict.fromkeys(("tell", "cancel", "skip", "open", "revert", "jump", "set", "pause", "stop"), "steer"),
    "Conduct": dict.fromkeys(("init", "next", "continue", "report", "work", "park", "resume"), "conduct"),
    "Maintain": {"doctor": "doctor", "clean": "clean", "graph": "graph", "install": "install"},
}
MODULES = {
    "serve": "run",
    "hook": "hook",
    **{name: module for group in GROUPS.values() for name, module in group.items()},
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in GROUPS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command '{cmd_name}'. {did_you_mean(cmd_name, self.list_commands(ctx))}")
        members = vars(importlib.import_module(f"swarm.cli.{MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name, command.get_short_help_str(90)) for name, command in commands.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="aidlc-swarm", prog_name="swarm")
def swarm() -> None:
    """Have coding agents build a plan in parallel, and land only what passed your checks.

    \b
    swarm demo                     see it work, with no key
    swarm plan "Add CSV export"    have an agent write plan.yaml
    swarm run plan.yaml            build it
    swarm land                     merge the result into your branch
    """


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = swarm(prog_name="swarm", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = PIPE_CLOSED
    except (SwarmError, OSError) as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        status = error.status if isinstance(error, SwarmError) else FAILED
    sys.exit(status or 0)
