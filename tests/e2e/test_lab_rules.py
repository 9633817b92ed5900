"""The rules of mrcoordinator, mrworker and mrsequential that the lab's own tests leave out."""

import os
import signal
import stat
import string
import time
from pathlib import Path

import pytest
from support.cluster import wait_until_seeking
from support.cues import Cues
from support.files import write
from support.lab import SOCKET, Lab, builtin, output_lines, outputs, write_files

PARTS = [f"mr-out-{number}" for number in range(10)]
WC = builtin("wc")


@pytest.fixture
def lab():
    with Lab() as made:
        yield made


@pytest.fixture
def cues(lab):
    return lab.enter_context(Cues())


@pytest.fixture
def app(plugin):
    return plugin("cued", INPUT="MR_INPUT_FILES")


def count_words(lab, files):
    job = lab.coordinator(files)
    lab.worker(WC).wait()
    job.wait()


def partition(key):
    state = 0x811C9DC5
    for byte in key.encode():
        state = (state ^ byte) * 0x01000193 & 0xFFFFFFFF
    return (state & 0x7FFFFFFF) % 10


def test_a_task_is_given_out_again_after_ten_seconds_and_the_first_to_finish_wins(lab, cues, app):
    job = lab.coordinator(write_files(["map reduce", "other"]))
    started = time.monotonic()
    workers = lab.join(job, app, 2)
    first, second = cues.next(job, "map"), cues.next(job, "map")
    assert time.monotonic() - started > 9.99
    assert first.worker != second.worker
    first.go()
    reduce = cues.next(job, "reduce")
    assert second.is_waiting()
    second.go()
    second.wait_until_gone()
    reduce.go()
    for process in [job, *workers.values()]:
        process.wait()
    assert output_lines() == [b"map 1", b"other 1", b"reduce 1"]


def test_keys_go_to_ten_sorted_files_by_their_fnv_hash(lab):
    words = [a + b for a in string.ascii_letters for b in "zéA"]
    count_words(lab, write_files([" ".join(words)] * 2))
    assert outputs() == {
        name: "".join(f"{word} 2\n" for word in sorted(words) if partition(word) == number).encode()
        for number, name in enumerate(PARTS)
    }


def test_mrsequential_writes_one_sorted_file(lab):
    files = write_files(["b a", "", "c B a"])
    lab.start("mrsequential", WC, *files).wait()
    assert outputs() == {"mr-out-0": b"B 1\na 2\nb 1\nc 1\n"}
    assert sorted(os.listdir()) == [*files, "mr-out-0"]


def test_words_are_letters_alone_in_any_bytes(lab):
    Path("in").write_bytes(b"\xff\xfee\xcc\x81e\xe9e")
    lab.start("mrsequential", WC, "in").wait()
    assert outputs() == {"mr-out-0": b"e 3\n"}


def test_a_worker_may_start_first(lab):
    worker = lab.worker(WC)
    wait_until_seeking(worker)
    lab.start("mrcoordinator", *write_files(["a"])).wait()
    worker.wait()
    assert output_lines() == [b"a 1"]


def test_a_worker_exits_when_its_coordinator_is_gone(lab, cues, app):
    job = lab.coordinator(write_files(["map"]))
    workers = lab.join(job, app, 2)
    cues.next(job)
    job.process.kill()
    for worker in workers.values():
        assert "coordinator" in worker.wait(status=1).stderr


def test_a_task_gets_more_attempts_than_other_jobs_allow(lab, cues, app):
    job = lab.coordinator(write_files(["map"]))
    worker = lab.worker(app)
    for _ in range(5):
        cues.next(job).exit()
    cues.next(job).go()
    job.wait()
    worker.wait()
    assert output_lines() == [b"map 1"]


def test_a_worker_that_keeps_failing_still_gets_tasks(lab, cues, app):
    job = lab.coordinator(write_files(["map"] * 7))
    lab.join(job, app, 2)
    held = cues.next(job)
    for _ in range(6):
        cue = cues.next(job)
        assert cue.worker != held.worker
        cue.exit()
    held.go()
    cues.let_all_go(job)
    assert "set aside" not in job.wait().stderr
    assert output_lines() == [b"map 7"]


def test_only_its_owner_may_use_the_socket(lab):
    earlier = os.umask(0)
    try:
        lab.coordinator(write_files(["a"]))
    finally:
        os.umask(earlier)
    assert SOCKET.is_socket()
    assert stat.S_IMODE(SOCKET.stat().st_mode) == 0o600


def test_a_run_starts_afresh_after_one_that_was_killed(lab, cues, app):
    files = write_files(["reduce old words"])
    job = lab.coordinator(files)
    worker = lab.worker(app)
    cues.next(job)
    job.process.kill()
    job.wait(status=-signal.SIGKILL)
    worker.wait(status=1)
    assert SOCKET.is_socket()
    assert list(Path().rglob("mr-out*")) == []

    job = lab.coordinator(files)
    lab.worker(builtin("index")).wait()
    job.wait()
    assert output_lines() == [b"old 1 in-0.txt", b"reduce 1 in-0.txt", b"words 1 in-0.txt"]
    assert sorted(os.listdir()) == ["cues.sock", *files, *PARTS]


def test_a_run_replaces_every_file_of_an_earlier_result(lab):
    count_words(lab, write_files([" ".join(string.ascii_letters)]))
    count_words(lab, write_files(["new"]))
    assert sorted(outputs()) == PARTS
    assert output_lines() == [b"new 1"]


def test_a_second_coordinator_is_refused_and_harms_nothing(lab):
    files = write_files(["a"])
    job = lab.coordinator(files)
    assert "in use" in lab.start("mrcoordinator", *files).wait(status=1).stderr
    lab.worker(WC).wait()
    job.wait()
    assert output_lines() == [b"a 1"]


def test_a_file_in_the_sockets_place_is_kept(lab):
    write(SOCKET, "mine")
    assert str(SOCKET) in lab.start("mrcoordinator", *write_files(["a"])).wait(status=1).stderr
    assert SOCKET.read_text() == "mine"


@pytest.mark.parametrize("program", ["mrcoordinator", "mrworker", "mrsequential"])
def test_a_program_without_arguments_shows_its_usage(lab, program):
    assert f"usage: {program} " in lab.start(program).wait(status=2).stderr


def test_a_missing_input_or_a_broken_app_is_named(lab):
    assert "absent.txt" in lab.start("mrcoordinator", "absent.txt").wait(status=1).stderr
    assert "absent.so" in lab.worker("absent.so").wait(status=1).stderr
    assert "text.so" in lab.worker(write("text.so", "text")).wait(status=1).stderr
    assert os.listdir() == ["text.so"]


def test_a_worker_with_no_coordinator_tries_for_ten_seconds(lab):
    started = time.monotonic()
    result = lab.worker(WC).wait(status=1)
    assert time.monotonic() - started > 9.99
    assert str(SOCKET) in result.stderr
