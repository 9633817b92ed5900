"""`--launch`, and what it shares with `--on`, on loopback. tests/cluster has Slurm and ssh."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support.build import PROGRAM
from support.cluster import wait_for_message
from support.cues import Cues
from support.files import parts, write
from support.launched import (
    ODD_NAME,
    check_cued_job,
    cued_job,
    joined,
    wait_until_gone,
    words_of,
    write_words,
)

LOOPBACK = ["--listen", "127.0.0.1:0"]


def launch(template="{worker}", hosts=1):
    return ["--launch", template, "--hosts", hosts, *LOOPBACK]


def script(text):
    """A template that runs shell text, with the host as $0 and the worker's command as $@."""
    return f"sh -c '{text}' {{host}} {{worker}}"


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.mark.parametrize("shuffle", ["network", "shared"])
def test_launched_workers_give_a_local_runs_bytes(millrace, rng, shuffle):
    job = write_words(rng)
    millrace.run(*job, "-o", "local")
    result = millrace.run(*job, "-o", "out", *launch(hosts=2), "--shuffle", shuffle)
    assert parts("out") == parts("local")
    assert "launcher" not in result.stderr
    assert not millrace.temp_files()


def test_a_worker_whose_policy_forbids_x25519_joins(millrace):
    policy = "openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nGroups=%s\n"
    job = ["wc", write("in", "a"), *launch("env OPENSSL_CONF=worker.cnf {worker}")]
    write("worker.cnf", policy % "P-256")
    assert millrace.run(*job).stdout == b"a\t1\n"
    other = {"OPENSSL_CONF": str(write("coordinator.cnf", policy % "X25519"))}
    assert "no host is left" in millrace.run(*job, "--attempts", 1, env=other, status=1).stderr


def test_slots_memory_and_scratch_are_the_workers(millrace, plugin, cues):
    options = ["-j", 3, "--memory", "100M", "--scratch", "disk"]
    job = millrace.start(*cued_job(plugin, 1), *launch(), *options)
    cue = cues.next(job)
    assert f"--memory={100 * 2**20}" in words_of(cue.worker)
    assert list(Path("disk").iterdir())
    cue.go()
    assert [slots for _, slots in joined(job.wait().stderr)] == [3]
    assert not list(Path("disk").iterdir())


