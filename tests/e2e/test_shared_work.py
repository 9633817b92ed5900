"""What the coordinator shares out among child processes comes out as if it had done it alone."""

import gzip
import os
import pty
import signal
import subprocess
import tty
from pathlib import Path

import pytest
from support.files import join_lines, write


@pytest.fixture
def lines(rng):
    """Enough for three slices. Some share more of a prefix than a cut can hold."""
    prefixes = [b"", b"a", b"m" * 400, b"z"]
    made = [rng.choice(prefixes) + b"%x" % rng.getrandbits(200) for _ in range(36000)]
    return [*made, *made[:999], b"b" * 200_000]


def test_a_result_that_is_printed_in_slices_has_every_key_once_and_in_order(millrace, lines):
    job = ["uniq", write("in", join_lines(lines)), "-r"]
    expected = millrace.run(*job, 1).stdout
    assert len(expected.splitlines()) == len(set(lines))
    assert millrace.run(*job, 5, "-j", 3).stdout == expected
    packed = [millrace.run(*job, 5, "-j", slots, "--compress", "gz").stdout for slots in (1, 3)]
    assert packed[0] == packed[1]
    assert packed[0].count(packed[0][:10]) > 1
    assert gzip.decompress(packed[0]) == expected


def test_a_closed_pipe_or_a_full_disk_ends_the_printing_of_slices(millrace, lines):
    job = ["uniq", write("in", join_lines(lines)), "-r", 5, "-j", 3]
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        millrace.run(*job, stdout=closed, status=-signal.SIGPIPE)
    assert millrace.temp_files() == []
    with open("/dev/full", "wb") as full:
        assert "No space left" in millrace.run(*job, stdout=full, status=1).stderr


@pytest.fixture
def copying(rng):
    """A map-only job with three batches to print, and all that it should print."""
    text = b"".join(b"%d %s\n" % (i, b"x" * rng.randrange(20_000)) for i in range(4000))
    return ["--map", "cat", write("in", text), "-r", 0, "--split-size", "6M"], text


@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_batches_are_printed_to_a_file_between_what_others_write(millrace, copying, mode):
    job, text = copying
    with open("printed", mode, buffering=0) as printed:
        printed.write(b"before\n")
        millrace.run(*job, stdout=printed)
        printed.write(b"after\n")
    assert Path("printed").read_bytes() == b"before\n" + text + b"after\n"
    assert millrace.temp_files() == []


@pytest.mark.parametrize("kind", ["pipe", "pipe that does not block", "terminal"])
def test_batches_are_printed_to_a_reader(millrace, copying, kind):
    job, text = copying
    reading, writing = pty.openpty() if kind == "terminal" else os.pipe()
    if kind == "terminal":
        tty.setraw(writing)
    os.set_blocking(writing, kind != "pipe that does not block")
    started = millrace.start(*job, stdout=writing)
    os.close(writing)
    with open(reading, "rb") as printed:
        assert printed.read(len(text) - 999) == text[:-999]
        started.wait()  # So the rest is read after its file has been deleted.
        assert printed.read(999) == text[-999:]


def test_a_reader_that_leaves_or_a_full_disk_ends_the_printing_of_batches(millrace, copying):
    job, text = copying
    started = millrace.start(*job, stdout=subprocess.PIPE)
    assert text.startswith(started.read_line())
    started.process.stdout.close()
    assert started.wait(-signal.SIGPIPE).stderr == ""
    millrace.run(*job, stdout=subprocess.DEVNULL)
    assert millrace.temp_files() == []
    with open("/dev/full", "wb") as full:
        assert "No space left" in millrace.run(*job, stdout=full, status=1).stderr


@pytest.mark.parametrize("given", ["folder", "glob", "deep glob", "list", "arguments"])
def test_a_long_listing_has_each_file_in_its_place(millrace, given):
    names = [f"in/{number // 1100}/{number:04}" for number in range(1300)]
    for number, name in enumerate(names):
        text = f"{name}\n".encode()
        write(name, gzip.compress(text) if number % 100 == 7 else text)
    write("in/0/.hidden", "hidden\n")
    inputs = {
        "folder": ["in"],
        "glob": ["in/*/*"],
        "deep glob": ["in/**/????"],
        "list": ["@" + str(write("list", "\n".join(names)))],
        "arguments": names,
    }[given]
    assert millrace.run("grep", "-p", "pattern=.", *inputs).stdout.decode().split() == names


def test_a_long_listing_names_the_file_that_cannot_be_read(millrace):
    for number in range(600):
        write(f"in/{number:03}", "a\n")
    Path("in/555x").symlink_to("nowhere")
    assert 'cannot read the input "in/555x"' in millrace.run("wc", "in", status=1).stderr
