"""What a confined program may write, and what it may not read. Every kind of sandbox enforces these same lists."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from swarm.workers.caches import prepare_caches
from swarm.workers.contract import Place
from swarm.workers.harnesses import BUILT_IN

_CREDENTIALS_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".netrc", ".git-credentials", ".pgpass"),
    *(".aws", ".azure", ".oci", ".kube", ".docker/config.json", ".vault-token", ".terraform.d/credentials.tfrc.json"),
    ".ray",
    *(".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token"),
)
_CREDENTIALS_IN_CONFIG = ("gcloud", "doctl", "gh", "hub", "glab-cli", "git/credentials", "containers/auth.json", "op")
_CREDENTIAL_VARIABLES = (
    *("GNUPGHOME", "NETRC", "KUBECONFIG", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "RAY_AUTH_TOKEN_PATH"),
)


@dataclass(frozen=True)
class Access:
    """Paths that exist, with links resolved."""

    writable: tuple[Path, ...]
    hidden: tuple[Path, ...]
    env: Mapping[str, str]  # steers tools to what is writable


def access_for(
    place: Place,
    env: Mapping[str, str],
    *,
    own: Iterable[Path] = (),
    logins: Iterable[Path] = (),
    read_only: bool = False,
) -> Access:
    """`own` is a harness's state, and `logins` are those that it may read."""
    caches, variables = prepare_caches(place, env)
    writable = _existing(
        [
            *([] if read_only else [place.tree]),
            place.scratch / "tmp",
            *caches,
            *own,
            *_configured(place.writable),
        ]
    )
    shown = [*writable, *_existing([*logins, *_configured(place.readable)])]
    hidden = [
        part for store in _existing(_credential_stores()) for part in _without(store, [*shown, place.tree.resolve()])
    ]
    return Access(tuple(writable), tuple(hidden), variables)


def _without(store: Path, shown: list[Path]) -> list[Path]:
    """The store, or the parts of it that are not to be shown."""
    if any(store.is_relative_to(path) for path in shown):
        return []
    if any(path.is_relative_to(store) for path in shown):
        return [part for entry in store.iterdir() if not entry.is_symlink() for part in _without(entry, shown)]
    return [store]


def _existing(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths if os.access(path, os.F_OK)))


def _configured(paths: Iterable[str]) -> list[Path]:
    """Relative paths start from the home folder: in the tree, an agent could turn them into links."""
    return [Path.home() / os.path.expanduser(path) for path in paths]  # noqa: PTH111 (Path's raises on `~nobody`)


def _credential_stores() -> list[Path]:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    named = [path for name in _CREDENTIAL_VARIABLES for path in os.environ.get(name, "").split(os.pathsep)]
    return [
        *(home / path for path in _CREDENTIALS_IN_HOME),
        *(config / path for path in _CREDENTIALS_IN_CONFIG),
        *(Path(path) for path in named if path.startswith("/") and not path.startswith("/dev/")),
        *(login for adapter in BUILT_IN.values() for login in adapter.logins()),
    ]
