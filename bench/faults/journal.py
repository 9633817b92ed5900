"""An upper bound on what the journal adds to the CPU time of wc.

The journal cannot be turned off, so there is no run without it to compare with. But only the
coordinator's process touches it, so it costs no more than that whole process, which also starts
up, plans, schedules, publishes and deletes the map output. The bound is that process's user and
system time over that of all the job's other processes. Syncing is on, as it is by default. Work
that the kernel's own threads do later is on neither side.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.measure import Command, children_cpu, clear_output, running
from bench.programs import millrace
from bench.workloads import WORKLOADS


def own_cpu_at_exit(pid: int) -> float:
    """Read before the process is reaped, which would merge its time with its children's.

    The coordinator has one thread, and schedstat counts in nanoseconds where stat has ticks."""
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    nanoseconds = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    if nanoseconds == 0:
        raise ExperimentError("this kernel's schedstat has no CPU times")
    return nanoseconds / 1e9


def cpu_seconds(command: Command) -> tuple[float, float]:
    """Of the coordinator, and of the rest of the job."""
    clear_output()
    before = children_cpu()
    with running(command) as process:
        own = own_cpu_at_exit(process.pid)
    return own, children_cpu() - before - own


def measure(repeats: Repeats) -> Iterator[Figure]:
    workload = next(workload for workload in WORKLOADS if workload.name == "wc")
    workload.input.prepare()
    samples = [cpu_seconds(millrace(workload, sync=True)) for _ in range(repeats.samples)]
    yield Figure("CPU ms of wc's whole coordinator", [1000 * own for own, _ in samples], decimals=1)
    yield Figure(
        "as % of the rest of wc: the journal's upper bound",
        [100 * own / rest for own, rest in samples],
        Target("under", 3),
    )
