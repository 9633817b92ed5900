"""The tools open the folders that the release left, and the release refuses newer ones."""

import json

import pytest
from released import IN, OUT
from support.files import write
from support.steps import files_under, let_go, noted, published, rounds, start_held, status

LAST = ["--map", "echo mapping >&2; cat", "--reduce", "cat", "-r", 2]
ONE_SLOT = [*OUT, "-j", 1, "--no-backups", "--attempts", 2]
SHAPES = {"one step": [*LAST, *IN], "chain": ["sum", *IN, "-r", 1, "--then", *LAST]}
ENDINGS = {"done": None, "failed": "fail", "interrupted": "kill", "stopped": "stop"}


@pytest.fixture(params=SHAPES)
def args(request):
    return [*SHAPES[request.param], *ONE_SLOT]


@pytest.fixture(params=ENDINGS)
def left(request, release, args):
    """The status, as the release shows it, of a job that got as far as its last reduce."""
    if how := ENDINGS[request.param]:
        reduces = 3 if "--then" in args else 2
        release.cut_short(*args, before=("reduce", reduces), how=how)
    else:
        release.run(*args, "--incremental")
    job = status(release)
    assert job["state"] == request.param
    return job


def essentials(job):
    fields = ["done", "resumed", "failed", "records_in", "records_out"]
    tasks = [
        {phase: [phases[phase][field] for field in fields] for phase in ["map", "reduce"]}
        for phases in rounds(job)
    ]
    return job["name"], job["state"], job["error"], job["counters"], job["kept_bytes"], tasks


def attempts_in_trace(program):
    trace = json.loads(program.run("out", "--trace", "-o", "-", verb="report").stdout)
    events = [event["args"] for event in trace["traceEvents"] if event["ph"] == "X"]
    return sorted((event["phase"], event["outcome"]) for event in events if "outcome" in event)


def test_status_report_and_logs_say_what_the_release_said(millrace, release, left):
    attempts, logs = attempts_in_trace(release), release.run("out", verb="logs").stdout
    assert ("map", "done") in attempts
    assert b"mapping" in logs

    assert essentials(status(millrace)) == essentials(left)
    assert left["name"].encode() in millrace.run("out", verb="status").stdout
    assert attempts_in_trace(millrace) == attempts
    millrace.run("out", "-o", "report.html", verb="report")
    assert millrace.run("out", verb="logs").stdout == logs


@pytest.mark.parametrize("task", [["map", 0], ["reduce", 1]], ids=["map", "reduce"])
def test_a_task_is_replayed(millrace, release, left, task):
    expected = release.run("out", *task, verb="task").stdout
    assert expected
    assert millrace.run("out", *task, verb="task").stdout == expected


def test_clean_frees_the_space_and_leaves_the_result(millrace, release, args, left):
    result = published()
    assert left["kept_bytes"] > 0
    millrace.run("out", verb="clean")
    assert status(millrace)["kept_bytes"] == 0
    assert published() == result
    millrace.run(*args, "--resume")
    release.run(*args, "-o", "expected")
    assert published() == published("expected")


@pytest.mark.parametrize("freed_by", ["clean", "--overwrite"])
def test_the_releases_scratch_space_is_freed(millrace, release, args, freed_by):
    release.run(*args, "--scratch", "scratch", "--incremental")
    assert files_under("scratch")
    if freed_by == "clean":
        millrace.run("out", verb="clean")
    else:
        millrace.run("wc", "in", *OUT, "--overwrite")
    assert not files_under("scratch")


def test_overwrite_replaces_the_releases_parts_and_no_other_file(millrace, release):
    copy = ["--map", "tee -a $MILLRACE_OUTPUT_copy", "--named-output", "copy"]
    release.run(*copy, *IN, "-r", 3, *OUT)
    write("out/notes", "mine")
    millrace.run("top", "in", "-p", "n=1", *OUT, "--overwrite")
    assert published() == {"_SUCCESS": b"", "notes": b"mine", "part-00000": b"a\t61\n"}


@pytest.mark.parametrize("first", [[], ["sum", "in", "--then"]], ids=["one step", "chain"])
@pytest.mark.parametrize("history", ["finished", "killed", "migrated"])
def test_the_release_refuses_a_newer_folder(millrace, release, first, history):
    last = ["--map", "cat", "--reduce", noted("reduce"), "in"]
    args = [*first, *last, *ONE_SLOT]
    release.run(*args, "-o", "expected")
    write("notes", "")
    if history == "killed":
        start_held(millrace, "reduce", *args).kill()
        let_go("reduce")
    else:
        if history == "migrated":
            release.cut_short(*args, before=("reduce", 1), how="fail")
        millrace.run(*args, "--incremental")

    result = published()
    for how in ["--resume", "--incremental"]:
        assert "newer" in release.run(*args, how, status=1).stderr
        assert published() == result
    millrace.run(*args, "--resume")
    assert published() == published("expected")
