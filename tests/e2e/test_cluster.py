"""`millrace coordinator`, `worker`, `status` and `stop`."""

import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from support import answers
from support.cluster import Cluster, wait_for_message, wait_until_seeking, worker_status
from support.cues import Cues
from support.files import join_lines, numbered_lines, parts, visible, write

NUMBERS = [b"%d" % number for number in range(100_000)]


@pytest.fixture
def cluster(millrace):
    return Cluster(millrace)


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.fixture
def four_maps(plugin):
    """The arguments of a job whose maps have the cues map-0 to map-3."""
    write("in", "map-0\nmap-1\nmap-2\nmap-3\n")
    return [plugin("cued"), "in", "--split-size", 6, "-r", 1, "--no-backups"]


def check_four_maps(result):
    assert parts("out") == [b"map-0\t1\nmap-1\t1\nmap-2\t1\nmap-3\t1\n"]
    assert result.counters == {"words": 4, "keys": 4}


@pytest.fixture
def lab_2016(plugin):
    """The arguments of the 2016 lab's job: 100 files, 50 partitions. Each task has a cue."""
    for number in range(100):
        write(f"in/{number:02}", join_lines(NUMBERS[number * 1000 : (number + 1) * 1000]))
    app = plugin("cued", INPUT="MR_INPUT_FILES")
    return [app, "in", "--split-size", 1, "-r", 50, "-p", "cue=tasks"]


def test_workers_may_start_first(cluster, cues, four_maps):
    workers = [cluster.worker(), cluster.worker()]
    for worker in workers:
        wait_until_seeking(worker)
    job = cluster.coordinator(*four_maps)
    for cue in [cues.next(job), cues.next(job)]:
        cue.go()
    cues.let_all_go(job)
    check_four_maps(job.wait())
    for worker in workers:
        worker.wait()
    assert not Path("job.sock").exists()


def test_a_worker_that_joins_late_gets_tasks(cluster, cues, four_maps):
    job = cluster.coordinator(*four_maps)
    cluster.worker()
    held = cues.next(job)
    late = cluster.worker()
    for _ in range(3):
        cue = cues.next(job)
        assert cue.worker == late.pid
        cue.go()
    held.go()
    check_four_maps(job.wait())


def test_a_worker_that_gets_sigterm_hands_its_tasks_back(cluster, cues, four_maps):
    job = cluster.coordinator(*four_maps, "--attempts", 1)
    for _ in range(5):  # More often than a task may lose its worker.
        worker = cluster.worker(slots=4)
        for _ in range(4):
            assert cues.next(job).worker == worker.pid
        worker.process.terminate()
        worker.wait(status=75)
    cluster.worker()
    cues.let_all_go(job)
    check_four_maps(job.wait())
    status = cluster.status()
    assert status["phases"]["map"]["failed"] == 0
    assert [worker["state"] for worker in status["workers"]] == ["left"] * 6


@pytest.mark.parametrize(("how", "state"), [(signal.SIGTERM, "left"), (signal.SIGKILL, "lost")])
def test_a_job_whose_workers_are_gone_says_what_it_waits_for(cluster, cues, four_maps, how, state):
    job = cluster.coordinator(*four_maps)
    worker = cluster.worker()
    cues.next(job).go()
    cues.next(job)
    os.kill(worker.pid, how)
    wait_for_message(job, "waiting for another worker")
    status = cluster.status_when(job, lambda now: now["waiting_for_workers"] and now["workers"])
    assert worker_status(status, worker.pid)["state"] == state
    assert "waiting for a worker" in cluster.status_text()
    cluster.worker()
    assert len(cues.let_all_go(job)) == 3
    check_four_maps(job.wait())


def test_each_worker_reports_the_tasks_and_calls_that_it_served(cluster, cues, lab_2016):
    job = cluster.coordinator(*lab_2016, "--no-backups")
    workers = cluster.join(job, 2)
    first = [cues.next(job), cues.next(job)]
    for cue in first:
        cue.go()
    served = Counter(cue.worker for cue in first + cues.let_all_go(job))
    job.wait()
    assert len(parts("out")) == 50
    assert sorted(b"".join(parts("out")).splitlines()) == answers.counts(NUMBERS).splitlines()
    assert served.total() == 150
    for pid in workers:
        reported = worker_status(cluster.status(), pid)
        assert reported["calls"] > reported["tasks"] == served[pid] > 0


