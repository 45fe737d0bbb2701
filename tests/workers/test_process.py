import os
import signal
import socket
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from swarm.errors import SwarmError
from swarm.workers import output
from swarm.workers.callers import Worker, end_survivors, peer_pid, workers_above
from swarm.workers.contract import ShellResult
from swarm.workers.process import Handle
from tests.workers.support import DAEMON, alive, wait_until

DISPATCHER = """
import signal, sys
from pathlib import Path
from swarm.workers.contract import Place
from swarm.workers.process import Handle, run_shell
tree, scratch, command, rescue = sys.argv[1:]
signal.signal(signal.SIGINT, lambda *_: Path(tree, "interrupted").touch())
place = Place(Path(tree), Path(scratch), False, rescue=("sh", "-c", rescue))
sys.exit(run_shell(command, place, Handle(), timeout=60, log=Path(scratch, "log")).status)
"""


@pytest.fixture
def pool():
    with ThreadPoolExecutor(64) as pool:
        yield pool


def dispatcher(place, command, rescue):
    argv = [sys.executable, "-c", DISPATCHER, place.tree, place.scratch, command, rescue]
    return subprocess.Popen(argv, cwd=place.tree, start_new_session=True)


def test_status_and_both_streams_come_back_and_the_log_grows(shell, log):
    assert shell("echo one; echo two >&2; cat; exit 3") == ShellResult(3, "one\ntwo\n")
    assert shell("printf three; kill -9 $$") == ShellResult(137, "three\n")
    assert log.read_text() == "one\ntwo\nthree\n"


def test_a_child_has_no_terminal_and_the_usual_signals(shell):
    assert shell("yes | head -1").output == "y\n"
    assert shell("true < /dev/tty").status != 0
    assert shell("kill 0").status == 128 + signal.SIGTERM


def test_a_missing_tree_is_a_failure_to_start(shell, place):
    place.tree.rmdir()
    result = shell("true")
    assert result.status == 127
    assert "Could not start" in result.output


def test_orphans_end_with_the_command(shell, place):
    assert shell(DAEMON).status == 0
    assert not alive(place.tree / "pid")


def test_a_command_that_runs_out_of_time_says_so(shell):
    assert shell("sleep 600", timeout=0.1) == ShellResult(None, "Timed out after 0.1 s.\n")


def test_a_stop_asks_then_kills_and_refuses_later_launches(shell, place, pool):
    handle = Handle()
    job = pool.submit(shell, f"trap 'touch asked' TERM\n{DAEMON}while :; do sleep 1; done", handle=handle)
    wait_until((place.tree / "pid").exists)
    handle.stop()
    assert job.result().status is None
    assert (place.tree / "asked").exists()
    assert not alive(place.tree / "pid")
    assert shell("touch again", handle=handle).status is None
    assert (handle.stopped, handle.pid, (place.tree / "again").exists()) == (True, None, False)


def test_many_jobs_stopped_at_any_moment_leave_nothing(shell, pool):
    before = set(psutil.Process().children(recursive=True))
    handles = [Handle() for _ in range(24)]
    jobs = [pool.submit(shell, "sleep 600", handle=handle) for handle in handles]
    for handle in handles:
        handle.stop()
    assert {job.result() for job in jobs} == {ShellResult(None, "")}
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_killed_worker_leaves_no_survivor(shell, place, pool):
    handle = Handle()
    job = pool.submit(shell, DAEMON.replace("env -i", "") + "exec env -i sleep 600", handle=handle)
    wait_until((place.tree / "pid").exists)
    family = psutil.Process(handle.pid).children(recursive=True)
    os.kill(handle.pid, signal.SIGKILL)
    assert job.result().status is None
    assert not alive(place.tree / "pid")
    wait_until(lambda: not any(p.info["status"] != "zombie" for p in psutil.process_iter(["status"]) if p in family))


def test_survivors_are_known_by_their_slot_and_the_caller_is_spared(place):
    ours, theirs = (
        subprocess.Popen(["sh", "-c", "echo; exec sleep 600"], env={"SWARM_SLOT": mark}, stdout=subprocess.PIPE)
        for mark in (str(place.scratch), f"{place.scratch}2")
    )
    with ours, theirs:
        assert ours.stdout.readline() and theirs.stdout.readline()
        code = "import os; from swarm.workers.callers import end_survivors as end; end(os.environ['SWARM_SLOT'])"
        caller = ["sh", "-c", '"$@" && echo spared', "sh", sys.executable, "-c", code]
        said = subprocess.check_output(caller, env={"SWARM_SLOT": str(place.scratch)})
        states = ours.poll(), theirs.poll()
        end_survivors(place.scratch.with_name("scratch2"))
    assert (said, states) == (b"spared\n", (-signal.SIGTERM, None))


def test_a_dead_dispatchers_work_is_rescued_once_the_tree_is_gone(place):
    rescue = '{ kill -0 $(cat pid) || echo "gone, mark=$SWARM_SLOT"; } > said; mv said rescued'
    with dispatcher(place, DAEMON + "sleep 600", rescue) as process:
        wait_until((place.tree / "pid").exists)
        process.kill()
    wait_until((place.tree / "rescued").exists)
    assert (place.tree / "rescued").read_text() == "gone, mark=\n"


def test_ctrl_c_reaches_only_the_dispatcher(place):
    with dispatcher(
        place, "touch ready; until [ -e interrupted ]; do sleep 0.01; done; exit 7", "touch rescued"
    ) as process:
        wait_until((place.tree / "ready").exists)
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 7
    assert not (place.tree / "rescued").exists()


def test_a_detached_caller_is_traced_to_its_small_worker(shell, place, pool, monkeypatch):
    monkeypatch.chdir(place.tree)
    client = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('socket'); s.recv(1)"
    handle = Handle()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        server.listen()
        job = pool.submit(shell, f'(env -i setsid {sys.executable} -c "{client}" &); sleep 600', handle=handle)
        with server.accept()[0] as connection:
            caller, worker = peer_pid(connection), handle.pid
            found, memory = workers_above(caller), psutil.Process(worker).memory_info().rss
            handle.stop()
            job.result()
    assert found == [Worker(worker, place.scratch), *workers_above(os.getpid())]
    assert memory < 15 << 20
    with pytest.raises(SwarmError, match="is gone"):
        workers_above(caller)


def test_a_flood_of_output_keeps_memory_and_the_log_bounded(shell, log, monkeypatch):
    monkeypatch.setattr(output, "LARGEST_LOG", 1 << 20)
    monkeypatch.setattr(output, "LONGEST_LINE", 1 << 20)
    tracemalloc.start()
    result = shell(r"echo first; head -c 30000000 /dev/zero | tr '\0' x; seq 600000; printf '\377\033[2J\007last'")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.output.endswith("600000\n\ufffd\ufffdlast\n")
    assert log.read_text().startswith("first\n") and log.read_text().endswith("last\n")
    assert log.stat().st_size <= 1 << 20
    assert peak < 10 << 20


def test_secrets_are_redacted_even_when_printed_in_pieces(shell, place, log, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "from-the-environment")
    place = replace(place, pass_env=("DEPLOY_TOKEN",), secrets=("from-a-copied-file", "true"))
    script = f"""echo $DEPLOY_TOKEN true; printf from-a-co; sleep 0.05; echo pied-file
        echo ghp_{"a1" * 18} https://me:hunter2@example.invalid task-{"b" * 30}"""
    expected = f"[redacted] true\n[redacted]\n[redacted] https://me:[redacted]@example.invalid task-{'b' * 30}\n"
    assert shell(script, place).output == log.read_text() == expected
