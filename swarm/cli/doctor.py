"""`swarm doctor`. Each examination yields findings, or raises the error that a run would meet."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import click

from swarm.catalog import load_graph
from swarm.catalog.cache import load_compiled
from swarm.cli.common import result
from swarm.cli.install import HOOKS, SKILLS, hooked_programs
from swarm.config import Config, Harness, load_config
from swarm.dispatcher.delivery.combining import is_set_to_sign, try_signing
from swarm.dispatcher.slots.pool import Pool
from swarm.dispatcher.starting import preflight
from swarm.dispatcher.starting.planning import detected_proof
from swarm.dispatcher.starting.repository import find_base, left_out
from swarm.dispatcher.tasks import LEAST_FREE_DISK
from swarm.engine.graph import Graph
from swarm.engine.state import Proof
from swarm.errors import BadInput, SwarmError
from swarm.git import Repo, require_recent_git
from swarm.text import counted
from swarm.toolchains import is_new_project
from swarm.workers.access import Access
from swarm.workers.harnesses import BUILT_IN, choose_harness, probe, who_pays
from swarm.workers.sandbox import confine, sandbox_kind

Findings = Iterator[tuple[Literal["ok", "note", "FAULT"], str]]


class Examination:
    def __init__(self) -> None:
        self.faults = 0

    def passes(self, topic: str, examine: Callable[[], Findings]) -> bool:
        before = self.faults
        try:
            for verdict, text in examine():
                self._show(verdict, topic, text)
        except (SwarmError, OSError) as error:
            self._show("FAULT", topic, str(error))
        return self.faults == before

    def _show(self, verdict: str, topic: str, text: str) -> None:
        self.faults += verdict == "FAULT"
        result(f"{verdict:<6}{topic:<12}" + text.replace("\n", "\n" + " " * 18))


@click.command()
@click.option("--cluster", metavar="ADDRESS", help="Examine this Ray cluster too. Default: the one in swarm.toml.")
def doctor(cluster: str | None) -> int:
    """Check that this machine and repository are ready, and say how to mend what isn't. Calls no model."""
    exam, config, repo = Examination(), Config(), None
    if exam.passes("git", _git) and exam.passes("repository", _repository):
        repo = Repo.find(Path.cwd())
    # What a broken swarm.toml means to say is unknown, so nothing is judged by the defaults in its place.
    configured = not repo or exam.passes("swarm.toml", partial(_settings, repo))
    if repo and configured:
        config = load_config(repo.checkout)
        exam.passes("checks", partial(_proof, repo, config))
    graph = load_graph(repo.checkout) if repo and exam.passes("stages", partial(_stages, repo)) else None
    address = cluster or config.cluster
    if address and address != "off":
        exam.passes("cluster", partial(_cluster, address, config))
    elif configured:
        exam.passes("harness", partial(_harnesses, config, graph))
        exam.passes("sandbox", partial(_sandbox, config))
    if repo:
        for topic, examine in (("hook", _hooks), ("signing", _signing), ("disk", _disk)):
            exam.passes(topic, partial(examine, repo))
    result(f"\n{counted(exam.faults, 'fault')} to mend." if exam.faults else "\nReady.")
    return BadInput.status if exam.faults else 0


def _git() -> Findings:
    yield "ok", require_recent_git()


def _repository() -> Findings:
    repo = Repo.find(Path.cwd())
    yield "ok", f"{repo.checkout}, on {find_base(repo, None).branch or 'a detached HEAD'}"
    yield from (("note", text) for text in left_out(repo, ()))


def _settings(repo: Repo) -> Findings:
    load_config(repo.checkout)
    yield "ok", "valid" if (repo.checkout / "swarm.toml").exists() else "none, so the defaults apply"


def _stages(repo: Repo) -> Findings:
    compiled = load_compiled(repo.checkout)
    yield "ok", f"{counted(len(compiled.graph.stages), 'stage')} and {counted(len(compiled.graph.scopes), 'scope')}"
    yield from (("note", warning) for warning in compiled.warnings)


