"""http:// and https:// inputs, from servers on loopback."""

import gzip
import itertools
import os
import ssl
import subprocess
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support.build import BUILD
from support.files import join_lines, numbered_lines, visible, write
from support.runner import TIME_LIMIT_S
from support.web import Answer, WebServer

TEXT = join_lines(numbered_lines(20_000))
COPY = ["--map", "cat", "-r", 0, "--split-size", "64K", "--attempts", 1, "--no-backups"]


@pytest.fixture
def web():
    write("site/a.txt", TEXT)
    with WebServer("site") as server:
        yield server


@pytest.fixture
def other(web):
    with WebServer("site") as server:
        yield server


def result(folder):
    return b"".join(path.read_bytes() for path in sorted(Path(folder).glob("part-*")))


def is_first_look(request):
    return request.headers["Range"] == "bytes=0-1023"


def test_the_web_passes_the_reading_part_of_the_suite(tmp_path):
    with WebServer(tmp_path) as server:
        command = [BUILD / "tests/unit/test_store", server.url]
        env = os.environ | {"TMPDIR": str(tmp_path)}
        subprocess.run(command, env=env, timeout=TIME_LIMIT_S, check=True)
        assert server.seen


def test_splits_fetch_their_own_ranges(millrace, web):
    write("site/ü b.gz", gzip.compress(b"last\n"))
    write("site/empty", b"")
    write("list", f"{web.url}/a.txt\n{web.url}/empty\n{web.url}/ü b.gz?download=true\n")
    millrace.run(*COPY, "@list", "-o", "out")
    assert result("out") == TEXT + b"last\n"
    ranges = [headers["Range"] for path, headers in web.seen if path == "/a.txt"]
    assert None not in ranges
    assert len(set(ranges)) > len(TEXT) // 65536 > 0


def test_a_query_does_not_hide_the_suffix(millrace, web):
    write("site/t.csv.gz", gzip.compress(b'k,n\n"a,b",1\n"a,b",2\n'))
    job = ["sum", "-p", "key=k", "-p", "value=n"]
    millrace.run(*job, "site/t.csv.gz", "-o", "local")
    millrace.run(*job, f"{web.url}/t.csv.gz?sig=a/b.jsonl#top", "-o", "out")
    assert visible("out") == visible("local")
    paths = ["--format", "paths", "--map", "xargs basename", "-r", 0]
    assert millrace.run(*paths, f"{web.url}/a.txt?x=y/z").stdout == b"a.txt\n"


def encoded(answer, encoding="gzip"):
    headers = answer.headers | {"Content-Encoding": encoding}
    return replace(answer, headers=headers, body=gzip.compress(answer.body, 1))


SERVERS = {
    "no ranges": lambda web, request: web.whole(request),
    "chunks": lambda web, request: replace(web.whole(request), framing="chunks"),
    "no length": lambda web, request: replace(web.whole(request), framing="close"),
    "no version": lambda web, request: replace(web.whole(request), headers={}),
    "gzip": lambda web, request: encoded(web.whole(request)),
    "short ranges": lambda web, request: web.in_ranges(request, most=30_000),
    "ranges only once": lambda web, request: (
        web.in_ranges(request) if is_first_look(request) else web.whole(request)
    ),
    "ranges": lambda web, request: web.in_ranges(request),
}


@pytest.mark.parametrize("kind", SERVERS)
def test_any_server_gives_the_whole_file_though_transfers_break(millrace, web, kind):
    numbers = itertools.count()
    web.rule = lambda request: replace(SERVERS[kind](web, request), is_cut=next(numbers) in (1, 4))
    millrace.run(*COPY, f"{web.url}/a.txt", "-o", "out")
    assert result("out") == TEXT


def test_a_gz_file_is_decompressed_once_for_each_time_that_it_was_compressed(millrace, web):
    write("site/twice.gz", gzip.compress(b"a\n"))
    write("site/once.gz", b"\0b\n")
    web.rule = lambda request: encoded(web.whole(request))
    assert millrace.run(*COPY, f"{web.url}/twice.gz", f"{web.url}/once.gz").stdout == b"a\n\0b\n"


