"""A job of plugins/drowsy.c over TCP, and random blows to its processes and map output.

The seed chooses the blows and their pace. What each one meets depends on timing as well.
"""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from .cluster import wait_until
from .files import write
from .runner import TIME_LIMIT_S
from .tcp import TcpCluster

SLOTS = {"steady": 2, "a": 2, "b": 1, "c": 1}  # By scratch folder. `steady` is never ended.
MEMORY = "64M"
PAST_A_LEASE_S = 12
GONE = (FileNotFoundError, ProcessLookupError)


class Usage(NamedTuple):
    memory_kib: int  # Resident and anonymous: the kernel may drop the rest as it likes.
    descriptors: int
    children: int  # Zombies too.


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def children_named(name, parents):
    found = []
    for child in (child for parent in parents for child in children(parent)):
        with suppress(*GONE):
            if Path(f"/proc/{child}/comm").read_text() == name + "\n":
                found.append(child)
    return found


def usage(pid):
    _, _, rest = Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")
    memory_kib = int(rest.split()[0]) if rest else 0  # A zombie has none.
    return Usage(memory_kib, len(os.listdir(f"/proc/{pid}/fd")), len(children(pid)))


class Storm(ExitStack):
    """The job's folder is `out`. It cannot end before calm() is called."""

    def __init__(self, millrace, rng, args):
        super().__init__()
        self.blows = Counter()
        self._rng, self._args = rng, [*args, "--resume", "--attempts", 100_000]
        self._stalled = []  # When to wake it, and a pidfd.
        self._may_pass_a_lease = False
        self._cluster = TcpCluster(millrace)
        # Bound but not listening, which keeps the port from others while no coordinator has it.
        reserved = self.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        self._cluster.address = f"127.0.0.1:{reserved.getsockname()[1]}"
        write("storm", "")
        self.coordinator = self._cluster.coordinator(*self._args)
        self.workers = {name: self._start_worker(name) for name in SLOTS}
        self._wait_for_workers()

    def rage(self, seconds, spare_coordinator):
        """Deals blows for so long, and yields after each."""
        weights = {
            self._hit_executor: 8,
            self._hit_sender: 4,
            self._hit_worker: 4,
            self._spoil_output: 2,
            self._stall_coordinator: 0.3,
            self._end_coordinator: 0 if spare_coordinator else 2,
        }
        deadline = time.monotonic() + seconds
        if not spare_coordinator:
            self._end_coordinator()
        while (now := time.monotonic()) < deadline:
            self._may_pass_a_lease = deadline - now > 2 * PAST_A_LEASE_S
            time.sleep(self._rng.uniform(0, 0.6))
            self._wake(now)
            for job in (self.coordinator, *self.workers.values()):
                assert job.process.poll() is None, f"it ended by itself:\n{job.stderr()[-4000:]}"
            self._rng.choices(list(weights), list(weights.values()))[0]()
            yield

    def calm(self):
        """Lets the job end, and returns its result when every process is gone."""
        self._wake(float("inf"))
        self._wait_for_workers()
        os.unlink("storm")
        self._wait_while_it_advances()
        result = self.coordinator.wait()
        for worker in self.workers.values():
            worker.wait()
        return result

    def executors(self):
        return children_named("millrace-exec", [worker.pid for worker in self.workers.values()])

    def _start_worker(self, name):
        options = ["--scratch", name, "--memory", MEMORY, "--patience", 600]
        return self._cluster.worker(*options, slots=SLOTS[name])

    def _wait_for_workers(self):
        """Until each has been heard twice more, since a status may be older than a blow."""

        def calls():
            status = self._cluster.status()
            if status.get("pid") != self.coordinator.pid:
                return {}
            live = [w for w in status["workers"] if w["state"] in ("active", "set aside")]
            return {(w["pid"], w["id"]): w["calls"] for w in live}

        first = {}

        def all_are_heard():
            heard = {key[0] for key, n in calls().items() if n >= first.setdefault(key, n) + 2}
            return heard >= {worker.pid for worker in self.workers.values()}

        wait_until(self.coordinator, all_are_heard)

    def _wait_while_it_advances(self):
        """On a busy machine, what is left of a long job may outlast any fixed time limit."""
        done, deadline = None, None
        while deadline is None or time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                self.coordinator.process.wait(2)
                return
            before, done = done, self._cluster.status()["phases"]["reduce"]["done"]
            if done != before:
                deadline = time.monotonic() + TIME_LIMIT_S

    def _choose_signal(self):
        return self._rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP])

    def _pick(self, items):
        """Draws one number however many items there are, so that timing shifts no later draw."""
        share = self._rng.random()
        return items[int(share * len(items))] if items else None

    def _signal(self, role, pid, number):
        is_long = self._rng.random() < 0.05 and self._may_pass_a_lease
        pause_s = self._rng.uniform(0.1, 2) + is_long * PAST_A_LEASE_S
        if pid is None:
            return
        with suppress(*GONE), ExitStack() as stack:
            handle = os.pidfd_open(pid)
            stack.callback(os.close, handle)
            signal.pidfd_send_signal(handle, number)
            self.blows[f"{number.name} {role}"] += 1
            if number == signal.SIGSTOP:
                self.blows["stalls past a lease"] += is_long
                self._stalled.append((time.monotonic() + pause_s, os.dup(handle)))

    def _wake(self, now):
        for due, handle in list(self._stalled):
            if due <= now:
                self._stalled.remove((due, handle))
                with suppress(*GONE):
                    signal.pidfd_send_signal(handle, signal.SIGCONT)
                os.close(handle)

    def _end(self, role, job, number):
        """Signals only the first process. Waiting checks that the others follow it."""
        self._signal(role, job.pid, number)
        job.process.send_signal(signal.SIGCONT)
        result = job.wait(None)
        assert result.status in (-number, 75), result.stderr[-4000:]
        job.close()

    def _hit_executor(self):
        self._signal("executor", self._pick(self.executors()), self._choose_signal())

    def _hit_sender(self):
        """A sender lives for milliseconds, so this lies in wait for one."""
        parents, deadline = [w.pid for w in self.workers.values()], time.monotonic() + 0.3
        while not (found := children_named("millrace-send", parents)):
            if time.monotonic() > deadline:
                break
            time.sleep(0.001)
        self._signal("sender", self._pick(found), self._choose_signal())

    def _hit_worker(self):
        name, number = self._rng.choice(list(SLOTS)), self._choose_signal()
        loses_disk = self._rng.random() < 0.2
        if name == "steady" or number == signal.SIGSTOP:
            self._signal("worker", self.workers[name].pid, signal.SIGSTOP)
            return
        self._end("worker", self.workers[name], number)
        if loses_disk:
            shutil.rmtree(name, ignore_errors=True)
            self.blows["lost disk"] += 1
        self.workers[name] = self._start_worker(name)

    def _spoil_output(self):
        """Without this, all map output would come to rest on the steady worker."""
        path, share = self._pick(sorted(Path("steady").glob("*/map-*"))), self._rng.random()
        if path is None:
            return
        with suppress(*GONE), path.open("r+b") as file:
            if share < 0.5:
                path.unlink()
            else:
                file.seek(int(os.fstat(file.fileno()).st_size * (2 * share - 1)))
                file.write(b"spoilt")
            self.blows["spoilt output"] += 1

    def _stall_coordinator(self):
        self._signal("coordinator", self.coordinator.pid, signal.SIGSTOP)

    def _end_coordinator(self):
        number = self._rng.choice([signal.SIGKILL, signal.SIGTERM])
        self._end("coordinator", self.coordinator, number)
        self.coordinator = self._cluster.coordinator(*self._args)
