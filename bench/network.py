"""What it costs to shuffle over TCP: a sort on two workers."""

import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.faults import Experiment
from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, clear_output, timed
from bench.paths import MILLRACE, OUTPUT, WORK
from bench.results import output_digest
from bench.workloads import THREADS

RECORDS = Input("records", 2000)
NOISE_MEGABYTES = 400
LINK_MEGABITS = 100
ADDRESSES = ["10.77.0.1", "10.77.0.2"]
SAMPLE_SECONDS = 0.01
OPENS, READS = ["openat"], ["read", "pread64", "readv", "preadv"]
SORT = ["sort"]
# Half of each partition crosses the link, which takes half a second.
SLOW_REDUCER = ["--map", "cat", "--reduce", "sleep 0.4; cat", "-r", "32"]

Process = subprocess.Popen[str]
Wrapper = Sequence[str]  # Words that exec a command somewhere.


def sort_job(verb: str, inputs: Path, app: Sequence[str] = SORT) -> list[str]:
    job = [*app, str(inputs), "-o", str(OUTPUT), "-j", str(THREADS), "--no-sync"]
    return [str(MILLRACE), verb, *job]


def sort_locally(inputs: Path, app: Sequence[str] = SORT) -> tuple[float, str]:
    """Returns the seconds, and the result's digest."""
    return timed(Command(sort_job("run", inputs, app), WORK)).wall, output_digest(ordered=True)


