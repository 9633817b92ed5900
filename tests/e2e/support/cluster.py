"""A coordinator and workers that are started apart, in the test's folder."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from .runner import TIME_LIMIT_S

ADDRESS = "unix:job.sock"


def wait_until(job, condition):
    """Returns the first true value of `condition()`. The job must live until then."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (value := condition()):
        assert job.process.poll() is None, f"the job ended first:\n{job.stderr()}"
        assert time.monotonic() < deadline, f"it never happened:\n{job.stderr()}"
        time.sleep(0.02)
    return value


def wait_for_message(job, text):
    wait_until(job, lambda: text in job.stderr())


def wait_until_seeking(worker):
    """Waits until a worker has the event loop in which it looks for its coordinator."""
    wait_until(worker, lambda: _has_open(worker, "eventpoll"))


def wait_until_connected(worker):
    wait_until(worker, lambda: _has_open(worker, "socket:"))


def _has_open(job, kind):
    with suppress(FileNotFoundError, PermissionError):
        return any(kind in os.readlink(fd) for fd in Path(f"/proc/{job.pid}/fd").iterdir())
    return False


def worker_status(status, pid):
    """The latest entry for a worker's process: one that joins again gets another."""
    return [worker for worker in status["workers"] if worker["pid"] == pid][-1]


class Cluster:
    """The job's folder is `out`."""

    def __init__(self, millrace):
        self._millrace = millrace

    def coordinator(self, *args, output=("-o", "out")):
        return self._millrace.start(*args, *output, "--listen", ADDRESS, verb="coordinator")

    def worker(self, *args, slots=1):
        return self._millrace.start(ADDRESS, "-j", slots, *args, verb="worker")

    def join(self, job, count, slots=1):
        """Starts workers, and returns them by pid when all have joined."""
        workers = [self.worker(slots=slots) for _ in range(count)]
        for worker in workers:
            wait_for_message(job, f"joined: process {worker.pid} ")
        return {worker.pid: worker for worker in workers}

    def status(self):
        return json.loads(self._millrace.run("out", "--json", verb="status").stdout)

    def status_text(self):
        return self._millrace.run("out", verb="status").stdout.decode()

    def status_when(self, job, condition):
        """The first status of a running job that meets the condition."""

        def matching():
            status = self.status()
            return "phases" in status and condition(status) and status

        return wait_until(job, matching)

    def stop(self):
        return self._millrace.run("out", verb="stop")
