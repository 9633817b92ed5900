"""Directs each attempt of a job separately, where a gate holds all of them alike.

The other half is plugins/cued.c. At a cue it calls a socket in the test's folder, and waits for
an order. It needs no parameter, so it works under the lab's programs too.
"""

import select
import socket
import time
from contextlib import ExitStack, suppress

from .runner import TIME_LIMIT_S


class Cue:
    """An attempt that waits for an order."""

    def __init__(self, connection, greeting):
        self._connection = connection
        self.name, executor, worker = greeting.decode().split()
        self.executor, self.worker = int(executor), int(worker)

    def go(self, nap_s=0):
        """Lets the attempt go on, after it has slept so long."""
        self._order(f"go {round(nap_s * 1000)}")

    def fail(self):
        self._order("fail")

    def exit(self):
        self._order("exit")

    def is_waiting(self):
        return not select.select([self._connection], [], [], 0)[0]

    def wait_until_gone(self):
        """Waits until the attempt has gone on, or has been killed."""
        assert select.select([self._connection], [], [], TIME_LIMIT_S)[0], f"{self.name} still runs"

    def _order(self, order):
        with suppress(BrokenPipeError, ConnectionResetError):  # It has been cancelled.
            self._connection.send(order.encode())


class Cues(ExitStack):
    def __init__(self):
        super().__init__()
        self._listener = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        self._listener.bind("cues.sock")
        self._listener.listen()

    def until_exit(self, *jobs):
        """Yields each cue as it comes, until one of the jobs has exited."""
        deadline = time.monotonic() + TIME_LIMIT_S
        while all(job.process.poll() is None for job in jobs):
            assert time.monotonic() < deadline, f"the job hangs:\n{jobs[0].stderr()}"
            if select.select([self._listener], [], [], 0.01)[0]:
                connection = self.enter_context(self._listener.accept()[0])
                if greeting := connection.recv(4096):
                    yield Cue(connection, greeting)

    def next(self, job, name=None):
        """The next cue, which must have `name` if that is given."""
        cue = next(self.until_exit(job), None)
        assert cue, f"the job ended before its next cue:\n{job.stderr()}"
        assert name in (None, cue.name)
        return cue

    def let_all_go(self, job, nap_s=0):
        """Lets every attempt go on until the job has exited. Returns their cues."""
        seen = []
        for cue in self.until_exit(job):
            cue.go(nap_s)
            seen.append(cue)
        return seen
