"""Inputs on S3 give what the same files on a disk do."""

import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pytest
from support.cues import Cues
from support.files import join_lines, numbered_lines, write
from support.s3 import Answer
from support.s3_proxy import refusal

LINES = numbered_lines(40_000)
TEXT = join_lines(LINES)
ROWS = b"".join(b'%d,"two\r\nlines, ""%d"""\r\n' % (n, n) for n in range(5000))
CSV = b"\xef\xbb\xbfid,note\r\n" + ROWS
ODD_KEYS = ["a b", "a+b=c", "a%20b", "naïve/日本語", "q?x&y#z", "<it's>", "star*", "~$(x);"]
TREE = ["a.txt", "a/z.txt", "a/deep/y.log", "a-b/x.txt", "b.log", "c.txt", "a/_tmp/w", ".hidden"]
TREE += ["_day=1/d.txt", "a/_SUCCESS", "a/.git/e.txt", "a/_temporary/f.txt", "a/deep/er/g.txt"]


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("member", data)
    return archive.getvalue()


CASES = {
    "lines": ({"a": TEXT, "b": b"no end", "c": b""}, ["uniq", "--split-size", "50K"]),
    "sort": ({"a": join_lines(LINES[::-1])}, ["sort", "-r", 3, "--split-size", "100K"]),
    "long lines": ({"a": (b"x" * 700_000 + b"\n") * 3}, ["uniq", "--split-size", "300K"]),
    "compressed": ({"a.gz": gzip.compress(TEXT), "b.xz": lzma.compress(b"x\n")}, ["uniq"]),
    "unpacked": ({"a.gz": gzip.compress(TEXT)}, ["uniq", "--split-size", "50K"]),
    "cut by maps": ({"a.gz": gzip.compress(TEXT * 4)}, ["uniq", "--split-size", "256K"]),
    "csv": ({"a.csv": CSV}, ["uniq", "--format", "csv", "--header", "--split-size", "20K"]),
    "files": ({"a": TEXT, "b": b"\0\1"}, ["--map", "cksum", "--format", "files"]),
    "paths": (
        {"a b.bin": TEXT, "c.gz": b"not gzip", "d": b""},
        ["--map", 'read -r p; basename "$1"; cksum <"$p"', "--format", "paths"],
    ),
    "decoder": ({"a": TEXT}, ["uniq", "--decode", "tr 0 o"]),
    "decoder of a path": (
        {"a.zip": zipped(TEXT)},
        ["uniq", "--decode", 'unzip -p "$1"', "--split-size", "50K"],
    ),
    "decoder of all arguments": ({"a.zip": zipped(TEXT)}, ["uniq", "--decode", 'unzip -p "$@"']),
    "sequential": ({"a": TEXT}, ["uniq", "--sequential", "--split-size", "100K"]),
}


@pytest.mark.parametrize("case", CASES)
def test_objects_give_the_same_bytes_as_files(millrace, bucket, case):
    files, args = CASES[case]
    for name, data in files.items():
        write(f"in/{name}", data)
    local, remote = millrace.run(*args, "in"), millrace.run(*args, bucket.put_folder("in"))
    assert remote.stdout == local.stdout != b""
    assert remote.ran("map") > 1 or "--split-size" not in args
    assert "retried" not in remote.stderr
    assert millrace.temp_files() == []


def read_in_order(millrace, *inputs):
    return millrace.run("grep", "-p", "pattern=", *inputs).stdout.decode().splitlines()


def test_folders_and_globs_list_as_on_a_disk(millrace, bucket):
    for name in TREE:
        write(f"in/{name}", f"{name}\n")
    bucket.put_folder("in")
    bucket.put("inside/other", "a neighbour with the same prefix\n")
    patterns = ["in", "in/*", "in/*.txt", "in/*/", "in/a*/?.txt", "*n/[bc].*", "in/.h*"]
    patterns += ["in/{c,a}.txt", "in/{b.log,a/{deep,none}}", "in/a/_tmp"]
    patterns += ["in/**", "in/**/*.txt", "in/**.log", "**/deep", "in/a*/**/[gx].*", "in/**/.git"]
    for pattern in patterns:
        assert read_in_order(millrace, bucket.url(pattern)) == read_in_order(millrace, pattern)


