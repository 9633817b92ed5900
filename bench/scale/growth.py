"""CPU time, memory and scratch space at the usual input and at ten times that, under one --memory.

The large inputs are deleted after use, and are made smaller if the disk lacks room for them.
$MILLRACE_BENCH_GROWTH_MB sets the usual size.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, clear_output, running, timed
from bench.paths import DATA, OUTPUT
from bench.processes import tree, tree_pss
from bench.programs import millrace
from bench.workloads import Workload

USUAL_MB = int(os.environ.get("MILLRACE_BENCH_GROWTH_MB", 1024))
FACTOR = 10
MEMORY_MIB = 256
COPIES_ON_DISK = 3.5  # The input, the map output, the result, and some to spare.
APPS = {"wc": "text", "sum": "pairs", "sort": "records"}
SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Cost:
    cpu_ns_per_byte: list[float]
    user_ns_per_byte: list[float]  # Without the kernel, whose cost depends on the page cache.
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


def peaks(command: Command) -> list[int]:
    """Of memory, scratch files and all files, in bytes."""
    clear_output()
    highest = [0, 0, 0]
    with running(command) as job:
        while job.poll() is None:
            sample = [tree_pss(job.pid), *disk_use(job.pid)]
            highest = [max(pair) for pair in zip(highest, sample, strict=True)]
            time.sleep(SAMPLE_SECONDS)
    return highest


def cost(app: str, source: Input, runs: int) -> Cost:
    source.prepare()
    size = sum(path.stat().st_size for path in source.files())
    command = millrace(Workload(app, app, source, memory_mb=MEMORY_MIB))
    memory, scratch, disk = peaks(command)
    timings = [timed(command) for _ in range(runs)]
    cpu = [1e9 * timing.cpu / size for timing in timings]
    user = [1e9 * timing.user / size for timing in timings]
    clear_output()
    return Cost(cpu, user, memory / 2**20, scratch / size, disk / size)


def passing_cost(app: str, source: Input, runs: int) -> Cost:
    """Leaves no input behind, unless it was there before."""
    was_there = source.folder.exists()
    try:
        return cost(app, source, runs)
    finally:
        if not was_there:
            shutil.rmtree(source.folder, ignore_errors=True)


def measure(repeats: Repeats) -> Iterator[Figure]:
    for app, kind in APPS.items():
        usual = Input(kind, USUAL_MB)
        small = cost(app, usual, repeats.runs)
        room_mb = int(shutil.disk_usage(DATA).free / COPIES_ON_DISK / 1e6)
        grown = replace(usual, megabytes=min(FACTOR * USUAL_MB, room_mb))
        if grown.megabytes < 2 * USUAL_MB:
            raise ExperimentError(f"{DATA} has room for an input of only {room_mb} MB")
        large = passing_cost(app, grown, repeats.runs)
        for source, spent in [(usual, small), (grown, large)]:
            name = f"{app}, {source.megabytes} MB"
            within = Target("at most", MEMORY_MIB)
            yield Figure(f"{name}: CPU ns for each byte", spent.cpu_ns_per_byte)
            yield Figure(f"{name}: of those, outside the kernel", spent.user_ns_per_byte)
            yield Figure(f"{name}: peak MiB", [spent.peak_mib], within, decimals=1)
            yield Figure(f"{name}: scratch over input", [spent.scratch])
            yield Figure(f"{name}: scratch and parts over input", [spent.disk])
        pairs = zip(large.cpu_ns_per_byte, small.cpu_ns_per_byte, strict=True)
        growth = [after / before for after, before in pairs]
        yield Figure(f"{app}: growth of CPU time for each byte", growth, Target("at most", 1.3))
        yield Figure(f"{app}: growth of memory", [large.peak_mib / small.peak_mib])
