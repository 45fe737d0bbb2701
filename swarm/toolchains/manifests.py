"""Manifests and lock files, known by name."""

import re

# Yarn 2 and later have other flags than Yarn 1, and the same name for their lock file.
_YARN = (
    'case "$(yarn --version)" in 1.*) yarn install --ignore-scripts --non-interactive;; '
    "*) YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile;; esac"
)
_NPM = "npm install --package-lock-only --ignore-scripts --no-audit --no-fund"
_RELOCK = {
    "uv.lock": "uv lock",
    # Poetry 1 upgrades everything unless told not to; Poetry 2 doesn't, and refuses the flag.
    "poetry.lock": 'case "$(poetry --version)" in *"version 1."*) poetry lock --no-update;; *) poetry lock;; esac',
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
    "pnpm-lock.yaml": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    "yarn.lock": _YARN,
    "Cargo.lock": "cargo update --workspace",
    "go.sum": "go mod tidy",
}
_MANIFESTS = frozenset({
    *_RELOCK,
    "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.toml", "poetry.toml", ".python-version",
    "package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml",
    "Cargo.toml", "rust-toolchain", "rust-toolchain.toml", "go.mod", "go.work",
    # Not detected, but a `setup` given by the user may install from them.
    "Pipfile", "Pipfile.lock", "pdm.lock", "pylock.toml", "environment.yml", "pixi.toml", "pixi.lock", "bun.lock",
    "bun.lockb", "deno.json", "deno.lock", "Gemfile", "Gemfile.lock", "composer.json", "composer.lock", "mix.exs",
    "mix.lock", "pom.xml", "build.gradle", "build.gradle.kts", "pubspec.yaml", "pubspec.lock",
})  # fmt: skip
_REQUIREMENTS = re.compile(r"(requirements|constraints)[^/]*(/[^/]+)?$")


def is_manifest(path: str) -> bool:
    """Whether a change to this file means that set-up must run again."""
    if path.endswith((".txt", ".in")):
        return bool(_REQUIREMENTS.search(path))
    return path.rpartition("/")[2] in _MANIFESTS


def relock_command(path: str) -> str | None:
    """The command, run in its folder, that brings one side's lock file into line with the merged manifest."""
    return _RELOCK.get(path.rpartition("/")[2])
