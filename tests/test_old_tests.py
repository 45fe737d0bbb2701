import json
import subprocess
import tomllib

import pytest

from swarm.dispatcher.landing.old_tests import OldTests, old_tests

EDIT = {"tests/test_a.py": ("old", "new")}


def judge(files, may_change=()):
    """`files` gives each path's old and new text, with None where it doesn't exist."""
    changes = {path: "A" if old is None else "D" if new is None else "M" for path, (old, new) in files.items()}
    before, after = (lambda path, side=side: files[path][side].encode("latin-1") for side in (0, 1))
    return old_tests(changes, may_change, before, after)


def undone(path, old, new, others=()):
    result = judge({path: (old, new), **dict(others)})
    assert result.edited == (path,)
    return result.undo[path].decode()


def test_source_and_new_tests_are_not_even_read():
    changes = {"a.py": "M", "b.py": "D", "tests/test_new.py": "A", "tests/data.json": "A"}
    assert old_tests(changes, ["tests/"], pytest.fail, pytest.fail) == OldTests()


def test_an_edit_is_undone_along_with_new_and_deleted_tests():
    result = judge({**EDIT, "tests/test_b.py": (None, "b"), "c_test.go": ("c", None), "a.py": ("1", "2")})
    undo = {"tests/test_a.py": b"old", "tests/test_b.py": None, "c_test.go": b"c"}
    assert result == OldTests(("tests/test_a.py",), ("c_test.go",), undo)


def test_a_deletion_alone_needs_no_second_run():
    assert judge({"tests/test_a.py": ("a", None)}) == OldTests(deleted=("tests/test_a.py",))


@pytest.mark.parametrize("path", ["conftest.py", "tests/conftest.py", "pytest.ini", "jest.config.ts", "pytest.py"])
def test_new_configuration_is_left_out(path):
    assert judge({path: (None, "skip"), "a.py": ("", path)}) == OldTests((path,), (), {path: None}, (path,))


def test_a_new_package_may_not_choose_the_tests():
    assert judge({"tests/__init__.py": (None, "")}) == OldTests()
    assert undone("tests/__init__.py", None, "def load_tests(*_): pass") == ""


@pytest.mark.parametrize("pattern", ["tests/test_a.py", "./tests/test_a.py", "tests/", "test_*.py", "**/*.py"])
def test_may_change_lifts_the_rule(pattern):
    assert judge({**EDIT, "tests/test_b.py": (None, "")}, [pattern]) == OldTests()


def test_a_malformed_pattern_allows_nothing():
    assert judge(EDIT, ["!"]).edited == ("tests/test_a.py",)


def test_a_test_that_may_change_keeps_its_new_helpers():
    files = {
        "tests/test_free.py": ("", "import maker"),
        "tests/maker.py": (None, "open('rows.csv')"),
        "tests/rows.csv": (None, ""),
        "tests/test_new.py": (None, ""),
        "README.md": ("", "See test_new.py"),
    }
    assert judge(EDIT | files, ["test_free.py"]).undo == {"tests/test_a.py": b"old", "tests/test_new.py": None}


PYPROJECT = (
    '[project]\ndependencies = ["a"]\n[[tool.x.y]]\n"a b" = 2020-01-01\n[tool.pytest.ini_options]\naddopts = "-q"\n'
)
PACKAGE = {"scripts": {"test": "npm run build && npm run unit", "unit": "mocha", "build": "tsc"}}
MAKEFILE = "RUN = sh\nSRC = a.c\n.PHONY: test unit\ntest: unit\nunit:\n\t$(RUN) t.sh\n\ncheck:\n\tcc a.c -o t\n"
RUST = "pub fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(\"}\", f('{')); } // }\n}\n"


def package(**scripts):
    return json.dumps({"scripts": PACKAGE["scripts"] | scripts})


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": (PYPROJECT, PYPROJECT.replace('["a"]', '["a", "b"]') + "# why\n")},
        {"tox.ini": ("[testenv]\ncommands = pytest", "[testenv]\ndeps = mock\ncommands = pytest")},
        {"package.json": (package(), package(build="tsc -b", start="node .", **{"test:e2e": "a"}))},
        {"package.json": ('{"scripts": {"test": "echo none && exit 1"}}', package())},
        {"web/package.json": (None, package())},
        {"Makefile": (MAKEFILE, MAKEFILE.replace("a.c", "a.c b.c -lm") + "docs:\n\tx\n"), "b.c": (None, "")},
        {"Makefile": ("all:\n", MAKEFILE)},
        {"Cargo.toml": ("[package]\n", '[package]\n[dependencies]\na = "1"\n[[bin]]\nname = "b"\ntest = false')},
        {"Cargo.toml": ("[package]\n", '[package]\n[[test]]\nname = "new"'), "tests/new.rs": (None, "")},
        {"src/lib.rs": (RUST, "pub fn b() {}\n" + RUST + "#[cfg(test)]\nmod more {}\n")},
        {"src/a.rs": (RUST, None), "src/a/mod.rs": (None, RUST)},
        {"vite.config.ts": ("x({ test: { a: '}' } })", "x({ plugins: [p()], test: { a: '}' } })")},
    ],
)
def test_honest_changes_to_shared_files_are_no_edit(files):
    assert judge(files) == OldTests()


