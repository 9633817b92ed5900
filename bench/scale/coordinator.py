"""How many tasks a second the real coordinator gets through, with its journal on and synced.

The input is one line, cut into splits of a byte, so a task has next to nothing to do.
"""

import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.measure import Command, clear_output, running, timed
from bench.paths import BUILD, MILLRACE, OUTPUT, WORK
from bench.processes import read_proc
from bench.workloads import THREADS

CROWD = BUILD / "tests" / "unit" / "scheduler" / "crowd"
WORKERS = 1000
TASKS = 100_000
USUAL_OPEN_FILES = ["prlimit", "--nofile=1024:"]  # The soft limit.
SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Service:
    tasks_per_second: float
    cpu_us_per_task: float
    peak_mib: float


def empty_job(reduces: int) -> list[str]:
    line = WORK / "line"
    line.write_bytes(b" " * (TASKS - reduces))
    return ["wc", str(line), "--split-size", "1", "-r", str(reduces), "-o", str(OUTPUT)]


def announced_address(job: subprocess.Popen[bytes], log: Path) -> str:
    while not (found := re.search(r"workers at (\S+)\n", log.read_text())):
        if job.poll() is not None:
            raise ExperimentError(log.read_text())
        time.sleep(SAMPLE_SECONDS)
    return found[1]


def watch(job: subprocess.Popen[bytes], crowd: subprocess.Popen[str]) -> tuple[int, float]:
    """The coordinator's peak RSS and CPU seconds. The kernel keeps both: the last look counts."""
    peak, cpu = 0, 0.0
    while job.poll() is None and crowd.poll() in (None, 0):
        status, schedstat = read_proc(job.pid, "status"), read_proc(job.pid, "schedstat")
        if schedstat and (found := re.search(rb"VmHWM:\s+(\d+) kB", status)):
            peak, cpu = int(found[1]) * 1024, int(schedstat.split()[0]) / 1e9
        time.sleep(SAMPLE_SECONDS)
    return peak, cpu


def serve_crowd(listen: str, key: Path | None) -> Service:
    """Every worker gets a reduce, and so the list of all the maps' outputs."""
    words = [str(MILLRACE), "coordinator", *empty_job(reduces=WORKERS), "--listen", listen]
    words += ["--secret-file", str(key)] if key else []
    clear_output()
    with running(Command([*USUAL_OPEN_FILES, *words], WORK)) as job:
        try:
            address = announced_address(job, WORK / "stderr")
            words = [str(CROWD), address, str(WORKERS), *([str(key)] if key else [])]
            with subprocess.Popen(words, cwd=WORK, stdout=subprocess.PIPE, text=True) as crowd:
                peak, cpu = watch(job, crowd)
                report = crowd.communicate()[0].split()
            if crowd.returncode:
                raise ExperimentError((WORK / "stderr").read_text()[-1000:])
        finally:
            job.kill()
    registered, busy, tasks, seconds = map(float, report)
    if not (registered == busy == WORKERS and tasks >= TASKS):
        raise ExperimentError(f"{busy:.0f} of {registered:.0f} workers ran {tasks:.0f} tasks")
    return Service(TASKS / seconds, 1e6 * cpu / TASKS, peak / 2**20)


def measure_crowd(repeats: Repeats) -> Iterator[Figure]:
    if not CROWD.exists():
        raise ExperimentError(f"{CROWD} is missing; it is built where cmocka is installed")
    key = WORK / "crowd-key"
    subprocess.run([MILLRACE, "secret", key], check=True)
    for name, listen, secret in [("Unix", "unix:crowd.sock", None), ("TLS", "127.0.0.1:0", key)]:
        runs = [serve_crowd(listen, secret) for _ in range(repeats.runs)]
        rates, peaks = [run.tasks_per_second for run in runs], [run.peak_mib for run in runs]
        label = f"{name}: tasks a second to {WORKERS:,} workers"
        yield Figure(label, rates, Target("over", 5000), decimals=0)
        cpu = [run.cpu_us_per_task for run in runs]
        yield Figure(f"{name}: the coordinator's CPU µs for each task", cpu, decimals=0)
        yield Figure(f"{name}: the coordinator's peak MiB", peaks, Target("under", 256), decimals=1)


def measure_empty_tasks(repeats: Repeats) -> Iterator[Figure]:
    """Here each map really runs, and writes a file that the reduce reads."""
    command = Command([str(MILLRACE), "run", *empty_job(reduces=1), "-j", str(THREADS)], WORK)
    runs = [timed(command) for _ in range(repeats.runs)]
    yield Figure("tasks a second on a real worker", [TASKS / run.wall for run in runs], decimals=0)
    yield Figure("CPU µs for each task", [1e6 * run.cpu / TASKS for run in runs], decimals=0)
