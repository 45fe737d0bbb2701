"""A project with a scripted stage agent, and a scripted conductor that follows its directives."""

import io
import json
import os
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from swarm.cli.main import main
from tests.kit import Project
from tests.lifecycle import agent

INTENT = "Keep the books"
PLANNER = {"produces": ["unit-of-work-dependency"]}
SOURCE = {"phase": "construction", "workspace_requires": True, "produces": []}
PER_UNIT = {"phase": "construction", "for_each": "unit-of-work"}


def step_of(directive):
    return ["--stage", directive["stage"], *(["--unit", directive["unit"]] if "unit" in directive else [])]


class Flow(Project):
    """Commands run in this process, which spares their start-up, unless `in_process` is turned off."""

    def __init__(self, root):
        super().__init__(root)
        self.in_process = True
        self.own_subagents = False
        self.units = agent.UNITS
        self.seen = []  # every directive
        self.behave("")

    def harness(self, name="scripted"):
        return [sys.executable, "-IS", agent.__file__, str(self.box), name]

    def configure(self, command=None, **settings):
        return super().configure(command or self.harness(), **settings)

    def create_empty(self):
        self.git("init", "-q", "-b", "main")
        return self.configure(checks=None)

    def stages(self, skeleton="off", **stages):
        """The scope `own`. Unless it says otherwise, each stage writes `NAME-notes` and follows the one before."""
        before = []
        for slug, fields in stages.items():
            usual = {"phase": "inception", "produces": [f"{slug}-notes"], "requires_stage": before, "scopes": ["own"]}
            front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in (usual | fields).items())
            self.write(f".swarm/stages/{slug}.md", f"---\n{front}---\nDo the {slug} stage.\n")
            before = [slug]
        self.write(".swarm/scopes/own.md", f"---\ndescription: A short one.\nskeleton: {skeleton}\n---\n")
        return self

    def behave(self, lines):
        (self.box / "behaviour").write_text(textwrap.dedent(lines))

    def calls(self, **wanted):
        log = self.box / "calls"
        made = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
        return [call for call in made if wanted.items() <= call.items()]

    def swarm(self, *args, exits=0, **how):
        if not self.in_process:
            return super().swarm(*args, exits=exits, **how)
        out, err = io.StringIO(), io.StringIO()
        with (
            chdir(self.repo),
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.multiple(sys, argv=["swarm", *args], stdin=io.StringIO()),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        assert ended.value.code == exits, f"swarm {' '.join(args)}\n{out.getvalue()}{err.getvalue()}"
        return subprocess.CompletedProcess(args, exits, out.getvalue(), err.getvalue())

    def run(self, *flags, exits=0):
        return self.swarm("run", INTENT, "--scope", "own", *flags, exits=exits).stdout

    def stage_states(self):
        found = self.status()["stages"]
        return {slug: found[slug]["state"] for slug in list(found)[3:]}  # after the three that swarm performs

    def document(self, name):
        (path,) = (self.repo / "aidlc-docs" / self.run_id).rglob(f"{name}.md")
        return path

    # The conductor

    def ask(self, *args, exits=0):
        printed = self.swarm(*args, exits=exits).stdout
        assert len(printed.encode()) <= 25_001
        self.seen.append(json.loads(printed))
        return self.seen[-1]

    def refused(self, *args):
        directive = self.ask(*args, exits=1)
        assert directive["kind"] == "error"
        return directive["message"]

    def init(self, *flags, scope="own"):
        return self.ask("init", INTENT, *(["--scope", scope] if scope else []), *flags)

    def do(self, turn):
        assert all((self.repo / path).exists() for path in turn["consumes"])
        agent.do_turn(turn, self.repo, self.units)

    def complete(self, turn, *more):
        self.do(turn)
        result = ["--verdict", "READY"] if turn["role"] == "reviewer" else ["--result", "completed"]
        return self.ask("report", *step_of(turn), "--agent", turn["agent"], *result, *more)

    def decide(self, gate, result="approved", words="Go on", *more):
        return self.ask("report", *step_of(gate), "--result", result, "--user-input", words, *more)

    def turns(self, swarm):
        return swarm["run_stages"] or [json.loads(Path(path).read_text()) for path in swarm["run_stage_paths"]]

    def follow(self, directive):
        match directive:
            case {"kind": "load-steering"}:
                return self.ask("continue", directive["continue_token"])
            case {"gate": "unresolved"}:
                return self.ask("report", "--skeleton-stance", "scope-dependent")
            case {"kind": "run-stage"}:
                return self.complete(directive)
            case {"kind": "dispatch-subagent"} if self.own_subagents:
                return self.complete(directive)
            case {"kind": "invoke-swarm"} if self.own_subagents:
                return self.complete(self.turns(directive)[0])
            case {"kind": "present-gate"}:
                return self.decide(directive)
            case {"kind": "ask"}:
                value = "run" if directive["id"].startswith("deploy:") else directive["default"]
                return self.ask("report", "--ask", directive["id"], "--answer", value)
            case {"command": [*command]}:
                args = command[command.index("swarm") + 1 :]
                if args[0] == "work" and self.in_process:
                    return self.ask(*args)
                assert self.call(*command).returncode == 0
                return self.ask("next")
        raise AssertionError(f"nothing to follow in {directive}")

    def conduct(self, directive, kind="done", **fields):
        """Follow directives up to the first of that kind with those fields."""
        for _ in range(400):
            if {"kind": kind, **fields}.items() <= directive.items():
                return directive
            directive = self.follow(directive)
        raise AssertionError(f"no {kind} with {fields}; the last was {directive}")
