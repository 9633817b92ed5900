"""Jobs over TCP on loopback: the shuffles, workers that come and go, and code that travels."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.cluster import wait_for_message
from support.cues import Cues
from support.files import join_lines, parts, write
from support.tcp import SpreadJob, TcpCluster


@pytest.fixture
def cluster(millrace):
    return TcpCluster(millrace)


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.fixture(scope="session")
def without():
    """without("a") is a wrapper under which the folder `a` is empty, as on another machine."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no user namespaces")
    hide = 'mount -t tmpfs none "$0" && cd "$PWD" && exec "$@"'
    return lambda folder: [*unshare, "sh", "-c", hide, Path(folder).absolute()]


def script(path, text):
    Path(write(path, f"#!/bin/sh\n{text}\n")).chmod(0o755)
    return Path(path).absolute()


def left_in(*folders):
    return [path for folder in folders for path in Path(folder).glob("*")]


@pytest.mark.parametrize("shuffle", ["network", "shared"])
def test_either_shuffle_gives_a_local_runs_bytes(cluster, cues, millrace, plugin, rng, shuffle):
    # A line longer than a shuffle frame, and a cue for each worker, so that both hold output.
    lines = [b"%d" % rng.randrange(20_000) for _ in range(30_000)] + [b"x" * 300_000]
    write("in", join_lines([b"map-first", *lines, b"map-last"]))
    args = [plugin("cued"), "in", "--split-size", "40K", "-r", 3, "--no-backups"]
    local = millrace.start(*args, "-o", "local", "--no-sync")
    cues.let_all_go(local)

    job = cluster.coordinator(*args, "--shuffle", shuffle)
    workers = [cluster.add(job, "--scratch", name) for name in "ab"]
    held = [cues.next(job), cues.next(job)]
    assert bool(left_in("out/.millrace/shuffle")) == (shuffle == "shared")
    for cue in held:
        cue.go()

    assert job.wait().counters == local.wait().counters
    assert parts("out") == parts("local")
    assert [worker.wait().stderr for worker in workers] == ["", ""]
    assert not left_in("a", "b", millrace.tmpdir)


def test_a_result_on_standard_output_leaves_nothing_behind(cluster, millrace):
    job = cluster.coordinator("sort", write("in", "b\nc\na\n"), output=())
    cluster.worker().wait()
    assert job.wait().stdout == b"a\nb\nc\n"
    assert (sorted(os.listdir()), millrace.temp_files()) == (["in", "key"], [])


def test_a_worker_that_no_coordinator_returns_to_clears_its_scratch(cluster, cues, plugin):
    job = cluster.coordinator(*SpreadJob(plugin, cues, maps=2).args)
    worker = cluster.worker("--scratch", "a", "--patience", "0.3")
    cues.next(job).go()
    cues.next(job)
    job.kill()
    assert "lost the coordinator" in worker.wait(1).stderr
    assert not left_in("a")


class TestAWorkerThatGetsSigterm:
    @pytest.fixture
    def spread(self, plugin, cues):
        return SpreadJob(plugin, cues, maps=3)

    @pytest.fixture
    def job(self, cluster, cues, spread):
        """The worker has finished map 0, and was inside map 1."""
        job = cluster.coordinator(*spread.args, "--attempts", 1)
        worker = cluster.worker("--scratch", "a")
        cues.next(job, "map-0").go()
        cues.next(job, "map-1")
        worker.process.send_signal(signal.SIGTERM)
        assert "map output is kept in" in worker.wait(75).stderr
        wait_for_message(job, "worker 1 left")
        return job

    def test_keeps_its_output_for_when_it_returns(self, cluster, spread, job):
        worker = cluster.worker("--scratch", "a")
        result, started = spread.finish(job)
        assert sorted(cue.name for cue in started) == ["map-1", "map-2"]
        assert "redone" not in result.stderr
        worker.wait()
        assert not left_in("a")

    def test_costs_its_maps_but_no_attempt_if_it_stays_away(self, cluster, spread, job):
        cluster.worker("--scratch", "b")
        result, started = spread.finish(job)
        assert sorted(cue.name for cue in started) == ["map-0", "map-1", "map-2"]
        assert "running 1 map again" in result.stderr
        assert "redone: 1 map whose output was lost" in result.stderr
        assert "retried" not in result.stderr
        status = cluster.status()
        assert status["phases"]["map"]["redone"] == 1
        assert [worker["failures"] for worker in status["workers"]] == [0, 0]


def test_damaged_output_on_another_worker_is_made_again(cluster, cues, plugin):
    spread = SpreadJob(plugin, cues, maps=3)
    job = cluster.coordinator(*spread.args)
    cluster.add(job, "--scratch", "a")
    first = cues.next(job, "map-0")
    cluster.add(job, "--scratch", "b")
    second = cues.next(job, "map-1")
    first.go()
    third = cues.next(job, "map-2")
    os.truncate(min(Path("a").glob("*/map-*")), 10)
    _, again = spread.finish(job, second, third)
    assert [cue.name for cue in again] == ["map-0"]


def test_a_resumed_job_says_what_workers_must_bring_back(cluster, cues, plugin):
    spread = SpreadJob(plugin, cues, maps=3)
    job = cluster.coordinator(*spread.args)
    worker = cluster.worker("--scratch", "a")
    cues.next(job, "map-0").go()
    cues.next(job, "map-1")
    cluster.stop()
    job.wait(75)
    worker.wait(75)

    job = cluster.coordinator(*spread.args, "--resume")
    assert "on workers' disks: the output of 1 map;" in job.stderr()
    cluster.worker("--scratch", "a")
    _, started = spread.finish(job)
    assert [cue.name for cue in started] == ["map-1", "map-2"]