def test_a_job_survives_a_worker_that_dies_after_ten_tasks(cluster, cues, lab_2016):
    job = cluster.coordinator(*lab_2016, "--no-backups", output=())
    workers = cluster.join(job, 2)
    held = cues.next(job)
    for _ in range(10):
        cues.next(job).go()
    workers[cues.next(job).worker].process.kill()
    held.go()
    cues.let_all_go(job)
    result = job.wait()
    assert result.stdout == answers.counts(NUMBERS)
    assert result.counters == {"words": 100_000, "keys": 100_000}


def test_a_job_survives_an_endless_supply_of_workers_that_die(cluster, cues, lab_2016):
    job = cluster.coordinator(*lab_2016, output=())
    workers = cluster.join(job, 2)
    started = Counter()
    for cue in cues.until_exit(job):
        started[cue.worker] += 1
        if started[cue.worker] <= 10:
            cue.go()
        else:
            workers[cue.worker].process.kill()
            successor = cluster.worker()
            workers[successor.pid] = successor
    result = job.wait()
    assert len(started) >= 15
    assert result.stdout == answers.counts(NUMBERS)
    assert result.counters == {"words": 100_000, "keys": 100_000}


def test_status_follows_a_job_to_its_end(cluster, cues, four_maps):
    job = cluster.coordinator(*four_maps, "--name", "nightly count")
    worker = cluster.worker()
    cues.next(job).go()
    cues.next(job).fail()
    held = cues.next(job)
    status = cluster.status_when(job, lambda now: now["phases"]["map"]["attempts"] == 3)
    assert (status["name"], status["state"], status["pid"]) == ("nightly count", "running", job.pid)
    maps = status["phases"]["map"]
    assert (maps["tasks"], maps["done"], maps["running"], maps["failed"]) == (4, 1, 1, 1)
    assert status["counters"] == {"words": 1}
    [entry] = status["workers"]
    assert (entry["pid"], entry["state"]) == (worker.pid, "active")
    assert (entry["slots"], entry["tasks"], entry["failures"]) == (1, 1, 1)
    assert re.search(r"^nightly count: running.*^map +1/4 ", cluster.status_text(), re.S | re.M)

    held.go()
    cues.let_all_go(job)
    assert "nightly count: done" in job.wait().stderr
    status = cluster.status()
    assert (status["state"], status["error"]) == ("done", None)
    assert [phase["done"] for phase in status["phases"].values()] == [4, 1]
    assert status["counters"] == {"words": 4, "keys": 4}
    assert "words=4" in cluster.status_text()


def test_a_failed_job_dismisses_its_workers_and_status_says_why(cluster, cues, four_maps):
    job = cluster.coordinator(*four_maps, "--attempts", 1)
    workers = cluster.join(job, 2)
    cues.next(job).fail()
    assert "told to fail" in job.wait(status=1).stderr
    for worker in workers.values():
        assert "the job failed" in worker.wait(status=1).message
    status = cluster.status()
    assert (status["name"], status["state"]) == ("cued", "failed")
    assert "told to fail" in status["error"]


def test_status_prints_valid_json_for_any_name(millrace, cluster):
    millrace.run("wc", write("in", "a\n"), "-o", "out", "--name", os.fsdecode(b'"\\\xff\n\xc3\xa9'))
    assert cluster.status()["name"].endswith("é")


@pytest.mark.parametrize("verb", ["status", "stop"])
def test_a_folder_without_a_job_is_named(millrace, verb):
    assert "nowhere" in millrace.run("nowhere", verb=verb, status=1).message
    assert not Path("nowhere").exists()


def test_stop_ends_a_job_and_its_workers_ready_to_resume(cluster, cues, four_maps):
    job = cluster.coordinator(*four_maps)
    workers = cluster.join(job, 2)
    cues.next(job).go()
    unfinished = {cues.next(job).name, cues.next(job).name}
    cluster.status_when(job, lambda now: now["phases"]["map"]["done"] == 1)
    cluster.stop()
    assert cluster.status()["state"] == "stopped"
    assert "--resume" in job.wait(status=75).stderr
    for worker in workers.values():
        worker.wait(status=75)
    assert visible("out") == {}

    job = cluster.coordinator(*four_maps, "--resume")
    cluster.worker()
    assert sorted(cue.name for cue in cues.let_all_go(job)) == sorted({*unfinished, "map-3"})
    check_four_maps(job.wait())


