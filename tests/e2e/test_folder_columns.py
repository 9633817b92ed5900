"""Hive-style folders, such as lang=en, give their columns to the records below them."""

import csv
import gzip
import io
import json
import subprocess
from pathlib import Path

import pytest
from support import duckdb
from support.files import skipped, write


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def by_id(rows):
    return sorted(rows, key=lambda row: int(row["id"]))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_what_duckdb_partitions_is_read_back(millrace, kind):
    values = "['en', 'a b/c=d%', 'é,\"', NULL, '007']"
    table = f"SELECT i AS id, {values}[i % 5 + 1] AS lang, 2023 + i % 2 AS year FROM range(30) t(i)"
    copy = f"COPY ({table}) TO 'data' (FORMAT {kind}, PARTITION_BY (lang, year))"
    subprocess.run([duckdb.program(), "-init", "/dev/null", "-c", copy], check=True)
    expected = duckdb.query(table)
    result = millrace.run("select", "data", "-p", "fields=id,lang,year")
    if kind == "csv":
        expected = [{k: "" if v is None else str(v) for k, v in row.items()} for row in expected]
    rows = csv.DictReader(io.StringIO(result.stdout.decode())) if kind == "csv" else objects(result)
    assert by_id(rows) == expected


def test_a_column_is_of_numbers_only_if_all_its_values_are(millrace):
    write("in/n=1/zip=12/x.jsonl", '{"id":1}\n')
    write("in/n=__HIVE_DEFAULT_PARTITION__/zip=007/x.jsonl.gz", gzip.compress(b'{"id":2}'))
    assert objects(millrace.run("sort", "in", "-p", "key=id")) == [
        {"id": 1, "n": 1, "zip": "12"},
        {"id": 2, "n": None, "zip": "007"},
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("x.jsonl", '\ufeff{"a": 1 }\r\n\r\n{}\r\n[1]', '{"a": 1,"k":"v" }\n{"k":"v"}\n[1]\n'),
        ("x.jsonl", '{"k":0}\n{"a":{"k":0}}\n', '{"k":0}\n{"a":{"k":0},"k":"v"}\n'),
        ("x.json", '[{"a":1},\n {"k":2}, {}]', '{"a":1,"k":"v"}\n{"k":2}\n{"k":"v"}\n'),
        ("x.csv", 'a,b\r\n"1\n,",2\r\n,\r\n3\r\n4,5,', 'a,b,k\n"1\n,",2,v\n3,,v\n4,5,v,\n'),
        ("x.csv", "a;b\n1;2\n", "a;b;k\n1;2;v\n"),
        ("x.csv", "K,b\n1,2\n", "K,b\n1,2\n"),
        ("x.tsv", 'a\tb\n"1\t2\n', 'a\tb\tk\n"1\t2\tv\n'),
    ],
)
def test_records_keep_their_own_bytes_and_columns(millrace, name, text, expected):
    write(f"in/k=v/{name}", text)
    assert millrace.run("dedup", "in", "--header").stdout.decode() == expected


@pytest.mark.parametrize(
    ("folder", "argument", "columns"),
    [
        (".", "top=1/data", ["a", "b"]),
        (".", "top=1/data/a=2/b=3/", ["a", "b"]),
        (".", "top=1/data/a=2/b=3/x.jsonl", ["a", "b"]),
        (".", "top=1/data/*/*/*.jsonl", ["a", "b"]),
        (".", "top=1/**/x.jsonl", ["top", "a", "b"]),
        (".", "{here}/top=1/data", ["a", "b"]),
        (".", "@list", ["a", "b"]),
        ("top=1", "{here}/top=1", ["a", "b"]),
        ("top=1/data/a=2", "{here}/top=1/data/a=2/b=3", ["b"]),
        ("top=1/data/a=2", "..", ["a", "b"]),
        ("top=1/data/a=2/b=3", "x.jsonl", []),
    ],
)
def test_which_folders_count(millrace, workdir, monkeypatch, folder, argument, columns):
    write("list", write("top=1/data/a=2/b=3/x.jsonl", '{"id":0}\n'))
    monkeypatch.chdir(folder)
    (row,) = objects(millrace.run("dedup", argument.format(here=workdir)))
    assert list(row) == ["id", *columns]


