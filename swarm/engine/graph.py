"""The compiled workflow: stages, scopes, agents, sensors and unit templates. A run pins its copy."""

from typing import Literal

from swarm.engine.model import Model

Depth = Literal["minimal", "standard", "comprehensive"]
Mode = Literal["inline", "subagent", "pipeline", "mob"]

PLAN_SCOPE = "units"
ORCHESTRATOR = "orchestrator"  # leads the stages that swarm performs itself, with no agent
UNIT_FILE = "unit-of-work-dependency"  # the artifact that declares a workflow's units
PLAN_FILE = "plan"  # what `swarm plan` has an agent write
UNIT_FOLDER = "{unit}"


class Artifact(Model):
    name: str
    path: str  # from the record; may hold UNIT_FOLDER, and `*` where any matching file will do
    optional: bool = False
    kinds: tuple[str, ...] = ()  # the kinds of unit that need it; empty means all
    sections: tuple[str, ...] = ()


class Input(Model):
    """One artifact that a stage reads. An input with several producers appears once for each."""

    producer: str
    artifact: str
    required: bool = True
    conditional_on: Literal["brownfield", "greenfield"] | None = None


class Stage(Model):
    slug: str
    name: str
    phase: str
    file: str
    body: str
    execution: Literal["ALWAYS", "CONDITIONAL"] = "ALWAYS"
    condition: str = ""
    only_on: Literal["brownfield", "greenfield"] | None = None
    lead_agent: str = "developer"
    support_agents: tuple[str, ...] = ()
    mode: Mode = "inline"
    reviewer: str | None = None
    reviewer_max_iterations: int = 2
    gate: bool = True
    depth: Depth | None = None  # None follows the run
    per_unit: bool = False
    workspace_requires: bool = False
    workspace_writes: bool = False
    deploys: bool = False
    produces: tuple[Artifact, ...] = ()
    consumes: tuple[Input, ...] = ()
    requires_stage: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()

    @property
    def writes_source(self) -> bool:
        return self.workspace_requires or self.workspace_writes


class Scope(Model):
    name: str
    description: str = ""
    depth: Depth = "standard"
    skeleton: bool = False
    keywords: tuple[str, ...] = ()
    stages: tuple[str, ...] = ()
    conditional: tuple[str, ...] = ()  # stages that may be skipped in this scope, whatever their `execution`


class Agent(Model):
    name: str
    description: str = ""
    persona: str = ""
    model: str | None = None


class Sensor(Model):
    """A test of a step's documents: built in when it has no command."""

    id: str
    description: str = ""
    command: str | None = None
    matches: str = "*"
    blocking: bool = False
    timeout_seconds: float = 60


class Graph(Model):
    stages: dict[str, Stage]  # in stage order: each comes after all that it requires or consumes from
    scopes: dict[str, Scope]
    agents: dict[str, Agent]
    sensors: dict[str, Sensor] = {}
    templates: dict[str, str] = {}  # by kind of unit
    depths: dict[str, str] = {}  # what each depth asks of an agent
    conductor_persona: str = ""

    @property
    def intent_scopes(self) -> tuple[str, ...]:
        return tuple(name for name in self.scopes if name != PLAN_SCOPE)
