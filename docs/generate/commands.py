"""commands.md, from the commands' own help."""

import inspect
import re

import click

from docs.generate.markdown import table
from swarm.cli.main import GROUPS, swarm

OPENING = """\
# Commands

A command acts on the current run: the one last started or resumed in this checkout or, inside an agent's worktree, that
agent's. `--run ID` names another, and `swarm status --all` lists them. A `NAME` is a unit, a stage or `stage/unit`.
Results go to stdout; progress and errors go to stderr. Every command takes `-h`."""

CLOSING = """\
## Exit statuses

| Status | Meaning |
|---|---|
| 0 | Done |
| 1 | Something failed or was refused |
| 2 | Bad input or set-up; nothing was started |
| 3 | The run waits for a person, and nothing has failed |
| 130 | Interrupted |
| 141 | The reader of the output closed its pipe |

`swarm status` exits 0 whatever the run's state. A conductor's commands have [their own rule](protocol.md).

## Status as JSON

`swarm status --json` prints one object, or with `--all` a list of them.

| Key | Value |
|---|---|
| `run`, `branch`, `record` | The run's id, its branch, and the folder for its documents |
| `state` | `running`, `waiting`, `parked`, `interrupted`, `failed` or `done` |
| `scope`, `depth`, `autonomy` | The run's settings. `scope` is `units` for a plan, and `null` until one is chosen |
| `merged` | Whether `swarm land` has merged all that has landed |
| `stopped` | Why the run as a whole can't go on, or `null` |
| `waiting` | The questions, gates and held steps that wait for a person |
| `seconds` | The time for which dispatchers have run |
| `cost`, `tokens` | Totals, in dollars and tokens. `null` if any call's is unknown |
| `stages` | By slug: `state`, `cost` and `tokens` |
| `units` | By name: `state`, `attempts`, `stage`, `reason`, `ref`, `remarks`, `cost` and `tokens` |

A stage's state is `pending`, `running`, `awaiting-approval`, `revising`, `completed`, `skipped` or `failed`.
A unit's is `pending`, `running`, `queued`, `landed`, `held`, `failed`, `blocked` or `skipped`. Its `attempts`, `stage`
and `reason` are its current step's, and `ref` is the git ref of its latest work, or `null`.

## Shell completion

Commands, options and the names of units and stages complete once your shell's start-up file has the line for it:

| Shell | Line |
|---|---|
| bash 4.4+ | `eval "$(_SWARM_COMPLETE=bash_source swarm)"` |
| zsh | `eval "$(_SWARM_COMPLETE=zsh_source swarm)"` |
| fish | `_SWARM_COMPLETE=fish_source swarm \\| source` |

## Colour

`NO_COLOR=1` turns colour off. Without a terminal there is none, and progress comes as plain lines."""


def page() -> str:
    root = click.Context(swarm, info_name="swarm")
    index = ((title, ", ".join(f"[{name}](#swarm-{name})" for name in names)) for title, names in GROUPS.items())
    parts = [OPENING, table("", "To, Commands", index)]
    for title, names in GROUPS.items():
        parts.append(f"## {title}")
        for name in names:
            parts += _described(click.Context(swarm.get_command(root, name), root, name))
    return "\n\n".join((*parts, CLOSING))


def _described(context: click.Context) -> list[str]:
    command = context.command
    parts = [
        f"### {context.command_path}",
        f"`{' '.join((context.command_path, *command.collect_usage_pieces(context)))}`",
    ]
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        examples = re.sub(r" {2,}", r"\g<0># ", paragraph[1:])  # the help sets its comments apart by spaces alone
        parts.append(f"```sh{examples}\n```" if paragraph.startswith("\b") else paragraph)
    options = (option for option in command.params if isinstance(option, click.Option) and option.name != "run_id")
    rows = [(f"`{record[0]}`", record[1]) for option in options if (record := option.get_help_record(context))]
    return [*parts, *([table("", "Option, Meaning", rows)] if rows else [])]
