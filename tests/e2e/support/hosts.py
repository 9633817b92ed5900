"""A small network of test hosts: a hub with a bridge, and three hosts plugged into it.

Each is a set of network, mount and host name namespaces with no route out. The namespaces have no
names, so runs cannot collide. A keeper process holds them, and it ends when the test's process
does. All hosts see the machine's files, which stand for a shared file system, but for `disk`.
"""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from . import processes

ADDRESSES = {"ctl": "10.77.0.254", "n1": "10.77.0.1", "n2": "10.77.0.2", "n3": "10.77.0.3"}
COMMAND_LIMIT_S = 60


class HostsUnavailable(Exception):
    pass


class Host(ExitStack):
    """Run millrace on it with `millrace.start(..., under=host.under)`."""

    def __init__(self, name, disk, hosts_file):
        super().__init__()
        self.name = name
        self.address = ADDRESSES[name]
        self.disk = disk  # The same path on every host, and each sees only its own files there.
        self._keeper = _start_keeper()
        self.callback(self._keeper.communicate)
        self.pid = self._keeper.pid
        self._network = os.readlink(f"/proc/{self.pid}/ns/net")
        self.callback(self._kill_processes)
        self._hosts_file = hosts_file

    def boot(self):
        self.run("hostname", self.name)
        self.run("mount", "--bind", self._hosts_file, "/etc/hosts")
        self.run("ip", "link", "set", "lo", "up")
        self.mount(self.disk)

    @property
    def under(self):
        """The words that exec a command on this host, in the current folder."""
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"]
        return [*enter, "env", f"--chdir={os.getcwd()}"]

    def run(self, *command, **options):
        """Runs a command to its end, which must be a success, and returns its output."""
        words = [str(word) for word in (*self.under, *command)]
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=COMMAND_LIMIT_S, **options
        )
        assert done.returncode == 0, f"on {self.name}, {command} failed:\n{done.stderr}"
        return done.stdout

    def start(self, *command, **options):
        """Starts a daemon, with Popen's options. It is killed after the test."""
        daemon = subprocess.Popen([str(word) for word in (*self.under, *command)], **options)
        self.callback(daemon.wait)
        self.callback(daemon.kill)
        return daemon

    def processes(self):
        """The pids of all that runs on this host."""
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if pid != self.pid and os.readlink(f"/proc/{pid}/ns/net") == self._network:
                    found.append(pid)
        return found

    def path(self, path):
        """Where the test finds what this host has at `path`."""
        return Path(f"/proc/{self.pid}/root{Path(path).absolute()}")

    def mount(self, folder, size="1g"):
        """Covers a folder with an empty disk, on this host alone."""
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "disk", Path(folder).absolute())

    def fill_disk(self):
        self.run("mount", "-o", "remount,size=1m", self.disk)
        self.run("sh", "-c", '! cat /dev/zero >"$0"', self.disk / "filler")

    def crash(self):
        """Loses the host with its disk. Its peers hear nothing, not even a reset."""
        self.run("ip", "link", "set", "eth0", "down")
        self._kill_processes()
        self.mount(self.disk)

    def drop(self, match):
        """Discards the arriving packets that an nftables expression matches."""
        self._filter(f"{match} drop")

    def drop_from(self, *others):
        for other in others:
            self.drop(f"ip saddr {other.address}")

    def refuse_calls_from(self, *others):
        for other in others:
            self._filter(f"ip saddr {other.address} tcp flags == syn reject with tcp reset")

    def heal(self):
        self.run("nft", "flush ruleset")

    def limit_rate(self, rate):
        """Limits what the host sends, to a rate such as "100mbit"."""
        shape = ["tbf", "rate", rate, "burst", "64k", "latency", "50ms"]
        self.run("tc", "qdisc", "replace", "dev", "eth0", "root", *shape)

    def bytes_sent(self):
        (link,) = json.loads(self.run("ip", "-json", "-stats", "link", "show", "eth0"))
        return link["stats64"]["tx"]["bytes"]

    def _filter(self, rule):
        chain = "add chain inet cut in { type filter hook input priority 0; }"
        self.run("nft", f"add table inet cut; {chain}; add rule inet cut in {rule}")

    def _kill_processes(self):
        processes.signal_each(self.processes(), signal.SIGSTOP)  # So that none can tidy up.
        while left := self.processes():
            processes.signal_each(left, signal.SIGKILL)


class Hosts(ExitStack):
    """`hub`, whose name is ctl, and `n1` to `n3`, which `nodes` lists. Names resolve on each."""

    def __init__(self, folder):
        super().__init__()
        self.disk = folder / "disk"
        self.disk.mkdir(parents=True)
        hosts_file = folder / "hosts"
        names = {"localhost": "127.0.0.1", **ADDRESSES}
        hosts_file.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        with ExitStack() as stack:
            made = [stack.enter_context(Host(name, self.disk, hosts_file)) for name in ADDRESSES]
            for host in made:
                host.boot()
            self.hub, *self.nodes = made
            self.n1, self.n2, self.n3 = self.nodes
            self._wire()
            self.push(stack.pop_all())

    def isolate(self, host):
        """Cuts a host off from all the others, both ways."""
        others = [other for other in (self.hub, *self.nodes) if other is not host]
        host.drop_from(*others)
        for other in others:
            other.drop_from(host)

    def heal(self):
        for host in (self.hub, *self.nodes):
            host.heal()

    def _wire(self):
        steps = ["link add eth0 type bridge"]
        for node in self.nodes:
            steps.append(f"link add {node.name} type veth peer name eth0 netns {node.pid}")
            steps.append(f"link set {node.name} master eth0 up")
        self.hub.run("ip", "-batch", "-", input="\n".join(steps))
        for host in (self.hub, *self.nodes):
            steps = [f"addr add {host.address}/24 dev eth0", "link set eth0 up"]
            host.run("ip", "-batch", "-", input="\n".join(steps))


def _start_keeper():
    """The keeper says when its namespaces exist, and lives until its input ends."""
    unshare = ["unshare", "--net", "--mount", "--uts", "--propagation", "private"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    keeper = subprocess.Popen([*unshare, "sh", "-c", "echo; exec cat"], text=True, **pipes)
    if not keeper.stdout.readline():
        raise HostsUnavailable(
            f"cannot make the test hosts' namespaces: {keeper.communicate()[1].strip()}\n"
            "Run as root, and in a container with CAP_SYS_ADMIN and CAP_NET_ADMIN."
        )
    return keeper
