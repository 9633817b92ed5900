"""Records that an app fails on: how they are named, and --skip-bad-records."""

import re
import signal
from pathlib import Path

import pytest
from support import answers
from support.cluster import Cluster
from support.files import join_lines, numbered_lines, skipped, sorted_lines, visible, write

REASONS = {"segv": "SIGSEGV", "exit": "exited with status 3", "fail": "cannot digest this"}
HOWS = pytest.mark.parametrize("how", REASONS)
LINE_READERS = pytest.mark.parametrize("records", ["LINES", "CHUNKS"])
GOOD = numbered_lines(100)


@pytest.fixture
def picky(plugin):
    """The arguments for an app that reads such records, and goes wrong in that way."""

    def arguments(records="LINES", how="fail"):
        return [plugin("picky", INPUT=f"MR_INPUT_{records}"), "-p", f"how={how}"]

    return arguments


def write_input(bad):
    """Writes the good lines, with each of `bad` inserted at its line number."""
    lines = list(GOOD)
    for number, line in sorted(bad.items()):
        lines.insert(number - 1, line.encode())
    return write("in", join_lines(lines))


def check_only_good_lines_count(result):
    assert sorted_lines("out") == answers.counts(GOOD).splitlines()
    assert result.counters == {"lines": 100, "keys": 100}


@HOWS
@LINE_READERS
def test_a_bad_line_fails_the_job_and_is_named(millrace, picky, records, how):
    inputs = [write("first", "a\nb\n"), write_input({77: "bad-map"})]
    options = ["-o", "out", "--split-size", 300, "--attempts", 2]
    message = millrace.run(*picky(records, how), *inputs, *options, status=1).message
    assert re.search(rf"\bin:77: .*{REASONS[how]}", message)
    assert "--skip-bad-records" in message
    assert visible("out") == {}
    assert not Path("out/.millrace/skipped.tsv").exists()


@LINE_READERS
def test_a_bad_line_is_named_among_packed_files(millrace, picky, records):
    for number in range(20):
        write(f"in/{number:02}", "a\r\n\nbad-map" if number == 13 else "a\nb\n")
    assert "in/13:3: " in millrace.run(*picky(records, "segv"), "in", status=1).message


def test_a_chunk_that_gets_one_attempt_is_named_by_its_first_line(millrace, picky):
    write_input({77: "bad-map"})
    result = millrace.run(*picky("CHUNKS"), "in", "--attempts", 1, status=1)
    assert "in:1 or a later line: " in result.message


@HOWS
def test_a_bad_whole_file_is_named(millrace, picky, how):
    for number in range(5):
        write(f"in/{number}", "a\nbad-map\n" if number == 3 else "a\n")
    message = millrace.run(*picky("FILES", how), "in", "--attempts", 1, status=1).message
    assert re.search(rf"\bin/3: .*{REASONS[how]}", message)


@HOWS
def test_a_bad_key_is_named(millrace, picky, how):
    write_input({77: "bad-reduce-me"})
    message = millrace.run(*picky(how=how), "in", "-r", 3, "--attempts", 1, status=1).message
    assert re.search(rf"key .bad-reduce-me.: .*{REASONS[how]}", message)


@pytest.mark.parametrize(
    ("how", "status", "reason"),
    [("abort", -signal.SIGABRT, "SIGABRT"), ("fail", 1, REASONS["fail"]), ("exit", 1, "exit")],
)
def test_sequential_names_a_bad_line_too(millrace, picky, how, status, reason):
    write_input({77: "bad-map"})
    result = millrace.run(*picky(how=how), "in", "--sequential", "-o", "out", status=status)
    assert re.search(rf"\bin:77: .*{reason}", result.message)


@HOWS
@LINE_READERS
@pytest.mark.parametrize("when", ["first", "last"])
def test_skipped_lines_are_saved_and_leave_no_trace(millrace, picky, records, how, when):
    bad = {1: "bad-map a", 2: "bad-map\tb", 50: "bad-map c", 104: "bad-map d"}
    options = ["-p", f"when={when}", "-o", "out", "--split-size", 500, "--skip-bad-records", 4]
    result = millrace.run(*picky(records, how), write_input(bad), *options)
    check_only_good_lines_count(result)
    assert "skipped: 4 bad records, saved in out/.millrace/skipped.tsv" in result.stderr
    assert [(place, line) for place, _, line in skipped()] == [
        (f"in:{number}", line) for number, line in bad.items()
    ]
    assert all(REASONS[how] in reason for _, reason, _ in skipped())