def test_a_step_that_repeats_downloads_again(millrace, web):
    web.rule = web.whole
    job = ["uniq", "site/a.txt", "--then", "uniq", "--repeat", 2]
    local = millrace.run(*job, "site/a.txt").stdout
    assert millrace.run(*job, f"{web.url}/a.txt").stdout == local


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(millrace, web):
    refusals, times = [Answer(429, {"Retry-After": "1"}), Answer(503)], []

    def rule(request):
        times.append(time.monotonic())
        return refusals.pop(0) if refusals else web.in_ranges(request)

    web.rule = rule
    assert millrace.run(*COPY, f"{web.url}/a.txt").stdout == TEXT
    assert times[1] - times[0] >= 1


def test_a_token_stays_with_its_host_and_signed_targets_are_renewed(millrace, web, other):
    numbers = itertools.count()

    def sign(request):
        if request.headers["Authorization"] != "Bearer hush":
            return Answer(401)
        if request.path == "/old/a.txt":
            return Answer(301, {"Location": "../a.txt"})
        return Answer(302, {"Location": f"{other.url}/a.txt?hush={next(numbers)}"}, b"Found")

    web.rule = sign
    other.rule = lambda r: Answer(403) if r.path.endswith(("=0", "=3")) else other.in_ranges(r)
    url, env = f"{web.url}/old/a.txt", {"MILLRACE_HTTP_TOKENS": "127.0.0.1=hush"}
    assert "MILLRACE_HTTP_TOKENS" in millrace.run(*COPY, url, status=1).stderr
    said = millrace.run(*COPY, url, "-o", "out", "--verbose", env=env).stderr
    assert result("out") == TEXT
    other.rule = lambda _: Answer(403, body=b"hush")
    said += millrace.run(*COPY, url, env=env, status=1).stderr
    assert "HTTP 403 after a redirect" in said
    assert "hush" not in said
    assert not any(headers["Authorization"] for _, headers in other.seen)
    assert not any(b"hush" in p.read_bytes() for p in Path("out").rglob("*") if p.is_file())


def test_https_needs_a_trusted_certificate_and_is_never_left(millrace, web):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with WebServer("site", tls) as secure:
        url, env = f"{secure.url}/a.txt", {"CURL_CA_BUNDLE": "cert"}
        assert "certificate" in millrace.run(*COPY, url, status=1).stderr
        assert millrace.run(*COPY, url, env=env).stdout == TEXT
        secure.rule = lambda _: Answer(302, {"Location": f"{web.url}/a.txt"})
        assert "from https to http" in millrace.run(*COPY, url, env=env, status=1).stderr
    assert not web.seen


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_file_that_changes_stops_the_job(millrace, web, header):
    def rule(request):
        answer = web.in_ranges(request)
        del answer.headers["ETag"]
        answer.headers[header] = "old" if request.headers["Range"].startswith("bytes=0-") else "new"
        return answer

    web.rule = rule
    job = millrace.run(*COPY, f"{web.url}/a.txt", "-o", "out", status=1)
    assert f"{web.url}/a.txt was replaced" in job.stderr
    assert result("out") == b""


