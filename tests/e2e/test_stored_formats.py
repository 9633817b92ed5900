"""What each release stored still opens and is used.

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
from support.peer import REFUSED, SETUP, frame
from support.runner import TIME_LIMIT_S
from support.stored import FOLDER, JOBS, LATER_JOBS, TEXT, URLS, fields, frames

FIXTURES = ROOT / "tests" / "fixtures"
COUNTS = b"mill\t2\nrace\t2\nthe\t3\nweir\t1\n"
NO_MAPS = {"NO_MAPS": "1"}  # A map that runs again then fails.
SHOPS = b"a,4,15.5,5.166666666666667,3.4034296427770228,2.5,4,3,jam\nb,1,1,1,,1,1,1,tea\n"

only_v1 = pytest.mark.parametrize("stored", ["v1"], indirect=True)
since_v2 = pytest.mark.parametrize("stored", ["v2"], indirect=True)


@pytest.fixture(params=["v1", "v2"])
def stored(request, workdir):
    """Copies one release's fixtures to the test's folder, and gives the originals' folder."""
    shutil.copytree(FIXTURES / request.param, workdir, dirs_exist_ok=True)
    return FIXTURES / request.param


@pytest.fixture
def in_place(workdir):
    """A wrapper under which the test's folder is where the jobs first ran."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no user namespaces")
    return [*unshare, "sh", "-c", f'mount --bind . {FOLDER} && cd {FOLDER} && exec "$@"', "sh"]


def resume_from_maps(millrace, name):
    """Runs one of the later jobs without its part, as it was recorded, and gives the new part."""
    args, text = LATER_JOBS[name]
    Path(name, "part-00000").unlink(missing_ok=True)
    bare = ["env", "-i", "PATH=/usr/bin:/bin", "LC_ALL=C"]
    said = millrace.run(*args, "-o", name, "--resume", input=text, under=bare).stderr
    maps = json.loads(millrace.run(name, "--json", verb="status").stdout)["phases"]["map"]
    assert maps["resumed"] == maps["tasks"] > 0, said
    [part] = parts(name)
    return part


def answer_to_hello(millrace, version):
    """What a coordinator says to a recorded worker's first request. Its job must still finish."""
    write("in", TEXT)
    job = millrace.start("wc", "in", "--listen", "unix:job.sock", verb="coordinator")
    wait_for_message(job, "workers at")
    with (FIXTURES / version / "requests").open("rb") as requests:
        hello = next(frames(requests))
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.settimeout(TIME_LIMIT_S)
        link.connect("job.sock")
        link.sendall(frame(hello))
        answer = fields(next(frames(replies)))
        if REFUSED in answer:
            assert not replies.read()
    millrace.start("unix:job.sock", verb="worker").wait()
    assert job.wait().stdout == COUNTS
    return answer


@pytest.mark.parametrize(
    ("job", "state", "counters"),
    [
        ("done", "done", {"runs map": 2, "runs reduce": 2}),
        ("failed", "failed", {"runs map": 2}),
        ("chain", "done", {"runs map": 2}),
    ],
)
def test_the_status_is_shown(millrace, stored, job, state, counters):
    status = json.loads(millrace.run(job, "--json", verb="status").stdout)
    assert (status["state"], status["host"], status["counters"]) == (state, "example", counters)
    assert status["phases"]["map"]["records_out"] == 8
    assert bool(status["chain"]) == (job == "chain")


def test_the_history_gives_a_report_and_logs(millrace, stored):
    trace = json.loads(millrace.run("failed", "--trace", "-o", "-", verb="report").stdout)
    attempts = [event["args"] for event in trace["traceEvents"] if event["ph"] == "X"]
    outcomes = sorted((attempt["phase"], attempt["outcome"]) for attempt in attempts)
    assert outcomes == [("map", "done")] * 2 + [("reduce", "failed")] * 2
    assert b"This job was limited by" in millrace.run("chain", verb="report").stdout
    logs = millrace.run("failed", "--failed", verb="logs").stdout
    assert len(re.findall(rb"reduce 0 on worker 1: failed .*\nthe wheel is stuck\n", logs)) == 2


