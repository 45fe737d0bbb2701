"""What a dispatcher needs from this machine and this checkout. Whatever is missing is found before any spending."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from swarm.config import Config
from swarm.dispatcher.jobs import Furnishing, Site
from swarm.dispatcher.landing.secrets import secret_values
from swarm.dispatcher.session import Session
from swarm.dispatcher.slots.local import LocalSite
from swarm.dispatcher.slots.pool import Pool
from swarm.engine.graph import Graph
from swarm.engine.position import Position
from swarm.engine.state import Run
from swarm.errors import BadInput, unknown
from swarm.git import Repo
from swarm.workers.harnesses import choose_harness
from swarm.workers.sandbox import sandbox_kind


@dataclass(frozen=True)
class Outfit:
    harness: str  # empty where only checks are run
    furnishing: Furnishing
    hook: str
    disks: list[Path]
    remote: Callable[[Session], Site] | None = None  # opens the site, if that is a cluster

    def open_site(self, session: Session) -> Site:
        return self.remote(session) if self.remote else LocalSite(Pool(session.repo), self.furnishing)


def cluster_of(config: Config, run: Run) -> str:
    """The cluster's address, or nothing if the run works on this machine."""
    address = run.options.cluster or config.cluster or ""
    return "" if address == "off" else address


def outfit(repo: Repo, config: Config, at: Position, *, agents: bool = True) -> Outfit:
    cluster = cluster_of(config, at.run)
    harness = cast_harnesses(config, at.graph, at.run.options.harness) if agents and not cluster else ""
    if config.sandbox == "auto" and not cluster and not sandbox_kind():
        raise BadInput(
            "There is no sandbox on this machine: it needs Landlock, bubblewrap, or macOS's sandbox-exec.",
            'Install bubblewrap or, to let agents write wherever you can, set sandbox = "off" in swarm.toml.',
        )
    pool = Pool(repo).folder
    if pool.is_relative_to(repo.checkout):
        raise BadInput(f"The worktrees would be inside the repository, in {pool}.", "Set XDG_STATE_HOME elsewhere.")
    pool.mkdir(parents=True, exist_ok=True, mode=0o700)
    hook = repo.checkout / repo.git.as_user()("rev-parse", "--git-path", "hooks/pre-commit")
    kit = Outfit(
        harness=harness,
        furnishing=furnishing(repo, config, at.run),
        hook=str(hook) if os.access(hook, os.X_OK) and not at.run.proof.optional else "",
        disks=[pool, repo.common_dir],
    )
    return _on_cluster(cluster, kit, repo, config, at, agents=agents) if cluster else kit


def _on_cluster(address: str, kit: Outfit, repo: Repo, config: Config, at: Position, *, agents: bool) -> Outfit:
    from swarm.dispatcher.cluster import link, luggage, site, survey

    link.require_ray()
    _require_known_names(config, at.graph)
    sent = luggage.luggage(repo, config, kit.furnishing, at.run.tip, kit.hook)
    if not at.done:  # a finished run connects only if it has something to check
        wanted = [at.run.options.harness, *other_harnesses(config)] if agents else []
        kit = replace(kit, harness=survey.require_fit(address, config, wanted))
    return replace(kit, remote=lambda session: site.RaySite(address, config.slots, sent, session.repo, session.folder))


def cast_harnesses(config: Config, graph: Graph, name: str | None) -> str:
    """The default harness, once all that the configuration names are known to exist on this machine."""
    _require_known_names(config, graph)
    for other in other_harnesses(config):
        choose_harness(other, config)
    return choose_harness(name, config)


def other_harnesses(config: Config) -> list[str]:
    """Those that play some turns in place of the default one."""
    castings = (*config.agents.values(), *config.stages.values())
    return list(dict.fromkeys(filter(None, (config.fallback, *(cast.harness for cast in castings)))))


def _require_known_names(config: Config, graph: Graph) -> None:
    for what, named, known in (("stage", config.stages, graph.stages), ("agent", config.agents, graph.agents)):
        for stranger in named.keys() - known.keys():
            error = unknown(what, stranger, known)
            raise BadInput(f"swarm.toml: {error.message}", error.hint)


def furnishing(repo: Repo, config: Config, run: Run) -> Furnishing:
    copies = _copies(repo, config)
    small = (path for path in copies.values() if path.stat().st_size < 2**16)
    return Furnishing(
        run=run.id,
        record=run.record,
        sandbox=config.sandbox == "auto",
        timeout=config.timeout,
        copies=copies,
        secrets=tuple(value for path in small for value in secret_values(path.read_text(errors="replace"))),
        keep=config.keep,
        pass_env=config.pass_env,
        writable=config.writable,
        readable=config.readable,
    )


def _copies(repo: Repo, config: Config) -> dict[str, Path]:
    """The untracked files that `copy` names. A tracked file is in every worktree already."""
    for pattern in config.copies:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise BadInput(f"swarm.toml: copy: '{pattern}' is outside the repository.", "Give a path from its root.")
    if not config.copies:
        return {}
    found = repo.git.fields("ls-files", "-z", "--others", "--", *(f":(glob){pattern}" for pattern in config.copies))
    return {path: repo.checkout / path for path in found if (repo.checkout / path).is_file()}
