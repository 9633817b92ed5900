"""Starts the MIT lab's programs, always with a socket in the test's folder."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from .build import BUILD
from .cluster import wait_for_message
from .files import write
from .runner import Job

SOCKET = Path("mr.sock")


def builtin(name):
    return BUILD / "apps" / f"{name}.so"


def write_files(texts):
    return [write(f"in-{number}.txt", text) for number, text in enumerate(texts)]


def outputs():
    """The bytes of every file that the lab's scripts would take for output."""
    return {path.name: path.read_bytes() for path in Path().glob("mr-out*")}


def output_lines():
    return sorted(b"".join(outputs().values()).splitlines())


class Lab(ExitStack):
    def start(self, program, *args):
        command = [str(word) for word in (BUILD / "bin" / program, *args)]
        env = {**os.environ, "MR_SOCKET": str(SOCKET)}
        job = Job(command, env, subprocess.DEVNULL, None, ())
        self.callback(job.close)
        return job

    def coordinator(self, files):
        """Returns once it listens."""
        job = self.start("mrcoordinator", *files)
        wait_for_message(job, "waiting for workers")
        return job

    def worker(self, app):
        return self.start("mrworker", app)

    def join(self, job, app, count):
        """Starts workers, and returns them by pid when all have joined."""
        workers = [self.worker(app) for _ in range(count)]
        for worker in workers:
            wait_for_message(job, f"joined: process {worker.pid} ")
        return {worker.pid: worker for worker in workers}

    def sequential_lines(self, app, files):
        """What mrsequential writes. Its output file is removed."""
        self.start("mrsequential", app, *files).wait()
        lines = output_lines()
        Path("mr-out-0").unlink()
        return lines
