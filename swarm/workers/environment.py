"""The variables that a harness, a set-up or a check starts with."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from swarm.workers.callers import SLOT_MARK
from swarm.workers.contract import Place

MODEL_KEYS = (
    r"(ANTHROPIC|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|OPENCODE|OPENROUTER|MISTRAL|GROQ|XAI"
    r"|DEEPSEEK|TOGETHER|FIREWORKS|CEREBRAS|COHERE|MOONSHOT|DASHSCOPE|PERPLEXITY|LLM)_API_KEY"
)

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|WEBHOOK)(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|DSN|COOKIE|JWT|HEADERS)(_|$)|_PWD$|^OP_SESSION_|^BW_SESSION$"
    r"|CONNECTION_STRING",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_ROUTE_TO_PACKAGES = re.compile(r"PROXY|INDEX|REGISTRY", re.IGNORECASE)  # no set-up works without these
_CALLERS_OWN = re.compile(
    r"GIT_(?!SSL_|AUTHOR_|COMMITTER_|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)).*"
    r"|VIRTUAL_ENV.*|PYTHON(PATH|HOME|STARTUP)|UV_(PROJECT.*|WORKING_DIR.*|SYSTEM_PYTHON)|(POETRY|PIPENV)_ACTIVE"
    r"|CONDA_(PREFIX.*|DEFAULT_ENV|SHLVL)|__PYVENV_LAUNCHER__|NODE_PATH|CARGO_TARGET_DIR|MAKE(FLAGS|LEVEL)|MFLAGS"
    r"|npm_config_local_prefix|npm_(package|lifecycle)_.*|INIT_CWD|OLDPWD"
    r"|SSH_.*|GPG_(AGENT_INFO|TTY)|SUDO_ASKPASS|VSCODE_.*|TMUX.*|STY|DBUS_SESSION_BUS_ADDRESS|SWARM_.*"
    r"|(KUBE)?RAY_.*|FQ_RAY_IP"
    # A harness gets back those of its own that are settings; the rest describe an enclosing session.
    r"|CLAUDE.*|ANTHROPIC_.*|CODEX_.*|GEMINI_.*|OPENCODE.*|AGENT|AI_AGENT"
)
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GCM_INTERACTIVE": "never",
    "PIP_NO_INPUT": "1",
    "POETRY_NO_INTERACTION": "1",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",  # its shared folder holds the user's own environments
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
}


def child_environment(place: Place, extra: Mapping[str, str], wanted: str = "") -> dict[str, str]:
    """Ours, less what is secret or points back at the caller. Names matching the pattern `wanted` stay."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name in place.pass_env
        or re.fullmatch(wanted, name)
        or not (_CALLERS_OWN.fullmatch(name) or _looks_secret(name, value))
    }
    temporary = str(place.scratch / "tmp")
    env |= _UNATTENDED | {"PWD": str(place.tree), "TMPDIR": temporary, "TMP": temporary, "TEMP": temporary}
    env["PATH"] = os.pathsep.join([*map(str, place.path), *_search_path()])
    return {**env, **extra, **place.env, SLOT_MARK: str(place.scratch)}


def secret_values(env: Mapping[str, str]) -> list[str]:
    values = [value for name, value in env.items() if _SECRET_NAME.search(name) and not name.startswith("GIT_CONFIG")]
    passwords = [password for value in env.values() for password in _URL_LOGIN.findall(value)]
    return [value for value in values if not value.startswith("/") or not os.access(value, os.F_OK)] + passwords


def _looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or (_URL_LOGIN.search(value) and not _ROUTE_TO_PACKAGES.search(name)))


def _search_path() -> list[str]:
    active = os.environ.get("VIRTUAL_ENV")
    return [folder for folder in os.get_exec_path() if folder and not (active and Path(folder) == Path(active, "bin"))]
