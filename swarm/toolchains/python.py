"""Python, installed by uv, Poetry or pip into the worktree's own .venv."""

import re
import shlex
import shutil

from swarm.toolchains import python_needs, python_tests
from swarm.toolchains.folder import Folder, Toolchain, table
from swarm.toolchains.python_needs import Needs

_PYTHON = ".venv/bin/python"
_UV_INSTALL = f"uv pip install -q --python {_PYTHON}"
_PIP_INSTALL = f"{_PYTHON} -m pip install -q --disable-pip-version-check"
# Poetry installs into any active environment in preference to the .venv that `tree_environment` asks for.
_POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX poetry"
# pip can't install a project's dependencies without building it. They are read at each set-up, since units add more.
_LIST_DEPENDENCIES = (
    'import sys, tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; '
    'print(*sum((p["optional-dependencies"][e] for e in sys.argv[1:]), p.get("dependencies", [])), sep="\\n")'
)
_LISTED = ".venv/requirements.txt"
_COMPILES = re.compile(r"ext[-_]modules|rust_extensions|maturin|mesonpy|scikit_build")


def detect(folder: Folder) -> Toolchain | None:
    needs = python_needs.find(folder)
    if not (
        needs.is_package
        or needs.is_application
        or needs.files
        or needs.groups
        or "uv.lock" in folder
        or _uses_poetry(folder)
    ):
        return None
    if not needs.is_package and not folder.own(".py"):
        return None
    runs = python_tests.runs(folder, declares_pytest=needs.names_pytest)
    pytest = python_tests.need_pytest(runs)
    if "uv.lock" in folder and shutil.which("uv"):
        setup = _with_uv(folder, needs, pytest)
    elif _uses_poetry(folder) and (shutil.which("poetry") or not (needs.is_package or needs.is_application)):
        setup = _with_poetry(folder, needs, pytest)
    else:
        setup = _with_pip(needs, pytest)
    # An editable install follows edits to Python files only.
    compiles = needs.is_package and _COMPILES.search(folder.text("setup.py") + folder.text("pyproject.toml"))
    rebuild = f"{_install()} --no-deps --force-reinstall -e . && " if compiles else ""
    return Toolchain(setup, tuple(f"{rebuild}{_PYTHON} {run}" for run in runs))


def detect_loose(folder: Folder) -> Toolchain | None:
    """Tests in a project that declares no dependencies."""
    runs = python_tests.runs(folder, declares_pytest=False)
    if python_tests.need_pytest(runs):
        # With no manifest, whatever the tests import is installed beside the user's own pytest, if they have one.
        setup = f"pytest --version >/dev/null 2>&1 || {{ {_with_pip(Needs(), pytest=True)}; }}"
        return Toolchain(setup, tuple(f'PYTHONPATH="$PYTHONPATH:." {run.removeprefix("-m ")}' for run in runs))
    return Toolchain(None, tuple(f"python3 {run}" for run in runs)) if runs else None


def _uses_poetry(folder: Folder) -> bool:
    return "poetry.lock" in folder or bool(table(folder.data("pyproject.toml"), "tool", "poetry"))


def _install() -> str:
    return _UV_INSTALL if shutil.which("uv") else _PIP_INSTALL


def _options(flag: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _with_uv(folder: Folder, needs: Needs, pytest: bool) -> str:
    words = ["uv", "sync", "-q", "--frozen", *_options("--extra", needs.extras), *_options("--group", needs.groups)]
    if table(folder.data("pyproject.toml"), "tool", "uv", "workspace"):
        words.append("--all-packages")
    return shlex.join(words) + (f" && {_UV_INSTALL} pytest" if pytest and not needs.locks_pytest else "")


def _with_poetry(folder: Folder, needs: Needs, pytest: bool) -> str:
    groups = [*needs.groups, *needs.poetry_groups]
    words = ["install", "-n", "--sync", "--compile", *_options("-E", needs.extras), *_options("--with", groups)]
    setup = f"{_POETRY} {shlex.join(words)}"
    if "poetry.lock" not in folder:
        setup += " && git clean -fqx poetry.lock"
    return setup + (f" && {_install()} pytest" if pytest and not needs.locks_pytest else "")


def _with_pip(needs: Needs, pytest: bool) -> str:
    project = f".[{','.join(needs.extras)}]" if needs.extras else "."
    words = [
        *(["-e", project] if needs.is_package else []),
        *_options("-r", needs.files),
        *_options("--group", needs.groups),
        *needs.packages,
        *(["pytest"] if pytest and "pytest" not in needs.packages else []),
    ]
    # Both ways leave nothing installed that the project has stopped asking for.
    if shutil.which("uv"):
        steps, install = ["uv venv -q --allow-existing .venv"], f"{_UV_INSTALL} --exact"
        if needs.is_application:
            words = ["-r", "pyproject.toml", *_options("--extra", needs.extras), *words]
    else:
        steps, install = ["python3 -m venv --clear .venv"], _PIP_INSTALL
        if needs.groups:
            steps.append(f"{install} 'pip>=25.1'")
        if needs.is_application:
            steps.append(shlex.join([_PYTHON, "-c", _LIST_DEPENDENCIES, *needs.extras]) + f" > {_LISTED}")
            words = ["-r", _LISTED, *words]
    return " && ".join([*steps, f"{install} {shlex.join(words)}"] if words else steps)
