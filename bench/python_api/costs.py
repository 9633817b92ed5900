"""What a job in Python costs for each line, to start, and in memory."""

from collections.abc import Iterator

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import peak_memory, timed
from bench.paths import OUTPUT, WORK
from bench.python_api.commands import millrace
from bench.results import digest, output_digest

LINES = Input("pairs", 256)
VALUES = Input("records", 1024)
MEMORY_MIB = 128  # As in scripts/with_millrace.py.


def expect(result: str) -> None:
    found = "".join(part.read_text() for part in sorted(OUTPUT.glob("part-*")))
    if found != result:
        raise ExperimentError(f"the result is {found[:100]!r}, and should be {result!r}")


def line_count(source: Input) -> int:
    return sum(path.read_bytes().count(b"\n") for path in source.files())


def identity_map(repeats: Repeats) -> Iterator[Figure]:
    LINES.prepare()
    count, expected = line_count(LINES), digest(LINES.files(), ordered=True)

    def cpu_seconds(job: str) -> float:
        timing = timed(millrace(job, LINES.files()))
        if output_digest(ordered=True) != expected:
            raise ExperimentError(f"{job} changed the lines")
        return timing.cpu

    added = [cpu_seconds("identity") - cpu_seconds("copy") for _ in range(repeats.runs)]
    costs = [seconds / count * 1e9 for seconds in added]
    yield Figure("CPU ns that an identity map adds to a line", costs, Target("under", 100), 0)


def trivial_job(repeats: Repeats) -> Iterator[Figure]:
    path = WORK / "line.txt"
    path.write_text("mill race\n")
    seconds = []
    for _ in range(repeats.samples):
        seconds.append(timed(millrace("identity", [path])).wall)
        expect("mill race\n")
    yield Figure("Seconds for a script that maps one line", seconds, Target("under", 0.3), 3)


def one_key(repeats: Repeats) -> Iterator[Figure]:
    VALUES.prepare()
    peak = peak_memory(millrace("one-key", VALUES.files())) / 2**20
    expect(f"all\t{sum(path.stat().st_size for path in VALUES.files())}\n")
    label = f"Peak MiB to reduce {VALUES.megabytes} MB under one key"
    yield Figure(label, [peak], Target("at most", MEMORY_MIB), 0)


EXPERIMENTS = {"api-map": identity_map, "api-start": trivial_job, "api-key": one_key}