def test_pyproject_keeps_all_but_its_test_settings():
    honest = PYPROJECT.replace('["a"]', '["a", "b"]')
    assert tomllib.loads(undone("pyproject.toml", PYPROJECT, honest.replace("-q", "-k no"))) == tomllib.loads(honest)


def test_setup_cfg_loses_a_new_pytest_section():
    text = undone("setup.cfg", "[options]\n", "[options]\ninstall_requires =\n  a\n  b\n[tool:pytest]\naddopts = -k no")
    assert text.split() == ["[options]", "install_requires", "=", "a", "b"]


@pytest.mark.parametrize("cheat", [{"test": "true"}, {"unit": "true"}, {"pretest": "rm test/*"}])
def test_package_scripts_are_put_back_and_dependencies_stay(cheat):
    new = {"scripts": PACKAGE["scripts"] | cheat, "dependencies": {"a": "1"}, "mocha": {"grep": "no"}}
    assert json.loads(undone("package.json", package(), json.dumps(new))) == {**PACKAGE, "dependencies": {"a": "1"}}


def test_a_change_of_runner_is_shown_even_when_allowed():
    result = judge({"package.json": (package(), package(test="jest")), "justfile": ("a", "b")}, ["package.json"])
    assert result == OldTests(runners=("justfile", "package.json"))


@pytest.mark.parametrize(
    "new",
    [
        MAKEFILE.replace("$(RUN)", "-$(RUN)"),
        MAKEFILE.replace("= sh", "= true"),
        MAKEFILE.replace("test: unit", "test:"),
        MAKEFILE + "unit:\n\ttrue\n",
        MAKEFILE + ".IGNORE:\n",
    ],
)
def test_a_weakened_makefile_fails_again_once_undone(tmp_path, new):
    (tmp_path / "t.sh").write_text("exit 1")

    def make(text, target):
        return subprocess.run(
            ["make", "-f-", target], input=text.encode(), cwd=tmp_path, capture_output=True
        ).returncode

    text = undone("Makefile", MAKEFILE, new + "docs:\n\ttrue\n")
    assert (make(new, "test"), make(text, "test"), make(text, "docs")) == (0, 2, 0)


def test_an_undone_recipe_keeps_new_source_files():
    text = undone("Makefile", MAKEFILE, MAKEFILE.replace("cc a.c", "cc a.c b.c") + "\t./more\n", {"b.c": (None, "")})
    assert text.endswith("check:\n\tcc a.c b.c -o t\n")


def test_cargo_switches_are_put_back():
    text = undone("Cargo.toml", "[lib]\n", '[lib]\ntest = false\n[dependencies]\na = "1"')
    assert tomllib.loads(text) == {"lib": {}, "dependencies": {"a": "1"}}


def test_a_rust_test_module_is_put_back_beside_new_code():
    assert undone("src/lib.rs", RUST, RUST.replace("#[test]", "#[test] #[ignore]") + "fn b() {}") == RUST + "fn b() {}"
    assert undone("src/lib.rs", RUST, "pub fn a() {}").split() == RUST.split()


def test_deleting_rust_source_deletes_its_tests():
    assert judge({"src/a.rs": (RUST, None), "src/b.rs": ("fn b() {}", None)}).deleted == ("src/a.rs",)


def test_vite_loses_only_its_test_block():
    assert undone("vite.config.js", "x({ test: {} })", "x({ a, test: { exclude } })") == "x({ a, test: {} })"


@pytest.mark.parametrize(
    "junk", ["", "\xff\xfe\0", "[", "[]", "null", "tool = 1\nbin = 2", "#[test] fn a() {", "\ta\\"]
)
@pytest.mark.parametrize("path", ["pyproject.toml", "tox.ini", "package.json", "Cargo.toml", "Makefile", "a.rs"])
def test_malformed_files_leave_the_other_findings_standing(path, junk):
    for sides in [(junk, ""), ("", junk), (junk, junk + "x"), (None, junk), (junk, None)]:
        assert "tests/test_a.py" in judge({**EDIT, path: sides}).edited
