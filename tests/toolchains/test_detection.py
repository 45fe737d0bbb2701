import json
import shutil

import pytest

from swarm.toolchains import Toolchain, detect

PYTEST = ".venv/bin/python -m pytest -q"
FUNCTION_TEST = "def test_a():\n    assert 1\n"
CLASS_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
PROJECT = '[build-system]\n[project]\nname = "a"\nversion = "1"\n'
NODE = {"package.json": '{"scripts": {"test": "mocha"}}', "test/a.js": ""}
GO = {"go.mod": "", "a_test.go": ""}


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    programs = {"uv", "poetry"}
    monkeypatch.setattr(shutil, "which", lambda name: name if name in programs else None)
    return programs


def found(files):
    return detect(files, files.__getitem__)


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pyproject.toml": PROJECT}, "--exact -e . pytest"),
        ({"pyproject.toml": PROJECT + "[project.optional-dependencies]\ntest = []\ndev = []"}, "-e '.[test]' "),
        ({"pyproject.toml": PROJECT + "[project.optional-dependencies]\ndocs = []\ndev = []"}, "-e '.[dev]' "),
        ({"pyproject.toml": "\ufeff" + PROJECT + "[dependency-groups]\r\ntests = []\r\n"}, "--group tests"),
        ({"pyproject.toml": '[project]\nname = "app"'}, "--exact -r pyproject.toml pytest"),
        ({"setup.py": "setup(extras_require={'testing': ['mock']})"}, "-e '.[testing]'"),
        ({"setup.py": "setup()", "setup.cfg": "[options.extras_require]\ntests = mock"}, "-e '.[tests]'"),
        ({"requirements.txt": "", "requirements-dev.txt": ""}, "-r requirements-dev.txt -r requirements.txt"),
        ({"requirements/base.txt": "", "requirements/docs.txt": ""}, "--exact -r requirements/base.txt pytest"),
        ({"setup.py": "setup()", "tox.ini": "[testenv]\ndeps =\n  mock>=2  # why\n  py27: six"}, ". 'mock>=2' pytest"),
        (
            {"pyproject.toml": PROJECT + '[dependency-groups]\ntest = ["pytest"]', "uv.lock": ""},
            "--frozen --group test",
        ),
        ({"pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "*"', "poetry.lock": ""}, "--with test"),
    ],
)
def test_python_installs_what_its_tests_need(files, wanted):
    toolchain = found({**files, "tests/test_a.py": FUNCTION_TEST})
    assert wanted in toolchain.setup
    assert toolchain.checks == (PYTEST,)


def test_pip_stands_in_for_missing_tools(on_path):
    on_path.clear()
    poetry = '[build-system]\n[tool.poetry.dev-dependencies]\nmock = "*"'
    setup = found({"pyproject.toml": poetry, "poetry.lock": "", "uv.lock": "", "test_a.py": FUNCTION_TEST}).setup
    assert setup.startswith("python3 -m venv")
    assert setup.endswith("-e . mock pytest")


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"tests/test_a.py": CLASS_TEST}, "python3 -m unittest discover -s ./tests"),
        ({"tests/test_a.py": CLASS_TEST, "tests/__init__.py": ""}, "python3 -m unittest"),
        ({"manage.py": "", "shop/tests.py": CLASS_TEST}, "python3 manage.py test"),
        ({"a.test.js": "require('node:test')"}, "node --test"),
        ({"Cargo.toml": "", "src/lib.rs": "#[cfg(test)]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]", "a/tests/b.rs": ""}, "cargo test --workspace"),
        (GO, "go test ./..."),
        ({"Makefile": "test := 1\ncheck: all\n"}, "make check"),
        ({"Makefile": "test:\n", "test/a.c": ""}, "make -B test"),
        ({"Makefile": ".PHONY: test\ntest: a\n", "a.c": "", "test/test_a.py": CLASS_TEST}, "make test"),
    ],
)
def test_projects_that_need_no_setup(files, check):
    assert found(files) == Toolchain(None, (check,))


def test_loose_tests_that_need_pytest_get_it():
    toolchain = found({"a.py": "", "test_a.py": FUNCTION_TEST, "examples/test_b.py": FUNCTION_TEST})
    assert toolchain.setup.endswith("--exact pytest; }")
    assert toolchain.checks == ('PYTHONPATH="$PYTHONPATH:." pytest -q --ignore=examples',)


def test_compiled_extensions_are_rebuilt_for_each_check():
    (check,) = found({"setup.py": "setup(ext_modules=[])", "test_a.py": FUNCTION_TEST}).checks
    assert check.endswith(f"--force-reinstall -e . && {PYTEST}")


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({}, "npm install --no-save", "npm test"),
        ({"package-lock.json": ""}, "npm ci", "npm test"),
        ({"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        ({"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        ({"yarn.lock": "__metadata:"}, "yarn install --immutable", "yarn test"),
        ({"package.json": '{"packageManager": "pnpm@9", "scripts": {"test": "a"}}'}, "--no-lockfile", "pnpm test"),
        ({"package.json": '{"workspaces": ["p/*"]}', **inside("p/a", NODE)}, "npm install", "npm test --workspaces"),
    ],
)
def test_node_uses_the_projects_own_manager(files, setup, check):
    toolchain = found({**NODE, **files})
    assert setup in toolchain.setup
    assert len(toolchain.checks) == 1
    assert toolchain.checks[0].startswith(f"CI=true {check}")


@pytest.mark.parametrize(
    "files",
    [
        {**NODE, "package.json": json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})},
        {**NODE, "package.json": '{"scripts": {"test": "true"}}'},
        {"package.json": '{"scripts": {"test": "node --test"}}', "index.js": ""},
        {"pyproject.toml": PROJECT, "tests/__init__.py": "", "test_data.py": "ROWS = []"},
        {"Cargo.toml": "", "src/lib.rs": "pub fn a() {}"},
        {"go.mod": "", "vendor/b/b_test.go": ""},
        {"Makefile": "all:\n\techo test:\n"},
    ],
)
def test_no_tests_means_no_check(files):
    assert found(files).checks == ()


def test_ecosystems_at_the_root_combine_and_make_gives_way():
    assert found({**NODE, **GO, "Makefile": "test:\n"}).checks == ("CI=true npm test", "go test ./...")


def test_a_monorepo_is_found_below_the_root():
    toolchain = found({**inside("my web", NODE), **inside("services/api", GO), **inside("examples/a", GO)})
    assert toolchain.setup.startswith("(cd './my web' && npm install")
    assert toolchain.checks == ("cd './my web' && CI=true npm test", "cd ./services/api && go test ./...")


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "null", '{"scripts": 1}', "project = 1\ntool = []", "\0[", "[tool]\nuv=1"]
)
def test_malformed_manifests_still_give_an_answer(text):
    names = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml", "Makefile")
    assert found({**dict.fromkeys(names, text), **GO}).checks == ("go test ./...",)
