"""Puts back only the tests, or the way they are run, in a file that also holds other things.

A restorer takes the old text, the new text and the paths that the change added. It returns the new text with the old
test part, which is the new text itself when that part is unchanged, and raises ValueError on a malformed file.
"""

from collections.abc import Callable, Collection

from swarm.toolchains.make import MAKEFILES
from swarm.toolchains.runner_settings import blocks, makefile, tables

Restorer = Callable[[str, str, Collection[str]], str]

_BY_NAME: dict[str, Restorer] = {
    "pyproject.toml": tables.pyproject,
    "setup.cfg": tables.ini,
    "tox.ini": tables.ini,
    "package.json": tables.package_json,
    ".npmrc": tables.npmrc,
    "Cargo.toml": tables.cargo,
    **dict.fromkeys(MAKEFILES, makefile.restore),
    **{f"vite.config.{ending}": blocks.vite for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")},
}


def restorer(path: str) -> Restorer | None:
    if path.endswith(".rs"):
        return blocks.rust
    if path.endswith((".cargo/config.toml", ".cargo/config")):
        return tables.cargo_config
    return makefile.restore if path.endswith(".mk") else _BY_NAME.get(path.rpartition("/")[2])
