"""The harnesses that swarm knows. A new one is a file in this folder and an entry in `BUILT_IN`."""

import os
import re
import shutil
import subprocess

from swarm.config import Config, Harness
from swarm.errors import BadInput, unknown
from swarm.text import one_line
from swarm.workers.harnesses.adapter import Adapter
from swarm.workers.harnesses.claude import Claude
from swarm.workers.harnesses.codex import Codex
from swarm.workers.harnesses.command import Command
from swarm.workers.harnesses.gemini import Gemini
from swarm.workers.harnesses.opencode import OpenCode

BUILT_IN: dict[str, type[Adapter]] = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": OpenCode}


def adapter_for(name: str, settings: Harness) -> type[Adapter]:
    if settings.adapter and settings.adapter not in BUILT_IN:
        raise unknown("adapter", settings.adapter, BUILT_IN)
    adapter = BUILT_IN.get(settings.adapter or name, Command)
    if adapter is Command and not settings.command:
        near = unknown("built-in harness", name, BUILT_IN)
        raise BadInput(f"swarm.toml: harnesses.{name} needs a `command` or an `adapter`.", near.hint)
    return adapter


def command_for(name: str, settings: Harness) -> list[str]:
    """The program is looked up on the user's PATH, before the folders of a worktree go in front of it."""
    program, *arguments = settings.command or (adapter_for(name, settings).program,)
    program = os.path.expanduser(program)  # noqa: PTH111 (Path would drop a leading `./`)
    return [program if os.sep in program else shutil.which(program) or program, *arguments]


def choose_harness(name: str | None, config: Config) -> str:
    name = name or config.harness or next((known for known in BUILT_IN if _installed(known, config)), None)
    if not name:
        raise BadInput(
            f"No harness was found on PATH (looked for {', '.join(BUILT_IN)}).",
            "Install one, or give your own a `command` under [harnesses.NAME] in swarm.toml and pass --harness NAME.",
        )
    if name not in BUILT_IN and name not in config.harnesses:
        raise unknown("harness", name, {**BUILT_IN, **config.harnesses})
    settings = config.harnesses.get(name, Harness())
    adapter_for(name, settings)
    if not _installed(name, config):
        raise BadInput(
            f"The harness '{name}' needs the program '{command_for(name, settings)[0]}', which was not found.",
            f"Install it, or set `command` under [harnesses.{name}] in swarm.toml.",
        )
    return name


def _installed(name: str, config: Config) -> bool:
    program = command_for(name, config.harnesses.get(name, Harness()))[0]
    in_worktree = os.sep in program and not program.startswith(os.sep)
    return in_worktree or bool(shutil.which(program))


def withheld_keys(name: str, settings: Harness) -> list[str]:
    """The metered keys that would otherwise take the place of a login."""
    adapter = adapter_for(name, settings)
    present = [key for key in adapter.metered_keys if os.environ.get(key)]
    return present if present and settings.billing == "auto" and adapter.logged_in() else []


def who_pays(name: str, settings: Harness) -> str:
    adapter = adapter_for(name, settings)
    if adapter is Command:
        return f"whoever {name} is set up to charge, if anyone; it can read your model keys"
    if withheld := withheld_keys(name, settings):
        return f'your {adapter.program} login; {", ".join(withheld)} is withheld unless you set billing = "api-key"'
    wanted = adapter.wanted_variables(settings.model)
    keys = [key for key, value in os.environ.items() if value and re.fullmatch(wanted, key)]
    if metered := [key for key in keys if key.endswith(("_KEY", "_AUTH_TOKEN", "_USE_BEDROCK", "_USE_VERTEX"))]:
        return f"metered, through {', '.join(sorted(metered))}"
    if adapter.logged_in():
        return f"your {adapter.program} login"
    return f"unknown: found neither a login nor a key for {adapter.program}"


def probe(name: str, settings: Harness) -> str:
    """Its version. A command harness is not run, since it might take that for a task."""
    command = command_for(name, settings)
    if adapter_for(name, settings) is Command:
        return f"command {one_line(' '.join(command))}"
    try:
        done = subprocess.run(
            [*command, "--version"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"Could not run {name}: {error}", "Reinstall it.") from None
    if done.returncode:
        raise BadInput(f"`{command[0]} --version` exited {done.returncode}: {one_line(done.stderr)}", "Reinstall it.")
    return one_line(done.stdout)
