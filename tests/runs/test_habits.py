"""The command behaves as commands should."""

import os
import pty
import subprocess
from contextlib import suppress

from swarm.cli.main import GROUPS
from tests.kit import SWARM, WRITE


def test_help_lists_every_command(project):
    shown = project.swarm("--help").stdout
    assert all(f"  {name} " in shown for group in GROUPS.values() for name in group)


def test_the_shell_completes_commands_and_units(project):
    project.create().swarm("run", project.plan({"ledger": WRITE}))
    for words, wanted in (("swarm app", "approve"), ("swarm retry le", "ledger")):
        project.env |= {"_SWARM_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert project.swarm().stdout.split() == [f"plain,{wanted}"]


def test_a_closed_pipe_is_quiet_and_does_not_end_a_run(project):
    plan = project.create().plan({"a": WRITE})
    project.call("sh", "-c", f"{project.swarm_command} run {plan} 2>&1 | true")
    assert project.states() == {"a": "landed"}
    assert project.call("sh", "-c", f"{project.swarm_command} status --json | true").stderr == ""


def test_a_terminal_gets_colour_unless_it_is_declined(project):
    project.create()

    def shown(file, **env):
        ours, theirs = pty.openpty()
        argv, seen = [*SWARM, "run", project.plan({file: WRITE}, file=f"{file}.yaml")], b""
        env = project.env | {"TERM": "xterm", **env}
        with subprocess.Popen(argv, cwd=project.repo, env=env, stdin=theirs, stdout=theirs, stderr=theirs):
            os.close(theirs)
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    seen += chunk
        os.close(ours)
        assert b"landed" in seen
        return seen

    assert b"\x1b[32m" in shown("plain") and b"\x1b[32m" not in shown("declined", NO_COLOR="1")
