"""The MapReduce paper's sort with 200 of its 1,746 workers killed, in the scheduler's simulator.

The scheduler is the real one, and the cluster and its times are made up. Each run is a seed.
The simulator also times a coordinator that writes off a worker's map output at the hangup. Ours
learns of a loss when a reduce fails to fetch it, so that is the figure taken here.
"""

import re
import subprocess
from collections.abc import Iterator

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.paths import BUILD

SIMULATOR = BUILD / "tests" / "unit" / "scheduler" / "simulate"


def seconds_after(words: str, report: str, seeds: int) -> list[float]:
    found = re.findall(rf"{words}: ([\d.]+) s", report)
    if len(found) != seeds:
        raise ExperimentError(f"cannot read the simulator's report:\n{report}")
    return [float(seconds) for seconds in found]


def measure(repeats: Repeats) -> Iterator[Figure]:
    if not SIMULATOR.exists():
        raise ExperimentError(f"{SIMULATOR} is missing; it is built where cmocka is installed")
    seeds = repeats.runs
    report = subprocess.check_output([SIMULATOR, "--paper", f"1-{seeds}"], text=True)
    calm = seconds_after("none killed", report, seeds)
    rough = seconds_after("by failed fetches", report, seeds)
    costs = [100 * (killed / base - 1) for killed, base in zip(rough, calm, strict=True)]
    yield Figure("simulated seconds with no worker killed", calm, decimals=0)
    yield Figure("% longer with 200 of 1,746 killed", costs, Target("at most", 5), decimals=1)
