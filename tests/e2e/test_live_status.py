"""The status of a running job is true: its progress, its estimate, its advice and its skips."""

import gzip
import json
import re

import pytest
from support.cluster import wait_until
from support.files import write

LINES = b"".join(b"%09d\n" % n for n in range(10_000))


def hold(gate):
    """A shell command that waits at the gate."""
    return f'{{ echo "held $$" >{gate.folder}/events; read -rn 1; }} <{gate.folder}/passes'


def status_of(millrace):
    return json.loads(millrace.run("out", "--json", verb="status").stdout)


def status_when(millrace, job, condition):
    return wait_until(job, lambda: condition(status := status_of(millrace)) and status)


def has_run_for(ms):
    return lambda status: any(a["end"] - a.get("start", 0) > ms for a in status.get("running", []))


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_only_what_a_command_has_worked_through_is_done(millrace, gate, phase):
    take = "dd bs=20000 count=1 iflag=fullblock status=none"
    command = f"{take}; sleep 0.7; {take}; {hold(gate)}; cat"
    job = millrace.start(f"--{phase}", command, write("in", LINES), "-r", 1, "-o", "out")
    gate.wait(job, "held")
    status_when(millrace, job, lambda status: status["phases"][phase]["bytes_done"])
    job.kill()
    figures = status_of(millrace)["phases"][phase]
    assert 0.15 < figures["bytes_done"] / figures["bytes_expected"] < 0.25


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_command_that_reads_everything_first_gives_no_estimate(millrace, gate, phase):
    command = f"cat >/dev/null; {hold(gate)}"
    job = millrace.start(f"--{phase}", command, write("in", LINES * 9), "-j", 1, "-o", "out")
    gate.wait(job, "held")
    status = status_when(
        millrace, job, lambda s: has_run_for(1200)(s) and not s["phases"][phase]["bytes_done"]
    )
    assert status["seconds_left"] is None


def test_a_chain_tells_its_whole_progress_and_the_step_of_a_hot_key(millrace, gate):
    write("in", LINES + b"".join(b"zebra\x1b\t%d\n" % n for n in range(30_000)))
    second = ["--reduce", f"{hold(gate)}; wc -l", "-r", 1]
    job = millrace.start("--map", "cat", "in", "-r", 0, "--then", *second, "-o", "out")
    gate.wait(job, "held")
    advice = r'step 2, .*: hot key "zebra\\x1b" has about [678]\d% of the 40000 .*\n.*combiner'
    wait_until(job, lambda: re.search(advice, job.stderr()))
    assert status_of(millrace)["chain"]["share_done"] == 0.75
    text = millrace.run("out", verb="status").stdout.decode()
    assert "75% of the whole job" in text and 'in step 2:\nhot key "zebra' in text
    gate.open()
    assert job.wait().stderr.count("hot key") == 2  # As it happened, and in the summary.
    assert status_of(millrace)["chain"]["share_done"] == 1


def test_a_slow_map_is_named_as_it_runs_and_spoils_the_estimate(millrace, gate):
    write("in/fast", LINES)
    write("in/slow", b"slow\n" * 20_000)
    mapper = f"if [[ $(cat) == slow* ]]; then {hold(gate)}; fi"
    options = ["--split-size", 100_000, "-j", 2, "--no-backups"]
    job = millrace.start("--map", mapper, "in", *options, "-o", "out")
    gate.wait(job, "held")
    advice = r'map 1 is slow: .* of "in/slow", where others took .*\n.*--split-size'
    wait_until(job, lambda: re.search(advice, job.stderr()))
    status = status_of(millrace)
    assert status["phases"]["map"]["advice"]["task"] == 1
    assert status["seconds_left"] is None


def test_the_status_names_the_files_that_any_step_skipped(millrace):
    write("in/good", b"mill\n")
    write("in/torn.gz", gzip.compress(LINES)[:-99])
    millrace.run("wc", "in", "--skip-bad-files", "--then", "sum", "-o", "out")
    text = millrace.run("out", verb="status").stdout.decode()
    assert re.search(r"skipped 1 bad file\n  .*in/torn.gz", text)
    maps = status_of(millrace)["chain"]["earlier_rounds"][0]["phases"]["map"]
    assert (maps["skipped_files"], maps["bad_files"][0]["file"]) == (1, "in/torn.gz")
