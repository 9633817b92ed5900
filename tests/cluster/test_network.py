"""Network shuffle on three hosts that crash, fill up and lose touch."""

import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.build import SANITIZED
from support.cluster import wait_for_message
from support.cues import Cues
from support.files import join_lines, sorted_lines, write
from support.peer import Peer, connect
from support.runner import TIME_LIMIT_S
from support.tcp import SpreadJob, TcpCluster, shuffle_address

from bench.processes import pss

MIB = 2**20
PORT = 7100  # For a shuffle port that a test has to name.


class Network(TcpCluster):
    """The coordinator is on the hub, and each worker keeps its map output on its host's disk."""

    def __init__(self, millrace, hosts):
        super().__init__(millrace, hosts.hub.address, hosts.hub.under)

    def add_on(self, job, host, *args, **options):
        return self.add(job, "--scratch", host.disk, *args, under=host.under, **options)


@pytest.fixture
def network(millrace, hosts):
    return Network(millrace, hosts)


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


class Scene:
    """Three workers have each finished a map. The one on n3 is inside the job's last."""

    def __init__(self, network, hosts, cues, plugin, n1_args=()):
        self.spread = SpreadJob(plugin, cues, maps=4)
        self.job = network.coordinator(*self.spread.args)
        self.workers, held = [], []
        for host, args in zip(hosts.nodes, [n1_args, (), ()], strict=True):
            self.workers.append(network.add_on(self.job, host, *args))
            held.append(cues.next(self.job))
        held.pop().go()
        self._last = cues.next(self.job, "map-3")
        for cue in held:
            cue.go()
        network.status_when(self.job, lambda status: status["phases"]["map"]["done"] == 3)

    def finish(self):
        """Returns the result, and the maps that started from now on. n1 had run map-0."""
        result, started = self.spread.finish(self.job, self._last)
        return result, sorted(cue.name for cue in started)


@pytest.fixture
def scene(network, hosts, cues, plugin):
    return Scene(network, hosts, cues, plugin, ["--advertise", f":{PORT}"])


def is_clear(host):
    return not list(host.path(host.disk).iterdir())


def test_hosts_with_private_disks_finish_and_leave_nothing(hosts, scene):
    assert not any(map(is_clear, hosts.nodes))
    assert scene.finish()[1] == []
    for worker in scene.workers:
        worker.wait()
    assert all(is_clear(host) and not host.processes() for host in hosts.nodes)


def test_a_crash_costs_only_the_maps_on_that_host(hosts, scene):
    hosts.n1.crash()
    result, again = scene.finish()
    assert again == ["map-0"]
    assert "redone: 1 map" in result.stderr


def test_a_host_that_returns_from_a_partition_brings_its_output_back(hosts, scene):
    hosts.isolate(hosts.n1)
    wait_for_message(scene.job, "worker 1 was lost")
    hosts.heal()
    wait_for_message(scene.job, "worker 4 joined")
    assert scene.finish()[1] == []
    scene.workers[0].wait()
    assert is_clear(hosts.n1)


@pytest.mark.parametrize("deaf", ["worker", "coordinator"])
def test_a_one_way_partition_that_heals_loses_nothing(hosts, scene, deaf):
    ends = [hosts.n1, hosts.hub] if deaf == "worker" else [hosts.hub, hosts.n1]
    ends[0].drop_from(ends[1])
    wait_for_message(scene.workers[0], "lost the coordinator")
    hosts.heal()
    wait_for_message(scene.job, "worker 4 joined")
    assert scene.finish()[1] == []


def test_a_worker_whose_port_stalls_has_its_maps_run_elsewhere(network, hosts, scene):
    hosts.n1.drop(f"tcp dport {PORT}")
    result, again = scene.finish()
    assert again == ["map-0"]
    assert f"cannot fetch map output from {hosts.n1.address}:{PORT}: no answer" in result.stderr
    assert "worker 1 is set aside" in result.stderr
    assert network.status()["phases"]["reduce"]["attempts"] <= 6


def test_a_worker_that_cannot_call_out_does_not_condemn_all_the_others(hosts, scene):
    for host in (hosts.n2, hosts.n3):
        host.refuse_calls_from(hosts.n1)
    result, _ = scene.finish()
    set_aside = re.findall(r"worker (\d) is set aside", result.stderr)
    assert not {"2", "3"} <= set(set_aside)


def test_workers_that_cannot_reach_each_other_at_all_still_finish(hosts, scene):
    for host in hosts.nodes:
        host.refuse_calls_from(*(other for other in hosts.nodes if other is not host))
    scene.finish()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "terminated"])
def test_a_restarted_coordinator_runs_no_finished_map_again(network, scene, how):
    scene.job.process.send_signal(how)
    scene.job.wait(None)
    scene.job = network.coordinator(*scene.spread.args, "--resume")
    result, again = scene.finish()
    assert again == ["map-3"]
    assert "resumed: 3 maps" in result.stderr


def test_a_worker_announces_the_address_that_reached_the_coordinator(network, hosts, cues, plugin):
    steps = ["addr flush eth0", "addr add 10.78.0.1/24 dev eth0"]
    steps.append(f"addr add {hosts.n1.address}/24 dev eth0")
    hosts.n1.run("ip", "-batch", "-", input="\n".join(steps))
    result, again = Scene(network, hosts, cues, plugin).finish()
    assert again == []
    assert "cannot reach" not in result.stderr


def test_advertise_gives_the_address_that_other_workers_can_reach(network, hosts, cues, plugin):
    hosts.n1.run("ip", "addr", "add", "10.77.0.101/24", "dev", "eth0")
    hosts.n1.drop(f"ip saddr != {hosts.hub.address} ip daddr {hosts.n1.address} tcp flags == syn")
    result, again = Scene(network, hosts, cues, plugin, ["--advertise", "10.77.0.101"]).finish()
    assert again == []
    assert "cannot reach" not in result.stderr


