"""--partition-by, --part-records and --part-size."""

import bz2
import csv
import gzip
import io
import json
import lzma
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest
from support.files import write

MISSING = "__HIVE_DEFAULT_PARTITION__"
COPY = ["grep", "-p", "pattern="]
OUT = ["-o", "out", "--no-sync"]


def files(folder="out"):
    """The parts by their paths within the folder, in order."""
    found = sorted(path for path in Path(folder).rglob("part-*") if ".millrace" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def by_folder(folder="out"):
    grouped = defaultdict(list)
    for name, data in files(folder).items():
        grouped[name.rpartition("/")[0]].append(data)
    return grouped


def lines_of(objects):
    return "".join(json.dumps(item) + "\n" for item in objects).encode()


def documents(rng, count, languages=("en", "en", "en", "de", "fr")):
    words = [f"w{rng.getrandbits(16):x}" for _ in range(500)]
    docs = [
        {"id": n, "lang": rng.choice(languages), "text": " ".join(rng.choices(words, k=n % 30))}
        for n in range(count)
    ]
    write("docs.jsonl", lines_of(docs))
    return docs


def test_each_value_has_a_folder_and_records_keep_their_bytes_and_order(millrace, rng):
    docs = documents(rng, 3000)
    millrace.run(*COPY, "docs.jsonl", "--split-size", "20K", "--partition-by", "lang", *OUT)
    assert files() == {
        f"lang={lang}/part-00000": lines_of(doc for doc in docs if doc["lang"] == lang)
        for lang in ["de", "en", "fr"]
    }
    assert millrace.run("group", "out", "-p", "show=n=count").stdout == b'{"n":3000}\n'


def test_awkward_values_stay_inside_and_apart(millrace):
    long = ["x" * 1000, "x" * 1001, "é" * 200, "/" * 100]
    names = {"../x": "..%2Fx", ".": ".", "": "", None: MISSING, MISSING: "%5F" + MISSING[1:]}
    names |= {"a b": "a b", "é": "é", "%2F": "%252F", "a=b\n\0": "a%3Db%0A%00", "null": "%6Eull"}
    names |= {"x" * 253: "x" * 253, 5: "5", True: "true"}
    write("in.jsonl", lines_of([*({"k": value} for value in [*names, *long]), {}]))
    millrace.run(*COPY, "in.jsonl", "--partition-by", "k", *OUT)
    found = by_folder()
    for value, name in names.items():
        absent = [{}] if value is None else []
        assert found.pop(f"k={name}") == [lines_of([{"k": value}, *absent])]
    assert sorted(json.loads(part)["k"] for (part,) in found.values()) == sorted(long)
    back = millrace.run("select", "out", "-p", "fields=k").stdout.splitlines()
    assert {json.loads(line).get("k") for line in back} == {*names, *long}


def test_bytes_that_are_not_utf8_are_escaped(millrace):
    values = [b"\xff", b"\xfe", b"\xc3", b"\xed\xa0\x80"]
    write("in", b"".join(value + b"\tx\n" for value in values))
    millrace.run("--map", "cat", "in", "--partition-by", 1, *OUT)
    assert all(name.isascii() for name in files())
    assert {unquote_to_bytes(name[2:]) for name in by_folder()} == set(values)


@pytest.mark.parametrize(
    "job",
    [
        ["sort", "-p", "key=id"],
        ["--map", "cat", "--header", "--format", "csv", "-r", 0],
        ["shuffle", "--then", *COPY],
    ],
)
def test_fields_nest_and_titles_head_every_part(millrace, job):
    rows = [[f"{n:02}", "NS"[n % 2], "2024" if n % 3 else "", f'a\n"{n}"'] for n in range(30)]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", "Region", "year", "note"], *rows])
    job = [*job[:1], "t.csv", *job[1:]] if job[0] != "--map" else [*job, "t.csv"]
    millrace.run(*job, "--partition-by", "region,year", "--part-records", 4, *OUT)
    seen = []
    for folder, parts in by_folder().items():
        tables = [list(csv.reader(io.StringIO(part.decode(), newline=""))) for part in parts]
        assert all(table[0] == ["id", "Region", "year", "note"] for table in tables)
        assert all(len(table) == 5 for table in tables[:-1]) and 1 < len(tables[-1]) <= 5
        for row in (row for table in tables for row in table[1:]):
            assert folder == f"Region={row[1]}/year={row[2] or MISSING}"
            seen.append(row)
    assert sorted(seen) == rows


def test_ten_thousand_values_need_little_memory_and_few_descriptors(millrace):
    write("in", "".join(f"v{n % 10000}\t{n}\n" for n in range(30000)))
    job = [*COPY, "in", "--split-size", "100K", "--memory", "64M", "--partition-by", 1]
    millrace.run(*job, *OUT, under=["prlimit", "--nofile=64"])
    assert files() == {
        f"1=v{n}/part-00000": "".join(f"v{n}\t{n + k}\n" for k in (0, 10000, 20000)).encode()
        for n in range(10000)
    }


def test_parts_have_just_so_many_records_in_the_results_order(millrace, rng):
    documents(rng, 5000)
    job = ["shuffle", "docs.jsonl", "-p", "seed=1", "-r", 7]
    millrace.run(*job, "--part-records", 600, *OUT)
    assert [part.count(b"\n") for part in files().values()] == [600] * 8 + [200]
    assert b"".join(files().values()) == millrace.run(*job).stdout


@pytest.mark.large
def test_more_than_100000_parts_keep_their_order(millrace):
    text = "".join(f"{n}\n" for n in range(100_010)).encode()
    millrace.run(*COPY, write("in", text), "--part-records", 1, *OUT)
    assert len(parts := files()) == 100_010 and b"".join(parts.values()) == text


@pytest.mark.parametrize(
    ("options", "decode"),
    [
        ([], bytes),
        (["--compress", "gz"], gzip.decompress),
        (["--compress", "bz2"], bz2.decompress),
        (["--compress", "xz", "--output-format", "jsonl"], lzma.decompress),
    ],
)
def test_parts_have_about_the_size_as_stored_however_the_job_is_run(millrace, rng, options, decode):
    docs = documents(rng, 4000)
    text = lines_of([*docs, *({"id": 0, "n": n // 9} for n in range(9000)), *docs[:2000]])
    job = [*COPY, write("docs.jsonl", text), "--part-size", "20K", *options, "--no-sync"]
    millrace.run(*job, "-o", "out", "-j", 1)
    millrace.run(*job, "-o", "other", "-j", 2, "--split-size", "70K", "--memory", "90M")
    assert files() == files("other")
    sizes = [len(part) / 20480 for part in files().values()]
    assert len(sizes) > 3 and all(0.8 < size < 1.2 for size in sizes[:-1]), sizes
    assert sizes[-1] < 1.2
    assert b"".join(map(decode, files().values())) == text


@pytest.mark.parametrize(("name", "end"), [("fixed:3", b""), ("delimiter:;;", b";;")])
def test_a_commands_records_need_not_be_lines(millrace, name, end):
    records = [b"a\nb" + end, b"\n\n\n" + end, b"c;d" + end] * 30000
    job = ["--map", "cat", "-r", 0, "--format", name, write("in", b"".join(records))]
    millrace.run(*job, "--part-records", 50000, *OUT)
    assert list(files().values()) == [b"".join(records[:50000]), b"".join(records[50000:])]


def test_a_field_that_only_late_objects_have_is_no_mistake(millrace):
    write("in.jsonl", b'{"a":1}\n' * 100_000 + b'{"b":{"c":2}}\n')
    millrace.run("select", "in.jsonl", "--partition-by", ".b.c", *OUT)
    assert by_folder().keys() == {"b.c=2", f"b.c={MISSING}"}


def test_no_file_is_empty(millrace):
    text = b"a\n" + b"b" * 200_000 + b"\nc\n"
    millrace.run(*COPY, write("in", text), "--part-size", "1K", *OUT)
    assert list(files().values()) == [text[:-2], b"c\n"]
    millrace.run("grep", "in", "-p", "pattern=z", "--part-records", 5, *OUT, "--overwrite")
    assert not files() and Path("out/_SUCCESS").exists()


@pytest.mark.parametrize("cut", [["--part-records", 5], ["--partition-by", 1]])
def test_an_empty_result_is_not_read_as_its_named_outputs(millrace, cut):
    rejects_all = ["--map", 'cat >>"$MILLRACE_OUTPUT_rejects"', "--named-output", "rejects"]
    millrace.run(*rejects_all, write("in", "a\n"), "-r", 0, *cut, *OUT)
    assert millrace.run("sort", "out").stdout == b""
    assert millrace.run("sort", "out/rejects").stdout == b"a\n"


def test_a_rerun_removes_only_its_own_partitions(millrace):
    job = [*COPY, "in", "--partition-by", "1,2", *OUT]
    write("in", "a\tx\nb\tx\nc\tx\n")
    millrace.run(*job)
    assert "already holds a result" in millrace.run(*job, status=1).message
    write("out/1=b/notes", "mine")
    Path("out/1=mine").mkdir()
    write("in", "c\ty\n")
    millrace.run(*job, "--overwrite")
    left = sorted(str(path) for path in Path("out").glob("1=*/**/"))
    assert left == ["out/1=b", "out/1=c", "out/1=c/2=y", "out/1=mine"]


def test_somebody_elses_partitions_are_refused_before_any_work(millrace):
    write("out/1=z/part-00000", "theirs")
    job = ["--map", "touch ran", write("in", "a\n"), "--partition-by", 1, *OUT, "--overwrite"]
    assert "1=z/part-00000, which" in millrace.run(*job, status=1).message
    assert not Path("ran").exists()


def test_an_incremental_run_rewrites_only_the_partitions_that_change(millrace):
    write("in/a", "".join(f"v{n}\tx\n" for n in range(1000)))
    job = [*COPY, "in", "--partition-by", 1, *OUT, "--incremental"]
    millrace.run(*job)
    inodes = {name: Path("out", name).stat().st_ino for name in files()}
    write("in/b", "v7\ty\n")
    millrace.run(*job)
    assert files()["1=v7/part-00000"] == b"v7\tx\nv7\ty\n"
    assert 0 < sum(Path("out", name).stat().st_ino != inodes[name] for name in inodes) <= 256


def test_other_sizes_on_resume_give_other_parts(millrace):
    job = ["sort", write("in", "c\nb\na\n"), *OUT, "--resume"]
    for options, parts in [
        (["--part-records", 2], {"part-00000": b"a\nb\n", "part-00001": b"c\n"}),
        (["--part-records", 3], {"part-00000": b"a\nb\nc\n"}),
        (["--partition-by", 1], {f"1={x}/part-00000": f"{x}\n".encode() for x in "abc"}),
        ([], {"part-00000": b"a\nb\nc\n"}),
    ]:
        millrace.run(*job, *options)
        assert files() == parts


def test_only_the_last_round_of_until_is_cut(millrace):
    halve = """awk '{ n = int($1 / 2); print n }
                    { print "reporter:counter:g,left," (n > 1) > "/dev/stderr" }'"""
    job = ["--map", halve, write("in", "8\n3\n9\n"), "--until", "left", "--partition-by", 1, *OUT]
    millrace.run(*job, "--incremental")
    assert files() == {"1=0/part-00000": b"0\n", "1=1/part-00000": b"1\n1\n"}
    millrace.run(*job, "--incremental", "--repeat", 1)
    assert files() == {"1=1/part-00000": b"1\n", "1=4/part-00000": b"4\n4\n"}


def test_totals_and_converted_results_are_partitioned(millrace):
    job = ["wc", write("in", "a b a\n"), "--output-format", "jsonl", "--partition-by", "value"]
    millrace.run(*job, *OUT)
    assert files() == {
        "value=1/part-00000.jsonl": b'{"key":"b","value":1}\n',
        "value=2/part-00000.jsonl": b'{"key":"a","value":2}\n',
    }


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ([*COPY, "t.csv", "--partition-by", "a"], "give -o DIR"),
        ([*COPY, "t.csv", "--part-size", "1M"], "give -o DIR"),
        ([*COPY, "t.csv", "--part-size", "1M", "--part-records", 1, *OUT], "give either"),
        ([*COPY, "t.csv", "--part-records", 0, *OUT], "--part-records"),
        ([*COPY, "t.csv", "--partition-by", "lnag", *OUT], "lang"),
        ([*COPY, "t.csv", "--partition-by", "a,a", *OUT], "twice"),
        ([*COPY, "t.csv", "--partition-by", "a,", *OUT], "no name"),
        (["select", "t.csv", "-p", "fields=a", "--partition-by", "lang", *OUT], "lang"),
        (["select", "t.jsonl", "-p", "fields=lang", "--partition-by", "lan", *OUT], "did you mean"),
        (["wc", "t.csv", "--partition-by", "lang", *OUT], "pairs"),
        ([*COPY, "t.jsonl", "--partition-by", "lnag", *OUT], "lnag"),
        (["--map", "cat", "t.csv", "--partition-by", "lang", *OUT], "--partition-by"),
    ],
)
def test_mistakes_are_refused(millrace, job, words):
    write("t.csv", "a,lang\n1,en\n")
    write("t.jsonl", '{"lang":"en"}\n')
    result = millrace.run(*job, status=None)
    assert result.status in (1, 2) and words in result.stderr
    assert not Path("out/_SUCCESS").exists()
