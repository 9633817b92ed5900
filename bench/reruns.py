"""What an incremental rerun saves."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, clear_output, running, timed
from bench.paths import MILLRACE, OUTPUT, WORK
from bench.results import output_digest
from bench.workloads import THREADS

TEXT = Input("text", 1024)
ADDITION = Input("text", 10, file_count=1)


def job(*words: str) -> Command:
    options = ["-o", str(OUTPUT), "-j", str(THREADS), "--no-sync"]
    return Command([str(MILLRACE), "run", *words, *options], WORK)


def rerun_seconds(command: Command) -> float:
    """Leaves the output folder as the last run did."""
    os.sync()
    start = time.perf_counter()
    with running(command) as process:
        process.wait()
        return time.perf_counter() - start


def maps_run() -> int:
    status = json.loads(subprocess.check_output([MILLRACE, "status", OUTPUT, "--json"]))
    maps = status["phases"]["map"]
    return int(maps["done"] - maps["resumed"])


def incremental(repeats: Repeats) -> Iterator[Figure]:
    """The full time is that of an ordinary run on all the files, the added one included."""
    TEXT.prepare()
    ADDITION.prepare()
    folder = WORK / "growing"
    folder.mkdir()
    for path in TEXT.files():
        (folder / path.name).symlink_to(path)
    added = folder / "added.txt"  # First in order, so that every other split moves.
    rerun = job("wc", str(folder), "--incremental")

    full, grown, unchanged, maps = [], [], [], []
    for _ in range(repeats.runs):
        added.unlink(missing_ok=True)
        clear_output()
        rerun_seconds(rerun)
        shutil.copy(ADDITION.files()[0], added)
        grown.append(rerun_seconds(rerun))
        maps.append(maps_run())
        unchanged.append(rerun_seconds(rerun))
        result = output_digest(ordered=False)
        full.append(timed(job("wc", str(folder))).wall)
        if result != output_digest(ordered=False):
            raise ExperimentError("the rerun's result is not a fresh run's")

    def shares(seconds: list[float]) -> list[float]:
        return [part / whole for part, whole in zip(seconds, full, strict=True)]

    yield Figure("seconds for a full wc", full)
    yield Figure("maps after one file is added", maps, Target("at most", 1), decimals=0)
    yield Figure("that rerun's time over the full time", shares(grown), Target("at most", 0.6))
    yield Figure("the same with nothing changed", shares(unchanged), Target("under", 0.1), 3)


EXPERIMENTS = {"incremental": incremental}
