"""Whether a user's app is as fast as a built-in: wc.c, compiled as any job is, against wc."""

from collections.abc import Iterator
from dataclasses import replace

from bench.faults.figure import Figure, Repeats, Target
from bench.measure import timed
from bench.paths import ROOT
from bench.programs import millrace
from bench.workloads import WORKLOADS


def measure(repeats: Repeats) -> Iterator[Figure]:
    workload = next(workload for workload in WORKLOADS if workload.name == "wc")
    workload.input.prepare()
    builtin, copy = millrace(workload), millrace(replace(workload, app=str(ROOT / "apps/wc.c")))
    ratios = [timed(copy).cpu / timed(builtin).cpu for _ in range(repeats.samples)]
    yield Figure("CPU time of wc.c, compiler included, over wc's", ratios, Target("at most", 1.05))


EXPERIMENTS = {"plugin": measure}
