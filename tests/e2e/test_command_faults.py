"""Commands that fail or misbehave, and the search for the record at fault."""

import os
import signal
import sys
from pathlib import Path

import pytest
from support.files import join_lines, numbered_lines, parts, skipped, visible, write

ONCE = ["--attempts", 1]
PICKY = """awk '/bad/ { print "cannot take " $0 >"/dev/stderr"; exit 1 } 1'"""
NEEDS_FIRST_LINE = f'read -r x; [ "$x" = 1 ] || {{ echo no header >&2; exit 1; }}; {PICKY}'
# Tells the gate that it has started, as a plugin would.
ANNOUNCE = 'echo "started $!" >"$MILLRACE_PARAM_gate/events"'


def numbers(count, bad=()):
    return "".join(f"bad{n}\n" if n in bad else f"{n}\n" for n in range(1, count + 1))


def test_a_script_that_raises_is_told_with_its_record_and_a_way_to_replay_it(millrace):
    write("m.py", "import sys\nfor line in sys.stdin:\n    print(int(line))\n")
    write("in", numbers(10, bad=[7]))
    mapper = f"{sys.executable} -S m.py"
    message = millrace.run("--map", mapper, "in", "-o", "my out", "--attempts", 2, status=1).message
    assert message.startswith(f"millrace: in:7: the map command `{mapper}` exited with status 1\n")
    assert "\n  | ValueError: invalid literal for int() with base 10: 'bad7\\n'\n" in message
    assert "\n  map 0 (of in) failed after 2 attempts\n" in message
    assert "\n  standard error is kept in my out/.millrace/logs\n" in message
    assert "\n  to replay it: millrace task 'my out' map 0\n" in message
    assert not visible("my out")


@pytest.mark.parametrize(
    ("line", "options"),
    [(1, []), (2, []), (1000, []), (777, ["--split-size", 500]), (777, ["--sequential"])],
    ids=str,
)
def test_the_line_is_counted_from_the_start_of_its_file(millrace, line, options):
    write("in/a", numbers(10))
    write("in/b", numbers(1000, bad=[line]))
    result = millrace.run("--map", PICKY, "in", *ONCE, *options, status=1)
    assert result.message.startswith(f"millrace: in/b:{line}: ")


def test_the_record_is_found_among_files_that_share_a_mapper(millrace):
    for number in range(150):
        write(f"in/{number}", numbers(3, bad=[2] if number == 42 else []))
    assert "in/42:2: " in millrace.run("--map", PICKY, "in", *ONCE, status=1).message


def test_each_trial_gets_the_header(millrace):
    write("in", "name\n" + numbers(20, bad=[15]))
    mapper = f'read -r first && [ "$first" = name ] && {PICKY}'
    assert "in:16: " in millrace.run("--map", mapper, "in", "--header", *ONCE, status=1).message


@pytest.mark.parametrize(
    ("mapper", "options", "words"),
    [
        ("if grep bad >/dev/null; then kill -SEGV $$; fi", [], "killed by SIGSEGV"),
        ("sed 's/^/k\t/'", ["--fold", "sum"], '"bad7" is not a number'),
        (f"grep -e 6 -e 7 | {PICKY}", [], "| cannot take bad7"),
        (f"echo reporter:counter:a,b,1 >&2; {PICKY}", [], "status 1\n  | cannot take bad7\n"),
    ],
    ids=["signal", "unusable output", "after grep", "with counters"],
)
def test_any_kind_of_failure_is_traced_to_its_record(millrace, mapper, options, words):
    write("in", numbers(10, bad=[7]))
    message = millrace.run("--map", mapper, *options, "in", *ONCE, status=1).message
    assert message.startswith("millrace: in:7: ")
    assert words in message


@pytest.mark.parametrize(
    ("mapper", "finding"),
    [
        ("cat; exit 3", "it fails on empty input too"),
        ("awk 'NR == 6 { exit 3 }'", "it first fails when it is given in:1 to in:6"),
        ("test -e ran || { touch ran; exit 3; }", "on the same input again, it did not fail"),
        (NEEDS_FIRST_LINE, "it first fails when it is given in:1 to in:17"),
    ],
    ids=["always", "builds up", "flaky", "needs the first line"],
)
@pytest.mark.parametrize("options", [[], ["--skip-bad-records", 100]], ids=str)
def test_no_innocent_record_is_blamed_or_skipped(millrace, mapper, finding, options):
    write("in", numbers(20, bad=[17]))
    message = millrace.run("--map", mapper, "in", *ONCE, *options, status=1).message
    assert message.startswith("millrace: the map command")
    assert f"no single record is at fault: {finding}" in message


