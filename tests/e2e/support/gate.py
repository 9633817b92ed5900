"""Holds a plugin at a known point, so that a test waits for an event and never for a time.

The other half is plugins/gate.h. A plugin writes `EVENT PID` to one FIFO, then reads a byte from
another: a byte lets one process through, and the end of the file lets all through for good.
"""

import os
import select
import time
from contextlib import ExitStack

from .runner import TIME_LIMIT_S


class Gate(ExitStack):
    def __init__(self, folder):
        super().__init__()
        folder.mkdir()
        self.folder = folder
        self.args = ["-p", f"gate={folder}"]
        self._events = self._fifo(folder / "events")
        self._passes = self._fifo(folder / "passes")

    def wait(self, job, event):
        """Returns the pid of the next process to arrive, which must announce `event`."""
        deadline = time.monotonic() + TIME_LIMIT_S
        while not select.select([self._events], [], [], 0.1)[0]:
            assert job.process.poll() is None, f"the job ended before {event}:\n{job.stderr()}"
            assert time.monotonic() < deadline, f"no {event} in time:\n{job.stderr()}"
        name, pid = self._events.readline().decode().split()
        assert name == event
        return int(pid)

    def let_one_through(self):
        self._passes.write(b".")

    def open(self):
        self._passes.close()

    def _fifo(self, path):
        os.mkfifo(path)
        return self.enter_context(path.open("r+b", buffering=0))