@pytest.mark.parametrize("kind", ["ranges", "no ranges"])
def test_resuming_notices_a_change_and_only_that(millrace, web, kind):
    web.rule = lambda request: SERVERS[kind](web, request)
    job = ["--map", "echo >>runs; cat", "-r", 0, f"{web.url}/a.txt", "-o", "out", "--resume"]
    millrace.run(*job)
    runs = Path("runs").read_text()
    millrace.run(*job, env={"HF_TOKEN": "new"})
    assert Path("runs").read_text() == runs
    write("site/a.txt", TEXT.replace(b"7", b"x"))
    millrace.run(*job)
    assert result("out") == TEXT.replace(b"7", b"x")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(404), "HTTP 404: no such file"),
        (Answer(302, {"Location": "/a.txt"}), "more than 20 redirects"),
        (Answer(302, {"Location": "file:///no-such-file"}), "from http to file"),
        (Answer(429, {"Retry-After": "86400"}), "asks for a wait of 86"),
        (Answer(206, {}, b"a\n"), "no valid Content-Range"),
        (Answer(200, {"Content-Type": "text/html"}, b"\n<html>"), "is a web page"),
        (Answer(200, {"Content-Encoding": "br"}, b"a\n"), "Content-Encoding"),
        (Answer(200, {"Content-Encoding": "gzip"}, gzip.compress(TEXT)[:999]), "gzip"),
    ],
)
def test_a_useless_answer_is_named(millrace, web, answer, message):
    web.rule = lambda _: answer
    said = millrace.run(*COPY, f"{web.url}/a.txt", status=1).stderr
    assert f"{web.url}/a.txt" in said
    assert message in said


def test_passwords_and_writing_are_refused_without_a_request(millrace, web):
    url = web.url.replace("//", "//me:hush@") + "/a.txt"
    write("list", url)
    for arguments, status, message in [
        ([url], 1, "MILLRACE_HTTP_TOKENS"),
        (["@list"], 1, "list:1"),
        (["@" + url], 1, "local file"),
        (["site", "-o", url], 2, "only read"),
    ]:
        said = millrace.run("wc", *arguments, status=status).stderr
        assert message in said
        assert "hush" not in said
    assert not web.seen


@pytest.mark.parametrize("name", ["a.txt", "absent"])
def test_a_query_is_sent_but_never_shown_or_stored(millrace, web, name):
    mapper = 'echo "$MILLRACE_INPUT" >&2; exit 3'
    job = ["--map", mapper, f"{web.url}/{name}?sig=hush", "--attempts", 1, "-v", "-o", "out"]
    message = millrace.run(*job, status=1).stderr
    assert f"/{name}?hidden-query-" in message
    assert "hush" not in message
    assert not [path for path in Path("out").rglob("*") if b"hush" in content_of(path)]
    assert {path for path, _ in web.seen} == {f"/{name}?sig=hush"}


def content_of(path):
    return path.read_bytes() if path.is_file() else b""


def test_the_urls_of_a_list_are_examined_together_and_stay_in_order(millrace, web):
    together = threading.Barrier(4, timeout=TIME_LIMIT_S)

    def meet(request):
        if is_first_look(request) and request.path in ("/0", "/1", "/2", "/3"):
            together.wait()
        return web.in_ranges(request)

    web.rule = meet
    names = [write(f"site/{n}", b"%d\n" % n) and f"{web.url}/{n}\n" for n in range(30)]
    write("list", "".join(names[:9]) + "site/0\n" + "".join(names[9:]))
    numbers = [*range(9), 0, *range(9, 30)]
    assert millrace.run(*COPY, "@list").stdout == b"".join(b"%d\n" % n for n in numbers)


def test_a_crawl_is_cut_at_its_members_and_gives_the_same_bytes_after_a_kill(recovery, web):
    head = b"WARC/1.1\r\nWARC-Type: resource\r\nContent-Length: %d\r\n\r\n"
    blocks = [TEXT[at : at + 2000] for at in range(0, 100_000, 2000)]
    records = [head % len(block) + block + b"\r\n\r\n" for block in blocks]
    write("site/a.warc.gz", b"".join(map(gzip.compress, records)))
    job = ["shuffle", "--split-size", "10K", "-r", 2, "--no-backups"]
    recovery.kill(*job, f"{web.url}/a.warc.gz?sig=1", before=("map", 5))
    outcome, (maps, _) = recovery.resume(*job, f"{web.url}/a.warc.gz?sig=1")
    assert outcome == recovery.clean_run(*job, "site/a.warc.gz")
    assert 0 < maps < 10
