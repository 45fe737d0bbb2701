"""Finds this machine's sandbox, and puts a program's `Access` in that sandbox's terms."""

import functools
import json
import os
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from swarm.errors import BadInput
from swarm.workers.access import Access
from swarm.workers.worker import CREATE_RULESET, libc

Landlock = tuple[bytes, list[tuple[bytes, bytes]]]  # the kernel's ruleset attributes; each path with its rights

_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")]

_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_MAKE_DEVICE = 1 << 6 | 1 << 11
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_SCOPE_SIGNAL = 1 << 1


@functools.cache
def sandbox_kind() -> str | None:
    if sys.platform == "darwin":
        return "sandbox-exec" if os.access(_SANDBOX_EXEC, os.X_OK) else None
    if _landlock_version() >= 2:  # the first version forbids moving a file to another folder
        return "landlock"
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run([*_bubblewrap(Access((), (), {})), "true"], capture_output=True, check=True, timeout=10)
        return "bubblewrap"
    return None


def confine(argv: list[str], access: Access | None) -> tuple[list[str], Landlock | None]:
    """The command line to run, and the Landlock rules that the worker applies first."""
    if access is None:
        return argv, None
    match sandbox_kind():
        case "landlock":
            return argv, _landlock(access)
        case "bubblewrap":
            return [*_bubblewrap(access), *argv], None
        case "sandbox-exec":
            return [_SANDBOX_EXEC, "-p", _seatbelt_profile(access), *argv], None
    raise BadInput(
        "This machine offers no sandbox: neither Landlock (Linux 5.19 or later) nor a working bubblewrap.",
        'Install bubblewrap, or set sandbox = "off" in swarm.toml to let agents write anywhere that you can.',
    )


@functools.cache
def _landlock_version() -> int:
    try:
        return libc("syscall", CREATE_RULESET, None, 0, 1)
    except (OSError, ImportError):
        return 0


def _landlock(access: Access) -> Landlock:
    version = _landlock_version()
    on_files = _WRITE_FILE | _READ_FILE | (_TRUNCATE if version >= 3 else 0)
    handled = on_files | _MAKE_AND_REMOVE | _REFER
    writable = [*access.writable, *map(Path, _DEVICES)]
    rules = [(str(path), handled & ~_MAKE_DEVICE if path.is_dir() else on_files) for path in writable]
    rules += [(path, _READ_FILE) for path in _all_but({str(path) for path in access.hidden}, "/")]
    ruleset = struct.pack("=QQQ", handled, 0, _SCOPE_SIGNAL if version >= 6 else 0)
    return ruleset, [(os.fsencode(path), struct.pack("=Q", rights)) for path, rights in rules]


def _all_but(hidden: set[str], path: str) -> Iterator[str]:
    """Landlock can only allow, so a path is hidden by allowing everything beside the way to it."""
    if path in hidden:
        return
    folder = path.rstrip("/") + "/"
    if not any(inner.startswith(folder) for inner in hidden):
        yield path
        return
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.is_symlink():
                yield from _all_but(hidden, entry.path)


def _bubblewrap(access: Access) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    argv += ["--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
    for path in map(str, access.writable):
        argv += ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
    for store in access.hidden:
        path = str(store)
        argv += ["--tmpfs", path, "--remount-ro", path] if store.is_dir() else ["--dev-bind", "/dev/null", path]
    return [*argv, "--"]


def _seatbelt_profile(access: Access) -> str:
    def below(path: Path) -> str:
        return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"

    return "\n".join(
        [
            "(version 1) (allow default) (deny file-write*) (deny signal) (allow signal (target same-sandbox))",
            '(allow file-write* (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|fd/[0-9]+)$"))',
            *(f"(allow file-write* {below(path)})" for path in access.writable),
            *(f"(deny file-read-data {below(path)})" for path in access.hidden),
        ]
    )