def test_a_reduce_can_be_replayed_though_its_input_stayed_on_workers(cluster, millrace):
    job = cluster.coordinator("wc", write("in", "a b a\nc\n"), "--split-size", 4, "-r", 1)
    cluster.worker().wait()
    job.wait()
    assert [millrace.run("out", "reduce", 0, verb="task").stdout] == parts("out")


def test_maps_go_first_to_the_worker_that_is_near_their_input(cluster, cues, plugin):
    for number, folder in enumerate(["disk", "disk", "disk2", "disk2"]):
        write(f"in/{folder}/{number}", f"map-{folder}\n")
    job = cluster.coordinator(plugin("cued"), "in", "--split-size", 20, "--no-backups")
    for folder in ("disk2", "disk"):
        worker = cluster.add(job, "--near", f"in/{folder}/", slots=2)
        for cue in [cues.next(job), cues.next(job)]:
            assert (cue.name, cue.worker) == (f"map-{folder}", worker.pid)


@pytest.mark.parametrize(
    ("hidden", "said"), [("data", "cannot see the input"), ("jobs", "cannot see the job's folder")]
)
def test_a_worker_that_cannot_see_the_jobs_files_says_so(cluster, without, hidden, said):
    os.mkdir("jobs")
    job = cluster.coordinator("wc", write("data/in", "a\n"), output=("-o", "jobs/out"))
    assert said in cluster.worker(under=without(hidden)).wait(1).message
    wait_for_message(job, f"a worker cannot join, on {os.uname().nodename}: {said}")
    cluster.worker().wait()
    assert job.wait().ran("worker") == 1


class TestCodeTravels:
    def run(self, cluster, under, *args, **options):
        """Returns the result, and the files that the worker fetched."""
        job = cluster.coordinator(*args, write("in", "a\nb\n"), "--split-size", 2, **options)
        said = cluster.worker("--scratch", "scratch", under=under).wait().stderr
        job.wait()
        assert not left_in("scratch")
        return b"".join(parts("out")), [Path(line.split()[2]).name for line in said.splitlines()]

    def test_a_plugin(self, cluster, without, plugin):
        os.mkdir("home")
        app = shutil.copy(plugin("relay"), "./home/../home/relay.so")
        assert self.run(cluster, without("home"), app) == (b"a\nb\n", ["relay.so"])

    @pytest.mark.parametrize("command", ["home/up", "{home}/up", "sh '{home}/up'", "cat | up"])
    def test_a_script_however_it_is_named(self, cluster, without, command):
        home = script("home/up", "tr a-z A-Z").parent
        env = {"PATH": f"{home}:{os.environ['PATH']}"}
        got = self.run(cluster, without("home"), "--map", command.format(home=home), env=env)
        assert got == (b"A\nB\n", ["up"])
        assert (home / "up").exists()

    def test_nothing_if_the_worker_has_it_though_not_on_its_path(self, cluster):
        home = script("home/up", "tr a-z A-Z").parent
        env = {"PATH": f"{home}:{os.environ['PATH']}"}
        assert self.run(cluster, (), "--map", "up", env=env) == (b"A\nB\n", [])

    def test_a_side_file_does_not_take_the_place_of_a_program(self, cluster, without):
        script("home/cat", "echo wrong")
        got = self.run(cluster, without("home"), "--map", "cat", "--file", "home")
        assert got == (b"a\nb\n", ["cat"])

    def test_equal_files_once(self, cluster, without):
        for name in ("home/lib/one", "home/lib/deep/two"):
            write(name, "x" * 300_000)
        write("home/lib/empty", "")
        script("home/count", "cat home/lib/one home/lib/deep/two home/lib/empty | wc -c")
        args = ["--map", "cat >/dev/null; home/count", "--file", "home/lib"]
        output, fetched = self.run(cluster, without("home"), *args)
        assert (output, sorted(fetched)) == (b"600000\n" * 2, ["count", "empty", "two"])

    def test_before_each_step_and_once_for_all_its_rounds(self, cluster, without):
        script("home/up", "tr a-z A-Z")
        script("home/twice", "sed p")
        steps = ["--map", "home/up", write("in", "a\n"), "--repeat", 3]
        steps += ["--then", "--map", "home/twice", "--then", "--map", "home/up | home/twice"]
        job = cluster.coordinator(*steps)
        said = cluster.worker(under=without("home")).wait().stderr
        job.wait()
        assert b"".join(parts("out")) == b"A\n" * 4
        assert [Path(line.split()[2]).name for line in said.splitlines()] == ["up", "twice"]

    def test_not_again_to_a_worker_that_outlives_its_coordinator(self, cluster, without):
        script("home/up", "tr a-z A-Z; test -e go || exec sleep 60")
        args = ["--map", "home/up", write("in", "a\n")]
        job = cluster.coordinator(*args)
        worker = cluster.add(job, under=without("home"))
        job.kill()
        write("go", "")
        cluster.coordinator(*args, "--resume").wait()
        assert worker.wait().stderr.count("fetched") == 1

    def test_not_if_it_was_changed_after_the_job_began(self, cluster):
        job = cluster.coordinator("--map", script("up", "tr a-z A-Z"), write("in", "a\n"))
        script("up", "tr a-y B-Z")
        assert "up was changed during the job" in cluster.worker().wait(1).message
        wait_for_message(job, "a worker cannot join")
