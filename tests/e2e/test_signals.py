"""Ctrl-C, SIGTERM and a closed pipe. Job.wait checks that no process is left."""

import os
import signal
import subprocess

import pytest
from support.files import join_lines, numbered_lines, visible, write
from support.runner import TIME_LIMIT_S

MORE_THAN_A_PIPE_HOLDS = join_lines(numbered_lines(300_000))


def press_ctrl_c(job):
    """A terminal signals the whole foreground process group."""
    os.killpg(job.pid, signal.SIGINT)


def assert_ends_quietly(millrace, job, by):
    assert job.wait(status=-by).stderr == ""
    assert millrace.temp_files() == []


@pytest.mark.parametrize("phase", ["map", "reduce"])
@pytest.mark.parametrize("options", [[], ["--sequential"], ["--sorted", "-r", "2"]], ids=str)
def test_ctrl_c_ends_a_job_that_is_in_user_code(millrace, plugin, gate, phase, options):
    job = millrace.start(plugin("gated"), write("in", phase), *gate.args, *options)
    gate.wait(job, phase)
    press_ctrl_c(job)
    assert_ends_quietly(millrace, job, by=signal.SIGINT)


def test_sigint_to_the_coordinator_alone_ends_the_whole_job(millrace, plugin, gate):
    job = millrace.start(plugin("gated"), write("in", "map"), *gate.args)
    gate.wait(job, "map")
    os.kill(job.pid, signal.SIGINT)
    assert_ends_quietly(millrace, job, by=signal.SIGINT)


def test_ctrl_c_ends_a_job_that_is_reading_standard_input(millrace):
    job = millrace.start("wc", "-", stdin=subprocess.PIPE)
    job.process.stdin.write(MORE_THAN_A_PIPE_HOLDS)
    job.process.stdin.flush()
    press_ctrl_c(job)
    job.process.wait(TIME_LIMIT_S)  # Before Job.wait ends the input.
    assert_ends_quietly(millrace, job, by=signal.SIGINT)


def test_ctrl_c_ends_a_job_that_is_printing(millrace):
    job = millrace.start("sort", write("in", MORE_THAN_A_PIPE_HOLDS), stdout=subprocess.PIPE)
    assert job.read_line() == b"0000000\n"
    press_ctrl_c(job)
    job.process.wait(TIME_LIMIT_S)  # Before Job.wait drains the pipe.
    assert_ends_quietly(millrace, job, by=signal.SIGINT)


@pytest.mark.parametrize(
    "app", [["uniq"], ["sort"], ["grep", "-p", "pattern=."], ["uniq", "--sequential"]], ids=str
)
def test_a_closed_pipe_ends_the_job(millrace, app):
    job = millrace.start(*app, write("in", MORE_THAN_A_PIPE_HOLDS), stdout=subprocess.PIPE)
    assert job.read_line().startswith(b"0000000")
    job.process.stdout.close()
    assert_ends_quietly(millrace, job, by=signal.SIGPIPE)


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 75)]
)
def test_a_stopped_job_leaves_the_earlier_result(millrace, plugin, gate, sent, status):
    millrace.run("wc", write("in", "a\nreduce\n"), "-o", "out")
    earlier = visible("out")
    job = millrace.start(plugin("gated"), "in", *gate.args, "-r", "3", "-o", "out", "--overwrite")
    gate.wait(job, "reduce")
    os.kill(job.pid, sent)
    job.wait(status=status)
    assert visible("out") == earlier
