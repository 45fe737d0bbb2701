"""What a confined program may write, and what it may not read. Every kind of sandbox enforces these same lists."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swarm.workers.contract import Place
from swarm.workers.harnesses import BUILT_IN

_CREDENTIALS_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".netrc", ".git-credentials", ".pgpass"),
    *(".aws", ".azure", ".oci", ".kube", ".docker/config.json", ".vault-token", ".terraform.d/credentials.tfrc.json"),
    *(".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token"),
)
_CREDENTIALS_IN_CONFIG = ("gcloud", "doctl", "gh", "hub", "glab-cli", "git/credentials", "containers/auth.json", "op")
_CREDENTIAL_VARIABLES = (
    *("GNUPGHOME", "NETRC", "KUBECONFIG", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"),
)


@dataclass(frozen=True)
class Access:
    """Paths that exist, with links resolved."""

    writable: tuple[Path, ...]
    hidden: tuple[Path, ...]


def access_for(
    place: Place,
    env: Mapping[str, str],
    *,
    own: Iterable[Path] = (),
    logins: Iterable[Path] = (),
    read_only: bool = False,
) -> Access:
    """`own` is a harness's state, and `logins` are those that it may read."""
    writable = _existing(
        [
            *([] if read_only else [place.tree]),
            place.scratch / "tmp",
            *_made_caches(place, env),
            *own,
            *_configured(place.writable),
        ]
    )
    shown = [*writable, *_existing([*logins, *_configured(place.readable)])]
    hidden = [
        part for store in _existing(_credential_stores()) for part in _without(store, [*shown, place.tree.resolve()])
    ]
    return Access(tuple(writable), tuple(hidden))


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


def _made_caches(place: Place, env: Mapping[str, str]) -> list[Path]:
    """Package managers' download caches. Never their settings, nor a folder of programs that the user runs."""

    def at(*variables: str, default: Path) -> Path:
        return next((Path(env[name]) for name in variables if env.get(name, "").startswith("/")), default)

    home = Path.home()
    mac = sys.platform == "darwin"
    xdg_cache = at("XDG_CACHE_HOME", default=home / ".cache")
    cache = home / "Library/Caches" if mac else xdg_cache
    data = at("XDG_DATA_HOME", default=home / ("Library" if mac else ".local/share"))
    poetry = at("POETRY_CACHE_DIR", default=cache / "pypoetry")
    cargo = at("CARGO_HOME", default=home / ".cargo")
    folders = [
        at("PIP_CACHE_DIR", default=cache / "pip"),
        at("UV_CACHE_DIR", default=xdg_cache / "uv"),
        poetry / "cache",
        poetry / "artifacts",
        at("npm_config_cache", "NPM_CONFIG_CACHE", default=home / ".npm"),
        at("npm_config_store_dir", "pnpm_config_store_dir", default=at("PNPM_HOME", default=data / "pnpm") / "store"),
        cache / "pnpm",
        cache / "node-gyp",
        at("YARN_CACHE_FOLDER", default=cache / ("Yarn" if mac else "yarn")),
        at("YARN_GLOBAL_FOLDER", default=data / "yarn/berry" if "XDG_DATA_HOME" in env else home / ".yarn/berry"),
        at("COREPACK_HOME", default=xdg_cache / "node/corepack"),
        at("PRE_COMMIT_HOME", default=xdg_cache / "pre-commit"),
        cargo / "registry",
        cargo / "git",
        at("GOCACHE", default=cache / "go-build"),
    ]
    if shutil.which("go", path=env["PATH"]):  # or everyone would find a `go` folder in their home
        go = Path(env.get("GOPATH", "").split(os.pathsep)[0] or home / "go")
        folders += [at("GOMODCACHE", default=go / "pkg/mod"), go / "pkg/sumdb"]
    # A variable such as PIP_CACHE_DIR=/tmp must not open the checkout or the pool.
    guarded = [f"{path.resolve()}/" for path in (home, place.scratch, Path())]
    folders = [path for path in folders if not any(inner.startswith(f"{path.resolve()}/") for inner in guarded)]
    locks = [cargo / ".package-cache", cargo / ".package-cache-mutate"]
    for path in (*folders, *locks):
        with suppress(OSError):  # a read-only home has no caches
            if not path.exists():
                path.touch() if path in locks else path.mkdir(parents=True, exist_ok=True)
    return folders + locks
