"""Works out which existing tests a change touched, and how to get them back as they were."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePosixPath

from swarm.toolchains import is_test_file
from swarm.toolchains.runner_settings import restorer
from swarm.toolchains.runner_settings.blocks import rust_tests

Read = Callable[[str], bytes]

# Files that are wholly a test runner's configuration, or that Python would load in place of the runner.
_CONFIGURATION = re.compile(
    r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|sitecustomize\.py"
    r"|(jest|vitest|ava|playwright|cypress|karma)\.(config|conf|setup|workspace)(\.\w+)+|setupTests\.\w+"
    r"|\.(mocharc|taprc|nycrc|c8rc)(\.\w+)?|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml)"
    r"|(pytest|unittest)(\.py|/__(init|main)__\.py)"
)
# Scripts that may run tests among other things, and that can't be undone in part.
_SCRIPT = re.compile(r"(.*/)?([Jj]ustfile|noxfile\.py|Taskfile\.ya?ml|Rakefile|GNUmakefile|run[-_]?tests?(\.\w+)?)")
_PROSE = (".md", ".rst", ".adoc")


@dataclass(frozen=True)
class OldTests:
    edited: tuple[str, ...] = ()  # tests or runner configuration; if there are none, the checks needn't run again
    deleted: tuple[str, ...] = ()
    undo: dict[str, bytes | None] = field(default_factory=dict)  # to lay over the candidate; None leaves a file out
    runners: tuple[str, ...] = ()  # files in which the way tests are run changed
    settings: tuple[str, ...] = ()  # swarm's own, which say what the checks are


def old_tests(changes: Mapping[str, str], may_change: Sequence[str], before: Read, after: Read) -> OldTests:
    """`changes` gives "A", "M" or "D" by path. Only files that can hold tests or their settings are read."""
    own = [path for path in changes if path == "swarm.toml" or path.startswith(".swarm/")]
    settings = tuple(sorted(set(own) - _matching(may_change, own))) if own else ()
    return replace(_edits_to_tests(changes, may_change, before, after), settings=settings)


def _edits_to_tests(changes: Mapping[str, str], may_change: Sequence[str], before: Read, after: Read) -> OldTests:
    touched = sorted(path for path in changes if _is_all_tests(path) or restorer(path) or _SCRIPT.fullmatch(path))
    if not touched:
        return OldTests()
    change = _Change(changes, before, after)
    allowed = _matching(may_change, touched)
    edits = [path for path in touched if change.alters_old_tests(path)]
    runners = tuple(path for path in touched if _SCRIPT.fullmatch(path) or (path in edits and _is_runner(path)))
    edits = [path for path in edits if path not in allowed]
    deleted = tuple(path for path in edits if changes[path] == "D" and not _is_runner(path))
    edited = tuple(path for path in edits if path not in deleted)
    if not edited:
        return OldTests((), deleted, {}, runners)
    undo = {
        path: content
        for path in touched
        if path not in allowed and (changes[path] != "D" or (path in edits and not _is_rust_source(path)))
        if (content := change.undone(path)) != change.new(path)
    }
    for path in change.still_needed(undo):
        del undo[path]
    return OldTests(edited, deleted, undo, runners)


def _is_all_tests(path: str) -> bool:
    return is_test_file(path) or bool(_CONFIGURATION.fullmatch(path))


def _is_rust_source(path: str) -> bool:
    return path.endswith(".rs") and not is_test_file(path)


def _is_runner(path: str) -> bool:
    return bool(_CONFIGURATION.fullmatch(path)) or not (is_test_file(path) or _is_rust_source(path))


def _matching(patterns: Sequence[str], paths: list[str]) -> set[str]:
    if not patterns:
        return set()
    from pathspec import GitIgnoreSpec

    # A malformed pattern, such as a lone "!", allows nothing.
    try:
        spec = GitIgnoreSpec.from_lines(
            pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in patterns
        )
    except (ValueError, re.error):
        return set()
    return {path for path in paths if path in patterns or spec.match_file(path)}


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "surrogateescape")


class _Change:
    def __init__(self, changes: Mapping[str, str], before: Read, after: Read) -> None:
        self.changes = changes
        self.added = [path for path, kind in changes.items() if kind == "A"]
        self.old = cache(lambda path: None if changes[path] == "A" else before(path))
        self.new = cache(lambda path: None if changes[path] == "D" else after(path))

    def alters_old_tests(self, path: str) -> bool:
        is_new = self.changes[path] == "A"
        if _is_all_tests(path):
            # unittest lets a package choose its own tests.
            chooses = is_new and path.endswith("/__init__.py") and "load_tests" in _text(self.new(path))
            return not is_new or chooses or bool(_CONFIGURATION.fullmatch(path))
        if _is_rust_source(path):
            return not is_new and not self._keeps_rust_tests(path)
        return self.undone(path) != self.new(path)

    def _keeps_rust_tests(self, path: str) -> bool:
        """Whether its tests are as they were, here or in a new file that their code moved to."""
        missing = rust_tests(_text(self.old(path))) - rust_tests(_text(self.new(path)))
        for other in self.added:
            if missing and other.endswith(".rs"):
                missing -= rust_tests(_text(self.new(other)))
        return not missing

    def undone(self, path: str) -> bytes | None:
        """The file with its tests and test settings as they were."""
        if _is_all_tests(path):
            # New tests that stay may need their package, but not its code.
            is_package = self.changes[path] == "A" and path.endswith("/__init__.py") and is_test_file(path)
            return b"" if is_package else self.old(path)
        restore = restorer(path)
        if restore is None:
            return self.new(path)
        old, new = _text(self.old(path)), _text(self.new(path))
        if _is_rust_source(path) and self._keeps_rust_tests(path) and rust_tests(old) - rust_tests(new):
            return self.new(path)
        try:
            restored = restore(old, new, self.added)
        except (ValueError, TypeError, RecursionError):
            # Whichever side is malformed has no settings that a runner could use.
            return self.new(path)
        if restored == new:
            return self.new(path)
        return self.old(path) if self.changes[path] == "D" else restored.encode(errors="surrogateescape")

    def still_needed(self, undo: Mapping[str, bytes | None]) -> list[str]:
        """New test files that are named by what stays, such as a build file or a test in `may_change`."""
        left_out = {path for path, content in undo.items() if content is None and not _CONFIGURATION.fullmatch(path)}
        staying = [
            path for path in self.changes if not path.endswith(_PROSE) and (path not in undo or not _is_all_tests(path))
        ]
        needed: list[str] = []
        for path in staying:  # grows as it goes
            if not left_out:
                break
            words = _words(undo.get(path) or self.new(path)) - _words(self.old(path))
            named = {other for other in left_out if _words(PurePosixPath(other).stem.encode(errors="replace")) <= words}
            left_out -= named
            needed += named
            staying += named
        return needed


def _words(content: bytes | None) -> set[bytes]:
    return set(re.findall(rb"[\w\x80-\xff]+", content or b""))