def test_a_disk_that_is_full_before_the_maps_does_not_fail_the_job(network, hosts, cues, plugin):
    spread = SpreadJob(plugin, cues, maps=12)
    job = network.coordinator(*spread.args)
    for host in hosts.nodes:
        network.add_on(job, host)
    held = spread.hold_each(job, 3)
    hosts.n1.fill_disk()
    result, _ = spread.finish(job, *held)
    assert re.search(rf"failed on worker 1: .*{hosts.disk}.*No space left", result.stderr)


def test_a_disk_that_fills_after_the_maps_still_serves_them(hosts, scene):
    hosts.n1.fill_disk()
    result, again = scene.finish()
    assert again == []
    assert re.search(r"reduce \d failed on worker 1: .*No space left", result.stderr)


NO_CUES = bytes(byte for byte in range(33, 256) if byte not in b"mr")


def random_words(rng, size, letters=NO_CUES):
    """Words of 100 bytes. With the default letters, they do not compress."""
    data = rng.randbytes(size).translate(bytes(letters[n % len(letters)] for n in range(256)))
    return [data[start : start + 100] for start in range(0, size, 100)]


@pytest.fixture
def fetch_over(network, hosts, cues, plugin):
    """n1 maps the words, and n2 fetches them all. Gives the seconds and the bytes that it took."""

    def fetch(rate, words):
        write("in", join_lines([b"reduce-all", *words]))
        job = network.coordinator(plugin("cued"), "in", "-r", 1, "--no-backups")
        network.add_on(job, hosts.n1)
        on_n1 = cues.next(job, "reduce-all")
        reducer = network.add_on(job, hosts.n2)
        hosts.n1.limit_rate(rate)
        started = time.monotonic()
        on_n1.fail()
        assert [cue.worker for cue in cues.let_all_go(job)] == [reducer.pid]
        assert "redone" not in job.wait().stderr
        assert sorted_lines("out") == sorted(word + b"\t1" for word in [b"reduce-all", *words])
        return time.monotonic() - started, hosts.n1.bytes_sent()

    return fetch


def test_no_fetch_gives_up_while_bytes_arrive(fetch_over, rng):
    seconds, _ = fetch_over("800kbit", random_words(rng, 1_200_000))
    assert seconds > 11  # The limit on silence is 10 s.


def test_the_report_blames_a_slow_link(fetch_over, millrace, rng):
    fetch_over("8mbit", random_words(rng, 4_000_000))
    assert b"limited by network" in millrace.run("out", verb="report").stdout


def test_a_slow_link_carries_compressed_data(fetch_over, rng):
    _, sent = fetch_over("20mbit", random_words(rng, 8_000_000, b"ab"))
    assert sent < 4_000_000


def memory_on(host):
    """The summed PSS of the host's processes."""
    return sum(map(pss, host.processes()))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
def test_workers_stay_within_memory_while_they_serve_and_fetch(network, hosts, cues, plugin, rng):
    block = join_lines(random_words(rng, 10_000_000, b"0123456789abcdef"))
    write("in", block * 20)
    job = network.coordinator(plugin("cued"), "in", "-r", 8, "-p", "cue=tasks", "--no-backups")
    peaks = dict.fromkeys([hosts.n1, hosts.n2], 0)
    for host in peaks:
        host.limit_rate("400mbit")  # So that the senders compress too.
        network.add_on(job, host, "--memory", "64M", slots=8)
    with ThreadPoolExecutor() as pool:
        pool.submit(cues.let_all_go, job)
        deadline = time.monotonic() + TIME_LIMIT_S
        while job.process.poll() is None and time.monotonic() < deadline:
            peaks = {host: max(peak, memory_on(host)) for host, peak in peaks.items()}
            time.sleep(0.02)
    assert job.wait().counters == {"words": 2_000_000, "keys": 100_000}
    print({host.name: peak / MIB for host, peak in peaks.items()})
    assert all(host.bytes_sent() > 10 * MIB for host in peaks)
    assert all(16 * MIB < peak <= 64 * MIB for peak in peaks.values())


def test_silent_callers_are_dropped_in_time_and_a_busy_worker_is_not(millrace, cues, plugin):
    cluster = TcpCluster(millrace)
    spread = SpreadJob(plugin, cues, maps=1)
    job = cluster.coordinator(*spread.args)
    worker = cluster.add(job)
    held = cues.next(job)
    port = shuffle_address(worker)
    started = time.monotonic()
    with (
        connect(cluster.address) as unproven,
        connect(port) as unproven_at_port,
        Peer(cluster.address) as mute,
        Peer(port) as mute_at_port,
    ):
        assert unproven.recv(1) == unproven_at_port.recv(1) == b""
        assert time.monotonic() - started > 4
        assert mute.is_dropped()
        assert len(mute_at_port.receive(9)) == 8  # Its welcome, and no more.
        assert time.monotonic() - started > 9
    result, _ = spread.finish(job, held)
    assert result.ran("worker") == 1


def test_a_worker_that_waits_for_the_next_stage_notices_that_it_is_cut_off(
    millrace, hosts, gate, pause_after_step
):
    cluster = TcpCluster(millrace, hosts.hub.address, [*hosts.hub.under, *pause_after_step])
    job = cluster.coordinator("wc", write("in", "a\n"), "--then", "wc", "--no-backups")
    worker = cluster.add(job, "--patience", 1, under=hosts.n1.under)
    gate.wait(job, "held")
    hosts.isolate(hosts.n1)
    assert "lost the coordinator" in worker.wait(None).stderr
