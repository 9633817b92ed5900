"""WARC, WET and WAT files."""

import gzip
import json
import re
import zlib
from pathlib import Path

import pytest
from support.files import parts, skipped, write


def record(kind, block, url=None, more=b""):
    target = b"WARC-Target-URI: %s\r\n" % url.encode() if url else b""
    head = b"WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:x:1>\r\n" % kind.encode()
    head += b"WARC-Date: 2024-01-02T03:04:05Z\r\n" + target + more
    return head + b"content-length: %d\r\n\r\n%s\r\n\r\n" % (len(block), block)


def response(url, payload, headers=b"", more=b""):
    return record("response", b"HTTP/1.1 200 OK\r\n" + headers + b"\r\n" + payload, url, more)


def chunked(data):
    pieces = [data[at : at + 11] for at in range(0, len(data), 11)]
    return b"".join(b"%X;a=b\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def members(records):
    return b"".join(map(gzip.compress, records))


def objects(text):
    return [json.loads(line) for line in text.decode().split("\n")[:-1]]


def body_of(item):
    return item["body"].encode("utf-8", "surrogateescape")


CAT = ["--map", "cat", "-r", 0]
GZIP, CHUNKED = b"Content-Encoding: gzip\r\n", b"Transfer-Encoding: chunked\r\n"
PAGE = "<p>café</p>\r\n\r\nWARC/1.1\r\n".encode() + bytes(range(256)) + b"\xed\xa0\x80\r"
CRAWL = [
    record("warcinfo", b"software: test\r\n"),
    response("http://b/", chunked(gzip.compress(PAGE)), CHUNKED + GZIP),
    response("<http://a/>", b"", b"Set-Cookie: a\r\nX: 1\r\n\t2\r\nset-cookie: b\r\n"),
    record("conversion", b"text\r", "http://b/"),
]
BAD = response("http://bad/", gzip.compress(PAGE)[:-9], GZIP)


def test_a_command_gets_every_field_as_json_lines(millrace):
    found = objects(millrace.run(*CAT, write("a.warc.gz", members(CRAWL))).stdout)
    assert [body_of(item) for item in found] == [b"software: test\r\n", PAGE, b"", b"text\r"]
    assert [item["status"] for item in found] == [None, 200, 200, None]
    assert [item["url"] for item in found] == [None, "http://b/", "http://a/", "http://b/"]
    assert found[2]["http_headers"] == {"set-cookie": "a, b", "x": "1 2"}
    assert found[3]["headers"]["content-length"] == "5"
    assert [found[0][name] for name in ("type", "id")] == ["warcinfo", "<urn:x:1>"]
    assert found[0]["date"] == "2024-01-02T03:04:05Z"
    assert objects(millrace.run("select", "a.warc.gz", "--output-format", "jsonl").stdout) == found
    assert objects(millrace.run("select", "a.warc.gz", "--then", *CAT).stdout) == found
    chosen = objects(millrace.run("select", "a.warc.gz", "-p", "fields=url,body").stdout)
    assert chosen == [{"url": item["url"], "body": item["body"]} for item in found]


def test_a_c_job_gets_json_lines(millrace):
    source = """#include <millrace.h>
        static int map(mr_task *task, mr_bytes line) { return mr_emit(task, line, MR_NO_VALUE); }
        MR_APP(.name = "copy", .flags = MR_MAP_ONLY | MR_KEEPS_FORMAT, .map = map);"""
    result = millrace.run(write("copy.c", source), write("a.wet", b"".join(CRAWL)))
    assert body_of(objects(result.stdout)[1]) == PAGE


def test_a_body_is_decoded_as_its_headers_say(millrace):
    deflate = b"Content-Encoding: deflate\r\n"
    cases = [
        (zlib.compress(b"mill"), deflate),
        (zlib.compress(b"mill")[2:-4], deflate),
        (b"\x8b\x01\x80mill\x03", b"Content-Encoding: br\r\n"),
        (b"\x28\xb5\x2f\xfd\x20\x04\x21\0\0mill", b"Content-Encoding: zstd\r\n"),
        (gzip.compress(zlib.compress(b"mill")), b"content-encoding: deflate, GZIP\r\n"),
        (b"mill", CHUNKED + GZIP),
        (b"mill", b"Content-Encoding: utf-8\r\n"),
    ]
    records = [response("u", *case) for case in cases]
    records.append(response("u", b"9\r\nmill", CHUNKED, b"WARC-Truncated: length\r\n"))
    result = millrace.run("uniq", write("a.warc", b"".join(records)), "-p", "key=body")
    assert result.stdout == b"mill\t8\n"


@pytest.mark.parametrize("mark", [b"", b"WARC-Truncated: length\r\n"])
def test_a_body_that_was_stored_decoded_loses_nothing(millrace, mark):
    bodies = [b"<p>caf\xc3\xa9</p>\n", b"0\n1\n2\n", b"2024\nwas a year\n", b"; a note", b"3 mills"]
    codings = [CHUNKED, b"Content-Encoding: br\r\n", b"Content-Encoding: deflate\r\n"]
    records = [response("u", body, coding, mark) for coding in codings for body in bodies]
    found = objects(millrace.run(*CAT, write("a.warc", b"".join(records))).stdout)
    assert list(map(body_of, found)) == bodies * len(codings)


def test_an_empty_body_and_bytes_after_a_whole_one_are_no_damage(millrace):
    records = [
        response("u", b";", b"Content-Encoding: br\r\n"),
        response("u", b"0\r\n\r\n", CHUNKED),
        response("u", b"0\r\nExpires: 0\r\n\r\n", CHUNKED),
        response("u", gzip.compress(PAGE) + b"\n", GZIP),
        response("u", gzip.compress(PAGE) + b"<!-- served in 0.1 s -->", GZIP),
    ]
    found = objects(millrace.run(*CAT, write("a.warc", b"".join(records))).stdout)
    assert list(map(body_of, found)) == [b"", b"", b"", PAGE, PAGE]


@pytest.mark.parametrize(
    ("args", "kept"),
    [
        (["select", "-p", "where=status = 200"], [1, 2]),
        (["select", "-p", "where=http_headers.Set-Cookie ~ 'b'"], [2]),
        (["dedup", "-p", "key=url"], [0, 1, 2]),
        (["sort", "-p", "key=type", "--then", "dedup"], [3, 1, 2, 0]),
        (["grep", "-p", "pattern=conversion"], [3]),
    ],
)
def test_a_record_that_is_passed_on_keeps_its_bytes(millrace, args, kept):
    write("a.WARC.gz", members(CRAWL * (3 if "dedup" in args else 1)))
    millrace.run("-o", "out", "--no-sync", args[0], "a.WARC.gz", "--split-size", 300, *args[1:])
    assert b"".join(parts("out")) == b"".join(CRAWL[index] for index in kept)
    assert len(objects(millrace.run(*CAT, "out").stdout)) == len(kept)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.warc", b"".join(CRAWL)[:-3], "ends within this WARC record"),
        ("a.warc.gz", members(CRAWL)[:-20], "truncated"),
        ("a.wat", CRAWL[0] + CRAWL[3].replace(b"text", b"texts"), "a.wat:2: "),
        ("a.wet", b"words\n", "should start here"),
    ],
    ids=["cut", "cut-gzip", "wrong-length", "other"],
)
def test_a_damaged_file_is_named_and_nothing_is_published(millrace, name, content, says):
    result = millrace.run("uniq", write(name, content), "-p", "key=type", "-o", "out", status=1)
    assert name in result.stderr
    assert says in result.stderr
    assert not list(Path("out").glob("[!.]*"))


