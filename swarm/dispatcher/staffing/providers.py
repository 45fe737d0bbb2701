"""Which harness and model play a turn, and what usage limits and broken harnesses do to that."""

import time
from dataclasses import dataclass

from swarm.config import Casting, Config, Harness
from swarm.engine.position import Position
from swarm.engine.state import Key, Step
from swarm.workers.contract import CallResult
from swarm.workers.harnesses import adapter_for

PROBE_SECONDS = 30  # a call that has lasted this long was let in
INSTANT_SECONDS = 5
BROKEN_AFTER = 3  # different steps that fail at once, one after another


@dataclass(frozen=True)
class Cast:
    harness: str
    settings: Harness
    model: str | None


class Providers:
    def __init__(self, config: Config, default: str, paused: dict[str, float]) -> None:
        self.config = config
        self.default = default
        # Harnesses that are at a limit or just back from one, and when their one probe began.
        self.doubted = {name: 0.0 for name, until in paused.items() if until > time.time() - config.limit_wait}
        self.instant_failures: list[Key] = []

    def cast(self, at: Position, step: Step, agent: str) -> Cast | None:
        """None while every harness that could play the turn is at its limit."""
        config, nobody = self.config, Casting()
        by_agent = config.agents.get(agent, nobody)
        by_stage = nobody if step.turn == "reviewer" else config.stages.get(step.stage, nobody)
        wanted = by_stage.harness or by_agent.harness or self.default
        name = next((name for name in (wanted, config.fallback) if name and self._wait(at, name) <= 0), None)
        if name is None:
            return None
        settings = config.harnesses.get(name, Harness())
        # A model's name means something only to the harness for which it was given.
        chosen = (c.model for c in (by_stage, by_agent) if c.model and (c.harness or wanted) == wanted == name)
        own = at.graph.agents[agent].model if adapter_for(name, settings).program == "claude" else None
        stronger = settings.retry_model if step.failures > step.forgiven else None
        return Cast(name, settings, stronger or next(chosen, None) or own or settings.model)

    def _wait(self, at: Position, name: str) -> float:
        probe = self.doubted.get(name)
        probing = probe + PROBE_SECONDS - time.time() if probe else 0
        return max(at.run.paused.get(name, 0) - time.time(), probing)

    def next_opening(self, at: Position) -> float | None:
        return min((wait for name in self.doubted if (wait := self._wait(at, name)) > 0), default=None)

    def started(self, name: str) -> None:
        if self.doubted.get(name):
            del self.doubted[name]
        elif name in self.doubted:
            self.doubted[name] = time.time()

    def answered(self, name: str, started: float) -> None:
        if 0 < self.doubted.get(name, 0) <= started:
            del self.doubted[name]

    def limited(self, name: str, result: CallResult) -> float:
        """When to try it again."""
        self.doubted[name] = 0.0
        if result.resets_at and result.resets_at > time.time():
            return result.resets_at
        return time.time() + self.config.limit_wait

    def ended(self, step: Step, result: CallResult, *, did_something: bool) -> None:
        instant = result.seconds < INSTANT_SECONDS and not result.usage.tokens and not did_something
        if result.ending == "failed" and instant:
            self.instant_failures.append(step.key)
        elif result.ending in ("finished", "failed", "timeout"):
            self.instant_failures.clear()

    @property
    def seems_broken(self) -> bool:
        return len(set(self.instant_failures)) >= BROKEN_AFTER
