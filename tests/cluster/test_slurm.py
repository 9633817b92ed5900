"""`--on slurm`, in batch jobs on three nodes of two CPUs each."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from support.build import ROOT
from support.cluster import wait_for_message
from support.conformance import AnyCluster
from support.cues import Cues
from support.files import parts, write
from support.launched import check_cued_job, cued_job, joined, wait_until_gone, write_words
from support.slurm import Slurm, eventually


@pytest.fixture
def slurm(hosts, tmp_path_factory):
    return Slurm(hosts, tmp_path_factory.mktemp("slurm"))  # Short enough for munge's socket.


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


class TestSlurm(AnyCluster):
    @pytest.fixture
    def start(self, millrace, hosts, slurm):
        under = [*hosts.hub.under, "salloc", "--nodes=2"]
        return lambda *args: millrace.start(*args, "--on", "slurm", env=slurm.env, under=under)


def finish_two_of_three_maps(job, cues):
    """For a job with one slot. Returns the third map's cue."""
    cues.next(job).go()
    cues.next(job).go()
    return cues.next(job)


def test_a_job_on_slurm_gives_a_local_runs_bytes(millrace, hosts, slurm, rng):
    args = write_words(rng)
    millrace.run(*args, "-o", "local")
    shared = slurm.submit_job("-N3", *args, "-o", "shared")
    network = slurm.submit_job("-N3", *args, "-o", "network", "--scratch", hosts.disk)
    assert "map output stays" not in shared.wait()
    assert "--resume on other nodes runs every map again" in network.wait()
    assert parts("shared") == parts("network") == parts("local")
    assert "error" not in shared.stderr() + network.stderr()


def test_slurms_cpus_and_memory_reach_the_workers(slurm, plugin, cues):
    cpus = min(len(os.sched_getaffinity(0)), 2)
    for options, slots in [
        ("-N2 --ntasks-per-node=2 --cpus-per-task=1", [cpus, cpus]),
        ("-N2 --ntasks=3", [cpus, 1]),
        ("-N1 --cpus-per-task=2 --mem=64", [1]),  # Too little memory for a second slot.
    ]:
        job = slurm.submit_job(options, *cued_job(plugin, 1), "--overwrite")
        cue = cues.next(job)
        wait_for_message(job, f"worker {len(slots)} joined")
        cue.go()
        assert [count for _, count in joined(job.wait())] == slots, options


def what_each_node_gives(slurm, options, workers):
    """For each node, the GPUs and the MiB that a command sees there."""
    seen = Path("seen")
    shutil.rmtree(seen, ignore_errors=True)
    seen.mkdir()
    # No map ends before every worker has one.
    mapper = f"""echo $SLURMD_NODENAME ${{CUDA_VISIBLE_DEVICES:-none}} $(($(ulimit -m) / 1024))
        : >seen/$SLURMD_NODENAME; until [ $(ls seen | wc -l) = {workers} ]; do sleep 0.05; done"""
    args = [write("in", "a\n" * workers), "--split-size", 2, "--map", mapper, "-r", 1, "-j", 1]
    printed = slurm.submit_job(options, *args, "-o", "out", "--overwrite", "--no-backups").wait()
    assert len(joined(printed)) == workers, printed
    return parts("out")[0].decode().splitlines()


def test_a_worker_gets_all_the_gpus_and_memory_of_its_node(slurm):
    for options, expected in [
        ("-N2 --gpus=4", ["n1 0,1 500", "n2 0,1 500"]),
        ("-N1 --ntasks=2 --gpus-per-task=1 --mem=900", ["n1 0,1 900"]),
        ("-N2 --gpus=2 --ntasks-per-gpu=2", ["n1 0 1000", "n2 0 1000"]),
        ("-N1 --gres=gpu:2 --ntasks-per-gpu=1", ["n1 0,1 1000"]),
        ("-N1 --ntasks=2 --ntasks-per-gpu=1", ["n1 0,1 1000"]),
        ("-N2 --gpus-per-node=2 --cpus-per-gpu=1", ["n1 0,1 1000", "n2 0,1 1000"]),
        ("-N2 --gpus=fake:3 --mem-per-gpu=300", ["n1 0,1 600", "n2 0 300"]),
        ("-N1 --mem=800 : -N2 --gres=gpu:2 --mem=200", ["n1 none 800", "n2 0,1 200", "n3 0,1 200"]),
    ]:
        assert what_each_node_gives(slurm, options, len(expected)) == expected, options


