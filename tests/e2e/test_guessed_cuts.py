"""Records that only a scan could find for certain are guessed at in a file of many blocks."""

import gzip
import re
import shutil
from functools import cache

import pytest
from support.compressed import BLOCKS, RECORDS, noise
from support.files import parts, write
from support.web import WebServer

SPLIT = ["--split-size", "150K"]
COPY = ["dedup", "-r", 1, "-j", 3, "--no-sync", *SPLIT]


@cache
def text_of(suffix):
    titles = b"\xef\xbb\xbfn,text\r\n" if suffix == "csv" else b""
    return titles + b"".join(map(RECORDS[suffix], range(7000)))


def starts(result, kind):
    """How often each task of a kind was started, in a job that ran with -v."""
    tasks = re.findall(rf"{kind} (\d+) on", result.stderr)
    return [tasks.count(task) for task in sorted(set(tasks), key=int)]


def run_both(millrace, job, suffix, text, layout="bgzf"):
    """Runs the job on the packed text, and holds it to the result of the plain text."""
    extension, pack = BLOCKS[layout]
    result = millrace.run(*job, write(f"in.{suffix}.{extension}", pack(text)), "-v")
    assert result.stdout == millrace.run(*job, write(f"in.{suffix}", text)).stdout
    return result


def was_guessed_well(result):
    unpacks = starts(result, "unpack")
    return len(unpacks) >= 3 and max(unpacks) == 1 and len(starts(result, "map")) >= 3


CASES = [("csv", layout) for layout in BLOCKS] + [("fastq", "bzip2"), ("warc", "zstd")]
CASES += [(suffix, "bgzf") for suffix in ("txt", "fastq", "fasta", "warc")]


@pytest.mark.parametrize(("suffix", "layout"), CASES)
def test_each_range_has_a_task_and_the_records_are_those_of_the_plain_file(
    millrace, suffix, layout
):
    job = [*COPY, "--no-backups", *["--header"] * (suffix == "csv")]
    assert was_guessed_well(run_both(millrace, job, suffix, text_of(suffix), layout))


ODD_RECORDS = {
    "csv without quotes": lambda n: b"%d,%s\r\n" % (n, noise(n)),
    "csv with every field quoted": lambda n: b'"%d","","%s"\n' % (n, noise(n)),
    "csv with fields that end in line ends": lambda n: b'%d,"%s\n"\n' % (n, noise(n)),
    "fastq whose wrapped quality looks like a record": lambda n: (
        b"@%s\nACGT\nACGT\nACGT\nACGT\n+\n@III\nIIII\n+III\nIIII\n" % noise(n)
    ),
    "fastq with CRLF": lambda n: RECORDS["fastq"](n).replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("name", ODD_RECORDS)
def test_odd_records_do_not_mislead_a_guess(millrace, name):
    text = b"".join(map(ODD_RECORDS[name], range(7000)))
    job = [*COPY, "--no-backups", *["--no-header"] * name.startswith("csv")]
    assert was_guessed_well(run_both(millrace, job, name.split()[0], text))


def table_in_a_field(value):
    rows = [b"%s,%s\n" % (noise(n), value) for n in range(5000)]
    return b"k,v\n" + b"a,1\n" * 9000 + b'"' + b"".join(rows) + b'",2\n' + b"b,3\n" * 90000


@pytest.mark.parametrize(
    ("value", "options"), [(b"1", []), (b"x", []), (b"x", ["--skip-bad-records", 1])]
)
def test_rows_that_a_field_holds_are_neither_counted_nor_blamed(millrace, value, options):
    job = ["sum", "--header", "-r", 1, "-j", 8, "--attempts", 1, *SPLIT, *options]
    result = run_both(millrace, job, "csv", table_in_a_field(value))
    assert starts(result, "unpack")[0] == 2


def test_a_map_that_fails_within_a_field_before_its_start_is_checked_is_not_blamed(millrace, rng):
    """The first map cannot reach its end, since its mapper stops reading until one has failed."""
    mapper = """read -r row; case $row in *,x) touch failed; exit 1; esac
        until [ -e failed ]; do sleep 0.01; done; (echo "$row"; cat) | grep -c ',1$'"""

    def rows(count, value):
        return b"".join(b"%x,%s\n" % (rng.getrandbits(400), value) for _ in range(count))

    text = rows(25000, b"1") + b'"' + rows(15000, b"x") + b'",1\n' + rows(20000, b"1")
    job = ["--map", mapper, "--format", "csv", "--no-header", "-r", 0, "-j", 2, "--attempts", 1]
    result = millrace.run(*job, "--split-size", "4M", write("in.gz", BLOCKS["bgzf"][1](text)))
    assert sum(map(int, result.stdout.split())) == 45001


def test_rows_that_are_well_formed_both_ways_are_read_the_right_way(millrace):
    text = b"".join(b'%d,"\n%s\n"\n' % (n, noise(n)) for n in range(7000))
    assert run_both(millrace, [*COPY, "--no-header"], "csv", text).records("in") == 7000


def test_a_file_in_which_no_record_can_be_guessed_is_scanned(millrace):
    text = b"".join(b"%d,%s\r" % (n, noise(n)) for n in range(7000))
    assert len(starts(run_both(millrace, [*COPY, "--no-header"], "csv", text), "map")) >= 3


def test_short_members_that_a_long_one_follows_are_still_cut(millrace):
    text = text_of("txt")
    data = BLOCKS["bgzf"][1](text[:200000]) + gzip.compress(text[200000:], 1)
    result = millrace.run("grep", "-p", "pattern=.", *SPLIT, write("in.gz", data), "-v")
    assert (result.stdout == text, len(starts(result, "map")) >= 3) == (True, True)


@pytest.mark.parametrize("layout", ["bgzf", "xz"])
def test_a_malformed_row_is_named_by_its_line(millrace, layout):
    text = text_of("csv").replace(b'\n5000,"', b'\n5000,"a"b')
    job = ["uniq", *SPLIT, "--format", "csv", "--attempts", 1]
    place = re.search(r"in:\d+: .*", millrace.run(*job, write("in", text), status=1).stderr)[0]
    assert place in millrace.run(*job, write("in", BLOCKS[layout][1](text)), status=1).stderr


def test_a_resumed_job_keeps_its_guesses_and_its_maps(recovery):
    data = BLOCKS["xz"][1](text_of("csv"))
    job = ["uniq", write("in.csv.xz", data), "--header", *SPLIT, "-r", 2, "--no-backups"]
    clean, (all_maps, _) = recovery.resume(*job)
    shutil.rmtree("out")
    recovery.kill(*job, before=("map", 3))
    assert recovery.resume(*job) == (clean, (all_maps - 2, 2))


def test_launched_workers_search_a_file_on_the_web(millrace):
    text = text_of("fastq")
    write("site/in.fastq.gz", BLOCKS["bgzf"][1](text))
    workers = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]
    with WebServer("site") as web:
        job = ["dedup", "-r", 1, *SPLIT, "--no-backups"]
        result = millrace.run(*job, f"{web.url}/in.fastq.gz", *workers, "-v", "-o", "out")
    assert was_guessed_well(result)
    assert parts("out") == [millrace.run(*job, write("in.fastq", text)).stdout]
