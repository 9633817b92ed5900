"""Times each workload on millrace and its peers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import median

from bench.measure import Command, Timing, peak_memory, timed
from bench.programs import PROGRAMS
from bench.results import output_digest
from bench.table import Table
from bench.workloads import Workload

COLUMNS = {
    "workload": 14,
    "program": 13,
    "seconds": 7,
    "range": 13,
    "CPU seconds": 0,
    "peak MiB": 0,
    "time / ours": 0,
    "target": 10,
}


@dataclass(frozen=True)
class Plan:
    programs: list[str]
    runs: int
    sample_memory: bool


@dataclass
class Entrant:
    """One program on one workload."""

    command: Command
    timings: list[Timing] = field(default_factory=list)
    digests: set[str] = field(default_factory=set)
    peak: int | None = None

    @property
    def seconds(self) -> float:
        return median(timing.wall for timing in self.timings)

    @property
    def cpu_seconds(self) -> float:
        return median(timing.cpu for timing in self.timings)

    def cells(self) -> list[str]:
        walls = [timing.wall for timing in self.timings]
        return [
            f"{self.seconds:.3f}",
            f"{min(walls):.3f}-{max(walls):.3f}",
            f"{self.cpu_seconds:.2f}",
            f"{self.peak / 2**20:.0f}" if self.peak else "",
        ]


def take_turns(entrants: dict[str, Entrant], plan: Plan, digest: Callable[[], str]) -> None:
    """Taking turns spreads the machine's slow spells over all the programs."""
    for _ in range(plan.runs):
        for name, entrant in entrants.items():
            entrant.timings.append(timed(entrant.command))
            if name != "floor":
                entrant.digests.add(digest())
    if plan.sample_memory:
        for entrant in entrants.values():
            entrant.peak = peak_memory(entrant.command)


def differences(job: str, entrants: dict[str, Entrant]) -> Iterator[str]:
    """Yields a failure unless every run gave the same result."""
    results = [(name, digest) for name, entrant in entrants.items() for digest in entrant.digests]
    if len({digest for _, digest in results}) > 1:
        details = "".join(f"\n  {name}: {digest}" for name, digest in results)
        yield f"{job}: the results differ{details}"


def race(workload: Workload, plan: Plan) -> dict[str, Entrant]:
    workload.input.prepare()
    commands = {name: PROGRAMS[name](workload) for name in plan.programs if name in PROGRAMS}
    entrants = {name: Entrant(command) for name, command in commands.items() if command}
    take_turns(entrants, plan, lambda: output_digest(workload.ordered))
    return entrants


def report(
    table: Table, job: str, targets: Mapping[str, float | None], entrants: dict[str, Entrant]
) -> Iterator[str]:
    """Prints the job's rows, and yields its failures."""
    ours = entrants.get("millrace")
    for name, entrant in entrants.items():
        ratio_cell = target_cell = ""
        if ours and entrant is not ours:
            ratio = entrant.seconds / ours.seconds
            ratio_cell = f"{ratio:.2f}"
            if target := targets.get(name):
                met = ratio >= target
                target_cell = f"{target:g} {'met' if met else 'MISSED'}"
                if not met:
                    yield f"{job}, {name}: {ratio:.2f} is below the target of {target:g}"
        table.row(job, name, *entrant.cells(), ratio_cell, target_cell)
    yield from differences(job, entrants)


def run(workloads: list[Workload], plan: Plan) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    table = Table(COLUMNS)
    for workload in workloads:
        yield from report(table, workload.name, workload.targets, race(workload, plan))