def test_the_secret_is_on_standard_input_and_nowhere_else(millrace, plugin, cues):
    echo = 'read -r key; echo "$key" | tee key; { echo "$key"; cat; } | "$@"'
    job = millrace.start(*cued_job(plugin, 1), *launch(script(echo)))
    cue = cues.next(job)
    secret = Path("key").read_bytes().strip()
    assert len(secret) >= 32
    for pid in job.descendants():
        assert secret not in Path(f"/proc/{pid}/cmdline").read_bytes()
        assert secret not in Path(f"/proc/{pid}/environ").read_bytes()
    cue.go()
    assert secret.decode() not in job.wait().stderr
    assert not any(secret in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_hosts_and_paths_stay_text(millrace):
    Path(ODD_NAME).mkdir()
    program = shutil.copy(PROGRAM, ODD_NAME)
    host = "$(touch>injected);'\"{quoted}*"
    template = """sh -c 'printf "%s\\n" "$0" "$1" > seen; exec sh -c "$2"' @{host}@ a\\ "\\"b" """
    instead = ["sh", "-c", 'program=$0; shift; exec "$program" "$@"', program]
    result = millrace.run(
        "wc", write("in", "a"), *launch(template + "{quoted}", host), under=instead
    )
    assert result.stdout == b"a\t1\n"
    assert Path("seen").read_text() == f'@{host}@\na "b\n'
    assert not Path("injected").exists()


def test_a_host_file_may_come_from_any_editor(millrace):
    write("hosts", "\ufeffn1\r\n\r\n# spare\r\n  n2 # new\r\nn1")
    options = launch(script('echo "$0" >> seen; exit 1'), "@hosts")
    millrace.run("wc", write("in", "a"), *options, "--attempts", 1, status=1)
    assert sorted(Path("seen").read_text().split("\n")) == ["", "n1", "n1", "n2"]


def test_a_dead_worker_is_replaced(millrace, plugin, cues):
    job = millrace.start(*cued_job(plugin, 2), *launch(), "-j", 1)
    os.kill(cues.next(job).worker, signal.SIGKILL)
    cues.let_all_go(job)
    assert "1: the launcher was killed by SIGKILL" in job.wait().stderr
    check_cued_job(2)


def test_a_bad_host_is_given_up_and_the_job_goes_on(millrace, plugin, cues):
    options = launch(script('[ "$0" = good ] && exec "$@"'), "good,bad")
    job = millrace.start(*cued_job(plugin, 1), *options, "--attempts", 2)
    wait_for_message(job, "bad: the launcher exited with status 1; giving up on this host")
    cues.let_all_go(job)
    assert job.wait().stderr.count("bad: ") == 2
    check_cued_job(1)


@pytest.mark.parametrize(
    ("template", "last_words"),
    [
        (script('seq 999; printf "no $0 here" >&2; exit 3'), "999\n    no n1 here\n"),
        ("no-such-starter {worker}", "cannot run no-such-starter: No such file"),
        (script('exec "$@" < /dev/null'), "the launcher must pass its standard input on"),
    ],
)
def test_with_no_host_left_the_job_fails_in_the_launchers_words(millrace, template, last_words):
    options = [*launch(template, "n1"), "--attempts", 2]
    result = millrace.run("wc", write("in", "a"), "-o", "out", *options, status=1)
    assert last_words in result.stderr.partition("no host is left, after 2 attempts")[2]


def test_a_job_that_got_no_worker_leaves_no_temporary_folder(millrace):
    options = [*launch("false {worker}", "n1"), "--attempts", 1]
    assert "is kept" not in millrace.run("wc", write("in", "a"), *options, status=1).stderr
    assert not list(Path().glob("_millrace-*"))


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 75)],
)
def test_no_worker_outlives_its_job(millrace, plugin, cues, number, status):
    # As on another machine, no signal reaches the worker.
    options = [*cued_job(plugin, 1), *launch("setsid --fork --wait {worker}")]
    job = millrace.start(*options)
    cue = cues.next(job)
    job.process.send_signal(number)
    job.wait(status)
    wait_until_gone(cue.worker, cue.executor)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--on", "slurm", "--hosts", "n1,n2"], "give a number of workers"),
        (["--on", "slurm", "--sbatch", "-c 2 -N 3"], "give --hosts N for N of them"),
        (["--on", "slurm", "--sbatch=--array=1-3"], "`--array=1-3` cannot be used"),
        (["--on", "slurm", "--sbatch", "job.sh"], "`job.sh` is not an option"),
        (["--on", "slurm", "--sbatch", "-J 'a"], "a ' is not closed"),
        (["--sbatch", "-c 2"], "--sbatch goes with --on slurm"),
        (["--on", "pbs"], "--on pbs: give slurm"),
        (["--on", "ssh:,"], "it names no host"),
        (["--on", "ssh:-V"], 'the host "-V" would be taken for an option'),
        (["--on", "ssh:@hosts"], 'hosts: line 2: the host "n2 slots=4" has a space'),
        (["--on", "slurm", "--sequential"], "--sequential has no workers"),
        (["--on", "slurm", "--listen", "unix:socket"], "--listen is HOST:PORT"),
        (["--on", "slurm", *launch()], "either --on or --launch"),
        (["--hosts", 2], "--hosts goes with --launch"),
        (LOOPBACK, "--listen goes with"),
        (["--launch", "{worker}"], "--launch needs --hosts"),
        (launch(hosts=0), "--hosts: "),
        (launch("true {host}"), "it needs {worker} or {quoted}"),
        (launch("sh -c 'exec {worker}'"), "inside one, use {quoted}"),
        (launch("sh -c '{quoted}"), "a ' is not closed"),
    ],
)
def test_wrong_usage_is_refused_before_anything_is_made(millrace, options, message):
    write("hosts", "# Open MPI's form\nn2 slots=4\n")
    assert message in millrace.run("wc", "hosts", "-o", "out", *options, status=2).message
    assert not Path("out").exists()


def test_slurm_needs_sbatch_or_an_allocation_but_not_both(millrace):
    job = ["wc", write("in", "a"), "--on", "slurm", "--hosts", 2]
    for env, message in [([], "no sbatch on PATH"), (["SLURM_JOB_ID=1"], "submits nothing")]:
        under = ["env", "PATH=/nowhere", *env]
        assert message in millrace.run(*job, under=under, status=2).message
