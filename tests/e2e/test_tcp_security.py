"""Secrets, and what a coordinator and a shuffle port do with callers that are not workers."""

import os
import re
import select
import socket
import ssl
import stat
import struct
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from support.cluster import wait_for_message, wait_until
from support.cues import Cues
from support.files import parts, write
from support.peer import HELLO, REFUSED, REGISTER, SETUP, Peer, connect, field, frame
from support.runner import TIME_LIMIT_S
from support.tcp import SpreadJob, TcpCluster, shuffle_address, write_secret

PLACES = 128  # For connections that are unproven, and again for those that have said nothing.


@pytest.fixture
def cluster(millrace):
    return TcpCluster(millrace)


@pytest.fixture
def job(cluster):
    """A job that waits for its first worker."""
    return cluster.coordinator("wc", write("in", "a b a\n"))


def finish(cluster, job, **options):
    cluster.worker(**options).wait()
    result = job.wait()
    assert parts("out") == [b"a\t2\nb\t1\n"]
    return result


def wait_for_hangup(connection):
    with suppress(ConnectionResetError):
        while connection.recv(4096):
            continue


def test_a_new_secret_is_private_and_never_replaces_one(millrace):
    for name in ("a", "b"):
        millrace.run(name, verb="secret", under=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    text = Path("a").read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", text)
    assert text != Path("b").read_text()
    assert stat.S_IMODE(os.stat("a").st_mode) == 0o600
    assert "remove it first" in millrace.run("a", verb="secret", status=1).message
    assert Path("a").read_text() == text


@pytest.mark.parametrize(
    ("text", "mode", "said"),
    [
        ("s" * 16, 0o640, "chmod 600"),
        ("s" * 16, 0o602, "chmod 600"),
        ("s" * 15 + "\r\n", 0o600, "it has 15 bytes, and needs at least 16"),
        ("s" * 70_000, 0o600, "exceeds the limit"),
    ],
    ids=["readable", "writable", "short", "huge"],
)
def test_both_sides_refuse_a_poor_secret(millrace, text, mode, said):
    secret = ["--secret-file", write_secret("poor", text, mode)]
    job = ["wc", write("in", "a\n"), "-o", "out", "--listen"]
    for verb, args in [("coordinator", job), ("worker", [])]:
        message = millrace.run(*args, "127.0.0.1:0", *secret, verb=verb, status=1).message
        assert said in message
        assert "s" * 15 not in message
    assert not Path("out").exists()


def test_tcp_has_no_plain_mode(millrace):
    job = ["wc", write("in", "a\n"), "--listen"]
    for verb, args in [("coordinator", job), ("worker", [])]:
        assert "--secret-file" in millrace.run(*args, "127.0.0.1:0", verb=verb, status=2).message


def test_a_secret_survives_an_editor_that_adds_a_mark_and_crlf(cluster, job):
    saved = b"\xef\xbb\xbf" + Path("key").read_bytes().replace(b"\n", b"\r\n")
    finish(cluster, job, secret=write_secret("saved", saved))


def test_the_secret_is_in_no_argument_environment_log_or_file_of_the_job(cluster):
    secret = Path("key").read_bytes().strip()
    # The command's own, and those of the executor and the worker above it.
    mapper = """cat; env >&2; ls -l /proc/self/fd >&2; pid=$$
        for _ in 1 2 3; do
            cat /proc/$pid/{cmdline,environ} >&2; pid=$(sed -n 's/^PPid:\t//p' /proc/$pid/status)
        done"""
    job = cluster.coordinator("--map", mapper, write("in", "a\n"))
    seen = [Path(f"/proc/{job.pid}/{name}").read_bytes() for name in ("cmdline", "environ")]
    seen += [cluster.worker().wait().stderr.encode(), job.wait().stderr.encode()]
    logged = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert b"--secret-file" in logged
    assert not any(secret in text for text in [*seen, logged])
    assert b"socket:" not in logged
    assert f"{Path.cwd()}/key".encode() not in logged


def test_a_worker_with_another_secret_says_so_and_the_job_goes_on(cluster, job):
    stranger = cluster.worker(secret=write_secret("other", "another secret, as long\n"))
    assert "the secret is not the same on both sides" in stranger.wait(1).message
    wait_for_message(job, "refused a connection from 127.0.0.1")
    assert finish(cluster, job).ran("worker") == 1


def test_a_worker_refuses_a_server_that_has_only_a_certificate(cluster):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -keyout k.pem -out c.pem"
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("c.pem", "k.pem")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIME_LIMIT_S)
        cluster.address = f"127.0.0.1:{server.getsockname()[1]}"
        worker = cluster.worker(env={"SSL_CERT_FILE": "c.pem"})  # Even one that it would trust.
        with server.accept()[0] as connection, pytest.raises(OSError):
            connection.settimeout(TIME_LIMIT_S)
            context.wrap_socket(connection, server_side=True)
    assert "that is not millrace" in worker.wait(1).message