def test_the_plan_replays_a_reduce_from_the_map_output(millrace, stored, in_place):
    result = millrace.run("failed", "reduce", 0, verb="task", under=in_place, env=NO_MAPS)
    assert result.stdout == COUNTS


@only_v1
def test_the_journal_resumes_a_failed_job_without_its_maps(millrace, stored):
    result = millrace.run(*JOBS["failed"], "-o", "failed", "--resume", input=TEXT, env=NO_MAPS)
    assert parts("failed") == [COUNTS]
    assert "runs map=2" in result.stderr


@only_v1
@pytest.mark.parametrize("job", ["done", "chain"])
def test_an_incremental_run_reuses_the_kept_maps_and_gives_the_same_parts(millrace, stored, job):
    millrace.run(*JOBS[job], "-o", job, input=TEXT, env=NO_MAPS)
    assert parts(job) == parts(stored / job)
    assert sorted_lines(job) == COUNTS.splitlines()
    assert visible(f"{job}/mills") == visible(stored / job / "mills")


@only_v1
def test_other_input_reuses_nothing(millrace, stored):
    job = [*JOBS["done"], "-o", "done", "--attempts", 1]
    assert "status 9" in millrace.run(*job, input=TEXT.upper(), env=NO_MAPS, status=1).stderr


def test_the_parts_list_says_what_to_replace(millrace, stored):
    assert visible("done/mills")["part-00001"] == b"mill\t2\n"
    write("done/notes", "mine")
    millrace.run("wc", "-", "-r", 1, "-o", "done", "--overwrite", input=TEXT)
    assert visible("done") == {"part-00000": COUNTS, "_SUCCESS": b"", "notes": b"mine"}


@since_v2
def test_a_groups_statistics_are_finished_from_its_maps_states(millrace, stored):
    assert resume_from_maps(millrace, "table").partition(b"\n")[2] == SHOPS


@since_v2
def test_a_job_whose_reducer_failed_goes_on_from_its_maps(millrace, stored):
    write("mended", "")
    assert resume_from_maps(millrace, "stuck").splitlines() == sorted(TEXT.splitlines())


@since_v2
@pytest.mark.parametrize("job", JOBS)
def test_the_journal_says_what_a_command_depended_on(millrace, stored, job):
    result = millrace.run(*JOBS[job], "-o", job, "--resume", input=TEXT, env={"NO_MAPS": ""})
    assert "the variable NO_MAPS has changed" in result.stderr
    assert sorted_lines(job) == COUNTS.splitlines()


@since_v2
def test_a_results_shape_gives_its_format_titles_and_numbers(millrace, stored):
    job = ["select", "table", "-p", "fields=shop,count", "--output-format", "jsonl"]
    rows = map(json.loads, millrace.run(*job).stdout.splitlines())
    assert list(rows) == [{"shop": "a", "count": 4}, {"shop": "b", "count": 1}]


@since_v2
def test_keys_get_back_the_prefix_that_was_stored_once(millrace, stored):
    [map_output] = Path("prefixes/.millrace/shuffle").glob("map-*")
    assert map_output.read_bytes().count(b"example.org") == 1
    assert resume_from_maps(millrace, "prefixes") == URLS.replace(b"\n", b"\t1\n")


def test_a_worker_of_version_1_is_told_why_it_is_refused(millrace):
    why = b"it speaks protocol version 1, and the coordinator version 2"
    assert answer_to_hello(millrace, "v1") == {REFUSED: why}


def test_a_worker_of_version_2_is_given_the_job(millrace):
    assert list(answer_to_hello(millrace, "v2")) == [SETUP]


def test_the_fixtures_name_no_folder_of_a_real_machine():
    for path in filter(Path.is_file, FIXTURES.glob("v*/**/*")):
        assert not re.search(rb"/(home|root|tmp|work)\b", path.read_bytes()), path
