"""A server that fails for a while costs time, and never an attempt."""

import gzip
import threading

import pytest
from support.cluster import wait_until
from support.cues import Cues
from support.files import join_lines, numbered_lines, visible, write
from support.s3 import Answer, free_port
from support.s3_proxy import cut_in_half, refusal

TEXT = join_lines(numbered_lines(50_000))
ONE_ATTEMPT = ["--attempts", 1, "--no-backups"]


@pytest.fixture
def check_job(millrace, bucket):
    """Runs a job from S3 to S3, with one attempt for each task, and checks all that it leaves."""
    write("in/a", TEXT)
    write("in/b.gz", gzip.compress(TEXT[:40_000]))
    args = ["uniq", "-r", 4, "-j", 6, "--split-size", "64K", *ONE_ATTEMPT]
    millrace.run(*args, "in", "-o", "local")
    url = bucket.put_folder("in")

    def check():
        assert "warning" not in millrace.run(*args, url, "-o", bucket.url("out")).stderr
        assert bucket.contents("out") == visible("local")
        assert bucket.uploads("out") == []

    return check


def test_a_body_that_ends_early_is_taken_up_where_it_ended(proxy, check_job):
    def halve(request):
        answer = proxy.forward(request)
        return cut_in_half(answer) if len(answer.body) > 10_000 else answer

    proxy.spoil("get", halve, times=9999)
    proxy.spoil("list", lambda request: cut_in_half(proxy.forward(request)))
    check_job()


def test_a_server_that_takes_two_requests_at_once(proxy, check_job):
    room, refused = threading.Semaphore(2), threading.Event()

    def throttle(request):
        if not room.acquire(blocking=False):
            refused.set()
            return refusal(503, "SlowDown")
        try:
            if request.action == "get" and not request.headers["range"].startswith("bytes=0-"):
                refused.wait(60)  # So that requests are sure to meet.
            return proxy.forward(request)
        finally:
            room.release()

    proxy.rule = throttle
    check_job()
    assert refused.is_set()


def test_any_request_may_be_refused_or_lose_its_answer(proxy, check_job):
    def lose_answer(request):
        proxy.forward(request)

    for action in ["head", "list", "get", "begin", "piece", "complete", "abort", "put"]:
        proxy.spoil(action, lose_answer, times=2)
        proxy.spoil(action, lambda _: Answer(502, {}, b"<html><p>Bad gateway"))
    proxy.spoil("complete", lambda _: refusal(200, "InternalError"))
    check_job()
    assert all(len(request.headers["x-amz-content-sha256"]) == 64 for request in proxy.requests)


def test_throttling_and_unfinished_replies_are_waited_out(proxy, check_job):
    def leave_unfinished(request):
        return Answer(200, {}, cut_in_half(proxy.forward(request)).body)

    for action in ["list", "begin", "piece", "complete", "list uploads"]:
        proxy.spoil(action, leave_unfinished, times=2)
    for action in ["head", "list", "get", "begin", "piece", "complete", "put"]:
        proxy.spoil(action, lambda _: refusal(400, "ThrottlingException"), times=2)
    check_job()


def test_a_job_outlasts_a_restart_of_the_server(millrace, minio, bucket, proxy, plugin):
    url = bucket.put("in", "map-0\nmap-1\n")
    options = ["--split-size", 6, "-r", 0, "-j", 1, *ONE_ATTEMPT, "-o", bucket.url("out")]
    with Cues() as cues:
        job = millrace.start(plugin("cued"), url, *options)
        cues.next(job, "map-0").go()
        held = cues.next(job, "map-1")
        minio.kill()
        try:
            before = len(proxy.requests)
            held.go()
            wait_until(job, lambda: len(proxy.requests) > before + 2)
        finally:
            minio.start()
        job.wait()
    parts = {"_SUCCESS": b"", "part-00000": b"map-0\n", "part-00001": b"map-1\n"}
    assert bucket.contents("out") == parts


def test_a_server_that_ignores_conditions_or_ranges_is_found_out(millrace, minio, bucket, proxy):
    url = bucket.put("in", TEXT)
    proxy.spoil("get", lambda request: minio.ask("GET", request.path), times=99)
    ranges = millrace.run("wc", url, "--split-size", "100K", status=1)
    assert "did not send the range" in ranges.stderr

    proxy.spoil("get", lambda r: bucket.put("in", "other") and minio.ask("GET", r.path))
    assert "was replaced" in millrace.run("wc", url, status=1).stderr


def test_a_piece_that_is_damaged_on_its_way_is_never_published(millrace, bucket, proxy):
    def damage(request):
        request.body = request.body.replace(b"0", b"1", 1)
        return proxy.forward(request)

    proxy.spoil("put", damage)
    millrace.run("sort", write("in", TEXT), "-r", 1, "-o", bucket.url("out"))
    assert bucket.contents("out")["part-00000"] == TEXT
    assert bucket.uploads("out") == []


def test_a_wrong_endpoint_is_soon_reported(millrace, bucket, proxy):
    url = bucket.url("in/")
    proxy.rule = lambda _: Answer(200, {}, b"<html>It works!</html>")
    for endpoint, words in [
        (proxy.endpoint, "the reply is no ListBucketResult"),
        ("127.0.0.1:1", "the endpoint must be http://"),
        (f"http://127.0.0.1:{free_port()}", "connect to 127.0.0.1"),
    ]:
        failed = millrace.run("wc", url, env={"AWS_ENDPOINT_URL": endpoint}, status=1)
        assert words in failed.message


def test_parts_are_published_side_by_side_and_success_comes_last(millrace, proxy, bucket):
    together = threading.Barrier(2, timeout=60)

    def meet(request):
        together.wait()
        return proxy.forward(request)

    args = ["uniq", "-r", 8, write("in", TEXT)]
    millrace.run(*args, "-o", "local")
    proxy.spoil("complete", meet, times=2)
    millrace.run(*args, "-o", bucket.url("out"))
    assert not together.broken
    assert bucket.contents("out") == visible("local")
    written = [request.path for request in proxy.requests if request.action in ("put", "complete")]
    assert written[-1].endswith("/_SUCCESS")
