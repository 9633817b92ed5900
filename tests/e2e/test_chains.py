"""--then, --repeat, --until and --pass."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from support.cluster import Cluster, wait_until
from support.files import UNSEEN, parts, sorted_lines, write
from support.tcp import TcpCluster

OUT = ["-o", "out", "--no-sync"]
COUNTS = b"mill\t1\nrace\t2\nthe\t3\nwheel\t1\n"
TOP_TWO = b"the\t3\nrace\t2\n"
THEN_TOP = ["--then", "top", "-p", "n=2"]
COUNT_DOWN = r"""awk '{ n = $2 ? $2 - 1 : 0; print $1 "\t" n; left += n }
                      END { print "reporter:counter:count,left," left + 0 >"/dev/stderr" }'"""


@pytest.fixture(autouse=True)
def books(workdir, monkeypatch):
    """Commands find the folder in $HERE, since a file that they name would count as code."""
    write("books/a", "the mill\nthe race\n")
    write("books/b", "the wheel race\n")
    monkeypatch.setenv("HERE", str(workdir))


def noted(name):
    """A step that passes its input on, and stays in its mapper while there is a file hold-NAME."""
    script = f"echo {name} >>$HERE/notes; [ ! -e {UNSEEN}$HERE/hold-{name} ] || sleep 100; cat"
    return ["--then", "--map", script, "-r", 0]


def notes():
    return Path("notes").read_text().split() if Path("notes").exists() else []


def hold(millrace, name, *args):
    """Starts a job, and returns it inside the step with that name."""
    write(f"hold-{name}", "")
    job = millrace.start(*args, "--no-backups")
    wait_until(job, lambda: name in notes())
    os.remove(f"hold-{name}")
    return job


def status(millrace):
    return json.loads(millrace.run("out", "--json", verb="status").stdout)


def kept_parts():
    return [path.read_bytes() for path in Path("out/.millrace/staging").glob("*.step")]


@pytest.mark.parametrize("how", [[], ["--sequential"]])
def test_the_last_step_is_printed_and_no_folder_is_left(millrace, how):
    assert millrace.run("wc", "books", *THEN_TOP, *how).stdout == TOP_TWO
    assert not millrace.temp_files()


def test_only_the_last_step_is_published_and_each_has_its_own_options(millrace):
    millrace.run("wc", "books", "-r", 3, "--then", "sum", "-r", 2, *OUT)
    assert len(parts("out")) == 2
    assert sorted_lines("out") == COUNTS.splitlines()
    job = status(millrace)
    assert (job["name"], job["state"], job["kept_bytes"]) == ("wc > sum", "done", 0)
    (first,) = job["chain"]["earlier_rounds"]
    assert (first["name"], first["phases"]["reduce"]["done"]) == ("wc", 3)


@pytest.mark.parametrize(
    ("args", "piped", "expected"),
    [
        (["wc", "-", *THEN_TOP], b"a b b c c c\n", b"c\t3\nb\t2\n"),
        (["wc", "@-", *THEN_TOP], b"books/a\nbooks/b\n", TOP_TWO),
        (["dedup", "@-"], b"books/b\nbooks/b\n", b"the wheel race\n"),
        (["dedup", "-", "--then", "wc"], b"b\na\nb\n", b"a\t1\nb\t1\n"),
        (["wc", "books", "--then", "join", "-"], b"race\tnoun\n", b"race\t2\tnoun\n"),
    ],
)
def test_any_step_may_read_a_pipe(millrace, args, piped, expected):
    assert millrace.run(*args, input=piped).stdout == expected


def test_a_bad_first_record_is_taken_for_a_header_only_in_a_file(millrace):
    write("table", "the\t1\n")
    bad_sum = ["sum", "-p", "key=2", "-p", "value=1"]
    assert "--header" in millrace.run(*bad_sum, "table", status=1).stderr
    handed_over = millrace.run("wc", "books", "--then", *bad_sum, status=1).stderr
    assert ":1: " in handed_over
    assert "--header" not in handed_over


