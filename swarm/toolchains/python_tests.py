"""Chooses between pytest and unittest, and says where the tests are."""

import re
import shlex
from posixpath import basename, dirname

from swarm.toolchains.folder import MOST_FILES_READ, Folder

_TEST_MODULE = re.compile(r"test.*\.py|.*_test\.py")
_PYTEST_FINDS = re.compile(r"test_.*\.py|.*_test\.py")
_HAS_TESTS = re.compile(r"^\s*(async )?def test|TestCase|load_tests", re.MULTILINE)
_PYTEST_STYLE = re.compile(r"^((import|from) pytest\b|(async )?def test|class Test\w*(\((object)?\))?:)", re.MULTILINE)
_PYTEST_SECTION = re.compile(r"^\[(tool[.:])?pytest\b", re.MULTILINE)
_CONFIGURATION = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def runs(folder: Folder, declares_pytest: bool) -> list[str]:
    """The arguments to Python for each run of the tests; none if there are no tests."""
    modules = [path for path in folder.own(".py") if _TEST_MODULE.fullmatch(basename(path))]
    tests = [path for path in modules[:MOST_FILES_READ] if _HAS_TESTS.search(folder.text(path))]
    if not tests:
        return []
    settings = "\n".join(map(folder.text, _CONFIGURATION))
    if declares_pytest or _PYTEST_SECTION.search(settings) or "conftest.py" in map(basename, folder.own(".py")):
        return [_pytest(folder, tests, settings)]
    if "manage.py" in folder:
        return ["manage.py test"]
    if any(_PYTEST_STYLE.search(folder.text(path)) or not basename(path).startswith("test") for path in tests):
        return [_pytest(folder, tests, settings)]
    starts = sorted({_import_root(folder, path) for path in tests})
    return [f"-m unittest discover -s {shlex.quote(f'./{start}')}" if start else "-m unittest" for start in starts]


def need_pytest(runs: list[str]) -> bool:
    return any(run.startswith("-m pytest") for run in runs)


def _pytest(folder: Folder, tests: list[str], settings: str) -> str:
    words = ["-m", "pytest", "-q"]
    if "python_files" not in settings and not any(_PYTEST_FINDS.fullmatch(basename(path)) for path in tests):
        words += ["-o", "python_files=test*.py"]
    if "testpaths" not in settings:
        # Left alone, pytest also collects examples and benchmarks, whose dependencies aren't installed.
        found = {path for path in folder.files if _PYTEST_FINDS.fullmatch(basename(path)) and path[0] != "."}
        own = {path.partition("/")[0] for path in folder.own(".py")}
        words += sorted({f"--ignore={path.partition('/')[0]}" for path in found if path.partition("/")[0] not in own})
    return shlex.join(words)


def _import_root(folder: Folder, path: str) -> str:
    """Where unittest must start to reach this file: it enters packages only."""
    root = dirname(path)
    while root and f"{root}/__init__.py" in folder:
        root = dirname(root)
    return root
