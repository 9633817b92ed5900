"""The tarball, moved and run by an ordinary user on a system that lacks our libraries."""

import http.server
import re
import shutil
import ssl
import threading
from pathlib import Path

import pytest
from bare_root import HOME, PRIVATE, USER, BareRoot
from installs import COUNTS, TEXT, check_jobs, run, write_jobs
from support.build import BUILD, PROGRAM, ROOT

PREFIX = HOME / "my tools"
MILLRACE = PREFIX / "bin/millrace"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    tarball = run(ROOT / "packaging/dist.sh", BUILD, tmp_path_factory.mktemp("dist")).strip()
    root = BareRoot(tmp_path_factory.mktemp("root"))
    write_jobs(root.path(HOME))
    run("tar", "-xf", tarball, "-C", root.path(HOME))
    run("chown", "-R", USER, root.path(HOME))
    root.path(HOME / Path(tarball).name.removesuffix(".tar.gz")).rename(root.path(PREFIX))
    yield root
    shutil.rmtree(root.folder)


def carried(root):
    return {path.name for path in root.path(PREFIX / "lib/millrace/runtime").iterdir()}


def test_the_system_lacks_our_libraries(root):
    ours = root.path(PREFIX), root.path(PRIVATE)
    present = {p.name for p in root.folder.rglob("*.so*") if not any(map(p.is_relative_to, ours))}
    assert "libc.so.6" in present
    assert present & carried(root) <= {"libgcc_s.so.1"}  # glibc itself depends on that one.
    shutil.copy(PROGRAM, root.path(HOME / "unpackaged"))
    with pytest.raises(AssertionError, match="error while loading shared libraries"):
        root.run("./unpackaged", "--version")


def test_jobs_run_without_root(root):
    assert root.run("bash", "-c", "echo $EUID") == f"{USER}\n"
    check_jobs(root.run, PREFIX)


def test_it_runs_through_a_symbolic_link(root):
    root.path(HOME / "link").symlink_to(MILLRACE)
    assert root.run("./link", "run", "job.c", "in.txt") == COUNTS


def test_commands_do_not_get_the_carried_libraries(root):
    seen = root.run(MILLRACE, "run", "--map", "env; cat /proc/self/maps", "-r0", "in.txt")
    assert "libc.so.6" in seen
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


def test_each_carried_library_has_its_licence(root):
    readme = root.path(PREFIX / "README").read_text()
    licences = dict(re.findall(r"^(\S+)\t(\S+)\t", readme, re.MULTILINE))
    assert licences.keys() == carried(root) >= {"libcurl.so.4", "libssl.so.3"}
    assert "libc.so.6" not in licences
    for name in licences.values():
        assert "opyright" in root.path(PREFIX / "share/doc/millrace/licences" / name).read_text()
    assert re.search(r"glibc 2\.\d+ or later", readme)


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
    with pytest.raises(AssertionError, match="certificate"):
        root.run(*job)
    bundle = root.path("/etc/pki/tls/certs/ca-bundle.crt")
    bundle.parent.mkdir(parents=True)
    shutil.copy("cert.pem", bundle)
    assert root.run(*job) == COUNTS
