"""An output folder that is full, cannot be locked, is wanted by two jobs, or is half published."""

import errno
import os
import signal

import pytest
from support.files import visible
from support.recovery import outcome, write_inputs


@pytest.fixture
def job(relay):
    return [*relay, *write_inputs(4), "-r", 4]


@pytest.mark.parametrize(
    ("call", "phase", "left"),
    [
        ("write", "map", (2, 4)),
        ("close", "map", (2, 4)),
        ("write", "reduce", (0, 2)),
        ("sync", "reduce", (0, 2)),
        ("close", "reduce", (0, 2)),
    ],
    ids=str,
)
def test_a_full_disk_is_named_and_finished_tasks_are_kept(
    millrace, recovery, fault, job, call, phase, left
):
    full = fault(call, errno.ENOSPC, f"*/{phase}-*", nth=3, for_good=True)
    message = millrace.run(*job, "-o", "out", "-j", 1, under=full.under, status=1).message
    for words in ["out/.millrace/", os.strerror(errno.ENOSPC), "--resume"]:
        assert words in message
    assert visible("out") == {}
    assert recovery.resume(*job) == (recovery.clean_run(*job), left)


def test_a_full_scratch_folder_is_named(millrace, fault, job):
    full = fault("write", errno.ENOSPC, "small-disk/*", for_good=True)
    result = millrace.run(*job, "-o", "out", "--scratch", "small-disk", under=full.under, status=1)
    assert "small-disk/" in result.message.splitlines()[0]


@pytest.mark.parametrize("option", ["--resume", "--overwrite"])
@pytest.mark.parametrize("moved", range(4))
def test_a_publish_cut_short_leaves_no_stale_part_in_a_smaller_result(
    millrace, recovery, fault, job, moved, option
):
    crash = fault("rename", "kill", "*/reduce-*", nth=moved + 1)
    millrace.run(*job, "-o", "out", under=crash.under, status=-signal.SIGKILL)
    assert sorted(visible("out")) == [f"part-{number:05}" for number in range(moved)]
    result = millrace.run(*job, "-r", 2, "-o", "out", option)
    assert outcome(result) == recovery.clean_run(*job, "-r", 2)


def test_a_publish_cut_short_is_finished_with_no_task(millrace, recovery, fault, job):
    crash = fault("rename", "kill", "*/reduce-*", nth=3)
    millrace.run(*job, "-o", "out", under=crash.under, status=-signal.SIGKILL)
    assert recovery.resume(*job) == (recovery.clean_run(*job), (0, 0))


@pytest.mark.parametrize("call", ["create", "rename"], ids=["reducing", "publishing"])
def test_a_second_job_is_refused_by_the_lock(millrace, recovery, fault, gate, job, call):
    first = millrace.start(*job, "-o", "out", under=fault(call, gate, "*/reduce-*", nth=2).under)
    gate.wait(first, "held")
    for options in [[], ["--resume"], ["--overwrite"]]:
        message = millrace.run(*job, "-r", 2, "-o", "out", *options, status=1).message
        assert "out is in use" in message
    gate.open()
    assert outcome(first.wait()) == recovery.clean_run(*job)


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK], ids=errno.errorcode.get)
def test_without_locks_a_job_runs_resumes_and_says_what_it_cannot_guard(
    millrace, recovery, fault, job, error
):
    recovery.kill(*job, before=("reduce", 4))
    no_locks = fault("lock", error, for_good=True)
    result = millrace.run(*job, "-o", "out", "--resume", under=no_locks.under)
    for words in ["cannot lock out", os.strerror(error), "second job"]:
        assert words in result.stderr
    assert (outcome(result), no_locks.attempts()) == (recovery.clean_run(*job), (0, 1))
    assert b"done" in millrace.run("out", verb="status", under=no_locks.under).stdout
