from dataclasses import replace
from pathlib import Path

import pytest

from swarm.config import Config, Harness
from swarm.errors import BadInput
from swarm.workers.harnesses import choose_harness, probe, who_pays
from tests.workers.support import ask, stub

DROPPED = """GIT_DIR GIT_INDEX_FILE GIT_CONFIG_COUNT PYTHONPATH SSH_AUTH_SOCK RAY_ADDRESS CLAUDECODE
CLAUDE_CODE_ENTRYPOINT CODEX_SANDBOX GEMINI_CLI OPENCODE SWARM_UNIT GITHUB_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD
STRIPE_KEY npm_config__authToken"""
KEYS = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"}


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines())


@pytest.fixture
def crowded(home, monkeypatch):
    for name in (*DROPPED.split(), *KEYS, "TOKENIZERS_PARALLELISM", "WANTED_TOKEN"):
        monkeypatch.setenv(name, "1")


def given_to(harness, place, log, model=None, **settings):
    ask(place, log, harness, stub("env > env.txt", **settings), model=model)
    return set(variables((place.tree / "env.txt").read_text()))


def test_a_check_gets_a_deliberate_environment(crowded, shell, place, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", "/checkout/.venv")
    monkeypatch.setenv("PATH", "/checkout/.venv/bin:/usr/bin:/bin")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:pw@db")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:pw@index")
    place = replace(place, pass_env=("WANTED_TOKEN",), env={"PORT": "1"}, path=(Path("/tree/bin"),))
    env = variables(shell("env", place, env={"PORT": "2", "EXTRA": "3"}).output)
    assert not env.keys() & {*DROPPED.split(), *KEYS, "VIRTUAL_ENV", "DATABASE_URL"}
    assert env.keys() >= {"WANTED_TOKEN", "TOKENIZERS_PARALLELISM", "PIP_INDEX_URL", "EXTRA"}
    assert (env["PATH"], env["PORT"], env["GIT_OPTIONAL_LOCKS"]) == ("/tree/bin:/usr/bin:/bin", "1", "0")
    assert (env["PWD"], env["TMPDIR"]) == (str(place.tree), str(place.scratch / "tmp"))


@pytest.mark.parametrize(
    ("harness", "model", "keys"),
    [
        ("claude", None, {"ANTHROPIC_API_KEY"}),
        ("codex", None, {"OPENAI_API_KEY"}),
        ("gemini", None, {"GEMINI_API_KEY"}),
        ("opencode", "openai/some-model", {"OPENAI_API_KEY"}),
        ("mine", None, KEYS),
    ],
)
def test_a_harness_gets_only_its_own_keys(crowded, place, log, harness, model, keys):
    assert given_to(harness, place, log, model) & {*KEYS, *DROPPED.split()} == keys


@pytest.mark.parametrize(
    ("harness", "login", "key"),
    [
        ("claude", ".claude/.credentials.json", "ANTHROPIC_API_KEY"),
        ("codex", ".codex/auth.json", "OPENAI_API_KEY"),
        ("gemini", ".gemini/oauth_creds.json", "GEMINI_API_KEY"),
        ("opencode", ".local/share/opencode/auth.json", "OPENAI_API_KEY"),
    ],
)
def test_a_key_replaces_a_login_only_when_asked_to(crowded, home, place, log, harness, login, key):
    assert who_pays(harness, Harness()).startswith("metered")
    (home / login).parent.mkdir(parents=True)
    (home / login).touch()
    assert key not in given_to(harness, replace(place, pass_env=(key,)), log)
    assert "withheld" in who_pays(harness, Harness())
    assert key in given_to(harness, place, log, billing="api-key")
    assert who_pays(harness, Harness(billing="api-key")).startswith("metered")


def test_a_codex_login_in_a_keyring_keeps_its_key_out(home, monkeypatch):
    monkeypatch.setenv("CODEX_API_KEY", "metered")
    assert who_pays("codex", Harness()).startswith("metered")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text('cli_auth_credentials_store = "keyring"\n')
    assert "CODEX_API_KEY is withheld" in who_pays("codex", Harness())


@pytest.fixture
def only_codex(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    (home / "codex").write_text('#!/bin/sh\n: > "$HOME/launched"; echo "codex 1.2"\n')
    (home / "codex").chmod(0o755)


def test_the_harness_is_the_named_then_the_configured_then_the_found(only_codex, home):
    config = Config(harness="mine", harnesses={"mine": Harness(command=("./agent",)), "fast": Harness(adapter="codex")})
    assert [choose_harness("fast", config), choose_harness(None, config)] == ["fast", "mine"]
    assert choose_harness(None, Config()) == "codex"
    assert not (home / "launched").exists()
    assert probe("codex", Harness()) == "codex 1.2"


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("cluade", None, "Did you mean 'claude'"),
        ("claude", None, "program 'claude'"),
        ("mine", Harness(command=("/no/such",)), "program '/no/such'"),
        ("mine", Harness(adapter="codx"), "Did you mean 'codex'"),
        ("codx", Harness(model="m"), "needs a `command`"),
    ],
)
def test_a_wrong_harness_is_explained(only_codex, name, settings, message):
    with pytest.raises(BadInput, match=message):
        choose_harness(name, Config(harnesses={name: settings} if settings else {}))


def test_no_harness_is_explained(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(BadInput, match="No harness was found"):
        choose_harness(None, Config())
