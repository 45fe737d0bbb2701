"""The worker: starts one program, adopts its orphans, and ends them all.

Run as `python -I -S worker.py --swarm-slot SCRATCH FD`. FD is a socket to the dispatcher: orders come in, their end
means "stop", and one line goes back. Every job pays for this start-up, so it imports only modules written in C.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import posix
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LINUX = sys.platform == "linux"
GRACE = 2.0  # seconds between TERM and KILL
STOP_SIGNALS = (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGINT)

SET_PDEATHSIG, CAPBSET_DROP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 1, 24, 36, 38
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
O_PATH = 0o10000000  # some conda builds of Python were compiled without it
# With these, root could reach around Landlock: SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, SYS_BOOT, PERFMON, BPF.
ESCAPING_CAPABILITIES = (16, 17, 19, 21, 22, 38, 39)

FUNCTIONS: dict[str, "Callable[..., int]"] = {}


def libc(name: str, *arguments: int | bytes | None) -> int:
    import _ctypes  # `ctypes` itself takes as long to import as Python takes to start

    if name not in FUNCTIONS:

        class Function(_ctypes.CFuncPtr):
            _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO

        FUNCTIONS[name] = Function(_ctypes.dlsym(_ctypes.dlopen(None), name))  # type: ignore[arg-type,unused-ignore]
    result: int = FUNCTIONS[name](*arguments)
    if result < 0:
        raise OSError(_ctypes.get_errno(), f"{name}: {posix.strerror(_ctypes.get_errno())}")
    return result


def prctl(option: int, value: int) -> None:
    libc("prctl", option, value, 0, 0, 0)


def enter_landlock(ruleset: bytes, rules: list[tuple[bytes, bytes]]) -> None:
    descriptor = libc("syscall", CREATE_RULESET, ruleset, len(ruleset), 0)
    for path, rights in rules:
        try:
            opened = posix.open(path, O_PATH | posix.O_NOFOLLOW)
            libc("syscall", ADD_RULE, descriptor, 1, rights + opened.to_bytes(4, sys.byteorder), 0)
            posix.close(opened)
        except OSError:
            continue  # gone since it was listed; a missing rule only forbids more
    for capability in ESCAPING_CAPABILITIES if posix.geteuid() == 0 else ():
        try:
            prctl(CAPBSET_DROP, capability)
        except OSError:
            continue  # unknown to this kernel, or a container's root that may not drop any
    prctl(SET_NO_NEW_PRIVS, 1)
    libc("syscall", RESTRICT_SELF, descriptor, 0)


def start(
    argv: list[str], cwd: str, env: dict[str, str], landlock: tuple[bytes, list[tuple[bytes, bytes]]] | None
) -> int:
    """The child's pid. Raises ChildProcessError if the program could not be started."""
    worker = posix.getpid()
    complaints, complain = posix.pipe()
    child = posix.fork()
    if child == 0:
        try:
            posix.setsid()  # so that its `kill 0` spares the worker
            for number in (_signal.SIGPIPE, _signal.SIGXFSZ, *STOP_SIGNALS):
                _signal.signal(number, _signal.SIG_DFL)
            if landlock:
                enter_landlock(*landlock)
            if LINUX:
                prctl(SET_PDEATHSIG, _signal.SIGKILL)
            posix.chdir(cwd)
            if posix.getppid() == worker:
                posix.execve(argv[0], argv, env)
        except Exception as error:
            posix.write(complain, str(error).encode(errors="replace"))
        finally:
            posix._exit(127)
    posix.close(complain)
    if complaint := posix.read(complaints, 4096):
        raise ChildProcessError(complaint.decode(errors="replace"))
    return child


def parents() -> dict[int, int]:
    if not LINUX:
        import os

        with os.popen("exec /bin/ps -axo pid=,ppid=") as listing:
            return {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    found = {}
    for name in filter(str.isdigit, posix.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
                found[int(name)] = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return found


def signal_descendants(number: int) -> bool:
    """False if what is left belongs to another user, so that waiting is of no use."""
    children: dict[int, list[int]] = {}
    for pid, parent in parents().items():
        children.setdefault(parent, []).append(pid)
    family = children.pop(posix.getpid(), [])
    refused = 0
    for pid in family:
        family += children.pop(pid, [])
        try:
            posix.kill(pid, number)
        except OSError as error:
            refused += isinstance(error, PermissionError)
    return not family or refused < len(family)


def reap(statuses: dict[int, int], child: int) -> bool:
    """Collects the dead, noting how `child` ended. True if anyone is still alive."""
    try:
        while (dead := posix.waitpid(-1, posix.WNOHANG))[0]:
            if dead[0] == child:
                statuses[child] = posix.waitstatus_to_exitcode(dead[1])
    except ChildProcessError:
        return False
    return True


def supervise(child: int, control: int, signals: int) -> str:
    statuses: dict[int, int] = {}
    events = select.poll()
    events.register(control, select.POLLIN)
    events.register(signals, select.POLLIN)
    while reap(statuses, child) and not statuses:
        if control in dict(events.poll()) or set(posix.read(signals, 4096)) & set(STOP_SIGNALS):
            break
    outcome = f"exit {statuses[child]}" if statuses else "stopped"

    events.unregister(control)
    kill_at = time.monotonic() + GRACE
    if reap(statuses, child):
        signal_descendants(_signal.SIGTERM)
    while reap(statuses, child):
        left = kill_at - time.monotonic()
        if left <= 0 and not signal_descendants(_signal.SIGKILL):
            break
        if events.poll(max(left, 0.05) * 1000):
            posix.read(signals, 4096)
    return outcome


def main() -> None:
    control = int(sys.argv[3])
    posix.set_inheritable(control, False)
    signals, wake = posix.pipe()
    posix.set_blocking(wake, False)
    _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (_signal.SIGCHLD, *STOP_SIGNALS):
        _signal.signal(number, lambda *_: None)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    if LINUX:
        prctl(SET_CHILD_SUBREAPER, 1)

    with open(control, "rb", closefd=False) as orders:
        *program, rescue = marshal.loads(orders.read(int(orders.readline())))
    try:
        outcome = supervise(start(*program), control, signals)
    except ChildProcessError as error:
        outcome = f"unstarted {error}"
    try:
        posix.write(control, outcome.encode())
    except OSError:  # nobody is listening: the dispatcher is dead
        if rescue:
            import os

            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
            os.execvp(rescue[0], rescue)


if __name__ == "__main__":
    main()
    posix._exit(0)
