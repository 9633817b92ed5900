"""Timeouts, retries and backup attempts, with real processes."""

import os
import signal

import pytest
from support import answers
from support.cluster import Cluster, wait_for_message, worker_status
from support.cues import Cues
from support.files import join_lines, numbered_lines, sorted_lines, visible, write

PHASES = pytest.mark.parametrize("phase", ["map", "reduce"])


@pytest.fixture
def cluster(millrace):
    return Cluster(millrace)


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.fixture
def job_with(plugin):
    """job_with(CUE...) gives the arguments of a job with a few quick tasks beside the cued ones."""

    def arguments(*cue_names):
        write("in", join_lines([*numbered_lines(100), *map(str.encode, cue_names)]))
        return [plugin("cued"), "in", "--split-size", 200, "-r", 3]

    return arguments


def check_counted_once(result):
    with open("in", "rb") as file:
        words = file.read().split()
    assert sorted_lines("out") == answers.counts(words).splitlines()
    assert result.counters == {"words": len(words), "keys": len(set(words))}
    assert result.records("in") == len(words)


@PHASES
def test_an_attempt_that_times_out_is_killed_and_tried_again(millrace, cues, job_with, phase):
    job = millrace.start(*job_with(phase), "-o", "out", "--task-timeout", 1, "--no-backups")
    cues.next(job).wait_until_gone()
    cues.let_all_go(job)
    result = job.wait()
    check_counted_once(result)
    assert "retried:" in result.stderr


def test_a_task_that_always_times_out_fails_the_job(millrace, cues, plugin):
    options = ["-o", "out", "--task-timeout", 0.2, "--attempts", 2]
    message = millrace.run(plugin("cued"), write("slow.txt", "map"), *options, status=1).message
    assert "--task-timeout" in message
    assert "slow.txt" in message
    assert "2 attempts" in message
    assert visible("out") == {}


@PHASES
@pytest.mark.parametrize("how", ["fail", "exit"])
def test_a_failed_task_is_tried_on_another_worker(cluster, cues, job_with, phase, how):
    job = cluster.coordinator(*job_with(phase), "--no-backups")
    workers = cluster.join(job, 3, slots=2)
    tried = []
    for _ in range(3):
        cue = cues.next(job)
        tried.append(cue.worker)
        getattr(cue, how)()
    assert sorted(tried) == sorted(workers)
    cues.next(job).go()
    check_counted_once(job.wait())


def test_a_worker_that_fails_everything_is_set_aside(cluster, cues, job_with):
    job = cluster.coordinator(*job_with(), "-p", "cue=tasks", "--no-backups")
    sound = cluster.worker()
    held = cues.next(job)
    broken = cluster.worker()
    for _ in range(3):
        cues.next(job).fail()
    wait_for_message(job, "worker 2 keeps failing")
    cluster.status_when(job, lambda now: "set aside" in [w["state"] for w in now["workers"]])
    held.go()
    assert {cue.worker for cue in cues.let_all_go(job)} == {sound.pid}
    check_counted_once(job.wait())
    broken.wait()
    reported = worker_status(cluster.status(), broken.pid)
    assert (reported["tasks"], reported["failures"]) == (0, 3)


def test_a_task_that_kills_every_worker_fails_the_job(cluster, cues, plugin):
    job = cluster.coordinator(plugin("cued"), write("poison.txt", "map"), "--attempts", 1)
    worker = cluster.worker()
    for _ in cues.until_exit(job):
        worker.process.kill()
        worker = cluster.worker()
    result = job.wait(status=1)
    assert "worker died" in result.stderr
    assert "poison.txt" in result.stderr


def test_a_reducer_that_always_fails_ends_the_job_while_others_run(
    millrace, cluster, cues, job_with
):
    names = [f"reduce-{number}" for number in range(20)]
    job = millrace.start(*job_with(*names), "-o", "out", "-j", 3, "--no-backups")
    doomed = cues.next(job)
    doomed.fail()
    for cue in cues.until_exit(job):  # The others are held for ever.
        if cue.name == doomed.name:
            cue.fail()
    message = job.wait(status=1).message
    assert doomed.name in message
    assert "4 attempts" in message
    assert visible("out") == {}
    maps = cluster.status()["phases"]["map"]
    assert maps["attempts"] == maps["tasks"]


@PHASES
def test_a_backup_wins_over_a_stopped_executor(millrace, cluster, cues, job_with, phase):
    job = millrace.start(*job_with(phase), "-o", "out", "-j", 2)
    first = cues.next(job)
    os.kill(first.executor, signal.SIGSTOP)
    first.go()
    cues.next(job).go()
    result = job.wait()
    check_counted_once(result)
    assert "backups:" in result.stderr
    assert cluster.status()["phases"][phase]["failed"] == 0


def overtake_stopped_worker(cluster, cues, job):
    """Stops a worker just before it would commit, and lets the backup go. Returns that worker."""
    workers = cluster.join(job, 2)
    first = cues.next(job)
    os.kill(first.worker, signal.SIGSTOP)
    first.go()
    backup = cues.next(job, first.name)
    assert backup.worker != first.worker
    backup.go()
    return workers[first.worker]


def test_a_map_that_commits_after_its_backup_is_ignored(cluster, cues, job_with):
    job = cluster.coordinator(*job_with("map", "reduce"), "-r", 1)
    late = overtake_stopped_worker(cluster, cues, job)
    reduce = cues.next(job, "reduce")
    status = cluster.status_when(job, lambda now: now["phases"]["reduce"]["running"])
    before = worker_status(status, late.pid)
    os.kill(late.pid, signal.SIGCONT)
    cluster.status_when(job, lambda now: worker_status(now, late.pid)["calls"] > before["calls"])
    reduce.go()
    check_counted_once(job.wait())
    late.wait()
    assert worker_status(cluster.status(), late.pid)["tasks"] == before["tasks"]


def test_a_reduce_that_commits_after_the_jobs_end_changes_nothing(cluster, cues, job_with):
    job = cluster.coordinator(*job_with("reduce"))
    late = overtake_stopped_worker(cluster, cues, job)
    result = job.wait()
    os.kill(late.pid, signal.SIGCONT)
    late.wait()
    check_counted_once(result)


def test_a_slow_attempt_may_still_win_and_its_backup_is_then_killed(millrace, cues, job_with):
    job = millrace.start(*job_with("map", "reduce"), "-o", "out", "-j", 2, "-r", 1)
    first, backup = cues.next(job, "map"), cues.next(job, "map")
    first.go()
    backup.wait_until_gone()
    cues.next(job, "reduce").go()
    check_counted_once(job.wait())


def test_a_healthy_job_gets_no_backup(cluster, cues, plugin):
    write("in", "map\n" * 5)  # The fifth runs beside three idle slots.
    job = cluster.coordinator(plugin("cued"), "in", "--split-size", 4, "-r", 1)
    cluster.join(job, 2, slots=2)
    assert len(cues.let_all_go(job, nap_s=1.3)) == 5
    assert "backups:" not in job.wait().stderr
    assert [phase["backups"] for phase in cluster.status()["phases"].values()] == [0, 0]


def test_no_backups_leaves_a_slow_attempt_alone(cluster, cues, job_with):
    job = cluster.coordinator(*job_with("map"), "--no-backups")
    cluster.join(job, 2)
    assert len(cues.let_all_go(job, nap_s=2)) == 1
    check_counted_once(job.wait())
