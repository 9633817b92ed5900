"""A job that is stopped or fails keeps its work, and prints a command that resumes it."""

import errno
import os
import signal
import subprocess

import pytest
from support.files import write
from support.recovery import outcome, records, write_inputs

ODD_NAMES = ["a b", "it's", '"$HOME" `x` \\', "new\nline\tb", "é", os.fsdecode(b"\xffa"), "~", "#"]


def paste_into_shell(millrace, fault, stderr, **options):
    """Runs the command that ends `stderr`. Returns the result and the attempts that it took."""
    command = stderr.rpartition("to go on:")[2].strip()
    assert "--resume" in command, stderr
    watch = fault()
    result = millrace.run(verb=None, under=[*watch.under, "bash", "-c", command], **options)
    return result, watch.attempts()


@pytest.mark.parametrize("options", [[], ["--sequential"], ["--overwrite"], ["--resume"]], ids=str)
@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 75)], ids=["int", "term"]
)
def test_a_signal_keeps_finished_work(millrace, recovery, fault, relay, sent, status, options):
    args = [*relay, *write_inputs(4), "-r", 3]
    job, _ = recovery.hold(*args, *options, before=("reduce", 2))
    os.killpg(job.pid, sent)
    result, attempts = paste_into_shell(millrace, fault, job.wait(status).message)
    assert (outcome(result), attempts) == (recovery.clean_run(*args), (0, 2))


@pytest.mark.parametrize("ending", ["signal", "failure"])
def test_the_command_survives_odd_names(millrace, recovery, fault, relay, ending):
    names = [write(name, records(n)) for n, name in enumerate([*ODD_NAMES, "--overwrite"])]
    args = [*relay, "-r", 2, "-p", "unused=a 'b' $c", "--", *names]
    if ending == "signal":
        job, _ = recovery.hold(*args, before=("reduce", 1))
        os.kill(job.pid, signal.SIGTERM)
        stopped = job.wait(75)
    else:
        full = fault("write", errno.ENOSPC, "*/reduce-*", for_good=True)
        stopped = millrace.run("-o", "out", *args, under=full.under, status=1)
    result, attempts = paste_into_shell(millrace, fault, stopped.message)
    assert (outcome(result), attempts) == (recovery.clean_run(*args), (0, 2))


def test_the_command_is_never_cut_short(millrace, fault):
    names = [write(f"in/{'n' * 100}{number}", "word\n") for number in range(400)]
    full = fault("write", errno.ENOSPC, "*/reduce-*", for_good=True)
    failed = millrace.run("-o", "out", "wc", *names, under=full.under, status=1)
    assert "--resume" in failed.message
    assert names[0] not in failed.message or " ".join(names) in failed.message


def test_the_command_without_its_pipe_does_not_publish_an_empty_result(millrace, recovery, relay):
    args = [*relay, "-", "-r", 3]
    data = records("piped")
    with open(write("piped", data)) as piped:
        recovery.kill(*args, before=("reduce", 3), stdin=piped)
    clean = recovery.clean_run(*args, input=data.encode())
    bare = millrace.run(*args, "-o", "out", "--resume", stdin=subprocess.DEVNULL, status=None)
    if bare.status == 0:
        assert outcome(bare) == clean
    else:
        assert "standard input" in bare.message
        assert recovery.resume(*args, input=data.encode()) == (clean, (0, 1))
