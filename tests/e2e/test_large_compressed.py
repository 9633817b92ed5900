"""A large compressed file is entered in the middle, and never copied."""

import bz2
import gzip
import re
import struct
from functools import cache
from pathlib import Path
from random import Random

import pytest
from support.compressed import in_pieces, piped
from support.files import join_lines, parts, write

ROWS = [b"%d,%x" % (n, Random(n % 1000).getrandbits(300) * n) for n in range(30000)]
TEXT = join_lines(ROWS)
SPLIT = ["--split-size", "300K"]


def quickly(data):
    return gzip.compress(data, 1)


LAYOUTS = {
    "stream": quickly,
    "members": lambda text: in_pieces(quickly, text, 20011),
    "padded": lambda text: in_pieces(lambda data: quickly(data) + bytes(len(data) % 7), text, 9001),
    "frames": lambda text: in_pieces(piped("zstd", "-1"), text, 250007),
    "xz": piped("xz", "-0", "--block-size=200001"),
    "xz-streams": lambda text: in_pieces(piped("xz", "-0", "--block-size=200001"), text, 900001),
    "bzip2": lambda text: in_pieces(piped("bzip2", "-1"), text, 1200007),
}
SLOW = ("padded", "xz-streams", "bzip2")
each_layout = pytest.mark.parametrize(
    "layout",
    [pytest.param(name, marks=[pytest.mark.large] * (name in SLOW)) for name in LAYOUTS],
)


@cache
def packed(layout):
    return LAYOUTS[layout](TEXT)


def scratch_size():
    return sum(path.stat().st_size for path in Path("out/.millrace").rglob("unpack-*"))


@each_layout
@pytest.mark.parametrize("format", ["lines", "csv"])
def test_records_have_the_positions_that_they_have_in_the_plain_file(millrace, layout, format):
    job = ["shuffle", "--format", format, "--no-header", "-r", 1, "--no-sync"]
    assert millrace.run(*job, write("in", packed(layout)), *SPLIT, "-o", "out").ran("map") >= 5
    assert parts("out") == [millrace.run(*job, write("plain", TEXT)).stdout]


@each_layout
def test_a_resumed_job_keeps_its_index_and_its_finished_maps(recovery, layout):
    job = ["uniq", write("in", packed(layout)), *SPLIT, "-r", 2, "--no-backups"]
    recovery.kill(*job, before=("map", 4))
    assert scratch_size() < len(TEXT) / 10
    outcome, (maps, _) = recovery.resume(*job)
    assert outcome == recovery.clean_run(*job)
    assert maps <= len(TEXT) // (300 * 1024) - 2


@each_layout
def test_a_bad_record_is_named_by_its_line(millrace, layout):
    rows = [b"k\tx" if n in (9, 14000, 29000) else row + b"\t1" for n, row in enumerate(ROWS, 1)]
    job = ["sum", write("in", LAYOUTS[layout](join_lines(rows))), *SPLIT, "--no-sync"]
    millrace.run(*job, "--skip-bad-records", 3, "-o", "out")
    listed = Path("out/.millrace/skipped.tsv").read_text()
    assert re.findall(r"^in:(\d+)", listed, re.MULTILINE) == ["9", "14000", "29000"]


