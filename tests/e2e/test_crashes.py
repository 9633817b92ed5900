"""The process tree, and what happens when a process in it dies."""

import os
import re
import signal
from pathlib import Path

import pytest
from support import answers
from support.files import join_lines, numbered_lines, sorted_lines, visible, write

PHASES = pytest.mark.parametrize("phase", ["map", "reduce"])


def write_lines_around(special):
    lines = [*numbered_lines(50), special.encode(), *numbered_lines(50)]
    write("in", join_lines(lines))
    return lines


def test_slots_are_executors_under_one_worker_and_run_at_once(millrace, plugin, gate):
    write("in", "map\n" * 3)
    job = millrace.start(plugin("gated"), "in", *gate.args, "-j", "3", "--split-size", "4")
    executors = {gate.wait(job, "map") for _ in range(3)}
    tree = job.descendants()
    [worker] = {tree[pid].parent for pid in executors}
    assert len(executors) == 3
    assert tree[worker].parent == job.pid
    assert all(tree[pid].group == pid for pid in executors)
    gate.open()
    assert job.wait().stdout == b"map\t3\n"


def test_an_executor_serves_one_task_after_another(millrace, plugin, gate):
    write("in", "map\nmap\nreduce\n")
    job = millrace.start(plugin("gated"), "in", *gate.args, "-j", "1", "--split-size", "4")
    pids = set()
    for event in ["map", "map", "reduce"]:
        pids.add(gate.wait(job, event))
        gate.let_one_through()
    job.wait()
    assert len(pids) == 1


@PHASES
def test_sequential_runs_user_code_in_the_one_process(millrace, plugin, gate, phase):
    job = millrace.start(plugin("gated"), write("in", phase), *gate.args, "--sequential")
    assert gate.wait(job, phase) == job.pid
    assert job.descendants() == {}
    gate.open()
    assert job.wait().stdout.decode() == f"{phase}\t1\n"


@PHASES
@pytest.mark.parametrize("victim", ["executor", "worker"])
def test_a_killed_process_is_replaced_and_records_count_once(millrace, plugin, gate, victim, phase):
    lines = write_lines_around(phase)
    job = millrace.start(plugin("gated"), "in", *gate.args, "-j", 2, "-r", 3, "--split-size", 200)
    executor = gate.wait(job, phase)
    os.kill(
        executor if victim == "executor" else job.descendants()[executor].parent, signal.SIGKILL
    )
    assert gate.wait(job, phase) != executor
    gate.open()
    result = job.wait()
    assert result.stdout == answers.counts(lines)
    assert result.counters == {"lines": 101, "keys": 51}
    assert (result.records("in"), result.records("out")) == (101, 51)
    assert millrace.temp_files() == []


@PHASES
@pytest.mark.parametrize("how", ["abort", "exit"])
def test_a_task_that_crashes_may_succeed_on_its_last_attempt(millrace, plugin, phase, how):
    lines = write_lines_around(f"bad-{phase}")
    faults = ["-p", f"how={how}", "-p", "tries=tries", "-p", "times=3"]
    result = millrace.run(plugin("faulty"), "in", *faults, "--split-size", "200")
    assert Path("tries").stat().st_size == 4
    assert result.stdout == answers.counts(lines)
    assert result.counters == {"lines": 101, "keys": 51}


@PHASES
@pytest.mark.parametrize(
    ("options", "tries"), [([], 4), (["--attempts", 1], 1), (["--attempts", 6], 6)]
)
def test_a_task_that_always_crashes_gets_only_its_attempts(millrace, plugin, phase, options, tries):
    write_lines_around(f"bad-{phase}")
    faults = ["-p", "how=kill", "-p", "tries=tries"]
    result = millrace.run(plugin("faulty"), "in", *faults, *options, "-o", "out", status=1)
    assert Path("tries").stat().st_size == tries
    assert re.search(r"KILL|[Kk]illed|signal 9", result.stderr)
    assert phase in result.stderr
    assert visible("out") == {}


def test_a_crash_in_map_names_the_input(millrace, plugin):
    write("poison.txt", "bad-map\n")
    result = millrace.run(plugin("faulty"), "poison.txt", "-p", "how=abort", status=1)
    assert "poison.txt" in result.stderr


def test_a_failed_job_does_not_wait_for_its_other_tasks(millrace, plugin, gate):
    write("in", "map\nmap\n")
    options = ["-j", 2, "--split-size", 4, "--attempts", 1]
    job = millrace.start(plugin("gated"), "in", *gate.args, *options)
    executors = [gate.wait(job, "map") for _ in range(2)]
    os.kill(executors[0], signal.SIGKILL)
    assert job.wait(status=1).stdout == b""


def test_a_killed_coordinator_leaves_no_process_result_or_lock(millrace, plugin, gate):
    job = millrace.start(plugin("gated"), write("in", "reduce\n"), *gate.args, "-o", "out")
    gate.wait(job, "reduce")
    os.kill(job.pid, signal.SIGKILL)
    job.wait(status=-signal.SIGKILL)
    assert visible("out") == {}
    millrace.run("wc", "in", "-o", "out", "--overwrite")
    assert sorted_lines("out") == [b"reduce\t1"]
