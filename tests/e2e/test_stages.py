"""What lasts from one stage of tasks to the next: connections, workers and executors."""

import json
import os
import re
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support.cluster import ADDRESS, Cluster
from support.cues import Cues
from support.files import parts, write
from support.peer import HELLO, REFUSED, REGISTER, SETUP, field, frame
from support.runner import TIME_LIMIT_S
from support.stored import fields, frames
from support.tcp import TcpCluster

LEASE_S = 10
COUNTED_TWICE = b"a\t1\nb\t1\n"
GET_TASK, FAIL_TASK, SHUTDOWN, UNFIT = 2, 4, 7, 10  # Fields of a Request.
REGISTERED, EXIT, STAGE_OVER = 1, 8, 12  # Fields of a Reply.
SAY_HELLO, ONE_SLOT = field(HELLO, 2), field(REGISTER, field(1, 2) + field(2, 1))


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


class ScriptedWorker:
    """Says what the test tells it to, on a Unix socket."""

    def __init__(self, millrace):
        self._link = millrace.enter_context(socket.socket(socket.AF_UNIX))
        self._link.settimeout(TIME_LIMIT_S)
        self._link.connect(ADDRESS.removeprefix("unix:"))
        self._replies = frames(millrace.enter_context(self._link.makefile("rb")))

    def send(self, request):
        self._link.sendall(frame(request))

    def receive(self):
        """The number of the next reply's field, and its value."""
        return fields(next(self._replies)).popitem()

    def call(self, request):
        self.send(request)
        return self.receive()


def executors(job):
    found = []
    for pid in job.descendants():
        with suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/comm").read_text() == "millrace-exec\n":
                found.append(pid)
    return found


def two_counts():
    return ["wc", write("in", "a a b\n"), "-r", 1, "--then", "wc", "-r", 1, "--no-backups"]


def two_cued_steps(plugin):
    """Each step has one map, which is its one cue."""
    write("in", "map-0\n")
    return [plugin("cued"), "in", "-r", 1, "--repeat", 2, "--no-backups"]


def test_one_executor_runs_every_stage(millrace):
    note = ["--map", "echo $PPID >>notes; cat"]
    steps = [*note, write("in", "a\n"), "--repeat", 3, "--then", "sort", "--then", *note]
    assert millrace.run(*steps, "-j", 1).stdout == b"a\n"
    notes = Path("notes").read_text().split()
    assert (len(notes), len(set(notes))) == (4, 1)


def test_an_executor_whose_code_will_not_unload_is_replaced_and_no_attempt_fails(millrace, plugin):
    app = plugin("clinging")
    job = [app, "-p", f"self={app}", write("in", "a\n"), "--repeat", 3, "-j", 1, "--attempts", 1]
    assert re.fullmatch(rb"\d+ 1\n", millrace.run(*job).stdout)


def test_a_stage_that_needs_fewer_slots_ends_the_other_executors(millrace, plugin, cues):
    write("in", "".join(f"map-{number}\n" for number in range(3)))
    steps = [plugin("cued"), "in", "--split-size", 6, "-r", 1, "--then", plugin("cued"), "-r", 1]
    options = ["-o", "out", "--compress", "xz", "--memory", "64M", "-j", 3, "--no-backups"]
    job = millrace.start(*steps, *options)
    first = [cues.next(job) for _ in range(3)]
    for cue in first:
        cue.go()
    second = cues.next(job)

    shown = Cluster(millrace).status_when(job, lambda s: s["chain"]["step"] == 2 and s["workers"])
    (worker,) = shown["workers"]
    assert len(executors(job)) == worker["slots"] < 3
    assert second.executor in {cue.executor for cue in first}
    second.go()
    cues.let_all_go(job)
    job.wait()


def test_a_twin_that_hangs_leaves_its_slot_to_the_next_stage(millrace, plugin, cues):
    write("in", "map-0\nmap-1\n")
    app = [plugin("cued"), "--split-size", 6]
    job = millrace.start(*app, "in", "-r", 2, "--then", *app, "-j", 2)
    stuck = cues.next(job)
    cues.next(job).go()
    cues.next(job, stuck.name).go()
    stuck.wait_until_gone()

    both = [cues.next(job), cues.next(job)]
    assert sorted(cue.name for cue in both) == ["map-0", "map-1"]
    for cue in both:
        cue.go()
    cues.let_all_go(job)
    job.wait()


