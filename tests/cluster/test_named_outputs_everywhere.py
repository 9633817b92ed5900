"""Named outputs of any step and any round, on S3 and under Spark."""

import os

import pytest
import test_spark
from support.files import write
from support.steps import (
    CHAIN_JOBS,
    COUNT_DOWN,
    copying_to,
    joined,
    let_go,
    noted,
    notes,
    published,
    start_held,
    take_notes,
)

spark = test_spark.spark

TEXT = b"a\t3\nb\t1\n"
OWN_FILES = 'cd "$MILLRACE_OUTPUT_DIR"; mkdir "a +%"; tee top "a +%/copy"'
JOBS = {
    "maps": [*copying_to("seen"), "in", "-r", 0, "--split-size", 4],
    "reduces": [
        "--reduce",
        "tee -a $MILLRACE_OUTPUT_seen",
        "--named-output",
        "seen",
        "in",
        "-r",
        3,
    ],
    "compressed": [*copying_to("seen"), "in", "--compress", "gz"],
    "earlier step": [*copying_to("seen"), "in", "--then", "sum", "--then", *copying_to("sums")],
    "repeat": [*copying_to("seen", COUNT_DOWN), "in", "--repeat", 3],
    "until": [*copying_to("seen", COUNT_DOWN), "in", "--until", "left"],
    "stages": [CHAIN_JOBS / "sieve.c", "marked"],
}
TWO_STEPS = [*copying_to("seen", noted("one")), "in", "--then", "--map", noted("two")]


@pytest.fixture(autouse=True)
def inputs(workdir, monkeypatch):
    write("in", TEXT)
    write("marked", "#one\n!two\nthree\n")
    monkeypatch.setenv("HERE", str(workdir))


@pytest.mark.parametrize("job", JOBS)
def test_s3_gets_the_files_of_a_local_run(millrace, bucket, job):
    millrace.run(*JOBS[job], "-o", "local")
    millrace.run(*JOBS[job], "-o", bucket.url("out"))
    assert any("/" in name for name in published("local"))
    assert bucket.contents("out") == published("local")
    for folder in {os.path.dirname(f"out/{name}") for name in published("local")}:
        assert not bucket.uploads(folder)


def test_nothing_is_on_s3_before_the_end_and_a_killed_job_resumes(millrace, bucket):
    args = [*TWO_STEPS, "-o", bucket.url("out")]
    job = start_held(millrace, "two", *args)
    assert bucket.visible("out") == {}
    job.kill()
    let_go("two")
    millrace.run(*args, "--resume")
    assert take_notes() == ["one", "two", "two"]
    assert joined(bucket.contents("out"), "seen") == TEXT
    millrace.run(*args, "--resume")
    assert not notes()


def test_a_failure_leaves_the_named_outputs_on_s3_and_success_replaces_them(millrace, bucket):
    out = ["-o", bucket.url("out"), "--overwrite", "--attempts", 1]
    millrace.run(*TWO_STEPS, *out)
    bucket.put("out/seen/notes", "mine")
    earlier = bucket.contents("out")
    write("in", "c\t5\n")
    write("fail-two", "")
    millrace.run(*TWO_STEPS, *out, status=1)
    assert bucket.visible("out") == earlier
    millrace.run("sum", "in", *out)
    expected = {"_SUCCESS": b"", "part-00000": b"c\t5\n", "seen/notes": b"mine"}
    assert bucket.contents("out") == expected


def test_a_commands_own_files_on_s3_leave_nothing_behind(millrace, bucket):
    job = ["--map", OWN_FILES, "in", "-o", bucket.url("out"), "--overwrite"]
    start_held(millrace, "two", *job, "--then", "--map", noted("two")).kill()
    assert all(".millrace/" in name for name in bucket.contents("out"))
    millrace.run(bucket.url("out"), verb="clean")
    assert bucket.contents("out") == {} and not bucket.uploads("out/a +%")
    millrace.run(*job)
    stored = bucket.contents("out")
    assert stored.keys() == {"_SUCCESS", ".millrace/parts", "part-00000", "top", "a +%/copy"}
    assert stored["top"] == stored["a +%/copy"] == TEXT
    millrace.run("sum", *job[2:], "-r", 1)
    assert bucket.contents("out") == {"_SUCCESS": b"", "part-00000": TEXT}


def test_spark_gives_the_files_of_a_local_run_through_a_retry(millrace, spark):
    """Spark is slow to start, so one job has a named output in an earlier step and in rounds."""
    fails_once = "cat; ! mkdir $HERE/failed 2>/dev/null"
    first = [*copying_to("copy", fails_once), "in", "-r", 0]
    job = [*first, "--then", *copying_to("seen", COUNT_DOWN), "-r", 1, "--repeat", 2]
    millrace.run(*job, "-o", "out", "--on", "spark:local[2,4]", env=spark)
    assert os.path.exists("failed")
    assert joined(published(), "copy") == TEXT
    assert joined(published(), "seen") == TEXT + b"a\t2\nb\t0\n"
    millrace.run(*job, "-o", "local")
    assert published() == published("local")