def test_resuming_without_the_pipe_leaves_the_result(millrace):
    args = ["wc", "-", *THEN_TOP, *OUT, "--resume"]
    millrace.run(*args, input=b"a\n")
    assert "standard input is empty" in millrace.run(*args, status=1).stderr
    assert parts("out") == [b"a\t1\n"]


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        ([], 2, "give an APP"),
        (["tpo"], 2, 'did you mean "top"'),
        (["top", "-p", "m=1"], 2, 'no parameter "m"'),
        (["sort", "-p", "key=0"], 2, 'no column "0"'),
        (["join"], 2, "takes 2 INPUT"),
        (["join", "absent"], 1, "absent"),
        (["broken.c"], 1, "cannot compile"),
        (["--map", "cat", "-", "--repeat", 2], 2, "read only once"),
    ],
)
def test_a_bad_later_step_is_refused_before_any_work(millrace, step, code, words):
    write("broken.c", "no C")
    result = millrace.run(*noted("one")[1:], "books", *OUT, "--then", *step, status=code)
    assert "step 2: " in result.stderr
    assert words in result.stderr
    assert not notes()
    assert not Path("out").exists()


@pytest.mark.parametrize("how", ["interrupt", "stop", "kill"])
def test_resume_goes_on_in_the_step_that_was_cut_short(millrace, how):
    args = ["wc", "books", *noted("two"), *noted("three"), *THEN_TOP, *OUT]
    job = hold(millrace, "three", *args)
    assert [part for part in kept_parts() if part] == [COUNTS]
    assert not list(Path("out").glob("part-*"))
    running = Cluster(millrace).status_when(job, lambda now: now["chain"]["step"] == 3)
    assert running["state"] == "running"
    if how == "interrupt":
        os.killpg(job.pid, signal.SIGINT)
        assert "--resume" in job.wait(-signal.SIGINT).stderr
    elif how == "stop":
        millrace.run("out", verb="stop")
        job.wait(75)
    else:
        job.kill()
    assert "--resume" in millrace.run(*args, status=1).message
    millrace.run(*args, "--resume")
    assert notes() == ["two", "three", "three"]
    assert parts("out") == [TOP_TWO]
    assert not kept_parts()


def test_a_stop_is_heard_among_short_rounds(millrace):
    job = millrace.start("wc", "books", "--then", "sum", "--repeat", 10000, *OUT)
    wait_until(job, Path("out/.millrace/plan-2").exists)
    millrace.run("out", verb="stop")
    job.wait(75)
    assert status(millrace)["state"] == "stopped"


def test_an_interrupt_removes_a_temporary_folder(millrace):
    job = hold(millrace, "last", "wc", "books", *noted("last"))
    os.killpg(job.pid, signal.SIGINT)
    job.wait(-signal.SIGINT)
    assert not millrace.temp_files()


def test_a_failure_keeps_one_temporary_folder(millrace):
    result = millrace.run("wc", "books", "--then", "--map", "false", "--attempts", 1, status=1)
    (folder,) = millrace.temp_files()
    assert re.findall(r"folder is kept: (.*)", result.stderr) == [str(folder)]


def test_a_mended_later_step_resumes_without_the_earlier_ones(millrace):
    start = ["wc", "books", *OUT, "--attempts", 1, *noted("two")]
    assert "step 3: " in millrace.run(*start, "--then", "--map", "false", status=1).stderr
    assert status(millrace)["state"] == "failed"
    millrace.run(*start, *THEN_TOP, "--resume")
    assert notes() == ["two"]
    assert parts("out") == [TOP_TWO]


def test_a_finished_chain_is_done_again_after_a_failed_variant(millrace):
    start = ["wc", "books", *OUT, "--resume", "--attempts", 1]
    millrace.run(*start, *THEN_TOP)
    millrace.run(*start, "--then", "--map", "false", status=1)
    assert parts("out") == [TOP_TWO]
    millrace.run(*start, *THEN_TOP)
    job = status(millrace)
    assert (job["name"], job["state"], job["error"]) == ("wc > top", "done", None)


