"""Furnishes a slot for a job: the commit, earlier work, copied files and the project's set-up."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from swarm.dispatcher.jobs import Furnishing, Start
from swarm.dispatcher.session import CURRENT
from swarm.dispatcher.slot import Owner, Slot
from swarm.files import inside, remove, write_whole
from swarm.toolchains import DEPENDENCY_FOLDERS, is_manifest, relock_command, tree_environment
from swarm.workers.contract import Place, ShellResult
from swarm.workers.process import Handle, run_shell

PORTS_PER_SLOT = 20


@dataclass(frozen=True)
class Opening:
    """How a tree stands when work on it begins."""

    conflicts: tuple[str, ...] = ()
    setup_failure: str = ""


@dataclass(frozen=True)
class Workbench:
    slot: Slot
    furnishing: Furnishing
    handle: Handle
    log: Path

    @property
    def place(self) -> Place:
        slot, given = self.slot, self.furnishing
        kind, _, count = slot.name.partition("-")
        number = 2 * int(count) - (kind == "work")
        # Below the ports that the system hands out, and offset by repository.
        port = 10_000 + (int(slot.folder.parent.name, 16) + number) % 1000 * PORTS_PER_SLOT
        path, env = tree_environment(slot.tree)
        env |= {"SWARM_SLOT_NUMBER": str(number), "SWARM_PORT": str(port)}
        env |= {"SWARM_LAST_PORT": str(port + PORTS_PER_SLOT - 1)}
        rescue = (sys.executable, "-P", "-m", "swarm.dispatcher.rescue", str(slot.common_dir), str(slot.folder))
        return Place(
            tree=slot.tree,
            scratch=slot.scratch,
            sandbox=given.sandbox,
            env=env,
            path=path,
            pass_env=given.pass_env,
            writable=given.writable,
            readable=given.readable,
            secrets=given.secrets,
            rescue=rescue if slot.state.owner else (),
        )

    def shell(self, command: str, folder: str = "") -> ShellResult:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a", errors="replace") as log:
            log.write(f"$ {command}\n")
        place = replace(self.place, rescue=())
        command = f'cd "./$SWARM_FOLDER" && {command}' if folder else command
        env = {"SWARM_FOLDER": folder} if folder else {}
        return run_shell(command, place, self.handle, timeout=self.furnishing.timeout, log=self.log, env=env)

    def check_out(self, commit: str, setup: str | None, overlay: str = "") -> str:
        """Put the commit in the tree, under another tree's content if given. Returns a failed set-up's output."""
        slot = self.slot
        content = overlay or commit
        due = bool(setup) and self._needs_setup(setup or "", content)
        if due:
            slot.note(setup="", made=(), placed={})
        made = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in slot.state.made)
        slot.reset(commit, (*DEPENDENCY_FOLDERS, *self.furnishing.keep, *made))
        write_whole(Path(slot.state.git_dir, CURRENT), self.furnishing.run.encode())
        if overlay:
            slot.git("read-tree", "--reset", "-u", overlay)
        for path, source in self.furnishing.copies.items():
            target = inside(slot.tree, path)
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        # Asked again, since the reset may have taken away something that the set-up made.
        return self._set_up(setup, content) if setup and (due or not self._has_all_made()) else ""

    def _needs_setup(self, setup: str, content: str) -> bool:
        state, git = self.slot.state, self.slot.git
        if state.setup != setup or not self.slot.exists:
            return True
        for known in set(state.set_up_for) - {content}:
            done = git.attempt("diff-tree", "-r", "-z", "--name-only", known, content)
            if done.returncode or any(map(is_manifest, os.fsdecode(done.stdout).split("\0"))):
                return True
        self.slot.note(set_up_for=(content,))
        return False

    def _has_all_made(self) -> bool:
        return bool(self.slot.state.setup) and all(os.path.lexists(self.slot.tree / p) for p in self.slot.state.made)

    def _set_up(self, setup: str, content: str) -> str:
        slot = self.slot
        slot.note(setup="")
        result = self.shell(setup)
        slot.note(placed=slot.signatures(slot.loose_files()))
        if result.status != 0:
            return f"$ {setup}\n{result.output}"
        made = set(slot.git.fields("ls-files", "-z", "--others", "--directory")) - self.furnishing.copies.keys()
        slot.note(setup=setup, set_up_for=(content,), made=tuple(path for path in made if "__pycache__" not in path))
        return ""

    def open(self, start: Start, files: Mapping[str, bytes], *, held: bool = False) -> Opening:
        """Begin a piece of work. From here on, whatever happens in the tree can be saved to its ref."""
        slot = self.slot
        plain = replace(slot.git, cwd=slot.common_dir, env={"GIT_DIR": str(slot.common_dir)})
        earlier = plain.commit_of(start.earlier) if start.earlier else ""
        merged, conflicts = plain.merge(start.tip, earlier) if earlier else ("", [])
        locks = [path for path in conflicts if relock_command(path)]
        if locks:
            merged = plain.with_files(merged, {path: plain.entry(start.tip, path) for path in locks})
        failure = self.check_out(start.tip, start.setup, merged)
        for path, content in files.items():
            write_whole(inside(slot.tree, path), content)
        given = self.furnishing
        inputs = slot.signatures(path for path in files if not path.startswith(f"{given.record}/"))
        owner = Owner(
            run=given.run,
            ref=start.ref,
            tip=start.tip,
            earlier=earlier,
            record=given.record,
            secret=tuple(given.copies),
            placed=slot.state.placed | inputs,
            stale_locks=tuple(locks),
            held=held,
        )
        slot.note(owner=owner, busy=not held)
        return Opening(tuple(path for path in conflicts if path not in locks), failure)

    def relock(self) -> None:
        """Regenerate the lock files that conflicted. If that fails, the checks will say so."""
        assert self.slot.state.owner
        for path in self.slot.state.owner.stale_locks:
            self.shell(relock_command(path) or "", path.rpartition("/")[0])
