"""Finds what a Python project's tests need installed, wherever the project declares it."""

import configparser
import re
from dataclasses import dataclass, field

from swarm.toolchains.folder import Folder, table

_FOR_TESTS = re.compile(r"(unit[-_]?)?test(s|ing)?", re.IGNORECASE)
_FOR_DEVELOPMENT = re.compile(r"dev(el|elop|elopment)?|local|ci", re.IGNORECASE)
_REQUIREMENTS = re.compile(
    r"requirements[-_./](\w+)\.txt|(\w+)[-_./]requirements\.txt|requirements\.txt|tests?/requirements[-_](\w+)\.txt"
)
_FOR_RUNNING = ("", "base", "common", "main")


@dataclass
class Needs:
    is_package: bool = False
    is_application: bool = False  # pyproject.toml lists dependencies, but there is nothing to build
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    poetry_groups: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # from places that pip can't be pointed at
    names_pytest: bool = False
    locks_pytest: bool = False  # it is in a chosen extra or group, which uv and Poetry install


def find(folder: Folder) -> Needs:
    pyproject = folder.data("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    extras = {
        **dict(_extras_in_setup_py(folder.text("setup.py"))),
        **_section(folder, "setup.cfg", "options.extras_require"),
        **table(poetry, "extras"),
        **table(pyproject, "project", "optional-dependencies"),
    }
    groups = table(pyproject, "dependency-groups")
    poetry_groups = {name: table(group, "dependencies") for name, group in table(poetry, "group").items()}
    if "dev-dependencies" in poetry:
        poetry_groups["dev"] = table(poetry, "dev-dependencies") | poetry_groups.get("dev", {})
    files = {path: "".join(found.groups("")) for path in folder.files if (found := _REQUIREMENTS.fullmatch(path))}

    # Development sets bring linters and documentation tools, so they count only where no set is for tests.
    names = [*extras, *groups, *poetry_groups, *files.values()]
    wanted = (_FOR_TESTS if any(map(_FOR_TESTS.fullmatch, names)) else _FOR_DEVELOPMENT).fullmatch
    tox = _section(folder, "tox.ini", "testenv")
    tox_extras = re.split(r"\s*[,\n]\s*", tox.get("extras", ""))
    needs = Needs(
        is_package=_is_package(folder),
        extras=[name for name in extras if wanted(name) or name in tox_extras],
        groups=[name for name in groups if wanted(name)],
        poetry_groups=[name for name in poetry_groups if wanted(name)],
        files=sorted(path for path, name in files.items() if name in _FOR_RUNNING or wanted(name)),
    )
    needs.is_application = not needs.is_package and bool(table(pyproject, "project"))
    needs.packages = [name for group in needs.poetry_groups for name in poetry_groups[group]]
    if not any(map(_FOR_TESTS.fullmatch, names)):
        _add_from_runners(needs, folder, tox.get("deps", ""))
    chosen = [
        *(extras[name] for name in needs.extras),
        *(groups[name] for name in needs.groups),
        *(poetry_groups[name] for name in needs.poetry_groups),
    ]
    needs.locks_pytest = "pytest" in str(chosen)
    needs.names_pytest = "pytest" in str([chosen, needs.packages, *map(folder.text, needs.files)])
    return needs


def _is_package(folder: Folder) -> bool:
    pyproject = folder.data("pyproject.toml")
    if table(pyproject, "tool", "poetry").get("package-mode") is False:
        return False
    return (
        "setup" in folder.text("setup.py")
        or "build-system" in pyproject
        or "setuptools" in table(pyproject, "tool")
        or ("project" in pyproject and any(path.startswith("src/") for path in folder.own("/__init__.py")))
        or "name" in _section(folder, "setup.cfg", "metadata")
    )


def _add_from_runners(needs: Needs, folder: Folder, tox_deps: str) -> None:
    """Add the dependencies that only tox, Hatch or uv's own table name."""
    tool = table(folder.data("pyproject.toml"), "tool")
    lists = [
        tox_deps.splitlines(),
        table(tool, "tox", "env_run_base").get("deps"),
        table(tool, "uv").get("dev-dependencies"),
        *(table(tool, "hatch", "envs", name).get("dependencies") for name in ("default", "test", "hatch-test")),
    ]
    for line in (str(line) for lines in lists if isinstance(lines, list) for line in lines):
        line = line.partition(" #")[0].replace("{toxinidir}/", "").strip()
        if line.startswith("-r") and (path := line[2:].strip()) in folder and path not in needs.files:
            needs.files.append(path)
        # A colon or a brace marks a line that is for some environments only.
        elif re.fullmatch(r"\w[^:{]*", line) and line not in needs.packages:
            needs.packages.append(line)


def _extras_in_setup_py(source: str) -> list[tuple[str, str]]:
    """The keys of lists in a script that has extras, each with the list's text."""
    pairs = re.findall(r"""["'](\w+)["']\s*:\s*(\[[^]]*\]|\w+)""", source)
    return pairs if "extras_require" in source else []


def _section(folder: Folder, path: str, name: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(folder.text(path))
    except configparser.Error:
        return {}
    return dict(parser[name]) if name in parser else {}
