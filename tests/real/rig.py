"""Runs real harness binaries with an empty home, a dummy key, and no network but a scripted model on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.real.model_server import ModelServer

TOOLS = Path(__file__).parents[2] / ".tools/node_modules/.bin"
MODELS = {
    "claude": "sonnet",
    "codex": "scripted",
    "gemini": "gemini-2.5-pro",
    "opencode": "anthropic/claude-sonnet-4-5",
}
KEY = "dummy-key-for-tests"

# Holds a network namespace open until its stdin closes, and hands out a socket that listens inside it.
HOLDER = """
import fcntl, socket, struct, sys
listener = socket.socket()
fcntl.ioctl(listener, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
listener.bind(("127.0.0.1", 0))
listener.listen(128)
parent = socket.socket(fileno=0)
socket.send_fds(parent, [b"."], [listener.fileno()])
parent.recv(1)
"""


class Rig:
    """`run` and `start` launch any command in the isolated network. Set `server.script` to play the model."""

    def __init__(self, root):
        missing = [name for name in MODELS if not (TOOLS / name).exists()]
        assert not missing, f"{', '.join(missing)} not installed: run .ci/install-harnesses"
        self.root = root
        self.home = root / "home"
        for name in ("home", "tmp", "bin"):
            (root / name).mkdir(parents=True)
        self._open_network()
        self._configure(self.server.url)

    def _open_network(self):
        self._link, theirs = socket.socketpair()
        as_root = os.geteuid() == 0
        with theirs:
            unshare = ["unshare", "--net", *([] if as_root else ["--map-root-user"])]
            self._holder = subprocess.Popen([*unshare, sys.executable, "-c", HOLDER], stdin=theirs)
        descriptors = socket.recv_fds(self._link, 1, 1)[1]
        assert descriptors, "could not make a network namespace"
        self.server = ModelServer(socket.socket(fileno=descriptors[0]))
        as_user = [] if as_root else ["--user", "--preserve-credentials"]
        self._enter = [shutil.which("nsenter"), "--target", str(self._holder.pid), "--net", *as_user]

    def _configure(self, url):
        # The pinned harnesses come first on PATH, so that none of the machine's own can be picked.
        for name, program in {"node": shutil.which("node"), **{name: TOOLS / name for name in MODELS}}.items():
            (self.root / "bin" / name).symlink_to(program)
        opencode = {
            "autoupdate": False,
            "share": "disabled",
            "model": MODELS["opencode"],
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
        }
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": MODELS["gemini"]},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        codex = f"""
            model = "{MODELS["codex"]}"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
        """
        self.write(".config/opencode/opencode.json", json.dumps(opencode))
        self.write(".gemini/settings.json", json.dumps(gemini))
        self.write(".codex/config.toml", codex)
        self.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.root / 'bin'}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_MODEL": MODELS["claude"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "SCRIPTED_KEY": KEY,
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def write(self, path, text):
        """A file in the home folder, or at an absolute path."""
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def start(self, *argv, **options):
        options = {"cwd": self.root, "stdin": subprocess.DEVNULL} | options
        return subprocess.Popen([*self._enter, *map(str, argv)], env=self.env, **options)

    def run(self, *argv, **options):
        options = {"cwd": self.root, "input": "", "text": True, "timeout": 300} | options
        return subprocess.run([*self._enter, *map(str, argv)], env=self.env, capture_output=True, **options)

    def close(self):
        self.server.close()
        self._link.close()
        self._holder.wait()
