"""Compressed input and output, and --decode."""

import bz2
import gzip
import lzma
import os
import re
import select
import subprocess
import zlib
from pathlib import Path

import pytest
from support.build import SANITIZED
from support.files import join_lines, numbered_lines, visible, write

from bench.processes import pss

MIB = 2**20
READ_SIZE = 128 * 1024  # Of the decompressor.


def zstd(data, *options):
    command = ["zstd", "-q", *options]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def lz4(data, *options):
    command = ["lz4", "-qc", *options]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


PACK = {
    "lz4": lz4,
    "gz": gzip.compress,
    "zst": zstd,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
}
UNPACK = {
    "lz4": lambda data: lz4(data, "-d"),
    "gz": gzip.decompress,
    "zst": lambda data: zstd(data, "-d"),
    "bz2": bz2.decompress,
    "xz": lzma.decompress,
}
NAMES = {"gz": "gzip", "zst": "zstd", "bz2": "bzip2", "xz": "xz", "lz4": "lz4"}
CHECKSUM_BYTE = {"gz": -8, "zst": -1, "bz2": -2, "xz": -30, "lz4": -1}
LINES = numbered_lines(5000)
TEXT = join_lines(LINES)
COPY = ["grep", "-p", "pattern="]

each_codec = pytest.mark.parametrize("codec", PACK)


def flip(data, index):
    damaged = bytearray(data)
    damaged[index] ^= 0x10
    return bytes(damaged)


@each_codec
def test_every_member_is_read(millrace, codec):
    members = [b"", b"a\nb", b"", b"c\n", b"d\n", b""]
    write(f"in.{codec}", b"".join(map(PACK[codec], members)))
    assert millrace.run(*COPY, f"in.{codec}").stdout == b"a\nbc\nd\n"


@each_codec
def test_a_read_may_end_at_any_byte_of_a_member(millrace, codec):
    first, second, third = (PACK[codec](text) for text in [b"a\n", b"b\n", b"c\n"])
    count = len(second) + 12
    for cut in range(count):
        write(f"in/{cut:03}.{codec}", first.ljust(READ_SIZE - cut, b"\0") + second + third)
    assert millrace.run(*COPY, "in").stdout == b"a\nb\nc\n" * count


@each_codec
def test_padding_after_the_last_member_is_allowed_and_anything_else_is_not(millrace, codec):
    packed = PACK[codec](TEXT)
    assert millrace.run(*COPY, write(f"in.{codec}", packed + bytes(512))).stdout == TEXT
    result = millrace.run(*COPY, write(f"in.{codec}", packed + b"more text\n" * 3), status=1)
    assert "after the last whole member" in result.message


@each_codec
@pytest.mark.parametrize("size", ["1G", "4K"])
@pytest.mark.parametrize("fault", ["truncated", "checksum"])
def test_damage_is_named_and_nothing_is_published(millrace, codec, size, fault):
    packed = PACK[codec](TEXT)
    write(
        f"in.{codec}", packed[:-10] if fault == "truncated" else flip(packed, CHECKSUM_BYTE[codec])
    )
    result = millrace.run("uniq", f"in.{codec}", "--split-size", size, "-o", "out", status=1)
    for words in [f"in.{codec}: ", NAMES[codec], fault, "--skip-bad-files"]:
        assert words in result.message
    assert not visible("out")


@pytest.mark.parametrize("size", ["1G", "4K"])
@pytest.mark.parametrize("app", [COPY, ["--map", "cat", "-r", 0]], ids=["built-in", "command"])
def test_bad_files_are_skipped_whole_and_listed(millrace, app, size):
    write("in/a.gz", gzip.compress(b"first\n"))
    write("in/b.gz", gzip.compress(TEXT * 20, 1)[:-10])
    write("in/c", "middle\n")
    write("in/d.gz", flip(gzip.compress(TEXT), -8))
    write("in/e.xz", lzma.compress(b"last\n", preset=0))
    result = millrace.run(*app, "in", "--skip-bad-files", "--split-size", size, "-o", "out")
    assert b"".join(part for _, part in sorted(visible("out").items())) == b"first\nmiddle\nlast\n"
    assert result.records("in") == 3
    assert "skipped.tsv" in result.stderr
    rows = [row.split("\t") for row in Path("out/.millrace/skipped.tsv").read_text().splitlines()]
    assert [(where, record) for where, _, record in rows] == [("in/b.gz", ""), ("in/d.gz", "")]
    assert "truncated" in rows[0][1]
    assert "checksum" in rows[1][1]


