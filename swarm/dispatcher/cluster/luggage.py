"""Decides what is sent to the nodes, and refuses a repository that would not behave there as it does here."""

import os
import socket
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from swarm.config import Config
from swarm.dispatcher.cluster.messages import Files, Luggage, Origin
from swarm.dispatcher.jobs import Furnishing
from swarm.errors import BadInput
from swarm.git import Repo
from swarm.text import digest, one_line, slug

_STAY_HERE = "Pass `--cluster off` to work on this machine."


def swarm_version() -> str:
    return version("aidlc-swarm")


def luggage(repo: Repo, config: Config, furnishing: Furnishing, tip: str, hook: str) -> Luggage:
    _require_portable(repo, tip)
    slots = config.slots
    if config.copies and "copy" not in slots.send:
        raise BadInput(
            f"Worktrees need the files in `copy` ({one_line(', '.join(config.copies))}), and none is sent to a cluster"
            " unless you say so.",
            'If the nodes may have them, add send = ["copy"] under [slots] in swarm.toml.',
        )
    if hook and "hook" not in slots.send:
        raise BadInput(
            f"The pre-commit hook {hook} counts as a check, and is not sent to a cluster unless you say so.",
            f'To send the files in {_hook_folder(hook)}, add send = ["hook"] under [slots] in swarm.toml.',
        )
    folder = _hook_folder(hook)
    hooks = {str(p.relative_to(folder)): p for p in folder.rglob("*") if p.is_file()} if hook else {}
    return Luggage(
        version=swarm_version(),
        origin=_origin(repo),
        furnishing=replace(furnishing, copies={}),
        checkpoint=slots.checkpoint,
        copies=_read(furnishing.copies),
        hooks=_read({name: path for name, path in hooks.items() if path.suffix != ".sample"}),
        hook=str(Path(hook).relative_to(folder)) if hook else "",
        env=_variables(slots.send_env),
    )


def _hook_folder(hook: str) -> Path:
    """Husky's hooks are in `_`, and pass in silence unless they find the real ones beside that folder."""
    folder = Path(hook).parent
    return folder.parent if folder.name == "_" else folder


def _read(paths: Mapping[str, Path]) -> Files:
    return {name: (path.stat().st_mode & 0o777, path.read_bytes()) for name, path in paths.items()}


def _variables(names: tuple[str, ...]) -> dict[str, str]:
    for name in names:
        if name not in os.environ:
            raise BadInput(f"swarm.toml: slots.send_env: {name} is not set here.", "Set it, or take it off the list.")
    return {name: os.environ[name] for name in names}


def _origin(repo: Repo) -> Origin:
    def content(*paths: Path) -> bytes:
        return b"\n".join(path.read_bytes() for path in paths if path.is_file())

    def users(setting: str, default: str) -> Path:
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", default)
        return repo.checkout / (repo.git.optional("config", "--type=path", setting) or usual)

    info, shallow = repo.common_dir / "info", content(repo.common_dir / "shallow")
    files = {
        "info/exclude": content(users("core.excludesFile", "ignore"), info / "exclude"),
        "info/attributes": content(info / "attributes"),
        **({"shallow": shallow} if shallow else {}),
    }
    form = repo.git("rev-parse", "--show-object-format")
    key = digest(f"{socket.gethostname()}\n{repo.common_dir}\n{form}\n{shallow.decode()}")[:12]
    return Origin(key, slug(repo.common_dir.parent.name) or "tree", form, files)


def _require_portable(repo: Repo, tip: str) -> None:
    git = repo.git
    if git.optional("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        raise BadInput("This is a partial clone, so it lacks files that the nodes would need.", _STAY_HERE)
    if git.entry(tip, ".gitmodules"):
        raise BadInput("This repository has submodules, whose content does not travel to the nodes.", _STAY_HERE)
    drivers = git.optional("config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
    configured = {"lfs", *(name.removeprefix("filter.").rpartition(".")[0] for name in drivers)}
    search = ("grep", "--no-color", "-h", "-E", "^[^#]*filter=", tip, "--", ":(glob)**/.gitattributes")
    for word in git.optional(*search).split():
        if word.startswith("filter=") and (name := word.removeprefix("filter=")) in configured:
            what = "Git LFS" if name == "lfs" else f"the git filter '{one_line(name)}'"
            raise BadInput(f"This repository uses {what}, so the nodes would not see its real files.", _STAY_HERE)
