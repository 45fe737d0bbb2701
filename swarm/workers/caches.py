"""Package managers' download caches, which a confined set-up must be able to write."""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from swarm.workers.contract import Place


def prepare_caches(place: Place, env: Mapping[str, str]) -> tuple[list[Path], dict[str, str]]:
    """Makes and lists them, with the variables that point tools there. No settings, and no folder on a PATH."""

    def at(*variables: str, default: Path) -> Path:
        return next((Path(env[name]) for name in variables if env.get(name, "").startswith("/")), default)

    home = Path.home()
    mac = sys.platform == "darwin"
    xdg_cache = at("XDG_CACHE_HOME", default=home / ".cache")
    cache = home / "Library/Caches" if mac else xdg_cache
    data = at("XDG_DATA_HOME", default=home / ".local/share")
    uv = at("UV_CACHE_DIR", default=xdg_cache / "uv")
    poetry = at("POETRY_CACHE_DIR", default=cache / "pypoetry")
    pnpm = cache / "pnpm"
    pnpm_store = at("npm_config_store_dir", "pnpm_config_store_dir", default=pnpm / "home/store")
    cargo = at("CARGO_HOME", default=home / ".cargo")
    folders = [
        at("PIP_CACHE_DIR", default=cache / "pip"),
        uv,
        poetry / "cache",
        poetry / "artifacts",
        at("npm_config_cache", "NPM_CONFIG_CACHE", default=home / ".npm"),
        pnpm,
        *([] if pnpm_store.is_relative_to(pnpm) else [pnpm_store]),  # a link could be planted inside a cache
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
        go = at("GOPATH", default=home / "go")
        go = Path(str(go).partition(os.pathsep)[0])
        folders += [at("GOMODCACHE", default=go / "pkg/mod"), go / "pkg/sumdb"]

    # A variable such as PIP_CACHE_DIR=/tmp must not open the checkout or the pool.
    guarded = {above for path in (home, place.scratch, Path()) for above in (path.resolve() / "_").parents}
    folders = [real for path in folders if (real := path.resolve()) not in guarded]
    locks = [cargo / ".package-cache", cargo / ".package-cache-mutate"]
    for path in (*folders, *locks):
        with suppress(OSError):  # a read-only home has no caches
            if path.exists():
                continue
            if path in locks:
                path.touch()
            else:
                path.mkdir(parents=True, exist_ok=True)

    # Unless pnpm can write its home, which holds programs, it puts its store among the project's files.
    variables = {"PNPM_HOME": str(pnpm / "home"), "pnpm_config_store_dir": str(pnpm_store)}
    if (place.tree / "pnpm-lock.yaml").exists():  # the name that older versions read, and that npm warns of
        variables["npm_config_store_dir"] = str(pnpm_store)
    if not at("UV_PYTHON_INSTALL_DIR", default=data / "uv/python").exists():
        variables["UV_PYTHON_INSTALL_DIR"] = str(uv / "python")
    return folders + locks, variables
