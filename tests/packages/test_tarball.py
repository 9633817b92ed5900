"""The tarball that `make dist` made, moved and run by an ordinary user on an old system."""

import http.server
import re
import shutil
import ssl
import threading
from pathlib import Path

import pytest
from installs import COUNTS, TEXT, check_jobs, check_parquet, check_sending, run, write_jobs
from old_root import HOME, USER, OldRoot
from support.build import BUILD, PROGRAM, ROOT

PREFIX = HOME / "my tools"
MILLRACE = PREFIX / "bin/millrace"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    tarball = max(BUILD.glob("millrace-*.tar.gz"), key=lambda path: path.stat().st_mtime)
    root = OldRoot(tmp_path_factory.mktemp("root"))
    write_jobs(root.path(HOME))
    run("tar", "-xf", tarball, "-C", root.path(HOME))
    run("chown", "-R", USER, root.path(HOME))
    root.path(HOME / tarball.name.removesuffix(".tar.gz")).rename(root.path(PREFIX))
    yield root
    shutil.rmtree(root.folder)


@pytest.fixture(scope="module")
def binaries(root):
    files = [path for path in root.path(PREFIX).rglob("*") if path.is_file()]
    found = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    names = {path.name for path in found}
    assert names >= {"millrace", "millrace-parquet", "wc.so", "_native.abi3.so", "libcurl.so.4"}
    return found


def test_the_system_is_old(root):
    ask = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.geteuid())"
    assert root.run("python3", "-c", ask) == f"glibc 2.17 {USER}\n"
    close_range = "import ctypes; print(ctypes.CDLL(None).syscall(436, 99, 99, 0))"
    assert root.run("python3", "-c", close_range) == "-1\n"
    shutil.copy(PROGRAM, root.path(HOME / "unpackaged"))
    with pytest.raises(AssertionError, match="error while loading shared libraries"):
        root.run("./unpackaged", "--version")


def test_no_file_needs_a_later_glibc(binaries):
    versions = set(re.findall(r" GLIBC_(\S+)", run("objdump", "--private-headers", *binaries)))
    assert max(tuple(map(int, version.split("."))) for version in versions) == (2, 17)


def test_no_file_looks_where_it_was_built(binaries):
    for path in binaries:
        content = path.read_bytes()
        assert b"/millrace/tools/" not in content, path
        assert bytes(ROOT) + b"/" not in content, path
    paths = re.findall(r" (RPATH|RUNPATH) +(.*)", run("objdump", "--private-headers", *binaries))
    assert {kind for kind, _ in paths} == {"RPATH"}
    assert all(re.fullmatch(r"\$ORIGIN[^:]*", path) for _, path in paths)


def test_what_is_sent_to_hosts_is_small(root):
    files = [root.path(MILLRACE), *root.path(PREFIX / "lib/millrace/runtime").iterdir()]
    assert sum(path.stat().st_size for path in files) < 30e6


def test_a_built_in_a_c_job_and_a_command_run(root):
    assert root.run(MILLRACE, "run", "wc", "in.txt") == COUNTS
    check_jobs(root.run, PREFIX)


def test_parquet_is_written_and_read(root):
    check_parquet(root.run, PREFIX)


def test_a_python_job_runs(root):
    assert root.run(f"PYTHONPATH={PREFIX}/lib/millrace/python", "python3", "count.py") == COUNTS


def test_a_file_that_a_command_reads_is_watched(root):
    job = [MILLRACE, "run", "--map=cat side.txt", "-r0", "in.txt", "-owatched", "--resume"]
    for text in ["before\n", "and after\n"]:
        root.path(HOME / "side.txt").write_text(text)
        root.run(*job)
        assert root.run("sh", "-c", "cat watched/part*") == text


def test_what_a_command_leaves_running_is_ended(root):
    command = "cat >/dev/null; sleep 600 >/dev/null 2>&1 & echo $!"
    left = root.run(MILLRACE, "run", "--map", f"set -m; {command}", "-r0", "in.txt")
    assert not Path("/proc", str(int(left))).exists()


def test_it_runs_through_a_symbolic_link(root):
    root.path(HOME / "link").symlink_to(MILLRACE)
    assert root.run("./link", "run", "job.c", "in.txt") == COUNTS


def test_commands_do_not_get_the_carried_libraries(root):
    seen = root.run(MILLRACE, "run", "--map", "env; cat /proc/self/maps", "-r0", "in.txt")
    assert "libc-2.17.so" in seen
    assert "LD_" not in seen
    assert "runtime" not in seen


def test_other_versions_in_the_users_library_path_do_not_displace_them(root):
    root.path(HOME / "libzstd.so.1").write_text("not a library")
    assert root.run(f"LD_LIBRARY_PATH={HOME}", MILLRACE, "run", "wc", "in.txt") == COUNTS


def test_encodings_come_from_the_systems_glibc(root):
    root.path(HOME / "koi8.txt").write_text("мельница\n", encoding="koi8-r")
    assert root.run(MILLRACE, "run", "wc", "--encoding=KOI8-R", "koi8.txt") == "мельница\t1\n"


def test_workers_come_over_tls(root):
    launch = ["--launch", "{worker}", "--hosts", "1", "--listen", "127.0.0.1:0"]
    assert root.run(MILLRACE, "run", "job.c", "in.txt", *launch) == COUNTS


def test_it_sends_itself_to_a_host_that_lacks_it(root):
    check_sending(root.run, PREFIX)


def test_each_carried_library_has_its_licence(root):
    prefix = root.path(PREFIX)
    listed = re.findall(r"^(\S+)\t(.+)\t(\S+)$", (prefix / "README").read_text(), re.MULTILINE)
    carried = {*prefix.glob("lib/millrace/runtime/*"), *prefix.glob("lib/millrace/parquet/*")}
    assert {prefix / library for library, _, _ in listed} == carried
    for _, licence, package in listed:
        texts = (prefix / "share/doc/millrace/licences" / package).rglob("*")
        assert any(path.is_file() for path in texts) or licence == "blessing"


class OneObject(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        ranged = "Range" in self.headers
        self.send_response(206 if ranged else 200)
        self.send_header("Content-Length", len(TEXT))
        self.send_header("ETag", '"1"')
        if ranged:
            self.send_header("Content-Range", f"bytes 0-{len(TEXT) - 1}/{len(TEXT)}")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(TEXT.encode())


@pytest.fixture
def https_endpoint():
    """Its certificate is cert.pem."""
    request = "-x509 -newkey rsa:2048 -noenc -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run("openssl", "req", *request.split(), "-keyout", "key.pem", "-out", "cert.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OneObject) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_s3_trusts_the_certificates_where_red_hat_keeps_them(root, https_endpoint):
    job = [f"AWS_ENDPOINT_URL={https_endpoint}", "AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b"]
    job += ["AWS_REGION=test", MILLRACE, "run", "wc", "s3://bucket/in.txt"]
    with pytest.raises(AssertionError, match="no trusted certificates.*AWS_CA_BUNDLE"):
        root.run(*job)
    bundle = root.path("/etc/pki/tls/certs/ca-bundle.crt")
    bundle.parent.mkdir(parents=True)
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", bundle)
    with pytest.raises(AssertionError, match="self-signed certificate"):
        root.run(*job)
    shutil.copy("cert.pem", bundle)
    assert root.run(*job) == COUNTS
