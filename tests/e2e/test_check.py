"""`millrace check`: its report, each mistake that it finds, and the sound jobs that it passes."""

import gzip
import os
import re
import signal
from pathlib import Path

import pytest
from support.build import PROGRAM, ROOT
from support.files import visible, write
from support.runner import Job

PAIRS = """awk '{for (i = 1; i <= NF; i++) print $i "\\t1"}'"""
BY_KEY = """awk -F'\\t' 'NR > 1 && $1 != k {print k "\\t" %s; s = n = 0} {k = $1; s += $2; n++}"""
SUM = BY_KEY % "s" + """ END {if (NR) print k "\\t" s}'"""
MEAN = BY_KEY % "s / n" + """ END {if (NR) print k "\\t" s / n}'"""


@pytest.fixture(autouse=True)
def inputs():
    write("words", "".join(f"w{n % 7} x{n % 11} y{n * n % 13}\n" for n in range(300)))
    write("numbers", "".join(f"k{n % 7}\t{n * n % 101}\n" for n in range(300)))


@pytest.fixture
def check(millrace):
    def run(*args, status=0, **options):
        report = millrace.run(*args, verb="check", status=status, **options).stdout.decode()
        assert millrace.temp_files() == []
        assert report.endswith("no mistakes found\n") == (status == 0)
        return report

    return run


def warnings(report):
    return re.findall(r"^warning: (.*)", report, re.MULTILINE)


def size(pattern, report):
    number, unit = re.search(pattern.replace("SIZE", r"([\d.]+) (\w+)"), report).groups()
    return float(number) * 1024 ** ["B", "KiB", "MiB", "GiB", "TiB"].index(unit)


def test_it_shows_each_phase_and_leaves_the_output_alone(millrace, check):
    job = ["--map", PAIRS, "--combine", SUM, "--reduce", SUM, "words"]
    report = check(*job, "-o", "new")
    assert re.search(r"map in +300 records.*\n +w0 x0 y0\n", report)
    assert re.search(r"map out +900 records.*\n +w0\\t1\n +x0\\t1\n", report)
    assert re.search(r"reduce out +25 records.*\n +w0\\t43\n", report)
    assert not Path("new").exists()
    write("old/part-00000", "kept\n")
    check("wc", "words", "-o", "old", "--overwrite")
    assert os.listdir("old") == ["part-00000"]
    assert visible("old") == {"part-00000": b"kept\n"}


MISTAKES = {
    "the mapper is not deterministic": ["--map", 'sed "s/$/\t$$/"', "words"],
    "the reducer is not deterministic": ["--reduce", 'sed "s/$/\t$$/"', "numbers"],
    "the combiner changes the result": ["--combine", MEAN, "--reduce", MEAN, "numbers"],
    "the reducer drops its last key": ["--reduce", BY_KEY % "s" + "'", "numbers"],
    "the reducer breaks on empty input": ["--reduce", "awk '1; END {exit !NR}'", "numbers"],
    'the reducer breaks on empty input\n    it prints "\\t"': [
        *["--reduce", SUM.replace("if (NR) ", ""), "numbers"]
    ],
    "the mapper's output has no tab": ["--map", "awk '{print $1, 1}'", "--reduce", SUM, "words"],
    'a hot key holds most of the data: "k" has 257 of 300': [
        *["--map", "sed 's/^k[1-6]/k/'", "--reduce", SUM, "numbers"]
    ],
    "the job fails on the sample\n    words:4: the map command": [
        *["--map", "awk '/w3 x3 y9/ {exit 3}'", "words"]
    ],
    "the job fails on the sample\n    a task was ended": [
        *["--map", "sleep 60", "words", "--task-timeout", 0.05]
    ],
}


@pytest.mark.parametrize("finding", MISTAKES)
def test_a_mistake_is_found_and_nothing_else(check, finding):
    report = check(*MISTAKES[finding], status=1)
    assert f"warning: {finding}" in report
    assert len(warnings(report)) == 1


def test_a_missing_tab_is_named_when_it_fails_the_reducer(check):
    strict = "awk -F'\\t' 'NF != 2 {exit 3}'"
    report = check("--map", "cat", "--reduce", strict, "words", status=1)
    cause, failure = warnings(report)
    assert "no tab" in cause
    assert failure == "the job fails on the sample"


def test_a_map_only_job_must_keep_its_order(check):
    assert "not deterministic" in check("--map", "shuf", "-r", 0, "words", status=1)


C_JOB = """#include <millrace.h>
#include <stdlib.h>
static int map(mr_task *task, mr_bytes line) {
    if (line.size == 0) abort();
    return mr_emit(task, (mr_bytes){line.data, 2}, line);
}
static int count(mr_task *task, mr_bytes key, mr_values *values) {
    size_t n = 0;
    for (mr_bytes value; mr_values_next(values, &value);) n++;
    return mr_emit(task, key, mr_str(n > 9 ? "many" : "few"));
}
MR_APP(.name = "count", .map = map, .combine = count, .reduce = count);
"""