def test_a_worker_keeps_its_id_and_joins_once(millrace, plugin, cues):
    cluster = Cluster(millrace)
    job = cluster.coordinator(*two_cued_steps(plugin))
    (first,) = cluster.join(job, 1).values()
    cues.next(job)
    (second,) = cluster.join(job, 1).values()
    first.process.send_signal(signal.SIGTERM)
    cues.next(job).go()
    held = cues.next(job)

    shown = cluster.status_when(job, lambda s: [w["pid"] for w in s["workers"]] == [second.pid])
    assert shown["workers"][0]["id"] == 2
    held.go()
    assert job.wait().stderr.count("joined") == 2
    millrace.run("out", "--trace", verb="report")
    events = json.loads(Path("out/_trace.json").read_text())["traceEvents"]
    assert [event["args"]["worker"] for event in events if event["ph"] == "X"] == [1, 2, 2, 2, 2]


def test_what_a_worker_says_of_a_stage_that_is_over_is_ignored(millrace, plugin, cues):
    cluster = Cluster(millrace)
    job = cluster.coordinator(*two_cued_steps(plugin), "--attempts", 1)
    cluster.join(job, 1)
    held = cues.next(job)
    slow = ScriptedWorker(millrace)
    assert slow.call(SAY_HELLO)[0] == SETUP
    assert slow.call(ONE_SLOT) == (REGISTERED, 2)
    held.go()
    held = cues.next(job)

    assert slow.receive()[0] == STAGE_OVER
    slow.send(field(FAIL_TASK, field(4, 99) + field(6, field(2, b"too late"))))
    slow.send(field(GET_TASK, 0))
    assert slow.call(SAY_HELLO)[0] == SETUP
    assert slow.call(ONE_SLOT) == (REGISTERED, 2)
    held.go()
    assert "refused" not in job.wait().stderr


@pytest.mark.parametrize(
    ("request_", "in_time"),
    [(ONE_SLOT, REGISTERED), (field(UNFIT, b"its input is gone"), REFUSED)],
    ids=["register", "unfit"],
)
def test_a_worker_that_sets_up_too_slowly_is_given_the_next_stage(
    millrace, plugin, cues, request_, in_time
):
    cluster = Cluster(millrace)
    job = cluster.coordinator(*two_cued_steps(plugin))
    cluster.join(job, 1)
    held = cues.next(job)
    slow = ScriptedWorker(millrace)
    _, first_setup = slow.call(SAY_HELLO)
    held.go()
    held = cues.next(job)

    answer, second_setup = slow.call(request_)
    assert (answer, second_setup != first_setup) == (SETUP, True)
    assert "cannot join" not in job.stderr()
    assert slow.call(request_)[0] == in_time
    held.go()
    job.wait()


def test_a_worker_drops_the_map_output_of_an_earlier_stage(millrace, gate):
    cluster = TcpCluster(millrace)
    hold = f"exec 3<{gate.folder}/passes; echo held $$ >{gate.folder}/events; read -n 1 <&3; cat"
    steps = ["--reduce", hold, write("in", "a\nb\n"), "--split-size", 2, "-r", 1]
    job = cluster.coordinator(*steps, "--then", "--map", hold, "-r", 0)
    cluster.add(job, "--scratch", "scratch")
    gate.wait(job, "held")
    assert len(list(Path("scratch").glob("*/map-*"))) == 2
    gate.let_one_through()
    gate.wait(job, "held")
    assert not list(Path("scratch").glob("*/map-*"))
    gate.open()
    job.wait()


def test_workers_wait_out_a_pause_between_stages_that_is_longer_than_a_lease(
    millrace, gate, pause_after_step
):
    cluster = TcpCluster(millrace, under=pause_after_step)
    job = cluster.coordinator(*two_counts())
    worker = cluster.add(job)
    gate.wait(job, "held")
    time.sleep(LEASE_S + 1)
    gate.open()
    said = job.wait().stderr + worker.wait().stderr
    assert (said.count("joined"), "lost" in said) == (1, False)
    assert parts("out") == [COUNTED_TWICE]


def test_a_local_worker_that_freezes_between_stages_is_replaced(millrace, gate, pause_after_step):
    job = millrace.start(*two_counts(), "-j", 1, "-o", "out", under=pause_after_step)
    gate.wait(job, "held")
    (executor,) = executors(job)
    os.kill(job.descendants()[executor].parent, signal.SIGSTOP)
    gate.open()
    job.wait()
    assert parts("out") == [COUNTED_TWICE]


def test_a_stop_that_comes_between_stages_stops_the_next(millrace, gate, pause_after_step):
    args = [*two_counts(), "-o", "out", "--listen", ADDRESS]
    job = millrace.start(*args, verb="coordinator", under=pause_after_step)
    worker = Cluster(millrace).worker()
    gate.wait(job, "held")
    stopper = ScriptedWorker(millrace)
    stopper.send(field(SHUTDOWN, 1))
    gate.open()
    job.wait(75)
    assert stopper.receive()[0] == EXIT
    assert "the job was stopped" in worker.wait(None).stderr