def _proof(repo: Repo, config: Config) -> Findings:
    base = find_base(repo, None)
    if is_new_project(base.files) and not config.checks:
        yield "ok", "a new project: they are detected from the first source that lands"
        return
    given = Proof(config.setup, config.checks or (), detects=config.checks is None)
    proof = detected_proof(repo.git, base.commit, given, base.files)
    yield "ok", f"set-up: {proof.setup or 'none'} ({'detected' if config.setup is None else 'swarm.toml'})"
    yield from (("ok", f"{check} ({'detected' if given.detects else 'swarm.toml'})") for check in proof.checks)
    if not proof.checks:
        yield "FAULT", 'None was given or detected.\nAdd `checks = ["COMMAND"]` to swarm.toml, or to each plan.'


def _harnesses(config: Config, graph: Graph | None) -> Findings:
    default = preflight.cast_harnesses(config, graph, None) if graph else choose_harness(None, config)
    needed = (default, *preflight.other_harnesses(config))
    found = [name for name, adapter in BUILT_IN.items() if shutil.which(adapter.program)]
    for name in dict.fromkeys((*needed, *config.harnesses, *found)):
        settings = config.harnesses.get(name, Harness())
        try:
            version = probe(choose_harness(name, config), settings)
        except BadInput as error:
            yield "FAULT" if name in needed else "note", str(error)
        else:
            label = f"{name} (default)" if name == default else name
            yield "ok", f"{label}: {version}\nWho pays: {who_pays(name, settings)}"


def _sandbox(config: Config) -> Findings:
    if config.sandbox == "off":
        yield "note", "off: agents can write wherever you can"
    else:
        confine([], Access((), (), {}))  # says how to get a sandbox, if there is none
        yield "ok", str(sandbox_kind())


def _cluster(address: str, config: Config) -> Findings:
    from swarm.dispatcher.cluster import examine

    yield from (("ok" if well else "FAULT", text) for well, text in examine(address, config))


def _hooks(repo: Repo) -> Findings:
    root = repo.checkout
    commit_hook = root / repo.git.as_user()("rev-parse", "--git-path", "hooks/pre-commit")
    if os.access(commit_hook, os.X_OK):
        yield "ok", f"{commit_hook} counts as a check"
    if not any((root / skill).exists() for skill in SKILLS):
        yield "note", "no skill or Stop hook: to conduct runs from an agent chat, run `swarm install`"
        return
    for name in HOOKS:
        try:
            called = [shlex.split(program)[0] for program in hooked_programs(root, name)]
        except (BadInput, ValueError) as error:
            yield "note", str(error)
            continue
        if not called:
            yield "note", f"no Stop hook in {name}: `swarm install` adds it"
        elif shutil.which(called[0]):
            yield "ok", f"Stop hook in {name}"
        else:
            fix = "Run `swarm install --remove`, then `swarm install`."
            yield "FAULT", f"The Stop hook in {name} calls {called[0]}, which is not found.\n{fix}"


def _signing(repo: Repo) -> Findings:
    if signs := is_set_to_sign(repo.git):
        try_signing(repo.git)
    yield "ok", "`swarm land` signs: a trial signature worked" if signs else "git is not set to sign"


def _disk(repo: Repo) -> Findings:
    pool = Pool(repo).folder
    if pool.is_relative_to(repo.checkout):
        yield "FAULT", f"The worktrees would be inside the repository, in {pool}.\nSet XDG_STATE_HOME elsewhere."
    for what, folder in (("worktrees", pool), ("the repository", repo.common_dir)):
        free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
        if free < LEAST_FREE_DISK:
            yield "FAULT", f"Only {free >> 20} MB are free in {folder}.\nMake room; `swarm clean` may help."
        else:
            yield "ok", f"{free / 1e9:.1f} GB free for {what}, in {folder}"
