"""A real Ray cluster on one machine, with no route out. Needs root.

Each node has its own network, PID and mount namespaces, and at /mnt a disk that no other node can see. The head runs
no slots: it stands for the user's machine, and only there do the project's repository and home exist.
"""

import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.kit import PATIENCE, SWARM, Project, eventually

NETWORK = "10.213.0"  # exists only inside the rig's namespaces
ADDRESS = f"{NETWORK}.1:6379"
HOME = "/mnt/home"
ENV = {
    "HOME": HOME,
    "PATH": "/mnt/bin:/usr/bin:/bin:/usr/sbin",
    "LANG": "C.UTF-8",
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray otherwise learns its own address by asking the kernel for a route to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GRPC_ENABLE_FORK_SUPPORT": "0",  # with it, Ray's client server dies now and then as it starts
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_memory_monitor_refresh_ms": "0",
    # A lost node is noticed in about twenty seconds rather than a minute.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "4000",
}
# `ray start`, in a process that is told its address and so never looks for it.
START = """
import sys
from ray._private import ray_constants, services
from ray.scripts.scripts import main
own = sys.argv.pop(1)
ray_constants.ENABLE_RAY_CLUSTER, services.get_node_ip_address = True, lambda address=None: own
main()
"""
INIT = "import signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); print(flush=True); sys.stdin.read()"


def give_token(home, token):
    (home / ".ray").mkdir(mode=0o700, exist_ok=True)
    (home / ".ray/auth_token").touch(mode=0o600)
    (home / ".ray/auth_token").write_text(token)