@each_codec
def test_compressed_data_is_known_by_its_first_bytes(millrace, codec):
    packed = PACK[codec](TEXT)
    for name in ["data", "data.gz", "DATA.XZ"]:
        assert millrace.run("sort", write(name, packed), "--split-size", "20K").stdout == TEXT
    assert millrace.run("sort", "-", input=packed).stdout == TEXT
    assert millrace.run("sort", "data", "--decode", f"{NAMES[codec]} -dc").stdout == TEXT
    raw = millrace.run("--map", "cat", "-r", 0, "data", "--format", "raw").stdout
    assert raw.rstrip(b"\n") == packed.rstrip(b"\n")


@pytest.mark.parametrize("codec", ["zst", "lz4"])
def test_skippable_frames_are_passed_over(millrace, codec):
    frame = b"\x5e\x2a\x4d\x18\4\0\0\0abcd"
    write("in", frame + PACK[codec](b"a\n") + frame + PACK[codec](b"b\n") + frame)
    assert millrace.run("sort", "in").stdout == b"a\nb\n"


def test_hadoops_deflate_is_known_by_its_suffix(millrace):
    packed = zlib.compress(TEXT[:100]) + zlib.compress(TEXT[100:])
    for name in ["part.deflate", "PART.DEFLATE"]:
        assert millrace.run("sort", write(name, packed)).stdout == TEXT
    assert "truncated" in millrace.run("sort", write("cut.deflate", packed[:-2]), status=1).message
    write("bad.deflate", flip(packed, -1))
    assert "checksum" in millrace.run("sort", "bad.deflate", status=1).message


def test_text_is_read_whatever_codec_its_name_has(millrace):
    assert millrace.run("sort", write("in.gz", TEXT), "--split-size", "20K").stdout == TEXT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (gzip.compress(TEXT)[1:], "the header is wrong"),
        (gzip.compress(gzip.compress(b"a\n")), "compressed twice"),
    ],
    ids=["empty", "headless", "twice"],
)
def test_a_file_that_is_neither_text_nor_compressed_once_is_refused(millrace, content, words):
    assert words in millrace.run("wc", write("in.gz", content), status=1).message


def test_text_may_start_as_bzip2_does(millrace):
    assert millrace.run("wc", write("in", "BZh is a word\n")).records("out") == 4


@each_codec
def test_parts_are_compressed_and_can_be_read_again(millrace, codec):
    job = ["uniq", write("in", "a\nb\n"), "-r", 4, "--no-sync"]
    millrace.run(*job, "-o", "plain")
    millrace.run(*job, "-o", "out", "--compress", codec)
    found = visible("out")
    assert found.pop("_SUCCESS") == b""
    expected = {f"{path.name}.{codec}": path.read_bytes() for path in Path("plain").glob("part-*")}
    assert b"" in expected.values()
    assert {name: UNPACK[codec](part) for name, part in found.items()} == expected
    assert millrace.run("sum", "out").stdout == b"a\t1\nb\t1\n"


@each_codec
@pytest.mark.parametrize("app", [COPY, ["--reduce", "cat", "-r", 1], ["--map", "cat", "-r", 3]])
def test_standard_output_is_compressed_too(millrace, codec, app):
    result = millrace.run(*app, write("in", TEXT), "--split-size", "16K", "--compress", codec)
    assert UNPACK[codec](result.stdout) == TEXT


def test_changing_the_codec_leaves_no_stale_part(millrace):
    job = ["uniq", write("in", "a\n"), "-r", 1, "-o", "out", "--no-sync"]
    millrace.run(*job, "--compress", "gzip")
    millrace.run(*job, "--compress", "zst", "--resume")
    assert sorted(visible("out")) == ["_SUCCESS", "part-00000.zst"]


def test_one_large_file_feeds_every_slot_at_once(millrace, gate):
    write("in.gz", gzip.compress(TEXT * 50, 1))
    hold = f"echo map $$ >{gate.folder}/events; cat <&3; wc -l"
    job = millrace.start(
        "--map", f"exec 3<{gate.folder}/passes; {hold}", "in.gz", "-j", 3, "-r", 0, "--no-backups"
    )
    assert len({gate.wait(job, "map") for _ in range(3)}) == 3
    job.kill()


