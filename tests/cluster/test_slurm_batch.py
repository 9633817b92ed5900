"""`--on slurm` on a login node, which submits its workers to three nodes of two CPUs each."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from support.build import BUILD
from support.cluster import wait_for_message
from support.conformance import AnyCluster
from support.cues import Cues
from support.files import write
from support.launched import check_cued_job, cued_job, joined, wait_until_gone
from support.slurm import Slurm, eventually

ONLY_N1 = ["--sbatch", "--nodelist=n1 --exclusive"]  # So that one worker runs, and the rest wait.


@pytest.fixture
def slurm(hosts, tmp_path_factory):
    return Slurm(hosts, tmp_path_factory.mktemp("slurm"))


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.fixture
def start(millrace, hosts, slurm):
    def start_job(*args, workers=2, **env):
        words = [*args, "--on", "slurm", "--hosts", workers]
        return millrace.start(*words, env=slurm.env | env, under=hosts.hub.under)

    yield start_job
    assert queue(slurm, "pending,running") == []
    assert not list(Path().glob("**/slurm-*"))


def queue(slurm, states):
    return slurm.run("squeue", "-h", "-t", states, "-o", "%i").split()


class TestBatchJobs(AnyCluster):
    pass


def test_work_waits_for_the_queue_and_starts_with_the_first_worker(slurm, start, plugin, cues):
    options = ["--sbatch", "--hold -N1", "--sbatch", "--comment '$(touch injected)'"]
    job = start(*cued_job(plugin, 2), *options, SBATCH_TIMELIMIT="7", SQUEUE_PARTITION="other")
    wait_for_message(job, "2 workers are waiting in Slurm's queue")
    assert "JobHeldUser" in job.stderr()
    first = queue(slurm, "pending")[0]
    slurm.run("scontrol", "release", first)
    cue = cues.next(job)

    shown = slurm.run("scontrol", "--details", "show", "job", first)
    assert "TimeLimit=00:07:00" in shown and "Comment=$(touch injected)" in shown
    script = slurm.run("scontrol", "write", "batch_script", first, "-")
    secret = re.search(r"<<'END'\n(.{16,})\n", script)[1]
    assert secret not in shown + job.stderr()
    for pid in (job.pid, cue.worker, cue.executor):
        for name in ("cmdline", "environ"):
            assert secret.encode() not in Path(f"/proc/{pid}/{name}").read_bytes()
    files = [*Path(slurm.env["SLURM_CONF"]).parent.rglob("*"), *Path().rglob("*")]
    holders = [path for path in files if path.is_file() and secret.encode() in path.read_bytes()]
    assert holders and not any(path.stat().st_mode & 0o077 for path in holders), holders

    cue.go()
    cues.let_all_go(job)
    assert len(joined(job.wait().stderr)) == 1
    check_cued_job(2)
    assert not Path("injected").exists()


def test_a_worker_at_its_time_limit_is_replaced_and_costs_no_attempt(slurm, start, gate):
    mapper = f"if mkdir once; then echo held $$ >{gate.folder}/events; exec sleep 600; fi; cat"
    job = start("--map", mapper, write("in", "a\n"), "--attempts", 1, workers=1)
    gate.wait(job, "held")
    (first,) = queue(slurm, "running")
    slurm.run("scontrol", "update", f"jobid={first}", "endtime=now+1")
    result = job.wait()
    assert result.stdout == b"a\n"
    assert f"batch job {first} has ended (TIMEOUT); submitting another" in result.stderr


def test_a_task_that_fits_in_no_workers_time_fails_the_job(start, plugin, cues):
    job = start(*cued_job(plugin, 1), "--attempts", 1, workers=1)
    for _ in range(5):  # As Slurm ends a job, when it comes to the task first.
        cue = cues.next(job)
        os.kill(cue.worker, signal.SIGSTOP)
        os.kill(cue.executor, signal.SIGTERM)
        wait_until_gone(cue.executor)
        os.kill(cue.worker, signal.SIGTERM)
        os.kill(cue.worker, signal.SIGCONT)
    assert "no task finished in 5 such jobs" in job.wait(1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_no_worker_is_left_after_a_signal(slurm, start, plugin, cues, number):
    job = start(*cued_job(plugin, 1), *ONLY_N1, workers=3)
    cues.next(job)
    eventually(lambda: len(queue(slurm, "pending")) == 2, job.stderr)
    os.killpg(job.pid, number)
    job.wait(-number)
    eventually(lambda: not list(Path("out").glob("*/slurm-*")), job.stderr)
    assert len(queue(slurm, "cancelled")) >= 2


def test_a_request_that_no_node_can_meet_fails_with_slurms_reason(start):
    said = start("wc", write("in", "a\n"), "--sbatch", "-c 64", "--quiet").wait(1).stderr
    assert "PartitionConfig" in said and "Requested node configuration is not available" in said


def test_a_refusal_or_a_workers_failure_is_shown(slurm, start):
    job = ["wc", write("in", "a\n"), "-o", "100%j", "--overwrite"]
    refused = start(*job, "--sbatch", "--partition=none").wait(1)
    assert "sbatch: error: invalid partition specified: none" in refused.stderr

    limited = '#!/bin/sh\nmkdir once && exec /usr/bin/sbatch "$@"\necho over limit >&2; exit 1\n'
    write(Path("bin/sbatch"), limited).chmod(0o755)
    done = start(*job, PATH=f"{Path('bin').absolute()}:{slurm.env['PATH']}").wait()
    assert re.search(r"over limit\s+it will be submitted again", done.stderr)

    failed = start(*job, "--listen", "127.0.0.1:0", "--attempts", 2, workers=1).wait(1)
    assert "(FAILED); submitting another" in failed.stderr
    assert re.search(r"no worker is left: .*\n.*no way back to the coordinator", failed.stderr)


def test_python_submits_workers_too(hosts, slurm):
    script = """import os, millrace as mr
cpus = mr.read("in").map(lambda line: line + os.environ["SLURM_CPUS_ON_NODE"])
print(cpus.collect(on="slurm", hosts=2, sbatch="-c 2"))"""
    write("in", "cpus: \n")
    env = slurm.env | {"PYTHONPATH": str(BUILD / "python")}
    assert hosts.hub.run(sys.executable, write("job.py", script), env=env) == "['cpus: 2']\n"
    assert queue(slurm, "pending,running") == []
