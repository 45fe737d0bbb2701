"""Test settings in TOML, JSON and INI files."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Collection, Iterable
from copy import deepcopy
from pathlib import PurePosixPath
from typing import Any

from swarm.toolchains.folder import table
from swarm.toolchains.node import is_test_script

Keys = tuple[str, ...]
# A step that the tests depend on but that builds the product: honest work changes it.
BUILD_STEP = re.compile(r"(pre|post)?(all|build|compile|bundle|clean|prepare|install|setup|deps|venv|gen|dist).*")
_TOX_KEYS = ("commands", "commands_pre", "commands_post", "ignore_errors", "ignore_outcome", "changedir", "platform")
_CARGO_SWITCHES = ("test", "doctest", "harness")


def pyproject(old: str, new: str, added: Collection[str]) -> str:
    before, after = tomllib.loads(old), tomllib.loads(new)
    places: list[Keys] = [("tool", "pytest"), ("tool", "coverage"), ("project", "entry-points", "pytest11")]
    if table(before, "tool", "tox"):
        places += [("tool", "tox", "env_run_base", key) for key in _TOX_KEYS]
    for runner in (("pdm", "scripts"), ("poe", "tasks"), ("hatch", "envs", "default", "scripts")):
        places += [("tool", *runner, name) for name in table(before, "tool", *runner) if "test" in name]
    restored = _restored(before, after, places)
    return new if restored == after else _toml(restored)


def cargo(old: str, new: str, added: Collection[str]) -> str:
    if not old:
        return new
    before, after = tomllib.loads(old), tomllib.loads(new)
    places: list[Keys] = [("test",), ("package", "autotests"), ("profile", "test")]
    restored = _restored(before, after, places + [("lib", key) for key in _CARGO_SWITCHES])
    stems = {PurePosixPath(path.removesuffix("/main.rs")).stem for path in added}
    if new_tests := [test for test in after.get("test", ()) if table(test).get("name") in stems]:
        old_tests = list(before.get("test", ()))
        merged = old_tests + [test for test in new_tests if test not in old_tests]
        restored["test"] = after["test"] if sorted(merged, key=str) == sorted(after["test"], key=str) else merged
    old_programs = {table(program).get("name"): table(program) for program in before.get("bin", ())}
    if isinstance(programs := restored.get("bin"), list):
        for index, program in enumerate(programs):
            if (name := table(program).get("name")) in old_programs or name == table(after, "package").get("name"):
                programs[index] = _restored(old_programs.get(name, {}), program, [(key,) for key in _CARGO_SWITCHES])
    if "default-members" not in table(before, "workspace"):
        table(restored, "workspace").pop("default-members", None)
    return new if restored == after else _toml(restored)


def cargo_config(old: str, new: str, added: Collection[str]) -> str:
    before, after = tomllib.loads(old), tomllib.loads(new)
    targets = table(before, "target") | table(after, "target")
    restored = _restored(before, after, [("target", name, "runner") for name in targets])
    return new if restored == after else _toml(restored)


def package_json(old: str, new: str, added: Collection[str]) -> str:
    before, after = json.loads(old or "{}"), json.loads(new or "{}")
    scripts = table(before, "scripts")
    names = [name for name, script in scripts.items() if re.search(r"\btests?\b", name) and is_test_script(script)]
    if not names:
        return new
    for name in names:  # grows as it goes, to take in the scripts that these call
        words = re.findall(r"[\w:.-]+", str(scripts.get(name)).replace("npm:", " "))
        called = {*words, f"pre{name}", f"post{name}"} & scripts.keys()
        names += sorted(other for other in called if other not in names and not BUILD_STEP.fullmatch(other))
    places: list[Keys] = [("scripts", hook + name) for name in names for hook in ("", "pre", "post")]
    places += [(key,) for key in ("jest", "mocha", "ava", "tap", "vitest", "c8", "nyc")]
    restored = _restored(before, table(after), places)
    return new if restored == after else json.dumps(restored, indent=2) + "\n"


def npmrc(old: str, new: str, added: Collection[str]) -> str:
    setting = re.compile(r"^[ \t]*(?:script-shell|node-options)\b.*", re.MULTILINE)
    was = setting.findall(old)
    return new if was == setting.findall(new) else "\n".join([setting.sub("", new), *was, ""])


def ini(old: str, new: str, added: Collection[str]) -> str:
    before, after = _sections(old), _sections(new)
    places: list[Keys] = [(name,) for name in before | after if re.match("(tool:)?pytest$|coverage:", name)]
    places += [(name, key) for name in before if name.startswith("testenv") for key in _TOX_KEYS]
    places.append(("options.entry_points", "pytest11"))
    restored = _restored(before, after, places)
    if restored == after:
        return new
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(restored)
    parser.write(text)
    return text.getvalue()


def _restored(before: Any, after: dict[str, Any], places: Iterable[Keys]) -> dict[str, Any]:
    """A copy of `after` that has, at each place, what `before` had."""
    result = deepcopy(after)
    for *parents, key in places:
        was = table(before, *parents)
        if key not in was:
            table(result, *parents).pop(key, None)
            continue
        parent = result
        for name in parents:
            parent[name] = table(parent, name)
            parent = parent[name]
        parent[key] = was[key]
    return result


def _ini_parser() -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    return parser


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = _ini_parser()
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _toml(data: dict[str, Any]) -> str:
    """TOML that is read by tools for one check and never committed, so its layout doesn't matter."""
    lines = [_pair(key, value) for key, value in data.items() if not isinstance(value, dict)]
    for name, section in data.items():
        if isinstance(section, dict):
            lines += [f"[{_key(name)}]", *(_pair(key, value) for key, value in section.items())]
    return "\n".join(lines) + "\n"


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _pair(key: str, value: Any) -> str:
    return f"{_key(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_pair(*item) for item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
