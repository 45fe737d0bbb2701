"""What a path's name says about it: a test, installed dependencies, litter, or paperwork."""

import re
from collections.abc import Collection

# Without a trailing slash, a pattern also matches a link to such a folder.
_YARN_STATE = (".pnp.cjs", ".pnp.loader.mjs", "**/.yarn/install-state.gz", "**/.yarn/unplugged")
DEPENDENCY_FOLDERS = (
    ".venv", "venv", ".tox", ".nox", "node_modules", ".pnpm-store", ".yarn", *_YARN_STATE, "target", "vendor",
    ".gradle", ".bundle",
    # Written by an editable install, which doesn't run again until a manifest changes.
    "*.egg-info", "_version.py",
)  # fmt: skip
NEVER_COMMITTED = (
    ".venv", "__pycache__", "*.pyc", "*.egg-info", ".eggs", ".tox", ".nox", ".pytest_cache", ".mypy_cache",
    ".ruff_cache", ".hypothesis", ".coverage", "node_modules", ".pnpm-store", ".nyc_output", ".eslintcache",
    ".parcel-cache", ".turbo", "*.tsbuildinfo", *_YARN_STATE, ".DS_Store",
    "/coverage/tmp", "/coverage/lcov-report", "/coverage/lcov.info", "/coverage/coverage-final.json",
    # A folder named `target` may be source, so only what Cargo puts in one is listed.
    "/target/debug", "/target/release", "/target/doc", "/target/tmp", "**/target/CACHEDIR.TAG", ".rustc_info.json",
    ".rustdoc_fingerprint.json",
)  # fmt: skip

_SCRIPT = r"[cm]?[jt]sx?"
_TEST_FOLDER = re.compile(
    r"(^|/)((\w+[-_])?tests|test|(unit|integration|e2e)[-_]?tests?|test[-_]?(data|suite|fixtures)|e2e|cypress|fixtures"
    r"|__(tests?|snapshots|mocks|fixtures)__|[\w.]+\.tests?)/"
    r"|^testing/"
    # A folder of specifications is prose; one of specs is code.
    rf"|(^|/)specs?/.*\.(rb|lua|py|coffee|{_SCRIPT})$",
    re.IGNORECASE,
)
_TEST_NAME = re.compile(
    rf"(test_.*|tests?)\.(py|rs|rb|sh|c|cc|cpp)|.*_(tests?|unittest)\.(py|go|rs|rb|sh|c|cc|cpp|exs|dart)|.*_spec\.rb"
    rf"|(tests?([-_].*)?|.*[-._](test|test-d)|.*\.(spec|cy))\.{_SCRIPT}"
    r"|.*Tests?\.(java|kt|scala|cs|php|swift)|.*\.(snap|snapshot|ambr|golden|bats)"
)
_PAPERWORK = re.compile(
    r"(\.(swarm|aidlc|claude|codex|gemini|opencode|cursor|kiro|amazonq|agents|github|vscode|idea)|aidlc-docs)/.*"
    r"|(.*/)?\.(gitkeep|keep|gitignore)"
    r"|(?!requirements|CMakeLists)[^/]*\.txt|[^/]*\.(md|markdown|rst|adoc|pdf)"
    r"|(docs?|plans?|planning|specs?|design|notes)/.*\.(md|markdown|rst|adoc|txt|pdf|png|jpe?g|svg)"
    r"|(readme|(un)?licen[cs]e|copying|notice|authors|codeowners)(-[\w.]+)?"
    r"|\.(gitattributes|editorconfig|cursorrules|env\.example|mcp\.json)|swarm\.toml|opencode\.jsonc?"
    r"|[^/]*\.ya?ml|(.*/)?([^/]*[-_.])?plans?([-_./][^/]*)?\.ya?ml",
    re.IGNORECASE,
)


def is_test_file(path: str) -> bool:
    """Whether this is a test, a snapshot, or anything in a folder of tests or fixtures."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.fullmatch(path.rpartition("/")[2]))


def is_new_project(files: Collection[str]) -> bool:
    """Whether there is no source yet: only documents, plans and settings."""
    return all(_PAPERWORK.fullmatch(path) for path in files)