def test_a_decoded_copy_loses_nothing_to_comments(millrace):
    line = b"a" + b"#" * 90 + b"\n"  # So that the decoder's blocks start with the comment's mark.
    write("in", b"#top\n" + line * 20_000 + b"#end\n")
    job = ["sort", "in", "--decode", "cat", "--comment", "#", "--split-size", "500K"]
    lines = millrace.run(*job).stdout.splitlines(keepends=True)
    assert (set(lines), len(lines)) == ({line}, 20_000)


class TestLargeFile:
    JOB = ["uniq", "in.gz", "--decode", "echo >>decoded; cat", "--split-size", "5K", "-r", 2]
    JOB += ["--no-backups"]

    @pytest.fixture(autouse=True)
    def large_file(self):
        write("in.gz", gzip.compress(TEXT))

    def test_it_is_decoded_once_and_its_copy_is_removed(self, millrace):
        assert millrace.run(*self.JOB, "-o", "out").ran("map") == 8
        assert Path("decoded").read_text() == "\n"
        assert not list(Path("out").rglob("unpacked-*"))

    def test_resuming_keeps_its_copy_and_its_finished_maps(self, recovery):
        recovery.kill(*self.JOB, before=("map", 6))
        outcome, attempts = recovery.resume(*self.JOB, "-j", 2)
        assert Path("decoded").read_text() == "\n"
        assert (outcome, attempts) == (recovery.clean_run(*self.JOB), (3, 2))

    def test_a_damaged_copy_is_made_again_and_its_finished_maps_are_kept(self, recovery):
        recovery.kill(*self.JOB, before=("map", 6))
        (copy,) = Path("out/.millrace/shuffle").glob("unpack-*")
        copy.write_bytes(bytes(copy.stat().st_size))
        outcome, attempts = recovery.resume(*self.JOB, "-j", 2)
        assert Path("decoded").read_text() == "\n\n"
        assert (outcome, attempts) == (recovery.clean_run(*self.JOB), (3, 2))

    def test_a_new_file_or_decoder_redoes_every_map(self, recovery):
        recovery.kill(*self.JOB, before=("map", 6))
        assert recovery.resume(*self.JOB, "--decode", "tr 0 1")[1] == (8, 2)
        write("in.gz", gzip.compress(TEXT.replace(b"2", b"3")))
        assert recovery.resume(*self.JOB, "--decode", "tr 0 1")[1] == (8, 2)

    def test_its_name_is_still_the_input_path(self, millrace):
        mapper = 'echo "$MILLRACE_INPUT"'
        result = millrace.run("--map", mapper, "in.gz", "--split-size", "20K")
        assert result.stdout == b"in.gz\nin.gz\n"


@pytest.mark.parametrize("size", ["1G", "64K"])
def test_bad_records_are_named_by_their_line_in_the_content(millrace, size):
    rows = [b"k\tx" if number % 20000 == 0 else b"k\t1" for number in range(1, 80001)]
    write("in.gz", gzip.compress(join_lines(rows)))
    job = ["sum", "in.gz", "--split-size", size, "--attempts", 1]
    assert "in.gz:20000: " in millrace.run(*job, "-j", 1, status=1).message
    millrace.run(*job, "--decode", "echo >>decoded; cat", "--skip-bad-records", 4, "-o", "out")
    listed = Path("out/.millrace/skipped.tsv").read_text()
    assert re.findall(r"^in.gz:(\d+)", listed, re.MULTILINE) == ["20000", "40000", "60000", "80000"]
    assert Path("decoded").read_text() == "\n"


@pytest.mark.parametrize("decoder", ["tr a b", 'tr a b <"$1"', 'tr a b <"$MILLRACE_INPUT"'])
def test_a_decoder_reads_its_input_or_opens_the_file(millrace, decoder):
    write("an input", b"a\n" * MIB)
    assert millrace.run("uniq", "an input", "--decode", decoder).stdout == b"b\t%d\n" % MIB