def test_what_a_listing_leaves_out_is_named(millrace, bucket):
    for key in ["in/a", "in/_old/b", "in/_old/c", "in/_SUCCESS"]:
        bucket.put(key, "word\n")
    said = millrace.run("wc", bucket.url("in")).stderr
    assert said.count(bucket.url("in/_old")) == 1 and "_SUCCESS" not in said


def test_keys_may_hold_any_character(millrace, bucket):
    urls = [bucket.put(f"odd +/{key}", f"{key}\n") for key in ODD_KEYS]
    assert read_in_order(millrace, bucket.url("odd +")) == sorted(ODD_KEYS)
    write("list", "".join(f"{url}\r\n" for url in urls))
    assert read_in_order(millrace, "@list", write("local", "last\n")) == [*ODD_KEYS, "last"]
    names = millrace.run("--map", 'echo "$MILLRACE_INPUT"', "-r", 0, *urls)
    assert names.stdout.decode().splitlines() == urls


def test_a_listing_is_read_to_its_last_page(millrace, minio, bucket, proxy):
    names = [f"{number:02} +" for number in range(11)]
    for name in names:
        bucket.put(f"in/{name}", f"{name}\n")
    proxy.spoil("list", lambda r: minio.ask("GET", r.path, r.query | {"max-keys": 3}), times=99)
    assert read_in_order(millrace, bucket.url("in/")) == names
    assert len(proxy.seen("list")) == 4
    assert read_in_order(millrace, bucket.url("in/0*")) == names[:10]


def test_markers_of_folders_are_skipped(millrace, bucket):
    for key, data in {"in/sub/": "", "in/sub_$folder$": "", "in/sub/a": "a", "in/b": ""}.items():
        bucket.put(key, data)
    for pattern in ["in", "in/*"]:
        result = millrace.run("--map", 'basename "$1"', "--format", "paths", bucket.url(pattern))
        assert result.stdout.split() == [b"a", b"b"]


def test_an_empty_object_with_a_folders_name_stands_for_it(millrace, bucket, proxy):
    """MinIO cannot hold both, so the proxy adds the empty one."""
    marker = b"<Contents><Key>in/logs</Key><ETag>e</ETag><Size>0</Size></Contents>"

    def as_swift(request):
        if request.path.endswith("/in/logs"):
            return Answer(200, {"ETag": "e"}, b"")
        answer = proxy.forward(request)
        if request.query.get("prefix") != "in/":
            return answer
        return Answer(200, {}, answer.body.replace(b"</ListB", marker + b"</ListB"))

    bucket.put("in/logs/1", "a\n")
    bucket.put("in/logs-old", "")
    proxy.rule = as_swift
    for pattern, names in [
        ("in/logs", b"1\n"),
        ("in/logs-old", b"logs-old\n"),
        *((pattern, b"1\nlogs-old\n") for pattern in ["in", "in/*", "in/**"]),
    ]:
        result = millrace.run("--map", 'basename "$1"', "--format", "paths", bucket.url(pattern))
        assert result.stdout == names


@pytest.mark.parametrize("size", [100, len(TEXT)])
def test_a_gzip_encoded_object_is_read_whole_or_refused(millrace, minio, bucket, proxy, size):
    def decode(request):
        answer = minio.ask(request.method, request.path)
        return Answer(200, {"ETag": answer.headers["ETag"]}, TEXT[:size])

    def as_gcs(request):
        assert "accept-encoding" not in request.headers["authorization"]
        is_kept = request.action == "list" or "gzip" in request.headers.get("accept-encoding", "")
        return (proxy.forward if is_kept else decode)(request)

    url = bucket.put("in/a.txt", gzip.compress(TEXT[:size]))
    expected = millrace.run("uniq", write("a.txt", TEXT[:size])).stdout
    proxy.rule = as_gcs
    for name in [url, bucket.url("in/")]:
        assert millrace.run("uniq", name).stdout == expected
    proxy.spoil("get", decode, times=99)
    assert "Content-Encoding" in millrace.run("uniq", url, status=1).stderr


def test_a_server_that_compresses_on_the_way_is_asked_not_to(millrace, bucket, proxy):
    def compress(request):
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return proxy.forward(request)
        return Answer(200, {"ETag": 'W/"e"', "Content-Encoding": "gzip"}, gzip.compress(b"a\n"))

    proxy.rule = compress
    assert millrace.run("wc", bucket.put("in", "a\n")).stdout == b"a\t1\n"


