"""What a running job shows: bars on a terminal, lines in a log, and `status --watch`."""

import json
import os
import re
import shlex
import subprocess
import time

import pytest
from support.build import PROGRAM
from support.files import write
from support.runner import TIME_LIMIT_S
from support.terminal import ENDED, Terminal


@pytest.fixture
def held(plugin, gate):
    """A job whose first map is done, and whose second waits at the gate."""
    write("in/a", b"one\n" * 750)
    write("in/b", b"map\n" + b"two\n" * 249)
    return [plugin("gated"), "in", "--split-size", 3000, "-j", 1, *gate.args]


@pytest.fixture
def terminal(millrace, tmp_path):
    def start(*words, columns=80, before=""):
        command = shlex.join([str(word) for word in [PROGRAM, *words]])
        setting = f"unset NO_COLOR; trap : INT; TMPDIR={millrace.tmpdir} {before}"
        made = Terminal(tmp_path, f"{setting} {command}", columns)
        millrace.callback(made.close)
        return made

    return start


def test_bars_count_bytes_and_make_way_for_the_result(terminal, held, gate):
    screen = terminal("run", *held)
    maps, reduces, totals = screen.wait_for("75%")
    assert re.match(r"map +\[#+-+\] +75% of 3\.9 KiB", maps)
    assert "left" not in screen.wait_for("no estimate yet")[0]
    assert re.match(r"reduce \[-+\] +0%", reduces)
    assert "1 worker  0 retries  1 running" in totals
    gate.open()
    lines = screen.wait_for(ENDED)
    assert [line.split() for line in lines[:3]] == [["map", "1"], ["one", "750"], ["two", "249"]]
    assert "%" not in "".join(lines)
    assert re.search(rb"\x1b\[3\dm", screen.everything_sent())


def test_the_bars_and_the_status_show_unpacking(millrace, terminal):
    write("large", b"mill race\n" * 10_000)
    os.mkfifo("gate")
    decoder = f"cat {shlex.quote(os.path.abspath('gate'))} -"
    screen = terminal("run", "wc", "large", "--split-size", "32K", "--decode", decoder, "-o", "out")
    assert re.match(r"unpack \[-+\] +0%  0/1 tasks", screen.wait_for("unpack")[0])
    assert b"0 of 1 unpack task done" in millrace.run("out", verb="status").stdout
    write("gate", b"")
    assert "unpack" not in "".join(screen.wait_for(ENDED))


@pytest.mark.parametrize("columns", [16, 40])
def test_bars_fit_the_width_and_honour_no_color(terminal, held, gate, columns):
    screen = terminal("run", *held, "-o", "out", columns=columns, before="NO_COLOR=1")
    lines = screen.wait_for("75%")
    assert len(lines) == 3 and max(map(len, lines)) < columns
    gate.open()
    assert not re.search(rb"\x1b\[[\d;]*m", screen.everything_sent())


def test_the_summary_is_clean_after_enter(terminal, held, gate):
    screen = terminal("run", *held, "-o", "out")
    screen.wait_for("75%")
    screen.type("Enter")
    gate.open()
    [summary] = [line for line in screen.wait_for(ENDED) if "done in" in line]
    assert re.fullmatch(r"millrace: \w+: done in [\d.]+ s", summary)


def test_an_interrupt_leaves_no_bars(terminal, held):
    screen = terminal("run", *held, "-o", "out")
    screen.wait_for("75%")
    screen.type("C-c")
    shown = "".join(screen.wait_for(ENDED))
    assert "--resume" in shown and "%" not in shown


def test_a_log_gets_plain_lines_unless_it_is_quiet(millrace, held, gate):
    quiet = millrace.start(*held, "--quiet")
    gate.wait(quiet, "map")
    job = millrace.start(*held)
    deadline = time.monotonic() + TIME_LIMIT_S
    while not job.stderr().endswith("\n"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert re.fullmatch(r"millrace: .* s, 1 worker, 0 retries, .*; map 75% of .*\n", job.stderr())
    gate.open()
    assert "\x1b" not in job.wait().stderr
    assert quiet.wait().stderr == ""


def test_quiet_still_tells_of_skipped_records_and_errors(millrace):
    write("in", b"a\t1\nb\tx\n")
    assert "1 bad record" in millrace.run("sum", "in", "-q", "--skip-bad-records", 1).stderr
    assert "in:2" in millrace.run("sum", "in", "-q", status=1).stderr
    assert "either" in millrace.run("sum", "in", "-q", "-v", status=2).stderr


def test_verbose_gives_the_plan_and_each_attempt(millrace):
    write("in", b"a\n")
    mapper = "mkdir tried && exit 3; cat"
    lines = millrace.run("--map", mapper, "--reduce", "cat", "in", "-v").stderr
    assert "1 file of 2 B in 1 map and 1 reduce" in lines
    attempts = re.findall(r"(\w+ 0) on worker 1: (\w+)", lines)
    assert attempts == [("map 0", "failed"), ("map 0", "done"), ("reduce 0", "done")]


def test_watch_follows_a_job_from_another_terminal(millrace, terminal, held, gate):
    job = millrace.start(*held, "-o", "out")
    gate.wait(job, "map")
    screen = terminal("status", "out", "--watch")
    screen.wait_for("75%")
    gate.open()
    job.wait()
    lines = screen.wait_for(ENDED)
    assert lines[0].startswith("gated: done after") and "%" not in "".join(lines)


def test_watch_with_json_prints_a_line_each_time_until_the_job_dies(millrace, held, gate):
    job = millrace.start(*held, "-o", "out")
    gate.wait(job, "map")
    watcher = millrace.start("out", "--watch", "--json", verb="status", stdout=subprocess.PIPE)
    while (status := json.loads(watcher.read_line()))["phases"]["map"]["done"] == 0:
        pass
    assert [(each["phase"], each["input"]) for each in status["running"]] == [("map", "in/b")]
    assert [status["phases"]["map"][f"bytes_{n}"] for n in ("done", "expected")] == [3000, 4000]
    job.kill()
    assert json.loads(watcher.process.stdout.readlines()[-1])["state"] == "interrupted"
    watcher.wait()
