"""How files are cut into splits and records."""

import os

import pytest
from support.build import SANITIZED
from support.files import join_lines, visible, write

BOM = b"\xef\xbb\xbf"
GIB = 2**30
TOO_SLOW_SANITIZED = pytest.mark.skipif(SANITIZED, reason="a sanitizer copies a growing buffer")
SHORT = [bytes([byte]) for byte in range(ord("A"), ord("A") + 46)]
AWKWARD = b"\n".join([*SHORT[:20], b"", b"crlf\r", *SHORT[20:], b"long" * 6, b"end"])


def records(result):
    """What plugins/records.c saw."""
    return [bytes.fromhex(line.split("\t")[1]) for line in result.stdout.decode().splitlines()]


def one_sparse_line(size):
    os.truncate(write("huge", b""), size)
    return "huge"


def test_each_record_is_read_once_at_every_split_size(millrace, plugin):
    write("in", AWKWARD)
    expected = AWKWARD.replace(b"\r\n", b"\n").split(b"\n")
    for size in range(1, len(AWKWARD) + 2, 7 if SANITIZED else 1):
        result = millrace.run(plugin("records"), "in", "--split-size", size, "--no-sync")
        assert records(result) == expected, f"--split-size {size}"


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_chunks_are_whole_unaltered_lines(millrace, plugin, size):
    app = plugin("records", INPUT="MR_INPUT_CHUNKS")
    chunks = records(millrace.run(app, write("in", BOM + AWKWARD), "--split-size", size))
    assert b"".join(chunks) == BOM + AWKWARD
    assert all(chunk.endswith(b"\n") for chunk in chunks[:-1])


@pytest.mark.parametrize("size", [2, 1000])
@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("LINES", [b"a", b"", b"b\rc\0", BOM + b"d"]),
        ("RAW_LINES", [BOM + b"a\r", b"", b"b\rc\0", BOM + b"d"]),
        ("FILES", [BOM + b"a\r\n\nb\rc\0\n" + BOM + b"d"]),
    ],
)
def test_each_kind_of_input_drops_only_what_it_says(millrace, plugin, kind, expected, size):
    write("in", BOM + b"a\r\n\nb\rc\0\n" + BOM + b"d")
    app = plugin("records", INPUT=f"MR_INPUT_{kind}")
    assert records(millrace.run(app, "in", "in", "--split-size", size)) == expected * 2


def test_uniq_drops_a_byte_order_mark_only_at_the_start_of_a_file(millrace):
    inputs = [write("one", BOM + b"a\na\n"), write("two", BOM + b"b\n" + BOM + b"b\n")]
    assert millrace.run("uniq", *inputs).stdout == b"a\t2\nb\t1\n" + BOM + b"b\t1\n"


def test_many_small_files_are_packed_into_few_tasks_without_joining_lines(millrace, workdir):
    (workdir / "in").mkdir()
    for number in range(20_000):
        (workdir / "in" / str(number)).write_bytes(b"line")
    result = millrace.run("uniq", "in", "-j", "2")
    assert result.stdout == b"line\t20000\n"
    assert result.ran("map") <= 200


@pytest.mark.parametrize(("size", "is_cut"), [("1K", False), ("1024", False), ("0.25K", True)])
def test_a_file_no_larger_than_the_split_size_is_not_cut(millrace, size, is_cut):
    write("in", "abc\n" * 256)
    assert (millrace.run("uniq", "in", "--split-size", size).ran("map") > 1) == is_cut


def test_a_record_may_be_larger_than_the_memory_budget(millrace):
    lines = [b"z", b"m" * (40 * 2**20), b"a"]
    result = millrace.run("sort", write("in", join_lines(lines)), "--memory", "32M")
    is_sorted = result.stdout == join_lines(sorted(lines))  # Too large for pytest to explain.
    assert is_sorted


@pytest.mark.large
@TOO_SLOW_SANITIZED
def test_a_record_at_the_limit_is_read(millrace, plugin):
    result = millrace.run(plugin("sizes", INPUT="MR_INPUT_LINES"), one_sparse_line(GIB))
    assert result.stdout == b"size\t%d\n" % GIB


@pytest.mark.large
@TOO_SLOW_SANITIZED
@pytest.mark.parametrize("kind", ["LINES", "FILES"])
def test_a_record_past_the_limit_is_refused(millrace, plugin, kind):
    app = plugin("sizes", INPUT=f"MR_INPUT_{kind}")
    result = millrace.run(app, one_sparse_line(GIB + 1), "-o", "out", "--attempts", 1, status=1)
    assert "huge" in result.message
    assert "GiB" in result.message
    assert visible("out") == {}


@pytest.mark.large
def test_emitting_past_the_limit_is_refused(millrace, plugin):
    write("in", "0\n")
    result = millrace.run(plugin("flood"), "in", "-p", f"size={GIB}", "--attempts", 1, status=1)
    assert "in:1" in result.message
    assert "GiB" in result.message
