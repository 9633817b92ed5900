"""The portable build, over ssh to nodes on which nothing of millrace is installed."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import cloudpickle
import pytest
from support.build import BUILD
from support.cluster import wait_for_message
from support.cues import Cues
from support.files import parts, write
from support.launched import check_cued_job, cued_job, write_words
from support.portable import instead, sent
from support.processes import signal_each
from support.slurm import Slurm
from support.sshd import start_ssh_servers

ROOT = BUILD / "portable/root"
PROGRAM = ROOT / "bin/millrace"

JOB_IN_C = """\
#include <millrace.h>
static int map(mr_task *task, mr_bytes line) { return mr_emit_int(task, line, 2); }
MR_APP(.name = "twice", .map = map, .fold = MR_FOLD_SUM);
"""

JOB_IN_PYTHON = """\
import sys
import millrace as mr

class Where:
    def __call__(self, line):
        return sys.executable, mr.__file__

mr.read("in").map(Where()).write("out", on="ssh:n1", resume=True, attempts=1)
"""


@pytest.fixture
def env(hosts, tmp_path):
    for node in hosts.nodes:
        node.mount(ROOT)
    return start_ssh_servers(hosts, tmp_path / "ssh")


@pytest.fixture
def cache(env, tmp_path):
    """In the home folder that the nodes share."""
    (tmp_path / "ssh/.cache").mkdir()
    return tmp_path / "ssh/.cache"


@pytest.fixture
def start(millrace, hosts, env):
    def start_job(*args, on="ssh:n1"):
        under = [*hosts.hub.under, *instead(PROGRAM)]
        return millrace.start(*args, "--on", on, "-j", 1, "--verbose", env=env, under=under)

    return start_job


def test_a_chain_of_each_kind_of_step_runs_and_a_second_sends_nothing(millrace, start, rng):
    job = [*write_words(rng), "--then", "--map", "cut -f 2", "--then", write("job.c", JOB_IN_C)]
    millrace.run(*job, "-o", "local")
    first = start(*job, "-o", "first", on="ssh:n1,n2,n3").wait()
    second = start(*job, "-o", "second", on="ssh:n1,n2,n3").wait()
    assert parts("first") == parts("second") == parts("local")
    assert "millrace" in sent(first.stderr) and "millrace-parquet" not in sent(first.stderr)
    assert sent(second.stderr) == []

    rows = write("rows.jsonl", '{"a":1}\n')
    writing = start("select", rows, "-o", "table", "--output-format", "parquet").wait()
    assert "millrace-parquet" in sent(writing.stderr) and "millrace" not in sent(writing.stderr)
    reading = start("--map", "cat", rows, "--then", "--map", "cat", "table").wait()
    assert (reading.stdout, sent(reading.stderr)) == (b'{"a":1}\n' * 2, [])


def test_a_job_outlives_a_kill_in_the_transfer_and_one_in_a_task(
    millrace, hosts, start, cache, plugin
):
    cues = millrace.enter_context(Cues())
    hosts.hub.limit_rate("1mbit")
    job = start(*cued_job(plugin, 2))
    wait_for_message(job, "sending bin/millrace")
    shells = [pid for pid in hosts.n1.processes() if name_of(pid) == "sh"]
    signal_each(shells, signal.SIGSTOP)  # So that none can tidy up.
    signal_each(shells, signal.SIGKILL)
    hosts.hub.run("tc", "qdisc", "del", "dev", "eth0", "root")
    worker = cues.next(job).worker
    assert Path(f"/proc/{worker}/exe").readlink().is_relative_to(cache)
    assert "/usr/lib/x86_64-linux-gnu/libssl" not in Path(f"/proc/{worker}/maps").read_text()
    transfers = len(sent(job.stderr()))
    os.kill(worker, signal.SIGKILL)
    cues.let_all_go(job)
    said = job.wait().stderr
    check_cued_job(2)
    assert (said.count("starting it again"), len(sent(said))) == (2, transfers)
    assert not list(cache.rglob("*.part.*"))


def name_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


@pytest.mark.parametrize(
    ("options", "message"), [("size=3m", "cannot write millrace to"), ("noexec", "noexec")]
)
def test_a_cache_of_no_use_gives_way_to_the_temporary_folder(hosts, start, cache, options, message):
    hosts.n1.run("mount", "-t", "tmpfs", "-o", options, "cache", cache)
    job = ["wc", write("in", "a")]
    first, second = start(*job).wait(), start(*job).wait()
    assert first.stdout == second.stdout == b"a\t1\n"
    assert message in first.stderr and sent(second.stderr) == []
    assert not list(hosts.n1.path(cache / "millrace/programs").iterdir())

    hosts.n1.mount(hosts.disk, size="1m")
    verdict = start(*job, "--attempts", 1).wait(status=1).stderr.partition("no host is left")[2]
    assert "No space left" in verdict and "on its PATH" in verdict


def test_a_host_that_cannot_run_from_a_shared_cache_leaves_it_to_the_others(hosts, start, cache):
    job = ["wc", write("in", "a")]
    start(*job).wait()
    hosts.n2.run("mount", "--bind", "-o", "noexec", cache, cache)
    assert "noexec" in start(*job, on="ssh:n2").wait().stderr
    assert sent(start(*job).wait().stderr) == []


def test_a_host_that_sees_the_program_runs_it_there(hosts, start, cache):
    hosts.n1.run("umount", ROOT)
    assert start("wc", write("in", "a")).wait().stdout == b"a\t1\n"
    assert not list(cache.iterdir())


def test_srun_carries_it_too(hosts, cache, tmp_path_factory):
    slurm = Slurm(hosts, tmp_path_factory.mktemp("slurm"))
    job = [PROGRAM, "run", "wc", write("in", "a"), "--on", "slurm", "--attempts", 1]
    assert slurm.run("env", f"XDG_CACHE_HOME={cache}", "salloc", "-N1", *job) == "a\t1\n"
    assert list(cache.glob("millrace/programs/*/bin/millrace"))


def test_a_python_job_needs_only_the_same_minor_version(hosts, env, cache):
    venv = [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv"]
    subprocess.run(venv, check=True)
    hosts.n1.mount("venv")
    hosts.n1.mount(Path(cloudpickle.__file__).parent)
    write("in", "a\n")
    script = ["sh", "-c", '"$@" 2>&1', "sh", "venv/bin/python", write("job.py", JOB_IN_PYTHON)]
    env = os.environ | env | {"PYTHONPATH": str(ROOT / "lib/millrace/python")}
    hosts.hub.run(*script, env=env)
    python, package = parts("out")[0].decode().split()
    assert python.endswith(f"/python3.{sys.version_info.minor}")
    assert Path(package).is_relative_to(cache)
    assert "every task is done" in hosts.hub.run(*script, env=env)