def test_stop_ends_a_local_job(millrace, cluster, cues, four_maps):
    job = millrace.start(*four_maps, "-o", "out")
    cues.next(job)
    cluster.stop()
    job.wait(status=75)


def test_stop_leaves_a_finished_job_as_it_is(millrace, cluster):
    millrace.run("wc", write("in", "a\n"), "-o", "out")
    assert "no job is running" in cluster.stop().message
    assert cluster.status()["state"] == "done"
    assert parts("out") == [b"a\t1\n"]


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_a_job_with_50000_tasks_queued_is_cancelled_without_running_them(
    cluster, cues, plugin, how
):
    write("in", join_lines([b"map-one", *numbered_lines(50_000)]))
    job = cluster.coordinator(plugin("cued"), "in", "--split-size", 8)
    cluster.worker()
    held = cues.next(job)
    if how == "stop":
        cluster.stop()
    else:
        os.kill(job.pid, signal.SIGINT)
    job.wait(status=75 if how == "stop" else -signal.SIGINT)
    held.wait_until_gone()
    maps = cluster.status()["phases"]["map"]
    assert (maps["tasks"], maps["attempts"]) == (50_001, 1)


@pytest.mark.parametrize(
    ("how", "state"), [(signal.SIGKILL, "interrupted"), (signal.SIGTERM, "stopped")]
)
def test_workers_that_outlive_a_coordinator_join_its_successor(
    cluster, cues, four_maps, how, state
):
    job = cluster.coordinator(*four_maps)
    workers = cluster.join(job, 2)
    finished = cues.next(job)
    finished.go()
    orphans = [cues.next(job), cues.next(job)]
    cluster.status_when(job, lambda now: now["phases"]["map"]["done"] == 1)
    os.kill(job.pid, how)
    job.wait(status=None)
    assert cluster.status()["state"] == state
    for cue in orphans:
        cue.wait_until_gone()

    job = cluster.coordinator(*four_maps, "--resume")
    again = [cues.next(job), cues.next(job)]
    assert {cue.worker for cue in again} == set(workers)
    for cue in again:
        cue.go()
    assert finished.name not in {cue.name for cue in again + cues.let_all_go(job)}
    check_four_maps(job.wait())
    for worker in workers.values():
        worker.wait()


def test_a_worker_that_finds_no_coordinator_gives_up_after_its_patience(cluster):
    message = cluster.worker("--patience", 0.2).wait(status=1).message
    assert "no coordinator in 0.2 s" in message
    assert "job.sock" in message


def test_a_worker_whose_coordinator_stays_away_gives_up_after_its_patience(
    cluster, cues, four_maps
):
    job = cluster.coordinator(*four_maps)
    wait_for_message(job, "waiting for workers")
    worker = cluster.worker("--patience", 0.2)
    cues.next(job)
    job.process.kill()
    assert "no coordinator in 0.2 s" in worker.wait(status=1).stderr


def test_a_stopped_worker_loses_its_lease_but_a_silent_mapper_keeps_its_task(
    cluster, cues, four_maps
):
    job = cluster.coordinator(*four_maps)
    cluster.worker()
    silent = cues.next(job)
    stopped = cluster.worker()
    abandoned = cues.next(job)
    os.kill(stopped.pid, signal.SIGSTOP)
    abandoned.go()  # Its executor finishes, and nobody hears of it.
    wait_for_message(job, "worker 2 was lost")
    assert silent.is_waiting()

    os.kill(stopped.pid, signal.SIGCONT)
    redone = []
    for _ in range(3):
        redone.append(cues.next(job))
        redone[-1].go()
    assert sorted(cue.name for cue in redone) == ["map-1", "map-2", "map-3"]
    silent.go()
    check_four_maps(job.wait())
    stopped.wait()
    assert [worker["state"] for worker in cluster.status()["workers"]] == ["left", "lost", "left"]
