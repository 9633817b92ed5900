"""A shuffle of many small shares, which each slot reads for a band of partitions at once."""

import errno
import time
from pathlib import Path

import pytest
from support.cluster import wait_until
from support.files import parts, write
from support.recovery import outcome

MAPS, PARTITIONS = 128, 128
KEYS = [f"key{number:03}" for number in range(400)]
MAP_OUTPUT, MERGED = "*/map-*", "*/spill-*"
NEVER = 2**62


@pytest.fixture
def args(relay):
    """A job in which every map has every key, so the parts show the order of the values."""
    files = [write(f"in/{n:03}", "".join(f"{key}\t{n:03}\n" for key in KEYS)) for n in range(MAPS)]
    size = Path(files[0]).stat().st_size
    return [*relay, "in", "--split-size", size, "-r", PARTITIONS, "--no-backups", "--no-sync"]


def check_parts():
    found = parts("out")
    lines = b"".join(found).decode().splitlines()
    assert len(found) == PARTITIONS
    assert sorted(lines, key=lambda line: line.split("\t")[0]) == [
        f"{key}\t{n:03}" for key in KEYS for n in range(MAPS)
    ]


@pytest.mark.parametrize("options", [["-j", 1], ["--sequential"]], ids=str)
def test_opens_and_reads_do_not_follow_maps_times_partitions(millrace, fault, args, options):
    watch = fault("open read", 0, MAP_OUTPUT, NEVER)
    millrace.run(*args, "-o", "out", *options, under=watch.under)
    check_parts()
    calls = [call.name for call in watch.log() if "/map-" in call.path]
    bands = PARTITIONS // 32
    assert calls.count("open") == MAPS * bands
    assert MAPS * bands <= calls.count("read") <= 4 * MAPS * bands


def test_a_small_job_makes_no_copy(millrace, fault, args):
    watch = fault("write", 0, MERGED, NEVER)
    millrace.run(*args, "-r", 8, "-o", "out", under=watch.under)
    assert watch.count == 0


@pytest.mark.parametrize(
    "call, action, nth",
    [
        ("write", errno.ENOSPC, 1),
        ("write", "kill", 2),
        ("read", errno.EIO, 30),
        ("read", "kill", 30),
    ],
)
def test_the_merged_copy_can_be_done_without(millrace, fault, args, call, action, nth):
    harm = fault(call, action, MERGED, nth)
    millrace.run(*args, "-o", "out", "-j", 3, under=harm.under)
    assert harm.struck
    check_parts()


def test_map_output_that_is_damaged_between_bands_is_made_again(recovery, gate, args, rng):
    job, watch = recovery.hold(*args, "--attempts", 1, before=("reduce", 5))
    path = rng.choice(sorted(Path("out/.millrace/shuffle").glob("map-*")))
    data = bytearray(path.read_bytes())
    data[data.rindex(b"key")] ^= 1
    path.write_bytes(data)
    gate.open()
    assert outcome(job.wait()) == recovery.clean_run(*args)
    assert watch.attempts() == (MAPS + 1, PARTITIONS + 1)


def test_a_job_that_is_killed_within_a_band_resumes_there(recovery, args):
    recovery.kill(*args, before=("reduce", 40))
    _, (maps, reduces) = recovery.resume(*args)
    check_parts()
    assert maps == 0
    assert reduces <= PARTITIONS - 38


def test_the_band_of_a_stalled_slot_is_taken_over(millrace, fault, gate, args):
    stall = fault("create", gate, "*/reduce-*", 1)
    job = millrace.start(*args, "-o", "out", "-j", 2, under=stall.under)
    gate.wait(job, "held")
    wait_until(job, lambda: stall.count == PARTITIONS)
    gate.open()
    job.wait()
    check_parts()


def test_merging_a_band_may_take_longer_than_the_time_limit(millrace, fault, gate, args):
    limit_s, steps = 5, 24
    slow = fault("open", gate, MAP_OUTPUT, 1, for_good=True)
    options = ["-j", 1, "--task-timeout", limit_s, "--attempts", 1]
    job = millrace.start(*args, "-o", "out", *options, under=slow.under)
    for _ in range(steps):
        gate.wait(job, "held")
        time.sleep(1.2 * limit_s / steps)
        gate.let_one_through()
    gate.open()
    job.wait()
    check_parts()
    assert slow.count == MAPS * PARTITIONS // 32