def test_callers_without_the_key_get_nothing(cluster, job):
    with connect(cluster.address) as plain:
        plain.sendall(frame(field(HELLO, 2)))
        with suppress(ConnectionResetError):
            assert len(plain.recv(4096)) < 8  # At most an alert.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with connect(cluster.address) as keyless, pytest.raises(OSError):
        context.wrap_socket(keyless)
    finish(cluster, job)


def test_another_version_or_a_request_out_of_turn_is_refused(cluster, job):
    for request, said in [
        (field(HELLO, 99), "it speaks protocol version 99, and the coordinator version 2"),
        (field(REGISTER, field(1, 2) + field(2, 1)), "its request is malformed"),
        (field(9, field(1, 0)), "its request is malformed"),  # For code, before hello.
    ]:
        with Peer(cluster.address) as peer:
            answer, reply = peer.call(request)
            assert (answer, said.encode() in reply, peer.is_dropped()) == (REFUSED, True, True)
        assert f"refused a worker: {said}" in job.stderr()
    with Peer(cluster.address) as peer:
        assert peer.call(field(HELLO, 2))[0] == SETUP
        assert peer.call(field(9, field(1, 7)))[0] == REFUSED  # The job has no such file.
    finish(cluster, job)


def test_cut_oversized_and_malformed_frames_cost_only_their_connection(cluster, job):
    for data, said in [
        (struct.pack("<I", 2**26 + 1), "a message of 67108865 bytes exceeds the limit"),
        (frame(b"\xff" * 20), "a message is malformed"),
    ]:
        with Peer(cluster.address) as peer:
            peer.send(data)
            assert peer.is_dropped()
        assert f"dropped a connection: {said}" in job.stderr()
    for length in (2, 5):
        with Peer(cluster.address) as peer:
            peer.send(frame(field(HELLO, 2))[:length])
            peer.socket.shutdown(socket.SHUT_WR)
            assert peer.is_dropped()
    finish(cluster, job)


@pytest.mark.parametrize("proven", [False, True], ids=["unproven", "mute"])
def test_a_crowd_loses_its_oldest_and_keeps_no_worker_out(cluster, job, proven):
    with ExitStack() as stack:
        arrive = Peer if proven else connect
        crowd = [stack.enter_context(arrive(cluster.address)) for _ in range(PLACES + 2)]
        sockets = [member.socket if proven else member for member in crowd]
        for oldest in sockets[:2]:
            wait_for_hangup(oldest)
        assert not select.select(sockets[-1:], [], [], 0)[0]  # So it was not the time limit.
        cluster.worker().wait()
    job.wait()


def fetch(address, attempt):
    """The last entry of the answer, as (kind, size, records, CRC)."""
    with Peer(address) as peer:
        assert peer.receive(8) == bytes(8)
        outputs = field(1, attempt) + field(2, bytes(8))
        peer.send(frame(field(1, outputs) + field(3, 1)))
        kind, size = struct.unpack("<II", peer.receive(8))
        assert (kind, size) == (0, 16)
        return struct.unpack("<IIII", peer.receive(size))


def test_a_shuffle_port_gives_only_map_output_and_only_to_the_proven(cluster, millrace, plugin):
    spread = SpreadJob(plugin, millrace.enter_context(Cues()), maps=2)
    job = cluster.coordinator(*spread.args)
    worker = cluster.add(job, "--scratch", "a")
    cluster.add(job, "--scratch", "b")
    held = spread.hold_each(job, 2)
    address = shuffle_address(worker)
    (folder,) = Path("a").iterdir()
    write(folder / "map-1.1", "not map output, though it has the name\n" * 10)

    lost = (2, 0, 0, 0)
    assert fetch(address, 2**32 + 1) == fetch(address, 2**32 + 2) == lost
    for request in [frame(field(1, b"../../key")), frame(b""), struct.pack("<I", 2**31)]:
        with Peer(address) as peer:
            assert peer.receive(8) == bytes(8)
            peer.send(request)
            assert peer.is_dropped()
    with connect(address) as plain:
        plain.sendall(b"GET /key HTTP/1.0\r\n\r\n")
        wait_for_hangup(plain)
    wait_until(worker, lambda: "does not hold the secret" in worker.stderr())

    _, again = spread.finish(job, *held)
    assert not again
