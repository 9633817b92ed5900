"""Checks that jobs far larger than --memory stay within it, with few files open."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bench.inputs import Input
from bench.measure import peak_memory, timed
from bench.programs import coreutils, millrace
from bench.results import digest, output_digest
from bench.table import Table
from bench.tools import plugin
from bench.workloads import Workload

MEMORY_MIB = 128
OPEN_FILES = 64
RECORDS = Input("records", 1024)


def big_sort() -> tuple[Workload, str]:
    workload = Workload("sort", "sort", RECORDS)
    reference = coreutils(workload)
    assert reference
    timed(reference)
    return workload, output_digest(ordered=True)


def one_key() -> tuple[Workload, str]:
    workload = Workload("one-key", str(plugin("one_key")), RECORDS)
    return workload, digest(RECORDS.files(), ordered=True)


# Each gives a job and the digest of its right result.
CHECKS: dict[str, Callable[[], tuple[Workload, str]]] = {
    "bounded-sort": big_sort,
    "bounded-key": one_key,
}


def bounded_peak_mib(workload: Workload) -> float:
    command = millrace(replace(workload, memory_mb=MEMORY_MIB))
    limited = ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh", *command.arguments]
    return peak_memory(replace(command, arguments=limited)) / 2**20


def run(names: list[str]) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    RECORDS.prepare()
    table = Table({"check": 12, "open files": 0, "limit MiB": 0, "peak MiB": 0, "result": 0})
    for name in names:
        workload, expected = CHECKS[name]()
        peak = bounded_peak_mib(workload)
        actual = output_digest(ordered=True)
        verdict = "right" if actual == expected else "WRONG"
        table.row(name, str(OPEN_FILES), str(MEMORY_MIB), f"{peak:.1f}", verdict)
        if peak > MEMORY_MIB:
            yield f"{name}: used {peak:.1f} MiB of {MEMORY_MIB}"
        if actual != expected:
            yield f"{name}: the result has {actual}, and should have {expected}"