@pytest.mark.parametrize("status", [400, 403])
def test_a_bare_refusal_of_head_is_not_taken_for_absence(millrace, bucket, proxy, status):
    url = bucket.put("in/a", "word\n")
    proxy.spoil("head", lambda _: Answer(status, {}, b""), times=99)
    assert millrace.run("wc", url, env={"AWS_REGION": "ap-wrong-2"}).stdout == b"word\t1\n"
    proxy.spoil("get", lambda _: refusal(403, "AccessDenied"), times=99)
    assert "AccessDenied" in millrace.run("wc", url, status=1).message
    assert "no such object" in millrace.run("wc", f"{url}bsent", status=1).message


def test_a_directory_bucket_is_listed_by_whole_folders(millrace, minio, bucket, proxy):
    def as_express(request):
        assert "/s3express/" in request.headers["authorization"]
        if request.query.get("prefix", "").rpartition("/")[2]:
            return refusal(400, "InvalidRequest")
        path = request.path.replace("--use1-az4--x-s3", "")
        return minio.ask(request.method, path, request.query)

    bucket.put("in/a1", "a\n")
    bucket.put("in/b1", "b\n")
    proxy.rule = as_express
    assert read_in_order(millrace, f"s3://{bucket.name}--use1-az4--x-s3/in/b*") == ["b"]


def test_each_byte_is_fetched_about_once(millrace, bucket, proxy):
    millrace.run("wc", bucket.put("in", TEXT * 8), "--split-size", "512K")
    ranges = [r.headers["range"].removeprefix("bytes=").split("-") for r in proxy.seen("get")]
    assert sum(int(last) - int(first) for first, last in ranges) < len(TEXT) * 8 * 1.05
    assert len(ranges) <= 7
    assert all("if-match" in request.headers for request in proxy.seen("get"))


@pytest.mark.parametrize("change", ["replaced", "removed"])
def test_an_object_that_changes_fails_the_job(millrace, bucket, plugin, change):
    url = bucket.put("in", "map-0\nplain\n")
    with Cues() as cues:
        job = millrace.start(plugin("cued"), url, "--split-size", 6, "-j", 1)
        held = cues.next(job, "map-0")
        bucket.put("in", "other\nwords\n") if change == "replaced" else bucket.remove("in")
        held.go()
        assert f"{url} was {change} during the job" in job.wait(1).stderr


def test_resuming_redoes_only_the_objects_that_changed(millrace, bucket):
    for name in "abc":
        bucket.put(f"in/{name}", f"{name}\n")
    job = ["--map", "cat", "-r", 0, bucket.url("in"), "--split-size", 2, "-o", "out", "--resume"]
    millrace.run(*job)
    bucket.put("in/b", "B\n")
    assert "2 of 3 maps" in millrace.run(*job).stderr
    assert Path("out/part-00001").read_text() == "B\n"


def test_a_task_can_be_run_again_from_its_object(millrace, bucket):
    url = bucket.put("in.gz", gzip.compress(TEXT))
    millrace.run("--map", "cat", "-r", 0, url, "--split-size", "100K", "-o", bucket.url("out"))
    again = millrace.run(bucket.url("out"), "map", 1, verb="task")
    assert again.stdout == bucket.contents("out")["part-00001"]


def test_objects_are_known_by_their_first_bytes_however_many_there_are(millrace, bucket):
    text = "mill race\n" * 40
    for number in range(12):
        bucket.put(f"in/{number:02}", gzip.compress(text.encode()))
    bucket.put("in/wide", text.encode("utf-16"))
    result = millrace.run("wc", bucket.url("in"), "--split-size", 20)
    assert result.stdout == b"mill\t520\nrace\t520\n"


def test_errors_name_the_input(millrace, bucket):
    bucket.put("packed", gzip.compress(gzip.compress(TEXT)))
    for url, words in [
        (bucket.url("absent"), "there is no such object"),
        (bucket.url("*.txt"), "no object matches"),
        (bucket.url("packed"), "is gzip data"),
        ("s3://no-such-bucket", "NoSuchBucket"),
        ("s3://a b/key", "no bucket's name"),
        ("s3://", "no bucket's name"),
    ]:
        message = millrace.run("wc", url, status=1).message
        assert url in message and words in message
    url = bucket.put("numbers", "a\t1\nb\tx\n")
    assert f"{url}:2" in millrace.run("sum", url, status=1).stderr
