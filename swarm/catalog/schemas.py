"""The keys of each kind of file. Where the two dialects of AI-DLC spell a value differently, both are read."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from swarm.engine.graph import Depth, Mode
from swarm.engine.model import Model
from swarm.inputs import Texts

Phase = Literal["initialization", "ideation", "inception", "construction", "operation"]
PHASES: tuple[str, ...] = get_args(Phase)
GATES = {"none": False, "approve-continue": True, "two-option": True}


def agent_name(written: str) -> str:
    return written[6:-6] if written.startswith("aidlc-") and written.endswith("-agent") else written


def unprefixed(written: str) -> str:
    return written.removeprefix("aidlc-")


def _spelt(**synonyms: object) -> BeforeValidator:
    """Takes a word in any letter case, and its synonyms."""
    return BeforeValidator(lambda word: synonyms.get(word.lower(), word.lower()) if isinstance(word, str) else word)


def _gate(value: object) -> object:
    words = {"true": True, "false": False, **GATES}
    if str(value).lower() not in words:
        raise ValueError(f"'{value}' is not one of {', '.join(words)}")
    return words[str(value).lower()]


def _condition(value: object) -> object:
    if not isinstance(value, dict):
        return value
    if set(value) - {"execute_if", "skip_if"} or not all(isinstance(text, str) for text in value.values()):
        raise ValueError("expected text, or text under 'execute_if' and 'skip_if'")
    return " ".join(f"{key.replace('_', ' ').capitalize()}: {text.rstrip('. ')}." for key, text in value.items())


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _memberships(value: object) -> object:
    names = _listed(value)
    return dict.fromkeys(map(str, names), "EXECUTE") if isinstance(names, list) else value


AgentName = Annotated[str, AfterValidator(agent_name)]
ProjectType = Annotated[Literal["brownfield", "greenfield"], _spelt()]
Capitals = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)


class Keys(Model):
    @model_validator(mode="before")
    @classmethod
    def _skip_empty(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected 'key: value' lines")
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class InputKeys(Keys):
    artifact: str
    required: bool = True
    conditional_on: ProjectType | None = None


Consumed = Annotated[InputKeys, BeforeValidator(lambda item: {"artifact": item} if isinstance(item, str) else item)]


class StageKeys(Keys):
    slug: str | None = None
    name: str | None = None
    number: Annotated[str, Field(pattern=r"^[0-9]{1,6}(\.[0-9]{1,6})*$")] | None = None
    phase: Annotated[Phase, _spelt(operations="operation")]
    execution: Annotated[Literal["ALWAYS", "CONDITIONAL"], Capitals] = "ALWAYS"
    condition: Annotated[str, BeforeValidator(_condition)] = ""
    only_on: Annotated[Literal["brownfield", "greenfield", "any"], _spelt()] | None = None
    lead_agent: AgentName | None = None
    support_agents: Annotated[tuple[AgentName, ...], BeforeValidator(_listed)] = ()
    mode: Annotated[Mode, _spelt()] = "inline"
    reviewer: AgentName | None = None
    reviewer_max_iterations: Annotated[int, Field(ge=1, le=100)] = 2
    gate: Annotated[bool, BeforeValidator(_gate)] = True
    depth: Annotated[Depth | None, _spelt(adaptive=None)] = None
    for_each: Literal["unit-of-work"] | None = None
    workspace_requires: bool | None = None
    workspace_writes: bool | None = None
    deploys: bool | None = None
    produces: Texts = ()
    optional_produces: Texts = ()
    produces_kinds: dict[str, Texts] = Field({})
    required_sections: dict[str, Texts] = Field({})
    consumes: Annotated[tuple[Consumed, ...], BeforeValidator(_listed)] = ()
    requires_stage: Texts = ()
    sensors: Texts = ()
    scopes: Annotated[
        dict[str, Annotated[Literal["EXECUTE", "CONDITIONAL", "SKIP"], Capitals]], BeforeValidator(_memberships)
    ] = Field({})
    # Accepted, and without effect:
    inputs: Any = None
    outputs: Any = None
    plugin: Any = None
    review_artifact: Any = None
    review_class: Any = None
    summary_confirmation: Any = None
    when: Any = None

    @model_validator(mode="before")
    @classmethod
    def _give_listed_sections_to_first_artifact(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(sections := _listed(data.get("required_sections")), list):
            return data
        produced = _listed(data.get("produces"))
        first = str(produced[0]) if isinstance(produced, list) and produced else ""
        return {**data, "required_sections": {first: sections} if sections else {}}


class ScopeKeys(Keys):
    name: str | None = None
    description: str = ""
    depth: Annotated[Depth, _spelt()] = "standard"
    skeleton: bool = False
    keywords: Texts = ()
    stages: Texts | None = None
    # Accepted, and without effect:
    default: Any = None
    freeform_default: Any = None
    plugin: Any = None
    review_cap: Any = None
    runner: Any = None
    testStrategy: Any = None


class AgentKeys(Keys):
    name: str | None = None
    description: str = ""
    model: str | None = None
    # Accepted, and without effect:
    disallowedTools: Any = None
    display_name: Any = None
    effort: Any = None
    examples: Any = None
    plugin: Any = None
    tier: Any = None


class SensorKeys(Keys):
    id: str | None = None
    description: str = ""
    command: Annotated[str, Field(pattern=r"\S")] | None = None
    default_severity: Annotated[Literal["advisory", "blocking"], _spelt()] = "advisory"
    matches: str = "*"
    timeout_seconds: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 60
    # Accepted, and without effect:
    category: Any = None
    input_schema: Any = None
    kind: Any = None
    output_schema: Any = None