def test_memory_is_what_slurm_gave_however_it_was_counted(hosts, tmp_path_factory, plugin, cues):
    threads = "Sockets=1 CoresPerSocket=1 ThreadsPerCore=2"
    slurm = Slurm(hosts, tmp_path_factory.mktemp("slurm"), threads)
    for options in ["-n2 --gpus=2 --mem-per-gpu=32", "--hint=nomultithread --mem-per-cpu=64"]:
        job = slurm.submit_job(f"-N1 {options}", *cued_job(plugin, 1), "--overwrite")
        cues.let_all_go(job)
        assert joined(job.wait()) == [("n1", 1)], options  # Too little for a second slot.


def test_splits_are_planned_for_slurms_slots(millrace, slurm):
    args = ["grep", "-p", "pattern=b", write("in", ("a" * 99 + "\n") * 600_000)]
    printed = slurm.submit_job("-N3 --ntasks=5", *args, "-o", "out").wait()
    on = {slots: ["--launch", "{worker}", "--hosts", slots, "-j", 1] for slots in (2, 5)}
    maps = {n: millrace.run(*args, *on[n], "--listen", "127.0.0.1:0").ran("map") for n in on}
    assert int(re.search(r"ran: (\d+) map", printed)[1]) == maps[5] != maps[2]


def test_a_lost_node_does_not_end_the_job(hosts, slurm, plugin, cues):
    job = slurm.submit_job("-N3 --no-kill", *cued_job(plugin, 3))
    held = [cues.next(job) for _ in range(3)]
    slurm.run("scontrol", "update", "nodename=n3", "state=down", "reason=test")
    wait_for_message(job, "n3: the launcher")
    for cue in held:
        cue.go()
    cues.let_all_go(job)
    job.wait()
    check_cued_job(3)


def test_a_job_that_times_out_resumes_on_other_nodes(slurm, plugin, cues):
    args = cued_job(plugin, 3)
    job = slurm.submit_job("--nodelist=n1", *args)
    unfinished = finish_two_of_three_maps(job, cues)
    slurm.run("scontrol", "update", f"jobid={job.id}", "endtime=now+1")
    assert "DUE TO TIME LIMIT" in job.wait("TIMEOUT")
    wait_until_gone(unfinished.worker, unfinished.executor)

    job = slurm.submit_job("--nodelist=n2,n3", *args, "--resume")
    assert [cue.name for cue in cues.let_all_go(job)] == [unfinished.name]
    job.wait()
    check_cued_job(3)


def test_the_example_requeues_itself(slurm, plugin, cues):
    example = ROOT / "examples" / "requeue.sbatch"
    job = slurm.submit("-N1", example, *cued_job(plugin, 3), "-j", 1)
    unfinished = finish_two_of_three_maps(job, cues)
    slurm.run("scontrol", "update", f"nodename={job.field('NodeList')}", "state=drain", "reason=x")
    slurm.run("scancel", "--batch", "--signal=USR1", job.id)  # As near the time limit.
    eventually(lambda: job.field("State") == "PENDING", job.stderr)
    slurm.run("scontrol", "update", f"jobid={job.id}", "starttime=now")  # Not in two minutes.
    assert [cue.name for cue in cues.let_all_go(job)] == [unfinished.name]
    assert [host for host, _ in joined(job.wait())] == ["n1", "n2"]
    check_cued_job(3)


def test_no_worker_outlives_a_killed_coordinator(slurm, plugin, cues):
    # The allocation lives on, so it is not Slurm that ends the workers.
    text = '#!/bin/sh\nmillrace run "$@" --on slurm &\necho "pid $!"\nexec sleep 60\n'
    job = slurm.submit("-N3", write("job.sbatch", text), *cued_job(plugin, 3))
    held = [cues.next(job) for _ in range(3)]
    os.kill(int(re.search(r"^pid (\d+)", job.stderr(), re.MULTILINE)[1]), signal.SIGKILL)
    for cue in held:
        wait_until_gone(cue.worker, cue.executor)
    assert job.field("State") == "RUNNING"
