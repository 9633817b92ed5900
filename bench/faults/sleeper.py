"""Sets up, starts and watches a job of bench/sleeper.c."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench.faults.figure import ExperimentError
from bench.paths import MILLRACE, WORK
from bench.tools import plugin

FOLDER = WORK / "sleeper"
LOG = FOLDER / "stderr"
PATIENCE_SECONDS = 60
POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Start:
    """Of one attempt, as the app itself noted it."""

    task: str
    pid: int
    time: float  # On the clock of time.monotonic.


class Job:
    """A job of `maps` map tasks, in a fresh folder. There is one at a time."""

    def __init__(self, maps: int, reduces: int = 0) -> None:
        self.tasks = [f"{number:04}" for number in range(maps)]
        shutil.rmtree(FOLDER, ignore_errors=True)
        (FOLDER / "input").mkdir(parents=True)
        (FOLDER / "starts").touch()
        for task in self.tasks:
            (FOLDER / "input" / task).write_text(f"{task}\n")
        self.arguments = [str(plugin("sleeper")), "input", "-o", "output", "-r", str(reduces)]
        self.arguments += ["--split-size", str(len(self.tasks[0]) + 1)]

    def hold(self, task: str) -> None:
        """Attempts at the task never end, if they start before its release."""
        (FOLDER / f"hold-{task}").touch()

    def release(self, task: str) -> None:
        (FOLDER / f"hold-{task}").unlink()

    def starts(self) -> list[Start]:
        whole_lines = (FOLDER / "starts").read_text().split("\n")[:-1]
        return [Start(task, int(pid), float(at)) for task, pid, at in map(str.split, whole_lines)]

    def map_count(self, field: str) -> int:
        """From `millrace status`; 0 until the job has been planned."""
        command = [str(MILLRACE), "status", "output", "--json"]
        answer = subprocess.run(command, cwd=FOLDER, capture_output=True, check=False)
        status = json.loads(answer.stdout) if answer.returncode == 0 else {}
        return int(status["phases"]["map"][field]) if "phases" in status else 0

    def check_result(self) -> None:
        parts = sorted((FOLDER / "output").glob("part-*"))
        if "".join(part.read_text() for part in parts).split() != self.tasks:
            raise ExperimentError("the result is wrong")


@contextmanager
def started(*arguments: str, sleep_ms: int = 0) -> Iterator[subprocess.Popen[bytes]]:
    """Starts millrace in the job's folder; on leaving, kills it if it is still there."""
    with (
        LOG.open("ab") as log,
        subprocess.Popen(
            [str(MILLRACE), *arguments],
            cwd=FOLDER,
            env=os.environ | {"SLEEPER_MS": str(sleep_ms)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ExperimentError(f"gave up waiting for {what}\n{LOG.read_text()}")
        time.sleep(POLL_SECONDS)


def finish(process: subprocess.Popen[bytes]) -> None:
    wait_until(lambda: process.poll() is not None, "the job to end")
    if process.returncode:
        raise ExperimentError(f"the job ended with status {process.returncode}\n{LOG.read_text()}")
