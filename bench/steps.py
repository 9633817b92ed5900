"""The time that one more step, or one more round of a step, adds to a job."""

from collections.abc import Iterator

from bench.faults.figure import Figure, Repeats, Target
from bench.measure import Command, timed
from bench.paths import MILLRACE, OUTPUT, WORK
from bench.workloads import THREADS

ADDED = 20
ADDITIONS = {"step": ["--then", "sum"] * ADDED, "round": ["--repeat", str(1 + ADDED)]}
TARGET_MS = Target("under", 10)


def seconds(words: list[str]) -> float:
    options = ["-o", str(OUTPUT), "-j", str(THREADS)]
    return timed(Command([str(MILLRACE), "run", *words, *options], WORK)).wall


def added_ms(job: list[str], addition: list[str], samples: int) -> list[float]:
    """The two jobs take turns, so that a change in the machine's speed affects both."""
    return [1000 * (seconds(job + addition) - seconds(job)) / ADDED for _ in range(samples)]


def steps(repeats: Repeats) -> Iterator[Figure]:
    """Each is a map and a reduce of one line, so that all of its time is overhead."""
    line = WORK / "line.tsv"
    line.write_text("key\t1\n")
    job = ["sum", str(line)]
    for noun, addition in ADDITIONS.items():
        unsynced = added_ms([*job, "--no-sync"], addition, repeats.samples)
        yield Figure(f"ms that a {noun} adds with --no-sync", unsynced, TARGET_MS, decimals=1)
        # This one has no target, since it depends on the disk.
        synced = added_ms(job, addition, repeats.samples)
        yield Figure(f"ms that a {noun} adds without", synced, decimals=1)


EXPERIMENTS = {"steps": steps}
