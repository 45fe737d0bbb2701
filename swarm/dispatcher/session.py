"""An open run: its journal, its record, and the one way in which reports enter."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from swarm.catalog.knowledge import find_knowledge
from swarm.catalog.rules import load_rules
from swarm.engine.directives import Rule
from swarm.engine.facts import Facts
from swarm.engine.graph import PLAN_SCOPE
from swarm.engine.position import Position
from swarm.engine.state import Event, Run, Step
from swarm.errors import BadInput, SwarmError, unknown
from swarm.git import Repo
from swarm.journal import Journal
from swarm.record import Record

if TYPE_CHECKING:
    from swarm.config import Config
    from swarm.engine.reports import Evidence, Report

JOURNAL = "journal.sqlite"
CURRENT = "swarm/current"  # under a checkout's own git folder
PROGRAM = (sys.executable, "-P", "-m", "swarm")  # -P, since the project may have a `swarm` of its own


class Session:
    def __init__(self, repo: Repo, run_id: str) -> None:
        self.folder = repo.home / "runs" / run_id
        self.journal = Journal(self.folder / JOURNAL)
        self.graph = self.journal.graph
        self.repo = _where_it_began(self.run, repo)
        self.record = Record(self.repo.checkout, self.run, self.folder)
        self.listeners: list[Callable[[Event], None]] = []
        self._at = Position(self.graph, self.journal.state)

    @classmethod
    def open(cls, run_id: str | None = None) -> "Session":
        """The named run, or else the current one of the checkout that holds the working directory."""
        repo = Repo.find(Path.cwd())
        run_id = run_id or current_run(repo)
        if not run_id:
            others = f" For another, pass --run: {', '.join(runs[-5:])}." if (runs := all_runs(repo)) else ""
            hint = f'Start one with `swarm run PLAN` or `swarm run "INTENT"`.{others}'
            raise BadInput("No run has been started here with `run` or `init`.", hint)
        if not exists(repo, run_id):
            raise unknown("run", run_id, all_runs(repo))
        return cls(repo, run_id)

    @property
    def run(self) -> Run:
        return self.journal.state.run

    @property
    def at(self) -> Position:
        if self._at.state is not self.journal.state:
            self._at = Position(self.graph, self.journal.state)
        return self._at

    @cached_property
    def config(self) -> "Config":
        from swarm.config import load_config

        return load_config(self.repo.checkout)

    @property
    def has_record(self) -> bool:
        return self.run.scope != PLAN_SCOPE

    def documents(self) -> dict[str, str]:
        return self.record.digests() if self.has_record else {}

    def facts(self, *, conductor: bool = False, capacity: int = 0) -> Facts:
        at = self.at
        phases = {stage.phase for slug, stage in at.route.stages.items() if slug not in at.worked}
        knowledge, warnings = find_knowledge(self.repo.checkout)
        return Facts(
            documents=self.documents(),
            rules={phase: self._rules(phase) for phase in phases},
            knowledge=tuple(knowledge),
            warnings=tuple(warnings),
            conductor=conductor,
            capacity=capacity or max(self.run.options.jobs or self.run.jobs, Facts.capacity),
            program=PROGRAM,
        )

    def _rules(self, phase: str) -> tuple[Rule, ...] | str:
        try:
            return tuple(Rule(path=path, text=text) for path, text in load_rules(self.repo.checkout, phase))
        except SwarmError as error:
            return str(error)

    def report(self, report: "Report", evidence: "Evidence | None" = None) -> Sequence[Event]:
        from swarm.engine.reports import Evidence
        from swarm.engine.transitions import transition

        events = self.journal.write(lambda state: transition(self.graph, state, report, evidence or Evidence()))
        if self.has_record:
            self.record.write_view(self.at)
        for listener in self.listeners:
            for event in events:
                listener(event)
        return events

    def log_of(self, step: Step | str) -> Path:
        return self.folder / "logs" / f"{step if isinstance(step, str) else step.id}.log"


def _where_it_began(run: Run, here: Repo) -> Repo:
    """Whoever calls from another worktree still acts on the checkout in which the run began."""
    checkout = Path(run.checkout)
    if checkout == here.checkout or not checkout.is_dir():
        return here
    there = Repo.find(checkout)
    return there if there.common_dir == here.common_dir else here


def exists(repo: Repo, run_id: str) -> bool:
    return os.sep not in run_id and (repo.home / "runs" / run_id / JOURNAL).exists()


def all_runs(repo: Repo) -> list[str]:
    """Oldest first."""
    journals = sorted(repo.home.glob(f"runs/*/{JOURNAL}"), key=lambda path: path.stat().st_mtime)
    return [journal.parent.name for journal in journals]


def current_run(repo: Repo) -> str:
    pointer = repo.git_dir / CURRENT
    return pointer.read_text() if pointer.exists() else ""
