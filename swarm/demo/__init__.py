"""The small project that `swarm demo` builds."""

import json
import os
import shlex
import sys
import tomllib
from pathlib import Path

from swarm.files import write_whole
from swarm.git import AS_SWARM, Git, Repo, require_recent_git
from swarm.workers.sandbox import sandbox_kind

HARNESS = "scripted-demo-agent"
_HERE = Path(__file__).parent


def isolate(home: Path) -> None:
    """Keep the user's git settings out of this process, and its worktrees and caches out of their home."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_")) and name != "GIT_EXEC_PATH"]:
        del os.environ[name]
    os.environ.update(HOME=str(home), GIT_CONFIG_NOSYSTEM="1")


def create_project(folder: Path) -> Repo:
    require_recent_git()
    files = tomllib.loads((_HERE / "script.toml").read_text())["base"]
    for path, text in {**files, "plan.yaml": (_HERE / "plan.yaml").read_text(), "swarm.toml": _settings()}.items():
        write_whole(folder / path, text.encode())
    git = Git(folder, settings=AS_SWARM)
    git("init", "-q", "-b", "main")
    git("add", "-A")
    git("commit", "-q", "-m", "Start textstats")
    return Repo.find(folder)


def _settings() -> str:
    check = f"{shlex.quote(sys.executable)} -S -m unittest"
    agent = [sys.executable, "-I", "-S", str(_HERE / "agent.py")]
    return f"""\
harness = "{HARNESS}"
checks = [{json.dumps(check, ensure_ascii=False)}]
sandbox = "{"auto" if sandbox_kind() else "off"}"

[harnesses.{HARNESS}]
command = {json.dumps(agent, ensure_ascii=False)}
"""
