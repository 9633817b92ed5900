"""The coordinator's share of a job's CPU time, which no number of cores can shorten."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from bench.faults.figure import Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, children_cpu, clear_output, running
from bench.paths import DATA, MILLRACE, OUTPUT
from bench.processes import read_proc, tree
from bench.scale.shapes import FILES, TEXT, derived, job, scatter_text
from bench.workloads import THREADS

PAIRS = Input("pairs", 256)
LONG_TEXT = Input("text", 1024)  # A grep of TEXT is so short that one clock tick is over 3% of it.
STREAM = Input("pairs", 256, file_count=1, gzipped=True)


def share(command: Command) -> float:
    """In percent. The process is read after it has ended, and before it is reaped."""
    clear_output()
    before = children_cpu()
    with running(command) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        user, system = read_proc(process.pid, "stat").rpartition(b")")[2].split()[11:13]
        process.wait()
    own = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return 100 * own / (children_cpu() - before)


def share_before_maps(command: Command) -> float:
    """In percent, of all the job's processes, when a map-only job's first part is begun."""
    clear_output()
    before = children_cpu()
    with running(command) as process:
        while process.poll() is None and not any(OUTPUT.glob(".millrace/staging/map-*")):
            time.sleep(0.001)
        times = [read_proc(pid, "schedstat").split()[:1] for pid in tree(process.pid)]
    return 100 * sum(int(ns) for found in times for ns in found) / 1e9 / (children_cpu() - before)


def printing(*arguments: str | Path) -> Command:
    words = [str(word) for word in (MILLRACE, "run", *arguments, "-j", THREADS)]
    return Command(words, DATA, stdout=OUTPUT / "printed")


def measure(repeats: Repeats) -> Iterator[Figure]:
    def figure(label: str, command: Command, bound: float | None = None) -> Figure:
        shares = [share(command) for _ in range(repeats.runs)]
        return Figure(
            f"% of CPU: {label}", shares, Target("under", bound) if bound else None, decimals=1
        )

    PAIRS.prepare()
    yield figure("uniq, printed", printing("uniq", PAIRS.folder), 3)
    yield figure("the same as xz", printing("uniq", PAIRS.folder, "--compress", "xz"), 15)
    STREAM.prepare()
    grep = job("grep", STREAM.folder, "-p", "pattern=zzz")
    yield figure("grep of one .gz", grep, 3)
    shares = [share_before_maps(grep) for _ in range(repeats.runs)]
    yield Figure("% of CPU: the same, before any map", shares, Target("under", 5), decimals=1)
    TEXT.prepare()
    yield figure("wc, printed", printing("wc", TEXT.folder), 3)
    yield figure("sort, printed", printing("sort", TEXT.folder), 3)
    LONG_TEXT.prepare()
    yield figure("grep of 1 GB, printed", printing("grep", LONG_TEXT.folder, "-p", "pattern=e"), 3)
    files = derived(f"small-files-{FILES}", scatter_text)
    yield figure(f"wc of {FILES:,} files", job("wc", files), 15)
