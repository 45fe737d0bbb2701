"""What the engine needs to know of the world outside the journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from swarm.engine.directives import Rule


@dataclass(frozen=True)
class Facts:
    documents: Mapping[str, str] = field(default_factory=dict)  # each file in the record, to its digest
    rules: Mapping[str, tuple[Rule, ...] | str] = field(default_factory=dict)  # by phase; text says why unreadable
    knowledge: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    conductor: bool = False  # who is asking
    capacity: int = 8  # the most units to name in one batch
    program: tuple[str, ...] = ("swarm",)  # how to start swarm
