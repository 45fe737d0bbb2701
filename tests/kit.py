"""A small real repository, an empty home and a scripted agent, for trying the `swarm` command from outside."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

SWARM = [str(Path(sys.executable).with_name("swarm"))]
PATIENCE = 120  # seconds; only a hang takes this long

# Shell tests cost a millisecond, where a Python test run would cost a hundred.
CHECK = 'for test in tests/*.sh; do sh -e "$test" || { echo "FAILED $test"; exit 1; }; done'
FILES = {
    ".gitignore": ".env\n*.cache\n",
    "lib.sh": "add() { echo $(($1 + $2)); }\n",
    "settings.sh": "LIMIT=1\n",
    "tests/add.sh": '. ./lib.sh\ntest "$(add 2 3)" = 5\n',
}
BREAK = "echo 'add() { echo $(($1 - $2)); }' > lib.sh"
MEND = "echo 'add() { echo $(($2 + $1)); }' > lib.sh"
WRITE = 'echo "$N" > "$SWARM_UNIT.txt"'

# $BOX is a folder outside the repository, and $N counts this unit's calls. `mark` and `await` order events.
AGENT = """\
BOX=$1
KEY=$(printf %s "${SWARM_UNIT:-$SWARM_STAGE}" | tr / _)
N=1
while [ -e "$BOX/briefs/$KEY.$N" ]; do N=$((N + 1)); done
cat > "$BOX/briefs/$KEY.$N"
mark() { : > "$BOX/$1"; }
await() { for _ in $(seq 2000); do [ -e "$BOX/$1" ] && return; sleep 0.05; done; exit 9; }
. "$BOX/scripts/$KEY"
"""


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value


def toml(settings, prefix=""):
    tables = {key: value for key, value in settings.items() if isinstance(value, dict)}
    lines = [f"{key} = {json.dumps(v)}\n" for key, v in settings.items() if v is not None and key not in tables]
    return "".join([*lines, *(f"[{prefix}{key}]\n{toml(value, f'{prefix}{key}.')}" for key, value in tables.items())])


class Background(subprocess.Popen):
    def wait(self, timeout=PATIENCE):
        return super().wait(timeout)


class Project:
    def __init__(self, root, name="repo"):
        self.root, self.repo, self.box, self.home = root, root / name, root / "box", root / "home"
        for folder in (self.repo, self.home, self.box / "briefs", self.box / "scripts"):
            folder.mkdir(parents=True)
        (self.box / "agent.sh").write_text(AGENT)
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        # Nothing of the caller's gets in, but the git under test and a way to cache bytecode.
        git = next(folder for folder in os.get_exec_path() if Path(folder, "git").exists())
        self.env = {"HOME": str(self.home), "PATH": f"{git}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.swarm_command = shlex.join(SWARM)
        self._started = []

    def create(self, files=None, *, init=("-b", "main"), **settings):
        """Commit FILES and `files` (None leaves one out), with the settings as an uncommitted swarm.toml."""
        self.git("init", "-q", *init)
        for path, text in (FILES | (files or {})).items():
            if text is not None:
                self.write(path, text)
        self.commit("Start")
        return self.configure(**settings)

    def configure(self, command=None, **settings):
        """The sandbox is on, with the box writable. None leaves a default out."""
        harnesses = {"scripted": {"command": command or ["sh", str(self.box / "agent.sh"), str(self.box)]}}
        harnesses |= settings.pop("harnesses", {})
        defaults = {"harness": "scripted", "attempts": 2, "checks": [CHECK], "writable": [str(self.box)]}
        self.write("swarm.toml", toml(defaults | settings | {"harnesses": harnesses}))
        return self

    def plan(self, units, file="plan.yaml", **top):
        """`units` maps each name to its agent's script, or to its fields with the script under "script"."""
        entries = []
        for name, given in units.items():
            fields = {"script": given} if isinstance(given, str) else dict(given)
            self.script(name, fields.pop("script", WRITE))
            entries.append({"name": name, "task": f"Build {name}.", **fields})
        (self.root / file).write_text(json.dumps({**top, "units": entries}, ensure_ascii=False, indent=1))
        return str(self.root / file)

    def script(self, name, text):
        (self.box / "scripts" / name.replace("/", "_")).write_text(text + "\n")

    def write(self, path, text):
        (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / path).write_text(text)

    def commit(self, message):
        self.git("add", "-A", "--", ".", ":!swarm.toml")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def call(self, *argv, cwd=None, stdin=""):
        return subprocess.run(
            argv,
            cwd=cwd or self.repo,
            env=self.env,
            input=stdin,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE,
        )

    def git(self, *args, cwd=None):
        done = self.call("git", "-c", "core.quotePath=false", *args, cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def swarm(self, *args, exits=0, **how):
        done = self.call(*SWARM, *args, **how)
        assert done.returncode == exits, f"swarm {' '.join(args)} exited {done.returncode}\n{done.stdout}{done.stderr}"
        assert "/swarm/cli/main.py" not in done.stderr, done.stderr
        return done

    def start(self, *args):
        with (self.root / "background.log").open("ab") as log:
            process = Background(
                [*SWARM, *args], cwd=self.repo, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._started.append(process)
        return process

    def mark(self, name):
        (self.box / name).touch()

    def wait_for(self, name):
        eventually((self.box / name).exists, f"the mark {name}")

    def status(self, *args):
        return json.loads(self.swarm("status", "--json", *args).stdout)

    def states(self):
        return {name: unit["state"] for name, unit in self.status()["units"].items()}

    def briefs(self, name):
        found = []
        while (path := self.box / "briefs" / f"{name.replace('/', '_')}.{len(found) + 1}").exists():
            found.append(path.read_text())
        return found

    @property
    def run_id(self):
        return (self.repo / self.git("rev-parse", "--git-path", "swarm/current")).read_text()

    @property
    def branch(self):
        return f"swarm/{self.run_id}"

    def landed_files(self):
        return set(self.git("ls-tree", "-r", "--name-only", self.branch).splitlines())

    def landed(self, path):
        return self.git("show", f"{self.branch}:{path}")

    def users_things(self):
        """All that a run must leave alone."""
        views = ("rev-parse HEAD", "status --porcelain --ignored", "diff HEAD", "stash list", "config --local --list")
        return [self.git(*view.split()) for view in views]

    def processes(self):
        """Every live process that this project's commands started, known by its home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
