"""$MILLRACE_OUTPUT_DIR: the accepted attempts' own files are published with the result."""

import signal
from pathlib import Path

import pytest
from support.files import UNSEEN, sorted_lines, write
from support.tcp import TcpCluster

HERE = 'cd "$MILLRACE_OUTPUT_DIR"; name=${MILLRACE_INPUT##*/}; '
COPY = "echo $MILLRACE_INPUT >>ran; " + HERE + "mkdir -p by/$name empty; tee by/$name/..copy"
COPIES = {"by/a/..copy": b"x\0\xff\n", "by/b/..copy": b"y\n"}


def side_files(folder="out"):
    assert Path(folder, "_SUCCESS").is_file()
    found = {str(p.relative_to(folder)): p for p in Path(folder).rglob("*") if p.is_file()}
    own = (".millrace", "_SUCCESS", "part-")
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(own)}


def mapped():
    names = sorted(Path("ran").read_text().split())
    write("ran", "")
    return names


@pytest.fixture
def inputs():
    """The last arguments of a job with a map for each of two files."""
    write("in/a", b"x\0\xff\n")
    write("in/b", "y\n")
    return ["in", "--split-size", 4, "-o", "out", "--no-backups", "--no-sync"]


@pytest.mark.parametrize(
    "options", [["-r", 0], ["--sorted", "-r", 2], ["--compress", "gz"], ["--then", "uniq"]], ids=str
)
def test_files_are_published_byte_for_byte(millrace, inputs, options):
    millrace.run("--map", COPY, *inputs, *options)
    assert side_files() == COPIES
    assert not Path("out/empty").exists()
    assert not list(Path("out/.millrace").rglob("*.dir"))


def test_on_a_worker_and_from_a_reducer_beside_a_named_output(millrace, inputs):
    keep = 'tee "$MILLRACE_OUTPUT_DIR/all" "$MILLRACE_OUTPUT_kept"'
    cluster = TcpCluster(millrace)
    commands = ["--map", COPY, "--reduce", keep, "--named-output", "kept", "-r", 1]
    job = cluster.coordinator(*commands, *inputs, output=())
    worker = cluster.worker()
    job.wait()
    worker.wait()
    assert side_files() == COPIES | dict.fromkeys(["all", "kept/part-00000"], b"x\0\xff\ny\n")


def test_the_runs_of_one_task_may_append_to_a_file(millrace, inputs):
    millrace.run("--map", HERE + "cat >>task$MILLRACE_TASK", *inputs, "--split-size", "1M")
    assert side_files() == {"task0": b"x\0\xff\ny\n"}


def test_a_step_may_be_there_only_for_its_files(millrace, inputs):
    millrace.run("--map", COPY, *inputs, "--and", "uniq", "in/b")
    assert side_files() == COPIES


def test_failed_attempts_and_searches_leave_nothing(millrace):
    write("in", "a\nbad\nc\nd\n")
    command = HERE + "while read -r line; do echo >$line; [ $line != bad ] || exit 3; done"
    millrace.run("--map", command, "in", "-r", 0, "-o", "out", "--skip-bad-records", 1)
    assert sorted(side_files()) == ["a", "c", "d"]
    assert not list(Path("out/.millrace").rglob("dropped-*"))


def test_trials_have_a_folder_and_keep_nothing(millrace):
    write("in.csv", "k\n1\n")
    job = ["--map", 'tee "$MILLRACE_OUTPUT_DIR/$MILLRACE_TASK"', "in.csv", "--header", "-r", 0]
    millrace.run(*job, verb="check")
    millrace.run(*job, "-o", "out", "--dry-run")
    millrace.run(*job, "-o", "out")
    assert millrace.run("out", "map", 0, verb="task").stdout.endswith(b"1\n")
    assert side_files() == {"0": b"k\n1\n"}
    assert millrace.temp_files() == []


