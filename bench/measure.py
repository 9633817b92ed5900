"""Runs a command on an empty output folder, and measures its time or its memory."""

import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.paths import OUTPUT, WORK
from bench.processes import tree_pss

SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)
    stdout: Path = Path(os.devnull)


@dataclass(frozen=True)
class Timing:
    wall: float
    user: float
    system: float

    @property
    def cpu(self) -> float:
        return self.user + self.system


def clear_output() -> None:
    """Keeps one run's deletions and writeback out of the next one's time."""
    if OUTPUT.exists():
        shutil.rmtree(OUTPUT)
    OUTPUT.mkdir()
    os.sync()


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the command; on leaving, waits for it and raises if it failed."""
    log = WORK / "stderr"
    with (
        command.stdout.open("wb") as stdout,
        log.open("wb") as stderr,
        subprocess.Popen(
            command.arguments,
            cwd=command.folder,
            env=os.environ | command.environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        ) as process,
    ):
        yield process
    if process.returncode:
        raise subprocess.CalledProcessError(
            process.returncode, command.arguments[0], stderr=log.read_text(errors="replace")
        )


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: Command) -> Timing:
    """CPU time covers every descendant that its parent waited for."""
    clear_output()
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with running(command) as process:
        process.wait()
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        return Timing(wall, after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime)


def peak_memory(command: Command) -> int:
    """The largest summed PSS, in bytes. Sampling slows the command, so this run is not timed."""
    clear_output()
    peak = 0
    with running(command) as process:
        while process.poll() is None:
            peak = max(peak, tree_pss(process.pid))
            time.sleep(SAMPLE_SECONDS)
    return peak
