"""CPU time, memory and scratch space at the usual input and at ten times that, under one --memory.

Each job runs once at each size. Its inputs are deleted after use, and the large one is made smaller
if the disk lacks room for it. $MILLRACE_BENCH_GROWTH_MB sets the usual size.
"""

import os
import resource
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.faults import Experiment
from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, clear_output, running
from bench.paths import DATA, OUTPUT
from bench.processes import tree, tree_pss
from bench.python_api import commands as python_commands
from bench.scale.shapes import job

USUAL_MB = int(os.environ.get("MILLRACE_BENCH_GROWTH_MB", 1024))
FACTOR = 10
MEMORY_MIB = 256  # The Python script asks for the same.
COPIES_ON_DISK = 3.5  # The input, the map output, the result, and some to spare.
SAMPLE_SECONDS = 0.05

Job = Callable[[Input], Command]


def app(words: str) -> Job:
    return lambda source: job(*shlex.split(words), source.folder, "--memory", f"{MEMORY_MIB}M")


def python_job(source: Input) -> Command:
    return python_commands.millrace("dearest", source.files())


JOBS: dict[str, tuple[str, Job]] = {
    "wc": ("text", app("wc")),
    "sum": ("pairs", app("sum")),
    "sort": ("records", app("sort")),
    "group": (
        "orders",
        app("group --format csv --no-header -p key=1 -p show=distinct(2),median(3)"),
    ),
    "near": ("docs", app("dedup -p key=.text -p near=0.8")),
    "python": ("orders", python_job),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    user_ns_per_byte: float
    kernel_ns_per_byte: float  # It depends on whether the page cache holds the job.
    peak_mib: float
    scratch: float  # Like the next, at its peak and over the input's size.
    disk: float  # With the parts.


def disk_use(job: int) -> tuple[int, int]:
    """Of scratch files, and of those and the parts. A spill has no name, only a descriptor."""
    named = [Path(folder, name) for folder, _, names in os.walk(OUTPUT) for name in names]
    unnamed = []
    for pid in tree(job):
        with suppress(OSError):
            unnamed += [fd for fd in Path(f"/proc/{pid}/fd").iterdir() if is_spill(fd)]
    scratch, everything = {}, {}
    for path in named + unnamed:
        with suppress(OSError):
            info = path.stat()
            everything[info.st_ino] = info.st_blocks * 512
            if path in unnamed or path.parent.name == "shuffle":
                scratch[info.st_ino] = info.st_blocks * 512
    return sum(scratch.values()), sum(everything.values())


def is_spill(descriptor: Path) -> bool:
    target = os.readlink(descriptor)
    return target.startswith(str(OUTPUT)) and target.endswith(" (deleted)")


def cost(command: Command, size: int) -> Cost:
    """The sampling is this process's work, so it is not in the job's CPU time."""
    clear_output()
    highest = [0, 0, 0]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with running(command) as process:
        while process.poll() is None:
            sample = [tree_pss(process.pid), *disk_use(process.pid)]
            highest = [max(pair) for pair in zip(highest, sample, strict=True)]
            time.sleep(SAMPLE_SECONDS)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    memory, scratch, disk = highest
    return Cost(
        seconds=seconds,
        user_ns_per_byte=1e9 * (after.ru_utime - before.ru_utime) / size,
        kernel_ns_per_byte=1e9 * (after.ru_stime - before.ru_stime) / size,
        peak_mib=memory / 2**20,
        scratch=scratch / size,
        disk=disk / size,
    )


def passing_cost(command_for: Job, source: Input) -> Cost:
    """Leaves no input behind, unless it was there before."""
    was_there = source.folder.exists()
    try:
        source.prepare()
        return cost(command_for(source), sum(path.stat().st_size for path in source.files()))
    finally:
        if not was_there:
            shutil.rmtree(source.folder, ignore_errors=True)
        clear_output()


def measure(kind: str, command_for: Job, _repeats: Repeats) -> Iterator[Figure]:
    usual = Input(kind, USUAL_MB)
    room_mb = int(shutil.disk_usage(DATA).free / COPIES_ON_DISK / 1e6)
    grown = replace(usual, megabytes=min(FACTOR * USUAL_MB, room_mb))
    if grown.megabytes < 2 * USUAL_MB:
        raise ExperimentError(f"{DATA} has room for an input of only {room_mb} MB")
    costs = []
    for source in usual, grown:
        costs.append(spent := passing_cost(command_for, source))
        size = f"{source.megabytes} MB"
        yield Figure(f"{size}: seconds", [spent.seconds], decimals=1)
        yield Figure(f"{size}: user CPU ns for each byte", [spent.user_ns_per_byte])
        yield Figure(f"{size}: kernel CPU ns for each byte", [spent.kernel_ns_per_byte])
        yield Figure(f"{size}: peak MiB", [spent.peak_mib], Target("at most", MEMORY_MIB), 1)
        yield Figure(f"{size}: scratch over input", [spent.scratch])
        yield Figure(f"{size}: scratch and parts over input", [spent.disk])
    small, large = costs
    growth = large.user_ns_per_byte / small.user_ns_per_byte
    yield Figure("growth of user CPU time for each byte", [growth], Target("at most", 1.3))
    yield Figure("growth of memory", [large.peak_mib / small.peak_mib])


EXPERIMENTS: dict[str, Experiment] = {
    f"growth-{name}": partial(measure, *how) for name, how in JOBS.items()
}