@pytest.mark.parametrize(
    "args",
    [CAT, ["select", "-p", "fields=body"], ["select", "--output-format", "jsonl"]],
)
def test_a_damaged_body_is_a_bad_record(millrace, args):
    job = [*args, write("a.warc.gz", members([CRAWL[0], BAD, CRAWL[3]])), "--attempts", 1]
    errors = millrace.run(*job, status=1).stderr
    assert "a.warc.gz:" in errors
    assert "http://bad/" in errors
    millrace.run(*job, "--skip-bad-records", 1, "-o", "out", "--no-sync")
    assert len(objects(b"".join(map(Path.read_bytes, Path("out").glob("part-*"))))) == 2
    assert b"a.warc.gz:2\t" in Path("out/.millrace/skipped.tsv").read_bytes()


def test_the_record_on_which_a_command_fails_is_skipped(millrace):
    mapper = "awk '/\"conversion\"/ { exit 3 } { print 1 }'"
    write("a.warc", CRAWL[0] + CRAWL[3] + CRAWL[2])
    millrace.run("--map", mapper, "a.warc", "--skip-bad-records", 1, "-o", "out", "--no-sync")
    assert parts("out") == [b"1\n1\n"]
    assert [row[0] for row in skipped()] == ["a.warc:2"]


def test_a_body_past_the_limit_is_a_bad_record(millrace):
    bomb = gzip.compress(bytes(2**20)) * 64 + gzip.compress(b"x")
    write("a.warc", response("u", bomb, GZIP))
    result = millrace.run("uniq", "a.warc", "-p", "key=body", "--attempts", 1, status=1)
    assert "limit of 64 MiB" in result.stderr
    assert millrace.run("uniq", "a.warc", "-p", "key=status").stdout == b"200\t1\n"


