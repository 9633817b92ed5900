"""The scheduler's CPU time for each event, on the paper's large job and on shares of it.

That job has 200,000 maps, 5,000 reduces and 2,000 workers. Each run is a seed of the simulator.
"""

import re
import subprocess
from collections.abc import Iterator

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.faults.paper import SIMULATOR

SHARES = ["1/100", "1/10", "all"]


def measure(repeats: Repeats) -> Iterator[Figure]:
    if not SIMULATOR.exists():
        raise ExperimentError(f"{SIMULATOR} is missing; it is built where cmocka is installed")
    report = subprocess.check_output([SIMULATOR, "--cost", f"1-{repeats.runs}"], text=True)
    found = [float(cost) for cost in re.findall(r"([\d.]+) ns each", report)]
    if len(found) != len(SHARES) * repeats.runs:
        raise ExperimentError(f"cannot read the simulator's report:\n{report}")
    costs = [found[first :: len(SHARES)] for first in range(len(SHARES))]
    for share, values in zip(SHARES, costs, strict=True):
        yield Figure(f"ns for each event, {share} of the paper's job", values, decimals=1)
    growth = [large / small for large, small in zip(costs[-1], costs[0], strict=True)]
    yield Figure("the whole job's over the hundredth's", growth, Target("at most", 2))