def test_a_failing_decoder_makes_a_bad_file(millrace):
    job = ["uniq", write("a", "good\n"), write("b", "bad\n")]
    job += ["--decode", "grep good || { echo no good >&2; exit 3; }"]
    message = millrace.run(*job, status=1).message
    for words in ["b: the decoder", "status 3", "no good"]:
        assert words in message
    assert millrace.run(*job, "--skip-bad-files").stdout == b"good\t1\n"


@pytest.mark.parametrize("decoder", ["no-such-decoder", "kill -KILL $BASHPID | cat"])
def test_a_decoder_that_cannot_run_is_no_reason_to_skip_a_file(millrace, decoder):
    job = ["uniq", write("in", "a\n"), "--decode", decoder, "--skip-bad-files"]
    assert decoder in millrace.run(*job, status=1).message


def test_a_long_window_needs_only_the_memory_that_it_fills(millrace):
    write("in.zst", zstd(b"a\n", "--long=31"))
    assert millrace.run("uniq", "in.zst", "--memory", "64M").stdout == b"a\t1\n"


def test_a_window_that_does_not_fit_says_what_it_needs(millrace):
    write("in.zst", zstd(b"a\n" * 40 * MIB + b"b\n", "--long=27", "-1"))
    job = ["grep", "-p", "pattern=b", "in.zst", "--split-size", "1G"]
    message = millrace.run(*job, "--memory", "64M", status=None).message
    assert re.search(r"needs .*\d MiB", message)
    assert "window" in message
    assert millrace.run(*job, "--memory", "256M", "-j", 1).stdout == b"b\n"


def test_slots_leave_room_for_lz4s_largest_blocks(millrace, rng):
    text = join_lines(b"%099d" % rng.getrandbits(200) for _ in range(120_000))
    job = ["grep", "-p", "pattern=x", write("in.lz4", lz4(text + b"x\n", "-B7"))]
    assert millrace.run(*job, "--memory", "64M", "-j", 8).stdout == b"x\n"


def test_slots_leave_room_for_a_window_that_the_files_start_belies(millrace, rng):
    text = rng.randbytes(MIB).hex("\n", 40).encode() + b"GET /health 200\n" * MIB + b"x\n"
    job = ["grep", "-p", "pattern=x", write("in.zst", zstd(text, "--zstd=wlog=23"))]
    assert millrace.run(*job, "--memory", "64M", "-j", 8).stdout == b"x\n"


def run_within_64m(millrace, *args, slots=8):
    """Samples the summed PSS of the job's processes."""
    job = millrace.start(*args, "--memory", "64M", "-j", slots)
    ended, peak = os.pidfd_open(job.pid), 0
    while not select.select([ended], [], [], 0.01)[0]:
        peak = max(peak, sum(map(pss, [job.pid, *job.descendants()])))
    os.close(ended)
    result = job.wait()
    assert SANITIZED or 0 < peak <= 64 * MIB
    return result


@pytest.mark.parametrize("options", [[], ["--split-size", "1G"]], ids=["unpacked", "streamed"])
def test_memory_holds_on_a_file_that_expands_a_thousandfold(millrace, options):
    line = b"a" * (MIB // 4 - 1) + b"\n"
    member = gzip.compress(line * 32)
    assert len(member) * 1000 < 8 * MIB
    result = run_within_64m(millrace, "uniq", write("in.gz", member * 12), *options)
    assert result.stdout == line[:-1] + b"\t384\n"


def test_a_window_takes_over_the_memory_that_an_earlier_step_filled(millrace):
    write("lines", (b"a" * 99 + b"\n") * 600_000)
    write("in.zst", zstd((b"a" * 99 + b"\n") * 600_000 + b"b\n", "--long=25", "-1"))
    fill = ["sort", "lines", "-r", 1, "--no-sync"]
    search = ["grep", "-p", "pattern=b", "step:1", "in.zst", "--split-size", "1G"]
    assert run_within_64m(millrace, *fill, "--and", *search, slots=1).stdout == b"b\n"


@each_codec
def test_memory_holds_with_a_codec_at_each_end(millrace, codec, rng):
    packed = PACK[codec](join_lines(b"%-99d" % rng.getrandbits(40) for _ in range(10000)))
    for number in range(4):
        write(f"in/{number}.{codec}", packed)
    job = [*COPY, "in", "--split-size", "1M", "--compress", codec]
    assert run_within_64m(millrace, *job).records("out") == 40000
