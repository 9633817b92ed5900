"""A large job frees its map output as its reduces finish, and can still be resumed."""

import os
import signal
import time
from pathlib import Path

import pytest
from support.files import write
from support.runner import TIME_LIMIT_S

pytestmark = pytest.mark.large

LINES = sorted(b"%d\n" % n for n in range(300_000))


def share_on_disk():
    files = [path.stat() for path in Path("out/.millrace/shuffle").glob("map-*")]
    return sum(512 * file.st_blocks for file in files) / sum(file.st_size for file in files)


def await_freeing():
    deadline = time.monotonic() + TIME_LIMIT_S
    while share_on_disk() > 0.25:
        assert time.monotonic() < deadline, share_on_disk()
        time.sleep(0.05)


def result():
    parts = sorted(Path("out").glob("part-*"))
    return sorted(line for part in parts for line in part.read_bytes().splitlines(keepends=True))


@pytest.fixture
def job(plugin, gate):
    write("in", b"".join(LINES))
    sizes = ["-r", 16, "--split-size", "1M", "-j", 1]
    return [plugin("bulky"), "in", "-o", "out", *sizes, *gate.args]


@pytest.mark.parametrize("loses_a_part", [False, True])
def test_a_job_that_has_freed_map_output_resumes(millrace, job, gate, loses_a_part):
    first = millrace.start(*job)
    gate.wait(first, "last")
    await_freeing()
    first.kill()
    gate.open()
    if loses_a_part:
        min(Path("out/.millrace/staging").iterdir(), key=lambda path: path.stat().st_mtime).unlink()
    summary = millrace.run(*job, "--resume").stderr
    assert ("redone: 2 maps" if loses_a_part else "resumed: 2 maps, 15 reduces") in summary
    assert result() == LINES


def test_a_finished_reduce_can_be_run_again_by_hand(millrace, job, gate):
    first = millrace.start(*job, "--attempts", 1)
    executor = gate.wait(first, "last")
    await_freeing()
    os.kill(executor, signal.SIGKILL)
    first.wait(1)
    staged = [path.read_bytes() for path in Path("out/.millrace/staging").iterdir()]
    assert millrace.run("out", "reduce", 0, verb="task").stdout in staged


def test_an_incremental_job_keeps_it_all(millrace, job, gate):
    gate.open()
    millrace.run(*job, "--incremental")
    assert share_on_disk() >= 1
