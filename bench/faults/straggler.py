"""Sleeping tasks on real workers, one of which is ten times slower than the others."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from bench.faults.figure import Figure, Repeats, Target
from bench.faults.sleeper import Job, finish, started

TASKS = 16
TASK_MS = 500
HEALTHY = [TASK_MS] * 3
WITH_STRAGGLER = [10 * TASK_MS, *HEALTHY]
ALLOWED_RATIO = 1.3
ADDRESS = "unix:job.sock"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    backups: int


def run_job(workers_ms: list[int], *options: str) -> Outcome:
    """Timed from the coordinator's start to its exit."""
    job = Job(TASKS)
    with ExitStack() as processes:
        start = time.monotonic()
        coordinator = processes.enter_context(
            started("coordinator", *job.arguments, "--listen", ADDRESS, *options)
        )
        for sleep_ms in workers_ms:
            processes.enter_context(started("worker", ADDRESS, "-j", "1", sleep_ms=sleep_ms))
        finish(coordinator)
        seconds = time.monotonic() - start
    job.check_result()
    return Outcome(seconds, job.map_count("backups"))


def ratios(outcomes: list[Outcome], healthy: list[Outcome]) -> list[float]:
    return [one.seconds / base.seconds for one, base in zip(outcomes, healthy, strict=True)]


def measure(repeats: Repeats) -> Iterator[Figure]:
    healthy, backed, unbacked = [], [], []
    for _ in range(repeats.runs):
        healthy.append(run_job(HEALTHY))
        backed.append(run_job(WITH_STRAGGLER))
        unbacked.append(run_job(WITH_STRAGGLER, "--no-backups"))
    yield Figure("seconds on three healthy workers", [one.seconds for one in healthy])
    yield Figure(
        "with a slow fourth, times that", ratios(backed, healthy), Target("at most", ALLOWED_RATIO)
    )
    yield Figure("backups that it took", [one.backups for one in backed], decimals=0)
    yield Figure(
        "with a slow fourth and --no-backups, times that",
        ratios(unbacked, healthy),
        Target("over", ALLOWED_RATIO),
    )