@pytest.mark.parametrize(
    "job",
    [
        ["sort"],
        ["grep", "-p", "pattern=.", "--header"],
        ["--map", "cat", "--format", "csv", "-r", 0],
    ],
)
def test_readers_of_lines_get_the_files_own(millrace, job):
    write("in/k=v/x.csv", "a,b\nc,d\n")
    assert millrace.run(*job, "in").stdout == b"a,b\nc,d\n"


def test_a_first_row_is_not_taken_for_titles_on_a_folders_word(millrace):
    write("in/k=v/x.csv", "a,1\nb,2\n")
    refused = millrace.run("sum", "in", "-p", "key=k", "-p", "value=2", status=1)
    assert "may be titles or a record" in refused.message
    by_number = millrace.run("sum", "in", "-p", "key=3", "-p", "value=2", "--no-header")
    assert by_number.stdout == b"v\t3\n"
    write("in/k=v/x.csv", "name;n\na,b;1\nb;2\n")
    assert millrace.run("group", "in", "-p", "key=k").stdout == b"k;count\nv;2\n"


def test_places_are_those_in_the_file(millrace):
    rows = [f"{number},{'bad' if number == 20000 else 1}\n" for number in range(2, 30000)]
    write(f"in/k={'v' * 100}/x.csv", "id,n\n" + "".join(rows))
    job = ["sum", "in", "-p", "key=k", "-p", "value=n", "--no-sync"]
    assert "x.csv:20000" in millrace.run(*job, status=1).message
    millrace.run(*job, "--skip-bad-records", 1, "-o", "out")
    assert [Path(place).name for place, _, _ in skipped()] == ["x.csv:20000"]
    whole = millrace.run("shuffle", "in", "--header").stdout
    assert millrace.run("shuffle", "in", "--header", "--split-size", "50K").stdout == whole


def test_files_with_other_orders_are_aligned_and_later_steps_see_the_column(millrace):
    write("in/k=v/x.csv", "a,b\n1,2\n")
    write("in/k=w/x.tsv", "b\tk\ta\n4\town\t3\n")
    write("in/k=x/x.csv", "b,a\n6,5\n")
    result = millrace.run("dedup", "in", "--then", "sort", "-p", "key=k")
    assert result.stdout == b"a,b,k\n3,4,own\n1,2,v\n5,6,x\n"


def test_a_kept_task_is_redone_when_its_column_turns_to_text(millrace):
    write("in/k=1/x.jsonl", "{}\n")
    job = ["select", "in", "-p", "fields=k", "-o", "out", "--incremental", "--split-size", 3]
    millrace.run(*job, "--no-sync")
    write("in/k=a/x.jsonl", "{}\n")
    millrace.run(*job, "--no-sync")
    assert objects(millrace.run("dedup", "out")) == [{"k": "1"}, {"k": "a"}]


def test_parquet_has_them_for_commands_too(millrace):
    copy = (
        "COPY (SELECT 1 AS id, 'a b' AS k, 7 AS n) TO 'data' (FORMAT parquet, PARTITION_BY (k, n))"
    )
    subprocess.run([duckdb.program(), "-init", "/dev/null", "-c", copy], check=True)
    assert objects(millrace.run("--map", "cat", "data")) == [{"id": 1, "k": "a b", "n": 7}]
    assert millrace.run("sum", "data", "-p", "key=k", "-p", "value=n").stdout == b"a b\t7\n"


@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("in.csv", 'id,k\n1,"a\nb"\n2,c\n', "2"),
        ("in.jsonl", '{"id":1}\n{"id":2,"m":{"k":"v"}}\n', ".m.k,id"),
    ],
)
def test_a_partitioned_result_is_read_as_its_own_parts(millrace, name, text, key):
    job = ["dedup", write(name, text), "--header", "--partition-by", key, "--no-sync"]
    millrace.run(*job, "-o", "out")
    write("out/notes/part-00000", "not a part\n")
    assert millrace.run("sort", "out", "-p", "key=id").stdout.decode() == text
    assert millrace.run("sort", *Path("out").glob("*=*"), "-p", "key=id").stdout.decode() == text
    millrace.run(*job, "-o", "runs/day=7")
    assert b"7" in millrace.run("uniq", "runs", "-p", "key=day").stdout.split(b"\t")
