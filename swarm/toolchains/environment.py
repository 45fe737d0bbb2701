"""Points a worktree's programs at its own dependencies and source, and away from the user's."""

import re
from pathlib import Path

_PYTHON_STARTUP = str(Path(__file__).with_name("python_startup"))
MAKE_VENV = 'test -e "$SWARM_TREE/.venv/pyvenv.cfg" || python3 -m _swarm_venv'
PIP_REFUSAL = "Could not find an activated virtualenv"


def calls_bare_pip(command: str) -> bool:
    """Whether the command installs with pip, and makes no environment to install into."""
    return bool(re.search(r"\bpip3? (-\S+ )*install\b", command)) and not re.search(r"venv|virtualenv", command)


def tree_environment(tree: Path) -> tuple[tuple[Path, ...], dict[str, str]]:
    """What to put in front of PATH, and the variables to set, for set-up, agents and checks in this worktree."""
    venv = tree / ".venv"
    # Cargo trusts modification times, so trees that share a target folder would run each other's builds.
    target = str(tree / "target") if (tree / "Cargo.toml").exists() else "target"
    variables = {
        "SWARM_TREE": str(tree),
        "PYTHONPATH": _PYTHON_STARTUP,
        # A .pyc file hides an edit of the same size made in the same second. Dependencies are compiled once instead.
        "PYTHONDONTWRITEBYTECODE": "1",
        "UV_COMPILE_BYTECODE": "1",
        "PIP_REQUIRE_VIRTUALENV": "1",
        "UV_PROJECT_ENVIRONMENT": ".venv",
        "UV_SYSTEM_PYTHON": "0",
        "POETRY_VIRTUALENVS_CREATE": "true",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        "POETRY_VIRTUALENVS_PATH": str(venv),  # or one that it made earlier for this path would win
        # Poetry and tox unpack pip here. Its usual place, outside the sandbox, seeds the user's environments too.
        "VIRTUALENV_OVERRIDE_APP_DATA": str(tree / ".tox" / ".virtualenv"),
        "PIPENV_VENV_IN_PROJECT": "1",
        "CARGO_TARGET_DIR": target,
        "CARGO_BUILD_BUILD_DIR": target,
    }
    if (venv / "pyvenv.cfg").exists():
        variables["VIRTUAL_ENV"] = str(venv)
    return (venv / "bin", tree / "node_modules" / ".bin"), variables