@pytest.mark.parametrize(
    ("options", "the", "warns"),
    [
        (["--repeat", 2], 1, False),
        (["--until", "count left"], 0, False),
        (["--until", "left"], 0, False),
        (["--until", "left", "--repeat", 2], 1, True),
        (["--until", "misspelt"], 2, True),
    ],
)
def test_a_step_repeats(millrace, options, the, warns):
    result = millrace.run("wc", "books", "--then", "--map", COUNT_DOWN, "-r", 2, *options, *OUT)
    assert b"the\t%d" % the in sorted_lines("out")
    assert len(parts("out")) == 2
    assert ("warning" in result.stderr) == warns


def test_a_counter_becomes_a_later_steps_parameter(millrace):
    last = ["--then", "--map", "echo $MILLRACE_PARAM_left", "--pass", "left"]
    assert millrace.run("wc", "books", "--then", "--map", COUNT_DOWN, *last).stdout == b"3\n"


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (["--map", "LC_ALL=C /usr/bin/cut -f1 | cat", "--reduce", "uniq"], "cut+uniq"),
        (["--map", "sh -e ./pass.sh", "--reduce", "sh pass.sh"], "pass.sh"),
        (["--map", "while read -r line; do echo $line; done"], "commands"),
        (["--fold", "sum"], "commands"),
    ],
)
def test_a_step_of_commands_is_named_after_its_programs(millrace, step, name):
    write("pass.sh", "cat\n")
    assert f"step 2, {name}: ran" in millrace.run("wc", "books", "--then", *step).stderr


def test_a_job_in_c_is_compiled_once(millrace):
    write("cc", '#!/bin/sh\necho cc >>"$HERE/notes"\nexec cc "$@" -O0\n')
    write(
        "job.c",
        """#include <millrace.h>
        static int map(mr_task *task, mr_bytes line) { return mr_emit(task, line, mr_str("x")); }
        MR_APP(.map = map);""",
    )
    result = millrace.run("wc", "books", "--then", "job.c", "--repeat", 3, env={"CC": "sh ./cc"})
    assert result.stdout == COUNTS.replace(b"\n", b"\tx\tx\tx\n")
    assert notes() == ["cc"]


@pytest.mark.parametrize("output", [[], OUT])
def test_an_app_with_stages_is_compiled_once(millrace, output):
    write("cc", '#!/bin/sh\necho cc >>"$HERE/notes"\nexec cc "$@" -O0\n')
    source = Path(__file__).parent / "plugins/staged.c"
    millrace.run(source, "books/a", "books/b", "-p", "mark=m", *output, env={"CC": "sh ./cc"})
    assert notes() == ["cc"]
    assert not list(Path().glob("out/.millrace/code"))


def test_one_worker_over_tcp_serves_every_step(millrace):
    cluster = TcpCluster(millrace)
    job = cluster.coordinator("wc", "books", "-r", 3, *noted("two"), *THEN_TOP)
    cluster.worker().wait()
    job.wait()
    assert parts("out") == [TOP_TWO]


def test_launched_workers_are_started_once(millrace):
    template = "sh -c 'echo launch >>notes; exec \"$@\"' - {worker}"
    launch = ["--launch", template, "--hosts", 2, "--listen", "127.0.0.1:0", "-j", 1]
    result = millrace.run("wc", "books", "--then", "sum", "--repeat", 3, *THEN_TOP, *launch)
    assert result.stdout == TOP_TWO
    assert notes() == ["launch"] * 2
    assert not list(Path().glob("_millrace-*"))


def test_a_failure_between_steps_reaches_the_workers_and_the_status(millrace):
    cluster = TcpCluster(millrace)
    job = cluster.coordinator("wc", "books", "--then", "--map", "cat", "--pass", "absent")
    worker = cluster.worker("--patience", 1000)
    assert 'no earlier step has the counter "absent"' in job.wait(1).stderr
    worker.wait(None)
    assert "absent" in status(millrace)["error"]