def test_a_wrong_field_is_refused_with_the_right_ones(millrace):
    result = millrace.run("uniq", write("a.warc", CRAWL[0]), "-p", "key=stats", status=1)
    assert "the fields of warc are type, id, url" in result.stderr


def test_records_and_lines_are_not_written_together(millrace):
    files = [write("a.warc", CRAWL[0]), write("b.txt", "test\n")]
    for order in (files, files[::-1]):
        result = millrace.run("grep", *order, "-p", "pattern=test", status=1)
        assert f"{order[1]} is not" in result.stderr


def long_crawl(rng, count=60):
    return [response(f"http://{n}/", rng.randbytes(rng.randrange(900))) for n in range(count)]


def urls(text):
    return [item["url"] for item in objects(text)]


LENGTH = re.compile(rb"content-length: (\d+)")
DAMAGES = {
    "short": lambda good: LENGTH.sub(lambda m: b"content-length: %d" % (int(m[1]) - 3), good, 1),
    "long": lambda good: LENGTH.sub(lambda m: b"content-length: %d" % (int(m[1]) + 2000), good, 1),
    "past-the-end": lambda good: LENGTH.sub(b"content-length: 99999999", good, 1),
    "no-length": lambda good: LENGTH.sub(b"content-length: x", good, 1),
    "no-version": lambda good: b"WRAC" + good[4:],
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_damaged_record_is_named_by_its_number_and_can_be_skipped(millrace, rng, damage, name):
    crawl = long_crawl(rng)
    for index in (30, 32, 45):
        crawl[index] = DAMAGES[damage](crawl[index])
    write(name, members(crawl) if name.endswith("gz") else b"".join(crawl))
    job = ["select", name, "-p", "fields=url", "--attempts", 1]
    message = millrace.run(*job, "-j", 1, "--split-size", "4K", status=1).message
    assert f"{name}:31: " in message
    assert "--skip-bad-records" in message
    for size in ("4K", "1G"):
        millrace.run(*job, "--split-size", size, "--skip-bad-records", 3, "-o", size, "--no-sync")
        kept = [f"http://{n}/" for n in range(60) if n not in (30, 32, 45)]
        assert urls(b"".join(parts(size))) == kept
        listed = Path(size, ".millrace/skipped.tsv").read_bytes()
        assert re.findall(rb"^a\.warc[.gz]*:(\d+)\t", listed, re.M) == [b"31", b"33", b"46"]


@pytest.mark.parametrize("before", [b"", b"see:\r\n\r\n", b"see: "])
def test_the_records_inside_a_damaged_one_are_never_taken_for_the_file_s(millrace, rng, before):
    holder = DAMAGES["no-length"](response("http://holder/", before + b"".join(CRAWL)))
    write("a.warc", b"".join([CRAWL[0], holder, *long_crawl(rng, 3)]))
    result = millrace.run(*CAT, "a.warc", "--skip-bad-records", 9, "--attempts", 1, status=1)
    assert "a.warc:2: " in result.message
    assert "--skip-bad-files" in result.message


def test_a_crawl_that_holds_crawls_is_cut_at_its_own_members(millrace, rng):
    crawl = long_crawl(rng)
    for index in range(3, 60, 4):
        crawl[index] = response(f"http://{index}/", members(long_crawl(rng, 9)))
    write("a.warc.gz", b"".join(gzip.compress(item, 0) for item in crawl))
    job = ["select", "a.warc.gz", "-p", "fields=url", "--split-size", "8K", "-o", "out"]
    assert millrace.run(*job).ran("map") > 5
    assert urls(b"".join(parts("out"))) == [f"http://{n}/" for n in range(60)]


def test_a_killed_job_gives_the_same_bytes_and_skips_the_same_record(recovery, rng):
    crawl = long_crawl(rng)
    crawl[9] = DAMAGES["short"](crawl[9])
    job = ["shuffle", write("a.warc.gz", members(crawl)), "--split-size", "4K", "-r", 2]
    job += ["--skip-bad-records", 1]
    recovery.kill(*job, before=("map", 4))
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)
