"""Node, with npm, pnpm or Yarn."""

import re
from typing import NamedTuple

from swarm.toolchains.folder import MOST_FILES_READ, Folder, Toolchain, table
from swarm.toolchains.paths import is_test_file

_SOURCES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".coffee")
_PLACEHOLDER = re.compile(r"""\s*((echo\b("[^"]*"|'[^']*'|[^&;|"'])*|exit( \d)?|true|:)\s*(&&|;|$)\s*)*""")


class Manager(NamedTuple):
    locked: str
    unlocked: str  # must write no lock file
    test: str
    test_members: str


_QUIET = "--include=dev --no-audit --no-fund"
_NPM = Manager(f"npm ci {_QUIET}", f"npm install --no-save {_QUIET}", "npm test", "npm test --workspaces --if-present")
_PNPM = Manager("pnpm install --frozen-lockfile", "pnpm install --no-lockfile", "pnpm test", "pnpm --recursive test")
_YARN = Manager("yarn install --frozen-lockfile", "yarn install --pure-lockfile", "yarn test", _NPM.test_members)
_BERRY = Manager("yarn install --immutable", _NPM.unlocked, "yarn test", "yarn workspaces foreach --all run test")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm"}


def is_test_script(script: object) -> bool:
    """Whether a package script does more than print and exit, as npm's placeholder does."""
    return isinstance(script, str) and not _PLACEHOLDER.fullmatch(script)


def detect(folder: Folder) -> Toolchain | None:
    if "package.json" not in folder:
        return None
    package = table(folder.data("package.json"))
    manager, locked = _manager(folder, str(package.get("packageManager", "")))
    setup = manager.locked if locked else manager.unlocked
    if manager is _PNPM:
        setup = f"CI=true {setup}"  # or it asks before it replaces node_modules
    has_members = "workspaces" in package or "pnpm-workspace.yaml" in folder
    members = (folder.below(path.rpartition("/")[0]) for path in folder.own("/package.json"))
    # With CI set, runners neither watch for changes nor write missing snapshots.
    if _is_tested(folder):
        return Toolchain(setup, (f"CI=true {manager.test}",))
    if has_members and any(map(_is_tested, members)):
        return Toolchain(setup, (f"CI=true {manager.test_members}",))
    return Toolchain(setup)


def detect_loose(folder: Folder) -> Toolchain | None:
    """Tests for Node's own runner, which need no script."""
    tests = [path for path in folder.own(".js", ".cjs", ".mjs") if is_test_file(path)][:MOST_FILES_READ]
    return Toolchain(None, ("node --test",)) if any("node:test" in folder.text(path) for path in tests) else None


def _is_tested(folder: Folder) -> bool:
    script = table(folder.data("package.json"), "scripts").get("test", "")
    return is_test_script(script) and (
        any(map(is_test_file, folder.own(*_SOURCES)))
        or any(word.removeprefix("./") in folder for word in script.split())
    )


def _manager(folder: Folder, declared: str) -> tuple[Manager, bool]:
    """The project's package manager, and whether it has a lock file."""
    locking = [name for lock, name in _LOCKS.items() if lock in folder]
    name = declared.partition("@")[0] or next(iter(locking), "pnpm" if "pnpm-workspace.yaml" in folder else "npm")
    locked = name in locking
    if name == "yarn" and ("__metadata:" in folder.text("yarn.lock") or re.match(r"yarn@(?!1\.)", declared)):
        # Yarn 2 and later can't work without writing a lock file.
        return _BERRY if locked else _NPM, locked
    if name in ("pnpm", "yarn"):
        return _PNPM if name == "pnpm" else _YARN, locked
    return _NPM, "npm" in locking