@HOWS
def test_a_skipped_whole_file_leaves_no_trace(millrace, picky, how):
    write("in/a", join_lines(GOOD[:50]))
    write("in/b", "emitted\nbad-map\n")
    write("in/c", join_lines(GOOD[50:]))
    result = millrace.run(*picky("FILES", how), "in", "-o", "out", "--skip-bad-records", 1)
    check_only_good_lines_count(result)
    assert [place for place, _, _ in skipped()] == ["in/b"]


@HOWS
def test_skipped_keys_are_saved_and_leave_no_trace(millrace, picky, how):
    bad = {number: f"bad-reduce-{number}" for number in range(1, 7)}
    options = ["-o", "out", "-r", 2, "--skip-bad-records", 6]
    result = millrace.run(*picky(how=how), write_input(bad), *options)
    assert sorted_lines("out") == answers.counts(GOOD).splitlines()
    assert result.counters == {"lines": 106, "keys": 100}
    assert sorted(key for _, _, key in skipped()) == list(bad.values())


def test_a_skipped_line_leaves_no_trace_in_a_map_only_job(millrace, picky):
    write_input({50: "bad-map"})
    result = millrace.run(*picky(), "in", "-r", 0, "--skip-bad-records", 1)
    assert result.stdout == join_lines(GOOD)
    [[place, _, line]] = skipped(re.search(r"saved in (.*)", result.stderr)[1])
    assert (place, line) == ("in:50", "bad-map")


@pytest.mark.parametrize(("how", "when"), [("segv", "last"), ("fail", "last"), ("fail", "first")])
@pytest.mark.parametrize("split_size", [100, 10_000], ids=["several-tasks", "one-task"])
def test_the_limit_holds_for_the_whole_job(millrace, picky, how, when, split_size):
    write_input({10: "bad-map", 50: "bad-map", 90: "bad-map"})
    options = ["-p", f"when={when}", "-j", 4, "--split-size", split_size, "--skip-bad-records", 2]
    result = millrace.run(*picky(how=how), "in", "-o", "out", *options, status=1)
    assert re.search(r"\bin:[159]0: ", result.message)
    assert "--skip-bad-records 2" in result.message
    assert visible("out") == {}


def test_lines_and_keys_share_the_limit(millrace, picky):
    job = [*picky(), write_input({10: "bad-map", 20: "bad-reduce"}), "-o", "out"]
    assert "bad-reduce" in millrace.run(*job, "--skip-bad-records", 1, status=1).message
    assert "skipped: 2 " in millrace.run(*job, "--skip-bad-records", 2, "--resume").stderr
    assert [record for _, _, record in skipped()] == ["bad-map", "bad-reduce"]
    phases = Cluster(millrace).status()["phases"]
    assert [phase["skipped"] for phase in phases.values()] == [1, 1]


def test_a_resumed_job_still_reports_what_was_skipped_before(millrace, picky):
    job = [*picky(), write_input({10: "bad-map"}), "-o", "out", "--skip-bad-records", 1]
    millrace.run(*job)
    assert "skipped: 1 bad record" in millrace.run(*job, "--resume").stderr
    assert [place for place, _, _ in skipped()] == ["in:10"]


@pytest.mark.parametrize("phase", ["map", "reduce"])
@pytest.mark.parametrize("how", ["kill", "fail"])
def test_a_record_that_fails_only_once_is_not_skipped(millrace, plugin, phase, how):
    faults = ["-p", f"how={how}", "-p", "tries=tries", "-p", "times=1"]
    write("in", f"bad-{phase}\n")
    result = millrace.run(plugin("faulty"), "in", *faults, "--skip-bad-records", 5)
    assert result.stdout.decode() == f"bad-{phase}\t1\n"
    assert "skipped" not in result.stderr


def test_a_run_that_skips_nothing_removes_the_earlier_list(millrace, picky):
    options = ["-o", "out", "--overwrite", "--skip-bad-records", 1]
    millrace.run(*picky(), write_input({10: "bad-map"}), *options)
    millrace.run(*picky(), write_input({}), *options)
    assert not Path("out/.millrace/skipped.tsv").exists()


def test_records_are_skipped_on_separate_workers(millrace, picky):
    cluster = Cluster(millrace)
    write_input({10: "bad-map", 11: "bad-map", 90: "bad-map"})
    job = cluster.coordinator(*picky(how="segv"), "in", "--skip-bad-records", 3)
    cluster.worker()
    cluster.worker()
    check_only_good_lines_count(job.wait())
    assert [place for place, _, _ in skipped()] == ["in:10", "in:11", "in:90"]
