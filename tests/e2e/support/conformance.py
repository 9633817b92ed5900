"""What a job can rely on whichever cluster runs it.

A cluster's test class inherits `AnyCluster`, and has a fixture `start` that takes the arguments of
`millrace run` and returns the running job. Spark is slow to start, so each test checks a lot.
"""

import json
import os
import signal
from collections import Counter
from pathlib import Path

from .files import join_lines, parts, write
from .recovery import write_inputs

STOPPED = 75

# Passes lines on and counts them. Then it does what cues/STEP says, if there is such a file. It is
# told the test's folder, since a machine that lacks the script runs it in a mirror of that.
STEP = """#!/bin/bash
awk -v step=$1 '{ print } END { print "reporter:counter:" step ",lines," NR >"/dev/stderr" }'
cd "$2"
echo $1 >>runs
cue=/proc/self/cwd/cues/$1 # By this path it does not count as code.
[[ ! -e $cue ]] || source $cue
"""


def step(name):
    """The arguments of a step that passes its input on. Each has a script of its own."""
    write(Path("code", name), f"{STEP}# {name}\n").chmod(0o755)
    return ["--map", f"code/{name} {name} {Path.cwd()}"]


def runs():
    """How many maps of each such step have run."""
    return Counter(Path("runs").read_text().split())


def status(millrace):
    return json.loads(millrace.run("out", "--json", verb="status").stdout)


def input_lines():
    return sorted(line for path in Path("in").iterdir() for line in path.read_bytes().splitlines())


def two_steps():
    """A job whose one part is its input, sorted."""
    write_inputs(3)
    return [*step("one"), "in", "-r", 2, "--then", *step("two"), "-r", 1, "-o", "out"]


class AnyCluster:
    def test_stages_of_every_kind_give_the_right_bytes_and_counters(self, millrace, start, rng):
        words = [bytes(rng.choices(b"abcd", k=5)) for _ in range(20_000)]
        write("words", join_lines(words))
        counts = sorted(b"%s\t%d" % pair for pair in Counter(words).items())
        job = ["wc", "words", "--split-size", "32K", "-r", 3]
        job += ["--then", *step("one"), "--repeat", 2]
        job += ["--then", *step("two"), "--reduce", "cat", "-r", 2]
        start(*job, "--then", "sort", "-r", 2, "--part-records", 300, "-o", "out").wait()

        assert parts("out") == [join_lines(counts[at:][:300]) for at in range(0, len(counts), 300)]
        counters = status(millrace)["counters"]
        assert counters == {"one lines": 2 * len(counts), "two lines": len(counts)}
        assert not list(millrace.tmpdir.glob("*millrace-*"))

    def test_a_failed_attempt_in_a_later_stage_is_tried_again_and_counts_once(
        self, millrace, start
    ):
        write("cues/two", "if mkdir failed-once 2>/dev/null; then exit 3; fi")
        start(*two_steps()).wait()

        assert parts("out") == [join_lines(input_lines())]
        shown = status(millrace)
        assert shown["counters"]["two lines"] == len(input_lines())
        assert shown["phases"]["map"]["failed"] == 1

    def test_a_job_that_fails_in_a_later_stage_says_why_and_resumes_there(self, start):
        job = two_steps()
        write("cues/two", "echo the wheel is stuck >&2; exit 3")
        assert "the wheel is stuck" in start(*job, "--attempts", 1).wait(1).stderr
        before = runs()["one"]

        os.remove("cues/two")
        start(*job, "--resume").wait()
        assert parts("out") == [join_lines(input_lines())]
        assert runs()["one"] == before

    def test_a_signal_stops_a_later_stage_and_leaves_it_to_resume(self, millrace, start, gate):
        args = two_steps()
        write("cues/two", f"echo held $$ >{gate.folder}/events; exec sleep 600")
        job = start(*args)
        gate.wait(job, "held")
        os.kill(status(millrace)["pid"], signal.SIGTERM)
        assert "--resume" in job.wait(STOPPED).stderr
        assert not Path("out/_SUCCESS").exists()
        before = runs()["one"]

        os.remove("cues/two")
        start(*args, "--resume").wait()
        assert parts("out") == [join_lines(input_lines())]
        assert runs()["one"] == before