def test_the_search_gives_up_in_time(millrace):
    write("in", numbers(8))
    mapper = "case $(wc -l) in 8) exit 1 ;; 2) sleep 999 ;; esac"
    result = millrace.run("--map", mapper, "in", *ONCE, "--task-timeout", 2, status=1)
    assert "ran out of time; it had come down to in:5 to in:8" in result.message


def test_there_is_no_search_while_a_retry_may_succeed(millrace):
    write("in", numbers(8))
    result = millrace.run("--map", "echo >>runs; cat; ((MILLRACE_ATTEMPT == 3))", "in", "-r", 0)
    assert (result.stdout.decode(), Path("runs").read_text()) == (numbers(8), "\n" * 3)


@pytest.mark.parametrize("bad", [[7], [1, 2, 3], [2, 3, 11, 12, 20]], ids=str)
@pytest.mark.parametrize("options", [[], ["--split-size", 20]], ids=str)
def test_bad_records_are_skipped_and_saved(millrace, bad, options):
    write("in", numbers(20, bad))
    millrace.run("--map", PICKY, "in", "-r", 0, "-o", "out", "--skip-bad-records", 5, *options)
    assert b"".join(parts("out")).split() == [b"%d" % n for n in range(1, 21) if n not in bad]
    assert skipped() == [[f"in:{n}", f"cannot take bad{n}", f"bad{n}"] for n in bad]


def test_skipping_spares_the_rest_for_a_script_that_needs_the_first_line(millrace):
    write("in", numbers(8, bad=[2]))
    millrace.run("--map", NEEDS_FIRST_LINE, "in", "-o", "out", "--skip-bad-records", 100)
    assert [where for where, *_ in skipped()] == ["in:2"]


def test_one_bad_record_too_many_fails_the_job(millrace):
    write("in", numbers(20, bad=[3, 9]))
    message = millrace.run("--map", PICKY, "in", "--skip-bad-records", 1, *ONCE, status=1).message
    assert "in:9: " in message
    assert "--skip-bad-records 1 was not enough" in message


def test_a_whole_file_is_a_record(millrace):
    write("in/a", "fine\n")
    write("in/b", "fine\nbad\n")
    job = ["--map", PICKY, "in", "--format", "files", "-o", "out", *ONCE]
    assert millrace.run(*job, status=1).message.startswith("millrace: in/b: ")
    millrace.run(*job, "--resume", "--skip-bad-records", 1)
    assert parts("out") == [b"fine\n"]


@pytest.mark.parametrize(("role", "task"), [("combine", "map 0"), ("reduce", "reduce 0")])
def test_a_failed_combiner_or_reducer_is_named(millrace, role, task):
    write("in", "bad\n")
    result = millrace.run(f"--{role}", PICKY, "in", "-o", "out", *ONCE, status=1)
    assert f"the {role} command `{PICKY}` exited with status 1\n  | cannot take" in result.message
    assert f"millrace task out {task}\n" in result.message


def test_a_combiner_may_not_change_keys(millrace):
    result = millrace.run("--combine", "tr a b", write("in", "a\n"), *ONCE, status=1)
    assert 'the combiner emitted another key, "b"' in result.message


@pytest.mark.parametrize(
    ("mapper", "status"), [("false | cat", 1), ("grep x", 1), ("yes | sed -n 1q", 141)]
)
def test_any_status_in_a_pipeline_fails_unless_it_is_accepted(millrace, mapper, status):
    job = ["--map", mapper, write("in", "a\n"), *ONCE]
    assert f"give --ok-status {status}" in millrace.run(*job, status=1).message
    millrace.run(*job, "--ok-status", 7, status=1)
    assert millrace.run(*job, "--ok-status", 7, "--ok-status", status).stdout == b""


class TestPipes:
    @pytest.fixture(autouse=True)
    def large_input(self):
        write("in", join_lines([b"x" * 999] * 10_000))

    @pytest.mark.parametrize("role", ["--map", "--reduce"])
    def test_a_command_may_print_much_before_it_reads(self, millrace, role):
        command = "head -c 10M /dev/zero >&2; head -c 10M /dev/zero; echo; wc -l"
        millrace.run(role, command, "in", "--split-size", "1G", "-r", 1, "-o", "out", "--no-sync")
        assert parts("out")[0].lstrip(b"\0") == b"\n10000\n"
        (log,) = Path("out/.millrace/logs").iterdir()
        assert 2**20 <= log.stat().st_size < 1.5 * 2**20

    @pytest.mark.parametrize("role", ["--map", "--reduce"])
    @pytest.mark.parametrize(
        ("command", "size"), [("head -1", 1000), ("true", 0), ("exec <&- >&- 2>&-", 0)]
    )
    def test_a_command_may_stop_reading(self, millrace, role, command, size):
        assert len(millrace.run(role, command, "in", "--split-size", "1G").stdout) == size

    def test_an_input_cut_short_is_never_committed_though_the_command_succeeds(self, millrace):
        job = ["--map", "truncate -s 1000 in; cat", "in", "--split-size", "1G", "-o", "out"]
        assert "truncated" in millrace.run(*job, status=1).message
        assert not visible("out")