@each_layout
@pytest.mark.parametrize("is_cut", [False, True], ids=["flipped", "truncated"])
def test_damage_is_found_and_the_file_can_be_left_out_whole(millrace, layout, is_cut):
    data = bytearray(packed(layout))
    data[len(data) * 2 // 3] ^= not is_cut
    job = ["grep", "-p", "pattern=,", write("in", bytes(data[: -9 if is_cut else None])), *SPLIT]
    result = millrace.run(*job, "--attempts", 1, status=1)
    assert (result.stdout, "in: cannot decompress" in result.message) == (b"", True)
    assert millrace.run(*job, write("good", "a,b\n"), "--skip-bad-files").stdout == b"a,b\n"


def test_bytes_that_pass_for_members_give_no_wrong_record(millrace, rng):
    """Each member stores others, after what looks like the end of one."""
    inner = b"".join(gzip.compress(b"%x\n" % rng.getrandbits(3000)) for _ in range(9))
    text = bytes(600) + struct.pack("<I", 700) + inner + b"\n"
    write("in.gz", gzip.compress(text, 0) * 20)
    job = ["--map", "cat", "--format", "raw", "-r", 0, "--split-size", "8K", "--attempts", 1]
    assert millrace.run(*job, "in.gz").stdout == text * 20
    millrace.run(*job, "in.gz", "-o", "out")
    assert b"".join(parts("out")) == text * 20


def test_such_bytes_do_not_stop_a_join_that_holds_their_file(millrace):
    inner = gzip.compress(b"x" * 900, 0, mtime=0) * 2
    text = b"7\t" + bytes(600) + struct.pack("<I", 700) + inner + b"\n"
    usual = gzip.compress(b"7\t%s\n" % (b"y" * 2000), 0)
    write("right.gz", usual * 40 + gzip.compress(text, 0) + usual)
    write("left", b"7\ta\n8\tb\n" * 2000)
    job = ["join", "left", "right.gz", "-p", "key=1", "-p", "how=anti", "-p", "order=left"]
    job += ["--format", "lines", "--split-size", "8K", "-j", 1, "--attempts", 1]
    assert millrace.run(*job).stdout == b"8\tb\n" * 2000


def test_a_mark_that_occurs_by_chance_in_a_bzip2_block_does_not_end_it(millrace, rng):
    """A block has a bit for each byte that it uses, and these spell the mark."""
    used = [value for value in range(48) if 0x314159265359 >> (47 - value) & 1]
    text = bytes(value for _ in range(9) for value in rng.sample(used, len(used)))
    data = bz2.compress(bytes(a for a, b in zip(text, b"\xff" + text, strict=False) if a != b))
    assert f"{int.from_bytes(data, 'big'):b}".count(f"{0x314159265359:048b}") == 2
    result = millrace.run("--map", "cat", "--format", "raw", "-r", 0, write("in.bz2", data))
    assert result.stdout.rstrip(b"\n") == bz2.decompress(data).rstrip(b"\n")


@pytest.mark.parametrize("command", [("zstd", "-1"), ("xz", "-0", "-T1")], ids=["zstd", "xz"])
def test_one_long_frame_is_streamed_by_one_task(millrace, command):
    job = ["--map", "cat", write("in", piped(*command)(TEXT)), *SPLIT, "-r", 0, "-o", "out"]
    assert millrace.run(*job).ran("map") == 1
    assert parts("out") == [TEXT]


@pytest.mark.parametrize("options", [[], ["--encoding", "UTF-16"]], ids=["marked", "named"])
def test_text_in_another_encoding_is_streamed_and_not_copied(millrace, options):
    file = write("in", quickly(TEXT.decode().encode("utf-16")))
    mapper = "find out -name 'unpack-*' -size +0; cat"
    millrace.run("--map", mapper, file, *SPLIT, *options, "-r", 0, "-o", "out")
    assert parts("out") == [TEXT]
    assert millrace.run("sort", file, *SPLIT, *options, "-r", 3).stdout == join_lines(sorted(ROWS))


COPY = ["grep", "-p", "pattern=,"]


def unpack_tasks(result):
    return len(set(re.findall(r"unpack (\d+) on", result.stderr)))


@pytest.mark.parametrize("layout", ["bzip2", "frames"])
def test_blocks_and_frames_are_indexed_by_several_tasks(millrace, layout):
    result = millrace.run(*COPY, write("in", packed(layout)), *SPLIT, "-j", 4, "-v")
    assert result.stdout == TEXT
    assert min(unpack_tasks(result), result.ran("map")) >= 5


@pytest.mark.large
def test_the_crc_of_a_whole_bzip2_stream_is_checked_across_ranges(millrace):
    """Each range has more blocks than the CRC has bits."""
    text = join_lines(ROWS[:1000]) * 115
    data = bytearray(bz2.compress(text, 1))
    job = [*COPY, "--split-size", "5M", "-j", 2, "--attempts", 1, "-v"]
    result = millrace.run(*job, write("in", bytes(data)))
    assert (result.stdout == text, unpack_tasks(result), result.ran("map")) == (True, 2, 2)
    data[-2] ^= 1
    assert "cannot decompress" in millrace.run(*job, write("in", bytes(data)), status=1).stderr


def test_frames_that_a_frame_holds_give_no_wrong_record(millrace, rng):
    pack = piped("zstd", "-1")
    inner = pack(rng.randbytes(3000))
    text = b"".join(rng.randbytes(9000) + inner for _ in range(8)) + b"\n"
    assert inner[:99] in (frame := pack(text))
    job = ["--map", "cat", "--format", "raw", "-r", 0, "--split-size", "50K", "-j", 4]
    assert millrace.run(*job, write("in.zst", frame * 6)).stdout == text * 6


@pytest.mark.parametrize(
    ("layout", "slots", "is_cut"),
    [("stream", 1, False), ("stream", 2, True), ("bzip2", 2, False), ("bzip2", 3, True)],
)
def test_a_file_is_decoded_once_if_there_are_too_few_slots(millrace, layout, slots, is_cut):
    result = millrace.run(*COPY, write("in", packed(layout)), "-j", slots)
    assert (result.stdout == TEXT, result.ran("map") > 1) == (True, is_cut)