@pytest.mark.parametrize(
    ("command", "options", "says"),
    [
        ("echo >same", [], "two tasks wrote same"),
        ("echo >same", ["--split-size", "1M"], "an earlier input of this task"),
        ("cat >same", ["--split-size", "1M"], "an earlier input of this task"),
        ("rm -f a; echo >$name", ["--split-size", "1M"], "removed a file"),
        ("[ $name = a ] && echo >x || { mkdir x; echo >x/y; }", [], "as a file and as a folder"),
        ("echo >part-00007", [], "keeps that name"),
        ("echo >_SUCCESS", [], "keeps that name"),
        ("mkdir .millrace; echo >.millrace/parts", [], "keeps that name"),
        ("mkdir kept; echo >kept/$name", ["--named-output", "kept"], "a named output"),
        ("echo >$'a\\nb'", [], "line end"),
        ("ln -s nowhere link", [], '"link" in $MILLRACE_OUTPUT_DIR, but a symbolic link'),
        ("mkfifo pipe", [], "a pipe, socket or device"),
        ("echo >notes$name", [], "millrace did not write there"),
    ],
)
def test_what_cannot_be_published_leaves_the_earlier_result(
    millrace, inputs, command, options, says
):
    millrace.run("--map", COPY, *inputs)
    write("out/notesa", "mine")
    job = ["--map", HERE + command, *inputs, "--overwrite", *options]
    assert says in millrace.run(*job, status=1).message
    assert side_files() == COPIES | {"notesa": b"mine"}


def test_files_that_would_be_lost_stop_the_job(millrace):
    write("in", "a\na\n")
    assert "give -o DIR" in millrace.run("--map", COPY, "in", status=1).message
    combine = ["--map", "cat", "--combine", "bash " + write("combine.sh", HERE + "tee x")]
    assert "any number of times" in millrace.run(*combine, "in", "-o", "out", status=1).message


def test_a_named_output_called_dir_keeps_its_variable(millrace, inputs):
    millrace.run("--map", 'cat >>"$MILLRACE_OUTPUT_DIR"', "--named-output", "dir", *inputs, "-r", 0)
    assert side_files() == {"dir/part-00000": b"x\0\xff\n", "dir/part-00001": b"y\n"}


def test_files_go_and_stay_with_their_tasks(millrace, inputs):
    job = ["--map", COPY, *inputs, "-r", 0, "--incremental"]
    millrace.run(*job)
    mapped()
    write("in/0", "new\n")
    Path("in/a").unlink()
    millrace.run(*job)
    assert mapped() == ["in/0"]
    write("out/by/b/..copy", "changed")
    millrace.run(*job)
    assert mapped() == ["in/b"]
    assert side_files() == {"by/0/..copy": b"new\n", "by/b/..copy": b"y\n"}
    assert not Path("out/by/a").exists()
    assert millrace.run("sort", "out").stdout == b"new\ny\n"


def test_resume_finishes_a_publish_that_was_killed(millrace, fault, inputs):
    job = ["--map", COPY, *inputs, "--resume", "--sequential"]
    kill = fault("rename", "kill", "*.named/0", nth=2)
    millrace.run(*job, under=kill.under, status=-signal.SIGKILL)
    assert not Path("out/_SUCCESS").exists()
    millrace.run(*job)
    assert mapped() == ["in/a", "in/b"]
    assert side_files() == COPIES


def test_a_finished_steps_files_wait_for_the_whole_job(millrace, inputs, workdir):
    job = ["--map", COPY, *inputs, "--resume", "--then", "--map", f"cat - {UNSEEN}{workdir}/go"]
    millrace.run(*job, "--attempts", 1, status=1)
    assert not Path("out/by").exists()
    write("go", "")
    millrace.run(*job)
    assert mapped() == ["in/a", "in/b"]
    assert side_files() == COPIES and len(sorted_lines("out")) == 2


@pytest.mark.large
def test_files_past_the_limit_are_refused(millrace):
    job = ["--map", HERE + "seq 50001 | xargs touch", write("in", "a\n"), "-o", "out"]
    assert "limit of 50,000 files" in millrace.run(*job, status=1).message