@contextmanager
def started(words: Sequence[str], stdin: int = subprocess.DEVNULL) -> Iterator[Process]:
    with subprocess.Popen(words, stdin=stdin, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def first_message(process: Process) -> str:
    assert process.stderr
    return process.stderr.readline()


def sort_on_workers(
    inputs: Path,
    expected: str,
    host: str = "127.0.0.1",
    places: Sequence[Wrapper] = ((), ()),
    watch: Callable[[Process], None] = lambda job: None,
    slots: int = 1,
    app: Sequence[str] = SORT,
) -> float:
    """The coordinator is beside the first worker. Returns the seconds until all have ended."""
    key = WORK / "key"
    if not key.exists():
        subprocess.run([MILLRACE, "secret", key], check=True)
    secret = ["--secret-file", str(key)]
    clear_output()
    start = time.perf_counter()
    with ExitStack() as stack:
        words = [*places[0], *sort_job("coordinator", inputs, app)]
        words += ["--listen", f"{host}:0", *secret]
        job = stack.enter_context(started(words))
        said = first_message(job)
        if not (listening := re.search(r"workers at (\S+)", said)):
            raise ExperimentError(said)
        workers = []
        for number, place in enumerate(places):
            words = [*place, str(MILLRACE), "worker", listening[1], *secret, "-j", str(slots)]
            scratch = ["--scratch", str(WORK / f"scratch-{number}")]
            workers.append(stack.enter_context(started([*words, *scratch])))
        watch(job)
        for process in [job, *workers]:
            said = process.communicate()[1]
            if process.returncode:
                raise ExperimentError(said)
    seconds = time.perf_counter() - start
    if output_digest(ordered=True) != expected:
        raise ExperimentError("the result differs from a local run's")
    return seconds


def against_local(repeats: Repeats) -> Iterator[Figure]:
    RECORDS.prepare()
    local, remote = [], []
    for _ in range(repeats.runs):
        seconds, expected = sort_locally(RECORDS.folder)
        local.append(seconds)
        remote.append(sort_on_workers(RECORDS.folder, expected))
    yield Figure("a local sort, seconds", local)
    yield Figure("on two workers with network shuffle, seconds", remote)
    ratios = [ours / theirs for ours, theirs in zip(remote, local, strict=True)]
    yield Figure("network time over local time", ratios, Target("at most", 1.6))


def enter(keeper: Process) -> Wrapper:
    return ["nsenter", f"--target={keeper.pid}", "--user", "--net", "--preserve-credentials"]


@contextmanager
def limited_link() -> Iterator[list[Process]]:
    """Two network namespaces, each held by a process, and a link that is limited each way."""
    with ExitStack() as stack:

        def keep(*unshare: str) -> Process:
            words = [*unshare, "--net", "sh", "-c", "echo ready >&2; exec cat"]
            keeper = stack.enter_context(started(words, subprocess.PIPE))
            if (said := first_message(keeper)) != "ready\n":
                raise ExperimentError(f"cannot make a network namespace: {said}")
            return keeper

        first = keep("unshare", "--map-root-user")
        keepers = [first, keep(*enter(first), "unshare")]
        pair = f"ip link add eth0 type veth peer name eth0 netns {keepers[1].pid}"
        subprocess.run([*enter(first), *pair.split()], check=True)
        for keeper, address in zip(keepers, ADDRESSES, strict=True):
            for step in [
                f"ip addr add {address}/24 dev eth0",
                "ip link set eth0 up",
                "ip link set lo up",
                f"tc qdisc add dev eth0 root tbf rate {LINK_MEGABITS}mbit burst 64k latency 50ms",
            ]:
                subprocess.run([*enter(keeper), *step.split()], check=True)
        yield keepers


def bytes_sent(keeper: Process) -> int:
    table = Path(f"/proc/{keeper.pid}/net/dev").read_text()
    return int(table.split("eth0:")[1].split()[8])


def share_of_link(samples: list[tuple[float, int]]) -> float:
    """From the first hundredth of what was sent to the last, so a reducer's pauses count."""
    before, total = samples[0][1], samples[-1][1] - samples[0][1]
    first, last = (
        next(sample for sample in samples if sample[1] - before >= part * total)
        for part in (0.01, 0.99)
    )
    return 100 * 8 * (last[1] - first[1]) / (last[0] - first[0]) / (LINK_MEGABITS * 1e6)


def sort_over_link(inputs: Path, expected: str, slots: int, app: Sequence[str] = SORT) -> float:
    """Returns the percentage of the link that was used, as a mean of its two directions."""
    with limited_link() as keepers:
        samples: list[list[tuple[float, int]]] = [[], []]

        def watch(job: Process) -> None:
            while job.poll() is None:
                for keeper, taken in zip(keepers, samples, strict=True):
                    taken.append((time.perf_counter(), bytes_sent(keeper)))
                time.sleep(SAMPLE_SECONDS)

        places = [enter(keeper) for keeper in keepers]
        sort_on_workers(inputs, expected, ADDRESSES[0], places, watch, slots, app)
    if min(taken[-1][1] for taken in samples) < inputs.stat().st_size / 20:
        raise ExperimentError("one worker ran nearly all of the maps or of the reduces")
    return statistics.mean(map(share_of_link, samples))


def write_noise() -> Path:
    noise, generator = WORK / "noise", random.Random(1)  # Random bytes do not compress.
    with noise.open("wb") as file:
        for _ in range(NOISE_MEGABYTES):
            file.write(generator.randbytes(10**6))
    return noise


def on_limited_link(repeats: Repeats) -> Iterator[Figure]:
    noise = write_noise()
    _, expected = sort_locally(noise)
    for slots in [4, 2, 1]:
        shares = [sort_over_link(noise, expected, slots) for _ in range(repeats.runs)]
        label = f"% of a {LINK_MEGABITS} Mbit/s link used, workers with -j {slots}"
        yield Figure(label, shares, Target("over", 85), decimals=1)


def with_slow_reducer(repeats: Repeats) -> Iterator[Figure]:
    """Reducing takes about as long as fetching, so only their overlap keeps the link busy."""
    noise = write_noise()
    _, expected = sort_locally(noise, SLOW_REDUCER)
    shares = [sort_over_link(noise, expected, 1, SLOW_REDUCER) for _ in range(repeats.runs)]
    label = f"% of a {LINK_MEGABITS} Mbit/s link used, with a slow reducer"
    yield Figure(label, shares, Target("over", 85), decimals=1)


def count_calls(repeats: Repeats) -> Iterator[Figure]:
    """The system calls of a shuffle of 480 maps times 256 partitions through a shared folder."""
    RECORDS.prepare()
    _, expected = sort_locally(RECORDS.folder)
    table = WORK / "calls"
    strace = ["strace", "--seccomp-bpf", "-fc", "-U", "name,calls", "-o", str(table)]
    strace += ["-e", f"trace={','.join(OPENS + READS)}"]
    shape = ["--split-size", "4M", "-r", "256", "--memory", "256M", "--shuffle", "shared"]
    workers = ["--launch", "{worker}", "--hosts", "2", "--listen", "127.0.0.1:0"]
    clear_output()
    timed(Command([*strace, *sort_job("run", RECORDS.folder), *shape, *workers], WORK))
    if output_digest(ordered=True) != expected:
        raise ExperimentError("the result differs from a local run's")
    counts = dict(re.findall(r"^(\w+) +(\d+)$", table.read_text(), re.MULTILINE))
    for label, calls, most in [("opens", OPENS, 12_000), ("reads", READS, 60_000)]:
        total = sum(int(counts.get(call, 0)) for call in calls)
        yield Figure(label, [total], Target("at most", most), decimals=0)


EXPERIMENTS: dict[str, Experiment] = {
    "network-sort": against_local,
    "network-link": on_limited_link,
    "network-overlap": with_slow_reducer,
    "shuffle-calls": count_calls,
}
