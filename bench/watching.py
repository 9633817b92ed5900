"""What the bars and the status page add to the CPU time of wc.

The watched run has a terminal, and a client that asks for the feed as the page does. The other has
--quiet. Drawing happens in the coordinator and serving in a child of it, so those two processes are
also timed alone: that figure is an upper bound, and is free of the tasks' own noise.
"""

import json
import os
import pty
import re
import select
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.faults.journal import own_cpu_at_exit
from bench.measure import Command, children_cpu, clear_output, timed
from bench.programs import millrace
from bench.workloads import WORKLOADS

POLL_SECONDS = 1


class Viewer:
    """Fetches the feed, and notes the server's CPU time."""

    def __init__(self, url: str, coordinator: int) -> None:
        self._url, self._cursor = url, 0
        children = Path(f"/proc/{coordinator}/task/{coordinator}/children").read_text().split()
        self._server = Path(f"/proc/{children[0]}/schedstat")
        self.server_cpu = 0.0

    def refresh(self) -> None:
        try:
            with build_opener(ProxyHandler({})).open(
                f"{self._url}feed?from={self._cursor}"
            ) as reply:
                self._cursor = json.load(reply)["next"]
            self.server_cpu = int(self._server.read_text().split()[0]) / 1e9
        except (URLError, OSError):
            pass  # The job has ended.


def read_screen(terminal: int, seconds: float) -> bytes | None:
    """What arrives in that time, or None once the job has closed the terminal."""
    text, deadline = b"", time.monotonic() + seconds
    while select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
        try:
            text += os.read(terminal, 65536)
        except OSError:
            return None
    return text


def watched(command: Command) -> tuple[float, float]:
    """The CPU seconds of the whole job, and of its coordinator and page server."""
    clear_output()
    ours, theirs = pty.openpty()
    before = children_cpu()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*command.arguments, "--ui"], cwd=command.folder, stderr=theirs, env=environment
    ) as job:
        os.close(theirs)
        url = re.search(rb"http://\S+", os.read(ours, 4096))
        if not url:
            raise ExperimentError("the job printed no URL")
        viewer, screen = Viewer(url[0].decode(), job.pid), b""
        viewer.refresh()
        while (text := read_screen(ours, POLL_SECONDS)) is not None:
            screen += text
            viewer.refresh()
        own = own_cpu_at_exit(job.pid)
    os.close(ours)
    if job.returncode or b"%" not in screen:
        raise ExperimentError("the job failed, or drew no bars")
    return children_cpu() - before, own + viewer.server_cpu


def measure(repeats: Repeats) -> Iterator[Figure]:
    workload = next(workload for workload in WORKLOADS if workload.name == "wc")
    workload.input.prepare()
    command = millrace(workload)
    quiet = Command([*command.arguments, "--quiet"], command.folder)
    pairs = [(timed(quiet).cpu, *watched(command)) for _ in range(repeats.samples)]
    added = [100 * (whole / plain - 1) for plain, whole, _ in pairs]
    yield Figure("% more CPU time with the bars and the page", added, Target("under", 2))
    bound = [100 * own / whole for _, whole, own in pairs]
    yield Figure("% of it in the coordinator and the page server", bound, Target("under", 2))


EXPERIMENTS = {"watching": measure}