def test_the_end_of_a_long_standard_error_is_shown_and_kept(millrace):
    mapper = r"seq 300000 >&2; printf 'the\0real\rcause' >&2; exit 1"
    result = millrace.run("--map", mapper, write("in", "a\n"), "-o", "out", *ONCE, status=1)
    assert "  | 300000\n  | the real cause\n" in result.message
    (log,) = Path("out/.millrace/logs").iterdir()
    assert log.read_bytes().startswith(b"1\n2\n")
    assert log.read_bytes().endswith(b"300000\nthe\0real\rcause")
    assert log.stat().st_size < 2**20 + 4096


def test_output_that_follows_the_commands_exit_is_kept(millrace):
    late = "while kill -0 $$ 2>&-; do :; done; head -c 1M /dev/zero >&2; cat"
    write("in", join_lines(numbered_lines(3)))
    result = millrace.run("--map", f"cat > >({late})", "in")
    assert result.stdout == join_lines(numbered_lines(3))


def test_a_background_process_that_only_chatters_is_ended(millrace):
    mapper = "while sleep 0.1; do echo tick >&2; done & cat"
    result = millrace.run("--map", mapper, write("in", "a\n"))
    assert result.stdout == b"a\n"
    assert "left a process in the background" in result.stderr


@pytest.mark.parametrize("options", [[], ["--sequential"]], ids=str)
@pytest.mark.parametrize("status", [0, 1])
def test_a_daemon_does_not_outlive_its_task(millrace, options, status):
    mapper = f"setsid sleep 999 >/dev/null & echo $! >>pids; exit {status}"
    millrace.run("--map", mapper, write("in", "a\n"), *ONCE, *options, status=status)
    assert not [pid for pid in Path("pids").read_text().split() if Path("/proc", pid).exists()]


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("coordinator", signal.SIGINT),
        ("coordinator", signal.SIGTERM),
        ("coordinator", signal.SIGKILL),
        ("worker", signal.SIGKILL),
        ("executor", signal.SIGKILL),
        ("sequential", signal.SIGINT),
    ],
)
def test_no_process_is_left_whatever_ends_the_job(millrace, gate, victim, number):
    mapper = f"trap '' INT TERM HUP; set -m; sleep 999 & {ANNOUNCE}; yes"
    options = ["--sequential"] if victim == "sequential" else []
    job = millrace.start(
        "--map", mapper, "--fold", "count", write("in", "a\n"), *ONCE, *gate.args, *options
    )
    line = [gate.wait(job, "started")]
    descendants = job.descendants()
    while line[-1] != job.pid:
        line.append(descendants[line[-1]].parent)
    os.kill(line[{"worker": -2, "executor": -3}.get(victim, -1)], number)
    assert job.wait(None).status != 0  # It also checks that no process is left.


def test_a_command_that_hangs_times_out(millrace):
    job = ["--map", "trap '' TERM; sleep 999", write("in", "a\n"), "--task-timeout", 0.1, *ONCE]
    assert "timed out" in millrace.run(*job, status=1).message


@pytest.mark.parametrize(
    ("script", "mode", "words"),
    [
        ("#!/bin/sh\ncat\n", 0o644, "./m is not executable"),
        ("#!/bin/sh\r\ncat\r\n", 0o755, "the #! line of ./m ends in CRLF"),
        ("#!/usr/bin/env sh\r\ncat\r\n", 0o755, "the #! line of ./m ends in CRLF"),
        ("#!/no/python\n", 0o755, "the interpreter /no/python, which the first line of ./m"),
        ("#!/usr/bin/env no-python\n", 0o755, "the interpreter no-python, which the first line"),
    ],
)
@pytest.mark.parametrize("command", [["--map", "./m"], ["--reduce", "cat | ./m"]], ids=str)
def test_a_script_that_cannot_start_gets_one_line_that_says_why(
    millrace, script, mode, words, command
):
    os.chmod(write("m", script), mode)
    message = millrace.run(*command, write("in", "a\n"), *ONCE, status=1).message
    assert words in message.splitlines()[0]


@pytest.mark.parametrize(
    ("command", "words"), [("m", "m is not on PATH; write ./m"), ("n", "n: command not found")]
)
def test_a_program_that_is_not_found(millrace, command, words):
    os.chmod(write("m", "#!/bin/sh\n"), 0o755)
    assert words in millrace.run("--map", command, write("in", "a\n"), *ONCE, status=1).message
