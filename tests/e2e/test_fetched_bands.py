"""A band under network shuffle, of which a slot fetches one stretch while it reduces another."""

import errno
import random
from pathlib import Path

import pytest
from support.cluster import wait_until
from support.files import parts
from support.gate import Gate
from support.tcp import TcpCluster

PART, SPOOL = "*/reduce-*", "*/spill-*"
LINES, LINE_SIZE, FRAME_SIZE = 35_000, 4033, 128 * 1024
FRAMES_IN_QUARTER = LINES * LINE_SIZE // 4 // FRAME_SIZE
WITHIN_SECOND_STRETCH = FRAMES_IN_QUARTER * 3 // 2


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """A file that is just large enough for bands, and its lines in order."""
    keys = [random.Random(number).getrandbits(128) for number in range(LINES)]
    text = [(b"%032x" % key).ljust(LINE_SIZE - 1, b".") + b"\n" for key in keys]
    path = tmp_path_factory.mktemp("lines") / "in"
    path.write_bytes(b"".join(text))
    yield path, b"".join(sorted(text))
    path.unlink()


class Sort:
    """The holder runs every map, and stalls in its first reduce. The fetcher then joins, and takes
    over the second half of its band. With 4 partitions, each is a stretch."""

    def __init__(self, millrace, fault, stall, lines):
        self._millrace, self._fault, self._stall = millrace, fault, stall
        self._input, self._expected = lines

    def start(self, partitions, watch, *options):
        cluster = TcpCluster(self._millrace)
        job = cluster.coordinator("sort", self._input, "-r", partitions, "--no-backups", *options)
        stalling = self._fault("create", self._stall, PART, 1)
        self.holder = cluster.add(job, "--scratch", "holder", under=stalling.under)
        self._stall.wait(job, "held")
        cluster.add(job, "--scratch", "fetcher", under=watch.under)
        return job

    def finish(self, job):
        self._stall.open()
        job.wait()
        assert b"".join(parts("out")) == self._expected


@pytest.fixture
def sort(millrace, fault, lines):
    with Gate(Path("stall").absolute()) as stall:
        yield Sort(millrace, fault, stall, lines)


def spools(watch):
    return sum(call.name == "unlink" and "/spill-" in call.path for call in watch.log())


def frames(watch):
    return sum(call.name == "write" and "/spill-" in call.path for call in watch.log())


def reduces(watch):
    return watch.attempts()[1]


@pytest.mark.parametrize("action", ["kill", errno.EIO], ids=str)
def test_many_partitions_are_fetched_in_one_call(sort, fault, action):
    watch = fault("create", action, PART, 3)
    job = sort.start(64, watch)
    wait_until(job, lambda: watch.count >= 63)
    sort.finish(job)
    assert 1 <= spools(watch) <= 14


def test_the_next_stretch_is_fetched_while_a_reduce_runs(sort, fault, gate):
    watch = fault("write", gate, PART, 1)
    job = sort.start(4, watch)
    gate.wait(job, "held")
    wait_until(job, lambda: frames(watch) >= WITHIN_SECOND_STRETCH)
    assert (reduces(watch), spools(watch)) == (1, 2)
    gate.open()
    wait_until(job, lambda: reduces(watch) == 3)
    sort.finish(job)
    assert spools(watch) == 3


def test_a_fetch_ahead_that_fails_costs_no_attempt(sort, fault):
    watch = fault("write", errno.ENOSPC, SPOOL, WITHIN_SECOND_STRETCH)
    job = sort.start(4, watch, "--attempts", 1)
    wait_until(job, lambda: reduces(watch) == 3)
    sort.finish(job)
    assert spools(watch) == 4


def test_the_holder_is_lost_during_a_fetch_ahead(sort, fault, gate):
    watch = fault("write", gate, SPOOL, WITHIN_SECOND_STRETCH)
    job = sort.start(4, watch)
    gate.wait(job, "held")
    wait_until(job, lambda: reduces(watch) == 2)
    sort.holder.process.kill()
    gate.open()
    sort.finish(job)
    assert watch.attempts()[0] > 0
