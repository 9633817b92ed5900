"""Jobs under random kills and stalls give a sequential run's bytes, and leak nothing.

Each test rages for MILLRACE_SOAK_SECONDS, mostly asleep. `pytest -s` shows its figures.
"""

import os
import shutil
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median_low

from support.build import SANITIZED
from support.files import write
from support.recovery import outcome
from support.storm import GONE, SLOTS, Storm, Usage, usage

SECONDS = float(os.environ.get("MILLRACE_SOAK_SECONDS", 15))
REDUCES_PER_SECOND = 4  # About what the workers get through between blows.
LINES_PER_REDUCE = 100
SHORT_JOB_SECONDS = 40
GROWTH_KIB = {
    "coordinator": 1024 + SECONDS * REDUCES_PER_SECOND,  # It keeps each task's result.
    "worker": 512,
    "executor": 16 * 1024,  # A map touches more of its arena than a reduce.
}
KEPT_IN_A_JOB_FOLDER = {"history", "journal", "lock", "logs", "parts", "plan", "status"}


def make_job(millrace, plugin, rng, seconds):
    """Returns the arguments of a job that takes about so long, and its undisturbed outcome."""
    maps, reduces = min(48, 8 + int(seconds / 2)), 8 + int(seconds * REDUCES_PER_SECOND)
    for number in range(maps):
        lines = ["last\t\n"]
        for _ in range(reduces * LINES_PER_REDUCE // maps):
            value = "large" if rng.random() < 0.0005 else rng.getrandbits(32)
            lines.append(f"{rng.randrange(4 * reduces)}\t{value}\n")
        write(f"in/{number:02}", "".join(lines))
    size = max(path.stat().st_size for path in Path("in").iterdir())
    args = [plugin("drowsy"), "in", "--split-size", size, "-r", reduces]
    clean = millrace.run(*args, "--sequential", "-o", "clean", "--no-sync")
    return args, outcome(clean, "clean")


def finish(storm, millrace, expected):
    result = storm.calm()
    assert outcome(result) == expected
    assert [path for name in SLOTS for path in Path(name).rglob("*")] == []
    assert millrace.temp_files() == []
    assert set(os.listdir("out/.millrace")) <= KEPT_IN_A_JOB_FOLDER
    return result


def show(blows):
    print("blows:", ", ".join(f"{count} {name}" for name, count in sorted(blows.items())))


def typical(samples):
    """Medians, since at any moment a process may be in the middle of something."""
    return Usage(*map(median_low, zip(*samples, strict=True)))


def test_a_coordinator_and_a_worker_outlive_many_kills_and_do_not_grow(millrace, plugin, rng):
    args, expected = make_job(millrace, plugin, rng, SECONDS)
    samples = defaultdict(list)
    with Storm(millrace, rng, args) as storm:
        for _ in storm.rage(SECONDS, spare_coordinator=True):
            samples["coordinator"].append(usage(storm.coordinator.pid))
            samples["worker"].append(usage(storm.workers["steady"].pid))
            for pid in storm.executors():
                with suppress(*GONE):
                    samples["executor"].append(usage(pid))
        result = finish(storm, millrace, expected)
    show(storm.blows)
    print(result.stderr[result.stderr.rindex("millrace: ") :])

    for role, series in samples.items():
        quarter = len(series) // 4 + 1
        quarters = [typical(series[at : at + quarter]) for at in range(0, len(series), quarter)]
        print(role, *quarters, sep="\n  ")
        early, late = quarters[0], quarters[-1]
        assert SANITIZED or late.memory_kib <= early.memory_kib + GROWTH_KIB[role], role
        assert late.descriptors <= early.descriptors + 6, role
        assert late.children <= SLOTS["steady"] + 4, role


def test_jobs_whose_coordinators_are_killed_too_resume_to_the_same_bytes(millrace, plugin, rng):
    deadline, blows = time.monotonic() + SECONDS, Counter()
    while not blows or time.monotonic() < deadline:
        seconds = min(SECONDS, SHORT_JOB_SECONDS)
        args, expected = make_job(millrace, plugin, rng, seconds)
        with Storm(millrace, rng, args) as storm:
            for _ in storm.rage(seconds, spare_coordinator=False):
                pass
            finish(storm, millrace, expected)
        blows += storm.blows + Counter(jobs=1)
        for folder in ("in", "out", "clean"):
            shutil.rmtree(folder)
    show(blows)
