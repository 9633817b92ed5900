"""What version 1 stored still opens and is used, and its plugins still build and run.

A checked-out file has a new inode and new times, which identify input files and parts. So these
jobs read a pipe, which is known by its digest. Their maps are reused, and their reduces run again.
"""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.build import ROOT
from support.cluster import wait_for_message
from support.files import parts, sorted_lines, visible, write
from support.peer import REFUSED, frame
from support.runner import TIME_LIMIT_S
from support.stored import FOLDER, JOBS, TEXT, fields, frames

V1 = ROOT / "tests" / "fixtures" / "v1"
COUNTS = b"mill\t2\nrace\t2\nthe\t3\nweir\t1\n"
NO_MAPS = {"NO_MAPS": "1"}  # A map that runs again then fails.


@pytest.fixture(autouse=True)
def stored_jobs(workdir):
    for name in JOBS:
        shutil.copytree(V1 / name, name)


@pytest.fixture
def in_place(workdir):
    """A wrapper under which the test's folder is where the jobs first ran."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no user namespaces")
    return [*unshare, "sh", "-c", f'mount --bind . {FOLDER} && cd {FOLDER} && exec "$@"', "sh"]


def recorded(name):
    with (V1 / name).open("rb") as file:
        return list(frames(file))


@pytest.mark.parametrize(
    ("job", "state", "counters"),
    [
        ("done", "done", {"runs map": 2, "runs reduce": 2}),
        ("failed", "failed", {"runs map": 2}),
        ("chain", "done", {"runs map": 2}),
    ],
)
def test_the_status_is_shown(millrace, job, state, counters):
    status = json.loads(millrace.run(job, "--json", verb="status").stdout)
    assert (status["state"], status["host"], status["counters"]) == (state, "example", counters)
    assert status["phases"]["map"]["records_out"] == 8
    assert bool(status["chain"]) == (job == "chain")


def test_the_history_gives_a_report_and_logs(millrace):
    trace = json.loads(millrace.run("failed", "--trace", "-o", "-", verb="report").stdout)
    attempts = [event["args"] for event in trace["traceEvents"] if event["ph"] == "X"]
    outcomes = sorted((attempt["phase"], attempt["outcome"]) for attempt in attempts)
    assert outcomes == [("map", "done")] * 2 + [("reduce", "failed")] * 2
    assert b"This job was limited by" in millrace.run("chain", verb="report").stdout
    logs = millrace.run("failed", "--failed", verb="logs").stdout
    assert len(re.findall(rb"reduce 0 on worker 1: failed .*\nthe wheel is stuck\n", logs)) == 2


def test_the_plan_replays_a_reduce_from_the_map_output(millrace, in_place):
    result = millrace.run("failed", "reduce", 0, verb="task", under=in_place, env=NO_MAPS)
    assert result.stdout == COUNTS


def test_the_journal_resumes_a_failed_job_without_its_maps(millrace):
    result = millrace.run(*JOBS["failed"], "-o", "failed", "--resume", input=TEXT, env=NO_MAPS)
    assert parts("failed") == [COUNTS]
    assert "runs map=2" in result.stderr


@pytest.mark.parametrize("job", ["done", "chain"])
def test_an_incremental_run_reuses_the_kept_maps_and_gives_the_same_parts(millrace, job):
    millrace.run(*JOBS[job], "-o", job, input=TEXT, env=NO_MAPS)
    assert parts(job) == parts(V1 / job)
    assert sorted_lines(job) == COUNTS.splitlines()
    assert visible(f"{job}/mills") == visible(V1 / job / "mills")


def test_other_input_reuses_nothing(millrace):
    job = [*JOBS["done"], "-o", "done", "--attempts", 1]
    assert "status 9" in millrace.run(*job, input=TEXT.upper(), env=NO_MAPS, status=1).stderr


def test_the_parts_list_says_what_to_replace(millrace):
    assert visible("done/mills")["part-00001"] == b"mill\t2\n"
    write("done/notes", "mine")
    millrace.run("wc", "-", "-r", 1, "-o", "done", "--overwrite", input=TEXT)
    assert visible("done") == {"part-00000": COUNTS, "_SUCCESS": b"", "notes": b"mine"}


def test_a_worker_of_version_1_is_told_why_it_is_refused(millrace):
    write("in", TEXT)
    job = millrace.start("wc", "in", "--listen", "unix:job.sock", verb="coordinator")
    wait_for_message(job, "workers at")
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.settimeout(TIME_LIMIT_S)
        link.connect("job.sock")
        link.sendall(frame(recorded("requests")[0]))
        why = b"it speaks protocol version 1, and the coordinator version 2"
        assert [fields(reply) for reply in frames(replies)] == [{REFUSED: why}]
    millrace.start("unix:job.sock", verb="worker").wait()
    assert job.wait().stdout == COUNTS


def test_the_fixtures_name_no_folder_of_a_real_machine():
    for path in filter(Path.is_file, V1.rglob("*")):
        assert not re.search(rb"/(home|root|tmp|work)\b", path.read_bytes()), path
