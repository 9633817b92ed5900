"""Many workers, many files and long records. bench/scale times these at full size."""

import gzip
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.build import BUILD
from support.cluster import ADDRESS, Cluster, wait_for_message
from support.files import parts, skipped, write
from support.peer import HELLO, REGISTER, field, frame
from support.runner import TIME_LIMIT_S
from support.stored import frames

CROWD = BUILD / "tests" / "unit" / "scheduler" / "crowd"
NEEDS_CROWD = pytest.mark.skipif(not CROWD.exists(), reason="it is built with the unit tests")
HEARTBEAT = 5  # A field of a Request.
LEASE_S = 10
FIRST_READ = 129 * 1024
LONG_RECORD = 4 * 1024 * 1024  # From here on, a record's memory is handed back as it is piped.


def serve_crowd(millrace, workers, open_files):
    """Returns how many workers were registered, and the job's result."""
    arguments = ["wc", write("in", " " * 400), "--split-size", 1, "-r", 100, "-o", "out"]
    limit = ["prlimit", f"--nofile={open_files}"]
    job = millrace.start(*arguments, "--listen", ADDRESS, verb="coordinator", under=limit)
    wait_for_message(job, "waiting for workers")
    report = subprocess.check_output([CROWD, ADDRESS, str(workers)], timeout=TIME_LIMIT_S)
    return int(report.split()[0]), job.wait()


@NEEDS_CROWD
def test_workers_may_outnumber_the_soft_limit_on_open_files(millrace):
    registered, _ = serve_crowd(millrace, 100, "64:256")
    assert registered == 100


@NEEDS_CROWD
def test_workers_past_the_hard_limit_are_refused_and_the_job_finishes(millrace):
    registered, result = serve_crowd(millrace, 100, "64")
    assert 32 <= registered < 64
    assert "ulimit -n" in result.stderr
    assert Path("out/_SUCCESS").exists()


def test_a_coordinator_that_was_paused_hears_every_worker_before_it_drops_any(millrace):
    cluster = Cluster(millrace)
    job = cluster.coordinator("wc", write("in", "word\n"))
    wait_for_message(job, "waiting for workers")
    with ExitStack() as stack:
        workers = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(300)]
        for worker in workers:
            worker.connect(ADDRESS.removeprefix("unix:"))
            with worker.makefile("rb") as replies:
                for request in (field(HELLO, 2), field(REGISTER, field(1, 2) + field(2, 1))):
                    worker.sendall(frame(request))
                    next(frames(replies))
        job.process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_S + 0.1)
        for worker in workers:
            worker.sendall(frame(field(HEARTBEAT, b"")))
        job.process.send_signal(signal.SIGCONT)
        cluster.worker()
        assert "was lost" not in job.wait().stderr


def test_the_listing_of_many_files_leaves_room_for_a_slot(millrace):
    write("list", f"{write('a', 'word ')}\n" * 60_000)
    assert millrace.run("wc", "@list", "--memory", "32M").stdout == b"word\t60000\n"


def test_a_listing_that_cannot_fit_is_refused(millrace):
    write("list", f"{write('a', 'word ')}\n" * 150_000)
    result = millrace.run("sort", "@list", "--memory", "32M", status=2)
    assert "150000 files needs a --memory of at least" in result.message


@pytest.mark.parametrize(
    ("form", "ending"), [("lines", b"\n"), ("csv", b"\r"), ("delimiter:<end>", b"<end>")]
)
def test_a_long_record_may_end_anywhere_in_a_read(millrace, plugin, form, ending):
    sizes = range(2 * FIRST_READ - 6, 2 * FIRST_READ + 2)
    inputs = [write(str(size), b"x" * size + ending + b"y" + ending) for size in sizes]
    app = plugin("sizes", INPUT="MR_INPUT_LINES")
    found = millrace.run(app, *inputs, "--format", form).stdout.split()[1::2]
    assert sorted(map(int, found)) == [1] * len(sizes) + list(sizes)


def long_and_short_texts(rng):
    sizes = [3, 2 * LONG_RECORD + 11, 5, LONG_RECORD + 1, LONG_RECORD, 7]
    return [rng.randbytes(size).hex()[:size].encode() for size in sizes]


@pytest.mark.parametrize(
    ("form", "stored_end", "piped_end"),
    [
        ("lines", b"\n", b"\n"),
        ("lines", b"\r\n", b"\n"),
        ("lines:2", b"\r\n", b"\n"),
        ("csv", b"\r\n", b"\n"),
        ("files", b"\r\n", b"\r\n"),
        ("delimiter:;\\n", b";\n", b";\n"),
    ],
)
def test_long_records_pass_through_a_command_whole(millrace, rng, form, stored_end, piped_end):
    texts = long_and_short_texts(rng)
    write("in", b"".join(text + stored_end for text in texts))
    millrace.run("--map", "cat", "in", "--format", form, "-r", 0, "-o", "out")
    whole = b"".join(parts("out")) == b"".join(text + piped_end for text in texts)
    assert whole


def test_a_bad_record_after_long_ones_has_its_line_number(millrace, rng):
    rows = [b'"' + text.replace(b"00", b"\n") + b'"\n' for text in long_and_short_texts(rng)]
    write("in.gz", gzip.compress(b"".join(rows) + b"wrong\n", compresslevel=1))
    mapper = "! grep -a wrong"
    millrace.run("--map", mapper, "in.gz", "--format", "csv", "-o", "out", "--skip-bad-records", 1)
    line = b"".join(rows).count(b"\n") + 1
    assert [where for where, *_ in skipped()] == [f"in.gz:{line}"]
