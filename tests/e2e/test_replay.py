"""`millrace task`, which runs one task of an earlier job again."""

import gzip
import os
import pty
import shutil
import tty
from pathlib import Path

import pytest
from support.files import parts, write

MAPPER = 'echo "from $MILLRACE_INPUT" >&2; tr a-z A-Z'


@pytest.fixture
def task(millrace):
    return lambda *args, **options: millrace.run("out", *args, verb="task", **options)


@pytest.fixture
def finished(millrace):
    """Two maps and one reduce."""
    write("in/0", "b\t1\r\na\t2")
    write("in/1", "c\t3\na\t4\n")
    commands = ["--map", MAPPER, "--reduce", "tac"]
    millrace.run(*commands, "in", "--split-size", 8, "-r", 1, "-o", "out", "--no-sync")


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["map", 0], b"B\t1\nA\t2\n"),
        (["map", 0, "--input"], b"b\t1\na\t2\n"),
        (["map", 1, "--debugger", "env"], b"C\t3\nA\t4\n"),
        (["reduce", 0], b"C\t3\nB\t1\nA\t4\nA\t2\n"),
        (["reduce", 0, "--input"], b"A\t2\nA\t4\nB\t1\nC\t3\n"),
        (["reduce", 0, "--debugger", "env"], b"C\t3\nB\t1\nA\t4\nA\t2\n"),
    ],
    ids=str,
)
def test_it_prints_the_output_or_input_and_changes_nothing(millrace, finished, task, words, output):
    before = snapshot("out")
    assert task(*words).stdout == output
    assert snapshot("out") == before
    assert not millrace.temp_files()


@pytest.mark.parametrize("words", [["map", 0], ["reduce", 0, "--input"]], ids=str)
def test_a_terminal_gets_binary_keys_escaped(millrace, task, words):
    millrace.run("top", write("in", "é\x1b[2J\t7\n"), "-o", "out")
    reading, writing = pty.openpty()
    tty.setraw(writing)
    millrace.start("out", *words, verb="task", stdout=writing).wait()
    with open(reading, "rb") as terminal, open(writing, "wb"):
        shown = terminal.readline().decode()
    assert shown.endswith("\té\\x1b[2J\t7\n")
    assert shown.replace("\t", "").strip().isprintable()
    assert task(*words).stdout.endswith("\té\x1b[2J\t7\n".encode())


def test_it_runs_in_the_jobs_folder_and_shows_standard_error(millrace, finished, workdir):
    os.chdir(workdir.parent)
    assert millrace.run("work/out", "map", 1, verb="task").stderr == "from in/1\n"


def test_the_line_in_the_message_repeats_the_failure_until_the_script_is_mended(millrace):
    write("m.sh", "echo broken >&2; exit 3")
    failure = millrace.run("--map", "bash m.sh", "-", "--attempts", 1, input=b"a\n", status=1)
    words = failure.message.split("to replay it: millrace ")[1].splitlines()[0].split()
    again = millrace.run(*words, verb=None, status=1)
    assert again.stderr == "broken\nmillrace: the map command `bash m.sh` exited with status 3\n"
    write("m.sh", "cat")
    assert millrace.run(*words, verb=None).stdout == b"a\n"


def test_a_failed_reduce_is_replayed_without_its_maps(millrace, task):
    commands = ["--map", "echo >>runs; cat", "--reduce", "exit 3"]
    millrace.run(*commands, write("in", "b\na\n"), "-o", "out", "--attempts", 1, status=1)
    assert task("reduce", 0, "--input").stdout == b"a\nb\n"
    assert "exited with status 3" in task("reduce", 0, status=1).message
    assert Path("runs").read_text() == "\n"


@pytest.mark.parametrize("app", [["sum"], ["--map", "cat", "--fold", "sum"]], ids=str)
def test_maps_that_run_for_a_reduce_skip_what_the_job_skipped(millrace, task, app):
    write("in/a", "k\t1\nk\tx\nk\t2\nk\ty\n")
    write("in/b.gz", gzip.compress(b"k\t4\n")[:-4])
    millrace.run(*app, "in", "-o", "out", "-r", 1, "--skip-bad-records", 2, "--skip-bad-files")
    assert [task("reduce", 0).stdout] == parts("out") == [b"k\t3\n"]


def test_the_input_is_decoded_and_has_its_header(millrace, task):
    write("in.gz", gzip.compress(b"name\na\n"))
    millrace.run("--map", "wc -l", "in.gz", "--header", "-o", "out")
    assert task("map", 0, "--input").stdout == b"name\na\n"


def test_a_debugger_that_names_the_input_keeps_standard_input(finished, task):
    debugger = 'cat - "$MILLRACE_TASK_INPUT" #'
    result = task("map", 1, "--debugger", debugger, input=b"typed\n")
    assert result.stdout == b"typed\nc\t3\na\t4\n"


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_reads_the_terminal_and_the_program_reads_the_input(finished, task):
    result = task("reduce", 0, "--debugger", "gdb -q -nx --args", input=b"run\n")
    if "ptrace" in result.stderr:
        pytest.skip("gdb may not trace here")
    assert b"C\t3\nB\t1\n" in result.stdout


def test_an_app_is_debugged_inside_millrace(millrace, task):
    millrace.run("wc", write("in", "a a\n"), "-o", "out")
    assert task("map", 0, "--debugger", "echo").stdout.endswith(b"millrace task out map 0\n")
    assert task("map", 0, "--debugger", "env").stdout == b"a\t2\n"


def test_a_changed_input_is_refused(finished, task):
    write("in/1", "")
    assert "in/1" in task("map", 1, "--input", status=1).message


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["map", 2], "has 2 map tasks, numbered from 0"),
        (["map"], "give a folder and a task"),
        (["combine", 0], "give a folder and a task"),
        (["map", 0, "--input", "--debugger", "env"], "either --input or --debugger"),
    ],
    ids=str,
)
def test_wrong_usage(finished, task, words, message):
    assert message in task(*words, status=2).message


def test_a_folder_without_a_job(task):
    assert "no job has run in out" in task("map", 0, status=1).message
