"""Furnishes a slot for a job: the commit, earlier work, copied files and the project's set-up."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from swarm.dispatcher.jobs import Furnishing, Start
from swarm.dispatcher.session import CURRENT
from swarm.dispatcher.slots.placed import itemised, marks, unchanged
from swarm.dispatcher.slots.resetting import reset
from swarm.dispatcher.slots.slot import Owner, Slot, stale_locks_of
from swarm.files import inside, remove, write_whole
from swarm.git import split_fields
from swarm.toolchains import DEPENDENCY_FOLDERS, is_manifest, relock_command, tree_environment
from swarm.toolchains.environment import MAKE_VENV, PIP_REFUSAL, calls_bare_pip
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
        number = 2 * int(count) - 1 if kind == "work" else 2 * int(count)  # odd for work, even for checks
        # Below the ports that the system hands out, and offset by repository.
        port = 10_000 + (int(slot.folder.parent.name, 16) + number) % 1000 * PORTS_PER_SLOT
        path, env = tree_environment(slot.tree)
        env |= {"SWARM_SLOT_NUMBER": str(number), "SWARM_PORT": str(port)}
        env |= {"SWARM_LAST_PORT": str(port + PORTS_PER_SLOT - 1)}
        if given.sandbox and (slot.common_dir / "lfs").is_dir():
            # Even `git diff` has git-lfs write to its store, which the sandbox forbids.
            env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "lfs.storage"}
            env |= {"GIT_CONFIG_VALUE_0": str(slot.scratch / "tmp" / "lfs")}
        rescue = (sys.executable, "-P", "-m", "swarm.dispatcher.slots.rescue", str(slot.common_dir), str(slot.folder))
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
        command = f"{MAKE_VENV}\n{command}" if calls_bare_pip(command) else command
        command = f'cd "./$SWARM_FOLDER" && {command}' if folder else command
        env = {"SWARM_FOLDER": folder} if folder else {}
        return run_shell(command, place, self.handle, timeout=self.furnishing.timeout, log=self.log, env=env)

    def check_out(self, commit: str, setup: str | None, overlay: str = "") -> str:
        """Put the commit in the tree, under another tree's content if given. Returns a failed set-up's output."""
        slot = self.slot
        content = overlay or commit
        due = bool(setup) and self._needs_setup(setup or "", content)
        if due or setup == "":
            slot.note(setup="", made=(), made_folders=(), placed={})
        reset(slot, commit, self._kept, overlay)
        write_whole(Path(slot.state.git_dir, CURRENT), self.furnishing.run.encode())
        for path, source in self.furnishing.copies.items():
            target = inside(slot.tree, path)
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        # Asked again, since the reset may have taken away something that the set-up made.
        return self._set_up(setup, content) if setup and (due or not self._has_all_made()) else ""

    @property
    def _kept(self) -> tuple[str, ...]:
        return (*DEPENDENCY_FOLDERS, *self.furnishing.keep)

    def _needs_setup(self, setup: str, content: str) -> bool:
        state, git = self.slot.state, self.slot.git
        if state.setup != setup or not self.slot.exists:
            return True
        for known in set(state.set_up_for) - {content}:
            done = git.attempt("diff-tree", "-r", "-z", "--name-only", known, content)
            changed = split_fields(done.stdout)
            if done.returncode or any(is_manifest(path) or path in state.modules for path in changed):
                return True
        self.slot.note(set_up_for=(content,))
        return False

    def _has_all_made(self) -> bool:
        return bool(self.slot.state.setup) and all(os.path.lexists(self.slot.tree / p) for p in self.slot.state.made)

    def _set_up(self, setup: str, content: str) -> str:
        slot = self.slot
        slot.note(setup="")
        result = self.shell(setup)
        if PIP_REFUSAL in result.output:  # a script of theirs calls pip
            result = self.shell(f"{MAKE_VENV}\n{setup}")
        parts, copies = slot.parts().items(), self.furnishing.copies.keys()
        loose = {prefix + path for prefix, part in parts for path in part.loose_files()}
        slot.note(placed=marks(slot.tree, loose - copies))
        if result.status != 0:
            return f"$ {setup}\n{result.output}"
        listing = ("ls-files", "-z", "--others", "--directory")
        untracked = (prefix + path for prefix, part in parts for path in part.git.fields(*listing))
        kept, folders = itemised(slot.tree, untracked, self._kept)
        made = tuple(path for path in kept if "__pycache__" not in path and path not in copies)
        slot.note(setup=setup, set_up_for=(content,), made=made, made_folders=tuple(folders))
        return ""

    def open(
        self, start: Start, files: Mapping[str, bytes], *, held: bool = False, at_the_tip: bool = False
    ) -> Opening:
        """Begin a piece of work. From here on, whatever happens in the tree can be saved to its ref."""
        slot = self.slot
        plain = slot.repository
        earlier = plain.commit_of(start.earlier) if start.earlier else ""
        merged, conflicts = plain.merge(start.tip, earlier) if earlier else ("", [])
        locks = [path for path in conflicts if relock_command(path)]
        if locks:
            merged = plain.with_files(merged, {path: plain.entry(start.tip, path) for path in locks})
        if earlier:
            locks += [path for path in stale_locks_of(plain, earlier) if path not in locks]
        failure = "" if at_the_tip and not merged else self.check_out(start.tip, start.setup, merged)
        for path, content in files.items():
            write_whole(inside(slot.tree, path), content)
        given = self.furnishing
        inputs = marks(slot.tree, (path for path in files if not path.startswith(f"{given.record}/")))
        by_setup = {path: mark for path, mark in unchanged(slot.tree, slot.state.placed).items() if path not in locks}
        owner = Owner(
            run=given.run,
            ref=start.ref,
            tip=start.tip,
            earlier=earlier,
            record=given.record,
            secret=tuple(given.copies),
            placed=by_setup | inputs,
            stale_locks=tuple(locks),
            held=held,
        )
        slot.note(owner=owner, busy=not held)
        return Opening(tuple(path for path in conflicts if path not in locks), failure)

    def relock(self) -> None:
        """Regenerate the lock files that conflicted. Those that fail are left for the next attempt."""
        owner = self.slot.state.owner
        assert owner
        if owner.stale_locks:
            results = {
                path: self.shell(relock_command(path) or "", path.rpartition("/")[0]) for path in owner.stale_locks
            }
            failed = tuple(path for path, result in results.items() if result.status != 0)
            self.slot.note(owner=owner.model_copy(update={"stale_locks": failed}))