class Namespaces:
    """They last as long as their first process, which ends with this one at the latest."""

    def __init__(self):
        self._outer = subprocess.Popen(
            ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", sys.executable, "-c", INIT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._outer.stdout.readline(), "could not make namespaces; these tests need root"
        self.pid = psutil.Process(self._outer.pid).children()[0].pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--pid"]

    def shell(self, script):
        done = subprocess.run(
            [*self.enter, "sh", "-ec", script], env=ENV, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def processes(self):
        ours, found = Path(f"/proc/{self.pid}/ns/pid").readlink(), []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if Path(f"/proc/{process.pid}/ns/pid").readlink() == ours and process.cmdline():
                    found.append(process)
        return found

    def kill(self):
        """The first process exits as its input ends, and then the kernel kills all the others at once."""
        self._outer.communicate()


class Node:
    def __init__(self, cluster, number, cpus, labels):
        self.cluster, self.number, self.cpus, self.labels = cluster, number, cpus, labels
        self.ip, self.disk = f"{NETWORK}.{number}", cluster.folder / f"disk-{number}"
        for folder in ("home", "bin"):
            (self.disk / folder).mkdir(parents=True)
        (self.disk / "name").write_text(self.ip)
        give_token(self.disk / "home", cluster.token)
        # Without this file a head asks the clouds' metadata addresses where it is, even with usage reporting off.
        (self.disk / "home/ray_bootstrap_config.yaml").write_text("{}")
        # Ray looks up its own address, and the machine's name server is outside.
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n{self.ip} node{number}\n")
        (self.disk / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        self.space = self._ray = None

    def boot(self):
        """With whatever its disk held before."""
        self.space, hub, port = Namespaces(), self.cluster.hub, f"port{self.number}"
        network = ["nsenter", f"--target={hub.pid}", "--net", "ip", "link"]
        subprocess.run([*network, "del", port], capture_output=True)  # the kernel is slow to drop a dead node's
        peer = ["peer", "name", "eth0", "netns", str(self.space.pid)]
        subprocess.run([*network, "add", port, "master", "hub", "up", "type", "veth", *peer], check=True)
        self.space.shell(
            f"""
            ip link set lo up; ip addr add {self.ip}/24 dev eth0; ip link set eth0 up
            test -z "$(ip route show default)"
            mount --bind {self.disk} /mnt; mount -t tmpfs none {self.cluster.folder}; mount -t tmpfs none /dev/shm
            mount --bind /mnt/hosts /etc/hosts; mount --bind /mnt/resolv.conf /etc/resolv.conf
            """
        )
        for path in self.cluster.hidden if self.number > 1 else ():
            self.hide(path)
        return self

    def hide(self, folder):
        self.space.shell(f"mount -t tmpfs none '{folder}'")

    def start_ray(self):
        head = ["--head", "--include-dashboard=false", "--ray-client-server-port=10001", "--temp-dir=/mnt/ray"]
        options = [*(head if self.number == 1 else [f"--address={ADDRESS}"]), f"--node-ip-address={self.ip}"]
        options += [f"--num-cpus={self.cpus}", f"--memory={2**36}", f"--object-store-memory={100 * 2**20}"]
        options += ["--disable-usage-stats", "--include-log-monitor=false", f"--labels={self.labels}"]
        with (self.disk / "ray.log").open("wb") as log:
            command = [*self.space.enter, sys.executable, "-c", START, self.ip, "start", *options]
            self._ray = subprocess.Popen(command, env=ENV, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    def joined(self):
        assert self._ray.wait(PATIENCE * 2) == 0, (self.disk / "ray.log").read_text()
        return self

    def kill(self):
        if self.space:
            self.space.kill()
            self.space = None

    def cut_off(self):
        self.cluster.hub.shell(f"ip link set port{self.number} nomaster")

    def reconnect(self):
        self.cluster.hub.shell(f"ip link set port{self.number} master hub")

    def running(self, text):
        """Its processes whose command line has the text."""
        found = []
        for process in self.space.processes():
            with suppress(psutil.Error):
                found += [process] if text in " ".join(process.cmdline()) else []
        return found

    @property
    def bytes_moved(self):
        """Received and sent, Ray's own traffic included."""
        line = next(line for line in Path(f"/proc/{self.space.pid}/net/dev").read_text().split("\n") if "eth0" in line)
        counts = line.partition(":")[2].split()
        return int(counts[0]) + int(counts[8])


class Cluster:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="swarm-cluster-")
        self.folder, self.token = Path(self._folder.name), secrets.token_hex(32)
        self.nodes, self.hidden = [], []
        self.hub = self.head = None

    def __enter__(self):
        return self

    def start(self, *shapes):
        """Each shape is a node's cores and labels."""
        self.hub = Namespaces()
        self.hub.shell("ip link add hub up type bridge")
        self.head = Node(self, 1, 0, "")
        self.head.boot().start_ray().joined()
        self.add(*shapes)
        return self

    def add(self, *shapes):
        new = [Node(self, len(self.nodes) + 2 + index, *shape) for index, shape in enumerate(shapes)]
        self.nodes += new
        for node in [node.boot().start_ray() for node in new]:
            node.joined()
        return new

    def hide(self, *folders):
        """From every node but the head, now and later."""
        self.hidden += folders
        for node in self.nodes:
            for folder in folders if node.space else ():
                node.hide(folder)

    def heal(self):
        for node in [node.boot().start_ray() for node in self.nodes if not node.space]:
            node.joined()

    def node_at(self, ip):
        return next(node for node in self.nodes if node.ip == ip.strip())

    def __exit__(self, *_):
        for node in filter(None, (*self.nodes, self.head)):
            node.kill()
        if self.hub:
            self.hub.kill()
        self._folder.cleanup()


class ClusterProject(Project):
    """Its commands run on the head. The box, which steers the scripted agents, is all that the nodes share with it."""

    def __init__(self, root, cluster):
        super().__init__(root)
        self.cluster = cluster
        give_token(self.home, cluster.token)
        self.env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        cluster.hide(self.repo, self.home)

    def configure(self, command=None, **settings):
        return super().configure(command, **{"cluster": ADDRESS} | settings)

    def _on_head(self, argv, cwd=None):
        return [*self.cluster.head.space.enter, "env", f"--chdir={cwd or self.repo}", *argv]

    def call(self, *argv, cwd=None, stdin=""):
        return super().call(*(argv if argv[0] == "git" else self._on_head(argv, cwd)), cwd=cwd, stdin=stdin)

    def start(self, *args):
        with (self.root / "background.log").open("ab") as log:
            command = self._on_head([*SWARM, *args])
            process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._started.append(process)
        return process

    def kill(self, started):
        """The command itself, which is a child of the `nsenter` that was started."""
        eventually(psutil.Process(started.pid).children)[0].kill()
        started.wait()
