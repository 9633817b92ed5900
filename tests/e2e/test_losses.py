"""Nothing is skipped that need not be or may not be, and skipping and counting stay cheap."""

import errno
import json
import shutil
import sys
from pathlib import Path

import pytest
from support.build import SANITIZED
from support.files import parts, skipped, visible, write

SKIP = ["-o", "out", "--skip-bad-records"]
PEAK_KIB = """import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
open("peak", "w").write(str(usage.ru_maxrss))
sys.exit(status != 0)"""
PICKY = "awk '/^bad/ { exit 3 } 1'"


@pytest.fixture
def picky(plugin):
    return plugin("picky", INPUT="MR_INPUT_LINES")


def lines(count, bad, word="bad-map"):
    return "".join(f"{word}{n:05}\n" if n in bad else f"{n}\n" for n in range(1, count + 1))


def attempts(millrace, phase="map"):
    status = json.loads(millrace.run("out", "--json", verb="status").stdout)
    return status["phases"][phase]["attempts"]


@pytest.mark.parametrize("phase", ["map", "reduce"])
@pytest.mark.parametrize(
    ("how", "number"),
    [
        ("fail", errno.ENOSPC),
        ("return", errno.EIO),
        ("exit", errno.EDQUOT),
        ("abort", errno.ENOMEM),
        ("kill", 0),
    ],
)
def test_an_app_skips_nothing_for_a_fault_of_the_machine(millrace, picky, phase, how, number):
    write("in", lines(5, [3], f"bad-{phase}"))
    fault = ["-p", f"how={how}", "-p", f"errno={number}", "-p", "when=first"]
    message = millrace.run(picky, "in", *fault, *SKIP, 5, "--attempts", 2, status=1).message
    assert "the machine's disks or memory" in message
    assert not visible("out")


@pytest.mark.parametrize(
    "fault", ["echo x >/dev/full", "kill -KILL $$", "{ echo MemoryError >&2; exit 1; }"]
)
@pytest.mark.parametrize("options", [[], ["--format", "files"]], ids=str)
def test_a_command_skips_nothing_for_a_fault_of_the_machine(millrace, fault, options):
    job = ["--map", f"if grep bad >/dev/null; then {fault}; fi", write("in", lines(5, [3]))]
    message = millrace.run(*job, *options, *SKIP, 5, "--attempts", 1, status=1).message
    assert "the machine's disks or memory" in message


def test_a_decoder_with_a_full_disk_makes_no_bad_file(millrace):
    job = ["uniq", write("in", "a\n"), "--decode", "cat >/dev/full", "--skip-bad-files"]
    assert "No space left" in millrace.run(*job, "--attempts", 1, status=1).message


@pytest.mark.parametrize("code", [["sum"], ["--map", "! grep space >&2"]], ids=str)
def test_a_record_that_only_tells_of_a_full_disk_is_skipped(millrace, code):
    millrace.run(*code, write("in", "a\t1\nb\tNo space left on device\n"), *SKIP, 1)
    assert [place for place, *_ in skipped()] == ["in:2"]


@pytest.mark.parametrize("later", [[], ["--then", "sort"]], ids=str)
def test_earlier_skips_count_against_this_runs_limit(millrace, later):
    job = ["sum", write("in", "a\t1\nb\tx\nc\t2\nd\tx\n"), "--split-size", 8, *later, *SKIP]
    millrace.run(*job, 2)
    assert "every task is done" in millrace.run(*job, 2, "--resume").stderr
    for limit in [1, 0]:
        assert "--skip-bad-records" in millrace.run(*job, limit, "--resume", status=1).stderr
    millrace.run(*job, 2, "--resume")
    assert [place for place, *_ in skipped()] == ["in:2", "in:4"]


def test_a_file_that_was_skipped_needs_this_runs_leave(millrace):
    job = ["uniq", write("a", "a\n"), write("b.gz", b"\x1f\x8b\x08\x00cut"), "-o", "out"]
    millrace.run(*job, "--skip-bad-files")
    assert "--skip-bad-files" in millrace.run(*job, "--resume", status=1).stderr


def test_a_lost_list_of_skips_is_made_again(millrace):
    job = ["sum", write("in", "a\t1\nb\tx\n"), *SKIP, 1]
    millrace.run(*job)
    shutil.rmtree("out/.millrace/skips")
    millrace.run(*job, "--resume")
    assert [place for place, *_ in skipped()] == ["in:2"]