def test_an_app_in_c_is_tried_likewise_and_may_crash(check):
    write("job.c", C_JOB)
    assert warnings(check("job.c", "words", status=1)) == ["the combiner changes the result"]
    report = check("job.c", write("gap", "ab\n\ncd\n"), status=1)
    assert "gap:2: it was killed by SIGABRT" in report
    assert "skipped     1 bad record" in check("job.c", "gap", "--skip-bad-records", 1)


def test_what_the_job_may_skip_is_no_finding(check):
    job = ["--map", "awk '/w3 x3 y9/ {exit 3} 1'", write("few", "a\nw3 x3 y9\nb\n")]
    assert "skipped     1 bad record" in check(*job, "--skip-bad-records", 1)
    write("cut.gz", gzip.compress(Path("words").read_bytes())[:-20])
    assert "cut.gz" in check("wc", "words", "cut.gz", status=1)
    check("wc", "words", "cut.gz", "--skip-bad-files")


@pytest.mark.parametrize(
    "job",
    [
        "wc words",
        "index words",
        "grep words -p pattern=w1",
        "sort words",
        "sum numbers",
        "uniq words",
        "top numbers -p n=200",
        "join numbers numbers",
        "dedup words",
        "shuffle words -p seed=1",
        "wc /dev/null",
        ["--map", "cat", "--reduce", "uniq -c", "words"],
        ["--map", "tr ' ' '\\n' | shuf", "--reduce", "wc -l", "words"],
        ["--map", "sed 's/^k./k/'", "--fold", "sum", "numbers"],
        ["--reduce", "awk '$1 == \"k3\"'", "numbers"],
    ],
    ids=str,
)
def test_a_sound_job_draws_no_warning(check, job):
    check(*job.split() if isinstance(job, str) else job)


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("examples/*/job.sh")), ids=lambda s: s.parent.name
)
def test_no_example_draws_a_warning(millrace, script):
    env = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.defpath}", "TMPDIR": str(millrace.tmpdir)}
    (sample,) = script.parent.glob("sample.*")
    with open(os.devnull) as nothing:
        job = Job([str(script), "check", str(sample)], env, nothing, None, ())
    millrace.callback(job.close)
    assert job.wait().stdout.endswith(b"no mistakes found\n")


def test_each_step_of_a_chain_reads_the_one_before_and_repeats_once(check):
    double = "sed 's/^/+/'; echo reporter:counter:job,left,1 >&2"
    steps = ["--then", "--map", double, "--until", "left"]
    steps += ["--then", "--map", 'sed "s/^/$MILLRACE_PARAM_left/"', "--pass", "left", "-r", 0]
    report = check("sum", "numbers", *steps)
    assert "for each round" in report
    assert re.search(r"step 3, .*map out +7 records[^\n]*\n +3\+k0\\t", report, re.DOTALL)


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
def test_a_file_that_cannot_be_cut_is_sampled_from_its_start(check, name):
    rows = "title\nname,note\n" + "".join(f'n{n},"two\nlines"\n' for n in range(100_000))
    write(name, gzip.compress(rows.encode(), 1) if name.endswith("gz") else rows)
    report = check("sort", name, "--format", "csv", "--header", "--skip-rows", 1, "-p", "key=name")
    assert size("sample +SIZE", report) < len(rows) / 2
    assert size("SIZE of output", report) == pytest.approx(len(rows), rel=0.25)


def test_a_huge_input_is_sampled_and_held_against_the_disk(check):
    disk = os.statvfs(".")
    total = (disk.f_blocks * disk.f_frsize >> 20) * 2 << 20
    with open("huge", "wb") as file:
        file.truncate(total)
    report = check("sort", "huge", "--format", "fixed:4096", "-r", 1, "-o", "out/sorted", status=1)
    assert warnings(report) == ["the job may not fit on the disk of out/sorted"]
    assert size("SIZE of output", report) == pytest.approx(total, rel=0.1)
    assert size("SIZE of scratch", report) == pytest.approx(total, rel=0.1)


def test_output_that_folds_is_not_scaled_with_the_input(check):
    write("long", Path("words").read_text() * 2000)
    assert size("SIZE of output", check("wc", "long")) < 100


def test_wrong_usage_is_refused_as_by_run(millrace):
    result = millrace.run("wc", "words", "--then", "tpo", verb="check", status=2)
    assert "top" in result.message
    assert millrace.temp_files() == []


def test_an_interrupt_removes_the_folder(millrace):
    os.mkfifo("started")
    job = millrace.start("--map", "echo > started; sleep 60", "words", verb="check")
    Path("started").read_text()
    job.process.send_signal(signal.SIGINT)
    job.wait(-signal.SIGINT)
    assert millrace.temp_files() == []
