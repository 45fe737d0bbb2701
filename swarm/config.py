"""`swarm.toml`, read from the user's checkout and never from a worker's tree."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from swarm.engine.model import Model
from swarm.errors import BadInput
from swarm.inputs import Duration, Location, Texts, explain, read_text

Count = Annotated[int, Field(ge=1, strict=True)]
Money = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
_LABEL = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"


class Harness(Model):
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = Field(
        default=None,
        description="The program and its arguments. For a built-in harness, what to run in place of its name.",
    )
    adapter: str | None = Field(default=None, description="The built-in harness that this one is a variant of.")
    model: str | None = Field(default=None, description="The model to ask for. Default: the harness's own.")
    retry_model: str | None = Field(default=None, description="A stronger model for attempts after a failed one.")
    billing: Literal["auto", "api-key"] = Field(
        default="auto",
        description="With `auto`, an API key in the environment is withheld from a harness that is logged in.",
    )


class Casting(Model):
    harness: str | None = Field(default=None, description="The harness that plays it.")
    model: str | None = Field(default=None, description="The model that plays it.")


class Budget(Model):
    cost: Money | None = Field(default=None, description="Dollars for the run, as far as harnesses report cost.")
    tokens: Count | None = Field(default=None, description="Tokens for the run.")
    time: Duration = Field(default=12 * 3600, description="Wall time for the run, over all restarts.")
    unit_cost: Money | None = Field(default=None, description="Dollars for one unit.")
    unit_tokens: Count | None = Field(default=None, description="Tokens for one unit.")
    unit_time: Duration | None = Field(default=None, description="Agent time for one unit.")


class Notify(Model):
    command: str | None = Field(default=None, description="A shell command that gets the notice as JSON on stdin.")
    webhook: Annotated[str, Field(pattern=r"^https?://")] | None = Field(
        default=None, description="A URL to which the notice is posted as JSON."
    )


class Needs(Model):
    cpu: Annotated[float, Field(ge=0.001, le=4096, strict=True)] = Field(default=1, description="Cores to reserve.")
    memory: Annotated[float, Field(ge=0, le=65536, strict=True)] = Field(default=1, description="Gigabytes to reserve.")
    labels: dict[
        Annotated[str, Field(pattern=rf"^([a-z0-9]([a-z0-9.-]{{0,200}}[a-z0-9])?/)?{_LABEL}$")],
        Annotated[str, Field(pattern=f"^{_LABEL}$")],
    ] = Field(default={}, description="Ray labels that the node must have.")


class Slots(Model):
    work: Needs = Field(default_factory=Needs, description="What an agent's slot asks for.")
    check: Needs = Field(default_factory=Needs, description="What a check's slot asks for.")
    send: tuple[Literal["copy", "hook"], ...] = Field(
        default=(), description="What the nodes may be sent: the files in `copy`, and the pre-commit hook's folder."
    )
    send_env: Texts = Field(default=(), description="Variables to send to the nodes, such as a model key.")
    checkpoint: Duration = Field(default=30, description="How often a running attempt's work is sent back.")
    wait: Duration = Field(default=10 * 60, description="How long to wait for the cluster to have room for a slot.")


class Config(Model):
    harness: str | None = Field(default=None, description="The harness to use. Default: the first one found on PATH.")
    fallback: str | None = Field(
        default=None, description="A harness that takes over while another is at its usage limit."
    )
    jobs: Count = Field(default=4, description="Agents at once.")
    check_jobs: Count = Field(default=2, description="Candidates checked at once.")
    attempts: Count = Field(
        default=3, description="Tries per step. A usage limit, interrupt or crash of swarm spends none."
    )
    conflicts: Count = Field(default=10, description="Times that a step may go back for a merge conflict.")
    review: bool = Field(default=False, description="Have a second agent review each unit of a plan before it lands.")
    timeout: Duration = Field(default=30 * 60, description="The longest that an attempt, a set-up or a check may take.")
    startup_timeout: Duration = Field(
        default=120, description="How long a built-in harness may take to its first event."
    )
    idle_timeout: Duration = Field(default=15 * 60, description="How long a built-in harness may stay silent.")
    limit_wait: Duration = Field(default=5 * 60, description="The pause after a usage limit that names no reset time.")
    setup: str | None = Field(default=None, description="A shell command that prepares a worktree. Default: detected.")
    checks: Texts | None = Field(default=None, description="Shell commands that must pass. Default: detected.")
    copies: Texts = Field(default=(), alias="copy", description="Ignored files that worktrees need. Never committed.")
    keep: Texts = Field(
        default=(), description="Ignored caches that survive reuse, besides the usual dependency folders."
    )
    sandbox: Literal["auto", "off"] = Field(
        default="auto", description="Whether harnesses, set-up and checks are confined."
    )
    writable: Texts = Field(default=(), description="Further paths that the sandbox lets them write.")
    readable: Texts = Field(default=(), description="Credential stores that the sandbox should not hide.")
    pass_env: Texts = Field(default=(), description="Variables to pass on although they look secret.")
    cluster: str | None = Field(default=None, description="The address of a Ray cluster for attempts and checks.")
    slots: Slots = Field(default_factory=Slots, description="On a cluster: what slots ask for, and what they are sent.")
    budget: Budget = Field(default_factory=Budget, description="Caps that stop the run, resumably.")
    notify: Notify = Field(default_factory=Notify, description="Whom to tell when a run ends, pauses or waits.")
    harnesses: dict[str, Harness] = Field(default={}, description="Your own harnesses, and settings for built-in ones.")
    agents: dict[str, Casting] = Field(default={}, description="Harness and model by agent.")
    stages: dict[str, Casting] = Field(default={}, description="Harness and model for the lead and support of a stage.")


def load_config(checkout: Path) -> Config:
    path = checkout / "swarm.toml"
    if not path.exists():
        return Config()
    text = read_text(path)
    if "\\u0000" in text:
        raise BadInput(f"{path}: no setting can hold a NUL character.")
    try:
        return Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise explain(error, Config, str(path), lambda location: _line_of(text, location)) from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from None


def _line_of(text: str, location: Location) -> int:
    """tomllib keeps no places, so find each key of the path in turn."""
    start = 0
    for key in (part for part in location if isinstance(part, str)):
        found = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]", re.MULTILINE).search(text, start)
        start = found.start() if found else start
    return text.count("\n", 0, start) + 1