@pytest.mark.parametrize(
    ("app", "row"),
    [
        (["sum"], "k\t{}"),
        (["top"], "k\t{}"),
        (["sort", "-p", "key=2", "-p", "numeric=yes"], "k\t{}"),
        (["group", "-p", "key=k", "-p", "show=sum(v)"], '{{"k": 1, "v": "{}"}}'),
    ],
    ids=["sum", "top", "sort", "group"],
)
def test_a_builtin_skips_with_no_new_attempt(millrace, app, row):
    bad = [2, 3, 700, 701, 1500]
    name = "in.jsonl" if "{{" in row else "in"
    write(name, "".join(row.format(n) + "\n" for n in range(1, 1501) if n not in bad))
    expected = millrace.run(*app, name).stdout
    write(name, "".join(row.format("x" if n in bad else n) + "\n" for n in range(1, 1501)))
    result = millrace.run(*app, name, "-r", 1, *SKIP, 5)
    assert (b"".join(parts("out")), result.records("in")) == (expected, 1500)
    assert [place for place, *_ in skipped()] == [f"{name}:{n}" for n in bad]
    assert attempts(millrace) == 1


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has memory of its own")
def test_the_most_skips_take_little_memory(millrace):
    write("in", "".join(f"key{n}\tnot a number {n}\n" for n in range(100_000)))
    peak = [sys.executable, "-S", "-c", PEAK_KIB]
    millrace.run("sum", "in", *SKIP, 100_000, "--memory", "32M", "--sequential", under=peak)
    assert int(Path("peak").read_text()) < 32 * 1024
    assert [record for *_, record in skipped()] == Path("in").read_text().splitlines()


@pytest.mark.parametrize("how", ["segv", "exit", "fail"])
@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_many_crashing_records_take_a_few_passes(millrace, picky, phase, how):
    bad = [*range(10, 600, 10), 591, 592, 600]
    write("in", lines(600, bad, f"bad-{phase}"))
    job = [picky, "in", "-p", f"how={how}", "-p", "tally=tally", "-r", 1]
    millrace.run(*job, *SKIP, len(bad))
    assert b"".join(parts("out")).count(b"\n") == 600 - len(bad)
    assert [record for *_, record in skipped()] == [f"bad-{phase}{n:05}" for n in bad]
    assert attempts(millrace, phase) == 6
    assert Path("tally").stat().st_size < 4 * 600
    assert "not enough" in millrace.run(*job, *SKIP, len(bad) - 1, "--overwrite", status=1).stderr


def test_a_command_reads_little_for_each_further_bad_record(millrace):
    bad = range(50, 1001, 50)
    write("in", lines(1000, bad))
    millrace.run("--map", f"tee -a seen | {PICKY}", "in", "-r", 0, *SKIP, 100)
    assert [place for place, *_ in skipped()] == [f"in:{n}" for n in bad]
    assert Path("seen").read_text().count("\n") < 7 * 1000


def test_the_search_has_a_time_limit_of_its_own(millrace):
    write("in", lines(16, [11]))
    millrace.run("--map", f"sleep .4; {PICKY}", "in", "-r", 0, "--task-timeout", 2, *SKIP, 1)
    assert [place for place, *_ in skipped()] == ["in:11"]


def test_orphans_are_reaped_as_they_end(millrace):
    zombies = "grep -ls ') Z '$PPID' ' /proc/[0-9]*/stat"
    mapper = f"for i in $(seq 50); do (true &); done; while [[ $({zombies}) ]]; do :; done; cat"
    job = ["--map", mapper, write("in", "a\n"), "--task-timeout", 20, "--attempts", 1]
    assert millrace.run(*job).stdout == b"a\n"


@pytest.mark.parametrize("split_size", ["1M", 20])
def test_a_counter_is_exact_or_fails_the_job(millrace, split_size):
    most = 2**63 - 1
    job = ["--map", "sed s/^/reporter:counter:g,n,/ >&2", "in", "--split-size", split_size]
    write("in", f"{most}\n{most}\n-{most}\n")
    assert f"n={most}\n" in millrace.run(*job).stderr
    write("in", f"{most}\n1\n")
    assert "does not fit in 64 bits" in millrace.run(*job, status=1).message
