"""Checks see the worktree's code, and nothing is installed into the user's Python."""

import sys
import sysconfig
import venv

import pytest

from tests.repositories.support import build

FILES = {"src/shop/__init__.py": "PRICE = 1\n", "tests/test_shop.py": "import shop\ndef test(): assert shop.PRICE\n"}
BREAK_THEN_MEND = 'echo "PRICE = $((2 * N - 2))" > src/shop/__init__.py'

# The least that builds an editable wheel, so that pip needs no network.
BACKEND = """
import os, zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop.pth", os.path.abspath("src"))
        wheel.writestr("shop-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n")
        wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("shop-1.dist-info/RECORD", "")
    return "shop-1-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def users_python(project):
    """Puts a Python on PATH that has pip and pytest, and returns its site-packages."""
    folder = project.root / "python"
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("pip", "pytest"):
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {folder}/bin/python -P -m {name} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    project.env |= {"PATH": f"{folder}/bin:{project.env['PATH']}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    project.env |= {"PIP_NO_INDEX": "1"}
    return packages


@pytest.mark.parametrize("checks", [["pytest -q"], pytest.param(None, marks=pytest.mark.slow)])
def test_the_users_pytest_with_an_editable_checkout_and_no_manifest_tests_the_worktree(project, checks):
    packages = users_python(project)
    (packages / "shop.pth").write_text(str(project.repo / "src"))
    project.env["PYTHONPATH"] = str(project.repo / "src")
    project.create(FILES, checks=checks)
    build(project, script=BREAK_THEN_MEND)
    assert "assert 0" in project.briefs("a")[1]
    assert project.landed("src/shop/__init__.py") == "PRICE = 2"


@pytest.mark.slow
@pytest.mark.parametrize("check", ["pytest -q", "python -m pytest -q"])
def test_a_bare_pip_install_goes_into_the_worktree(project, check):
    packages = users_python(project)
    before = sorted(packages.iterdir())
    files = FILES | {"backend.py": BACKEND, "pyproject.toml": PYPROJECT}
    project.create(files, setup="pip install -e .", checks=[check], sandbox="off")
    build(project, script=BREAK_THEN_MEND)
    assert "assert 0" in project.briefs("a")[1]
    assert project.git("diff", "--name-only", "main", project.branch) == "src/shop/__init__.py"
    assert sorted(packages.iterdir()) == before


@pytest.mark.slow
def test_pip_called_by_a_script_goes_into_the_worktree_too(project):
    project.env |= {"PATH": f"{sys.base_prefix}/bin:{project.env['PATH']}", "PIP_NO_INDEX": "1"}
    files = FILES | {"backend.py": BACKEND, "pyproject.toml": PYPROJECT, "deps.sh": "python3 -m pip install -e ."}
    project.create(files, setup="sh deps.sh", checks=["python3 -c 'import shop; assert shop.PRICE'"])
    build(project, script=BREAK_THEN_MEND)
    assert project.landed("src/shop/__init__.py") == "PRICE = 2"
