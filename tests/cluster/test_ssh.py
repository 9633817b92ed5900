"""`--on ssh`, from the hub to OpenSSH's server on each node."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support.build import PROGRAM
from support.cluster import wait_for_message, wait_until
from support.conformance import AnyCluster
from support.cues import Cues
from support.files import parts, write
from support.launched import (
    ODD_NAME,
    check_cued_job,
    cued_job,
    joined,
    wait_until_gone,
    write_words,
)
from support.slurm import eventually
from support.sshd import start_ssh_servers


@pytest.fixture
def start(millrace, hosts, tmp_path):
    """Starts `millrace run` on the hub."""
    env = start_ssh_servers(hosts, tmp_path / "ssh")
    return lambda *args, under=(): millrace.start(*args, env=env, under=[*hosts.hub.under, *under])


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


class TestSsh(AnyCluster):
    @pytest.fixture
    def start(self, start):
        return lambda *args: start(*args, "--on", "ssh:n1,n2", "-j", 1)


def test_a_job_over_ssh_gives_a_local_runs_bytes(millrace, hosts, start, rng):
    job = write_words(rng)
    millrace.run(*job, "-o", "local")
    write("hosts", "n1\nroot@n2\n10.77.0.3\n")
    start(*job, "-o", "out", "--on", "ssh:@hosts").wait()
    assert parts("out") == parts("local")
    assert not any(list(node.path(hosts.disk).iterdir()) for node in hosts.nodes)


def test_many_hosts_behind_one_jump_host_all_join(start, plugin, cues):
    names = ",".join(f"behind{number}" for number in range(40))
    job = start(*cued_job(plugin, 1), "--on", f"ssh:{names}", "-j", 1, "--attempts", 1)
    cue = cues.next(job)
    wait_until(job, lambda: len(joined(job.stderr())) == 40 or "giving up" in job.stderr())
    cue.go()
    assert "giving up" not in job.wait().stderr


def mount_with_sshfs(host, served, folder):
    server = Path(write("sftp", "#!/bin/sh\nexec /usr/lib/openssh/sftp-server\n"))
    server.chmod(0o755)
    options = f"ssh_command={server.absolute()},dir_cache=no,attr_timeout=0,entry_timeout=0"
    host.start("sshfs", "-f", "-o", options, f"server:{served.absolute()}", folder)
    eventually(lambda: os.path.ismount(host.path(folder)), lambda: "sshfs mounted nothing")


@pytest.mark.parametrize("on_hub", [True, False], ids=["two clients", "server and client"])
def test_inodes_may_differ_between_hosts(hosts, start, plugin, cues, on_hub):
    source = Path(write("served/in", "map-0\nmap-1\n"))
    Path("mount").mkdir()
    mount_with_sshfs(hosts.n1, source.parent, "mount")
    if on_hub:
        mount_with_sshfs(hosts.hub, source.parent, "mount")
    else:
        hosts.hub.run("mount", "--bind", "served", "mount")
    write("served/other", "")
    hosts.n1.run("stat", "mount/other")  # It takes the number that the hub will give to the input.
    args = [plugin("cued"), "mount/in", "-o", "out", "--split-size", 6, "-r", 1, "--no-backups"]
    args += ["--on", "ssh:n1", "-j", 1, "--overwrite"]
    job = start(*args)
    cues.let_all_go(job)
    job.wait()
    check_cued_job(2)

    job = start(*args)
    cue = cues.next(job)
    twin = write("twin", "map-0\nmap-2\n")
    shutil.copystat(source, twin)
    os.replace(twin, source)
    cue.go()
    assert "was replaced" in job.wait(status=1).stderr


def test_odd_hosts_and_paths_stay_text(hosts, start, tmp_path, monkeypatch):
    Path(ODD_NAME).mkdir()
    monkeypatch.chdir(ODD_NAME)
    instead = ["sh", "-c", 'program=$0; shift; exec "$program" "$@"', shutil.copy(PROGRAM, ".")]
    on = ["--on", "ssh:odd*,$(touch>injected)", "--scratch", hosts.disk / ODD_NAME]
    assert start("wc", write(ODD_NAME, "a"), *on, under=instead).wait().stdout == b"a\t1\n"
    assert not list(tmp_path.rglob("injected"))


@pytest.mark.parametrize("name", ["localhost", "unknown-to-the-nodes"])
@pytest.mark.parametrize(
    "on",
    [["--on", "ssh:n1"], ["--launch", "ssh -T {host} env -i {quoted}", "--hosts", "n1"]],
    ids=["told by sshd", "told nothing"],
)
def test_workers_find_a_coordinator_whose_name_is_of_no_use(hosts, start, name, on):
    hosts.hub.run("hostname", name)
    assert start("wc", write("in", "a"), *on).wait().stdout == b"a\t1\n"


def test_when_no_host_answers_the_job_fails_with_what_ssh_said(hosts, start):
    hosts.n2.run("mount", "--bind", "/dev/null", PROGRAM)
    job = start("wc", write("in", "a"), "--on", "ssh:ctl,n2", "--attempts", 1)
    verdict = job.wait(status=1).stderr.partition("no host is left")[2]
    assert "ssh: connect to host ctl port 22: Connection refused" in verdict
    assert f"{PROGRAM}: Permission denied" in verdict


def test_a_worker_that_is_cut_off_comes_back(hosts, start, plugin, cues):
    job = start(*cued_job(plugin, 2), "--on", "ssh:n1", "-j", 1)
    cues.next(job)
    hosts.isolate(hosts.n1)
    wait_for_message(job, "worker 1 was lost")
    hosts.heal()
    cues.let_all_go(job)
    assert joined(job.wait().stderr) == [("n1", 1), ("n1", 1)]
    check_cued_job(2)


def test_a_crashed_host_does_not_hold_up_the_end(hosts, start, plugin, cues):
    job = start(*cued_job(plugin, 1), "-r", 0, "--on", "ssh:n1,n2", "-j", 1)
    cue = cues.next(job)
    wait_until(job, lambda: len(joined(job.stderr())) == 2)
    (hosts.n2 if cue.worker in hosts.n1.processes() else hosts.n1).crash()
    cue.go()
    job.wait()
    assert parts("out") == [b"map-0\n"]


def test_no_worker_outlives_a_killed_coordinator(start, plugin, cues):
    job = start(*cued_job(plugin, 3), "--on", "ssh:n1,n2,n3", "-j", 1)
    held = [cues.next(job) for _ in range(3)]
    job.process.kill()
    job.wait(-signal.SIGKILL)
    for cue in held:
        wait_until_gone(cue.worker, cue.executor)
