"""Results in Parquet, as DuckDB reads them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import duckdb
from support.build import PARQUET_OVERHEAD_MIB
from support.files import visible, write

OUT = ["-o", "out", "--no-sync"]
PARQUET = [*OUT, "--output-format", "parquet"]
PARTS = "'out/*.parquet'"
LAUNCH = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]
TYPED = """SELECT i::INTEGER AS id, (i % 3)::UTINYINT AS bucket, (i / 4)::FLOAT AS ratio,
    (i * 1.25)::DECIMAL(9, 2) AS price, DATE '2024-02-27' + i::INTEGER AS day,
    TIMESTAMP '1969-12-31 23:59:59.5' + INTERVAL (i) HOUR AS seen, '\\xFF\\x00'::BLOB AS raw,
    CASE WHEN i % 2 = 0 THEN [i::SMALLINT, NULL] END AS list, {'at': TIME '01:02:03'} AS nested,
    'text "' || i % 5 AS text FROM range(20) AS t(i)"""


def columns(source=PARTS):
    described = duckdb.query(f"SELECT * FROM (DESCRIBE SELECT * FROM {source})")
    return {column["column_name"]: column["column_type"] for column in described}


def rows(source=PARTS, order=""):
    return duckdb.query(f"SELECT * FROM {source} {order}")


def write_jsonl(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def write_parquet(path, sql):
    command = [duckdb.program(), "-bail", "-init", "/dev/null", "-c", f"COPY ({sql}) TO '{path}'"]
    subprocess.run(command, check=True)
    return path


@pytest.mark.parametrize(
    "job",
    [
        ["dedup", "in.parquet", "-p", "key=id", "-r", 3],
        ["grep", "in.parquet", "-p", "pattern=text"],
        ["top", "in.parquet", "-p", "value=price", "-p", "n=20", "-p", "rows=yes"],
        ["shuffle", "in.parquet", "--then", "sort", "-p", "key=id:n", "--part-records", 7],
    ],
    ids=lambda job: job[0],
)
def test_rows_that_are_passed_on_stay_parquet_with_their_types(millrace, job):
    write_parquet("in.parquet", TYPED)
    millrace.run(*job, *OUT)
    assert list(columns().items()) == list(columns("'in.parquet'").items())
    assert rows(order="ORDER BY id") == rows("'in.parquet'")


def test_without_a_folder_it_is_printed_as_json_lines(millrace):
    write("in.csv", "a,b\n1,x\n")
    done = millrace.run("select", "in.csv", "-p", "fields=a", "--output-format", "parquet")
    assert done.stdout == b'{"a":"1"}\n'


def test_a_result_in_json_lines_does_not_turn_back_into_parquet(millrace):
    write_parquet("in.parquet", "SELECT 1 AS a")
    millrace.run("select", "in.parquet", "-o", "text", "--output-format", "jsonl")
    millrace.run("select", "text", *OUT)
    assert visible("out") == {"_SUCCESS": b"", "part-00000": b'{"a":1}\n'}


def test_named_fields_keep_their_types_and_computed_ones_are_numbers(millrace):
    write_parquet("in.parquet", TYPED)
    fields = "fields=b=bucket,at=.nested.at,first=.list[0],5,price"
    show = "show=count,mean(price),last(day),first(at),first(first)"
    job = ["select", "in.parquet", "-p", fields, "--then", "group", "-p", "key=b", "-p", show]
    millrace.run(*job, *OUT)
    assert list(columns().values()) == ["UTINYINT", "BIGINT", "DOUBLE", "DATE", "TIME", "SMALLINT"]
    assert list(rows()[0].values()) == [0, 7, 11.25, "2024-03-16", "01:02:03", 0]


@pytest.mark.parametrize("left", ["l.parquet", "l.jsonl", "l.csv"])
def test_a_join_keeps_the_types_of_both_sides(millrace, left):
    write_parquet(left, "SELECT i::INTEGER AS id, 'l' || i AS text FROM range(18, 22) AS t(i)")
    write_parquet("r.parquet", TYPED)
    job = ["join", left, "r.parquet", "-p", "key=id", "-p", "how=left"]
    millrace.run(*job, "--then", "sort", "-p", "key=text", *PARQUET)
    expected = columns("'r.parquet'")
    expected["id"] = {"l.parquet": "INTEGER", "l.jsonl": "BIGINT", "l.csv": "VARCHAR"}[left]
    assert columns() == expected | {"text_right": "VARCHAR"}
    kept = "day, price, list, nested, seen"
    found = duckdb.query(f"SELECT {kept} FROM {PARTS}")
    assert found[:2] == duckdb.query(f"SELECT {kept} FROM 'r.parquet' WHERE id >= 18")
    assert found[2:] == [dict.fromkeys(kept.split(", "))] * 2


@pytest.mark.parametrize("left", ["l.parquet", "l.jsonl", "l.csv"])
def test_a_join_in_two_shuffles_keeps_the_same_types(millrace, left):
    write_parquet(left, "SELECT i::INTEGER AS id, 'l' || i AS text FROM range(18, 22) AS t(i)")
    write_parquet("r.parquet", TYPED)
    job = ["join", left, "r.parquet", "-p", "key=id", "-p", "how=full"]
    millrace.run(*job, "-o", "by-key", "--no-sync", "--output-format", "parquet")
    millrace.run(*job, "-p", "order=left", *PARQUET)
    assert columns() == columns("'by-key/*.parquet'")
    assert rows(order="ORDER BY id") == rows("'by-key/*.parquet'", "ORDER BY id")


@pytest.mark.parametrize("inputs", [["none", "in.parquet"], ["in.parquet", "none"]])
@pytest.mark.parametrize("job", [["sort", "-p", "key=id:n"], ["select", "-p", "where=id >= 0"]])
def test_an_empty_result_goes_with_any_columns(millrace, inputs, job):
    write_parquet("in.parquet", TYPED)
    write("none.jsonl", "")
    millrace.run("select", "none.jsonl", "-o", "none", "--no-sync", "--output-format", "parquet")
    millrace.run(*job, *inputs, *OUT)
    assert rows() == rows("'in.parquet'")
    assert millrace.run(*job, "none").stdout == b""


@pytest.mark.parametrize("key", ["2", "BUCKET"])
@pytest.mark.parametrize("fields", [[], ["-p", "fields=id,bucket"]])
def test_a_partition_is_named_as_any_column_is(millrace, key, fields):
    job = ["select", write_parquet("in.parquet", TYPED), *fields, *OUT, "--partition-by"]
    assert 'did you mean "bucket"' in millrace.run(*job, "buckte", status=1).message
    millrace.run(*job, key)
    folders = sorted(path.parent.name for path in Path("out").glob("*/*.parquet"))
    assert folders == ["bucket=0", "bucket=1", "bucket=2"]


def varied_records():
    """Only the last few show what the fields really hold."""
    early = [{"id": n, "score": 1, "note": None, "tags": [], "meta": {}} for n in range(2000)]
    return [
        *early,
        {"id": -1, "score": 0.5, "note": "é😀\n", "tags": [{"n": 1}], "meta": {"a": {"b": True}}},
        {"id": 0, "score": None, "note": "", "tags": [None, {"m": "x"}], "meta": None, "z": 2**63},
    ]


def test_the_schema_of_json_is_that_of_all_its_records(millrace):
    write_jsonl("in.jsonl", varied_records())
    millrace.run("select", "in.jsonl", "--split-size", "32K", *PARQUET)
    parts = sorted(Path("out").glob("part-*"))
    assert len(parts) > 2
    assert list(columns(f"'{parts[0]}'").items()) == [
        ("id", "BIGINT"),
        ("score", "DOUBLE"),
        ("note", "VARCHAR"),
        ("tags", "STRUCT(m VARCHAR, n BIGINT)[]"),
        ("meta", "STRUCT(a STRUCT(b BOOLEAN))"),
        ("z", "UBIGINT"),
    ]
    assert columns(f"'{parts[-1]}'") == columns(f"'{parts[0]}'")
    *early, before, last = rows()
    assert [row["id"] for row in early] == list(range(2000))
    assert before == varied_records()[-2] | {"tags": [{"m": None, "n": 1}], "z": None}
    assert last == varied_records()[-1] | {"tags": [None, {"m": "x", "n": None}]}


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        ('{"a":null}', "VARCHAR", [None]),
        ('{"a":"x"}\n\n{"a":NaN}', "VARCHAR", ["x", None]),
        ('{"a":1,"a":2}\r\n{}', "BIGINT", [2, None]),
        ('\ufeff{"a":-1}\n{"a":18446744073709551616}', "DECIMAL(38,0)", [-1, 2**64]),
        ('{"a":"\\udcff"}\n{"a":"x"}', "BLOB", ["\\xFF", "x"]),
        ('{"a":{}}', "MAP(VARCHAR, VARCHAR)", [{}]),
        ("[1]\n[]", "BIGINT[]", [[1], []]),
        (
            "\n".join(f'{{"a":{{"k{n}":{n}}}}}' for n in range(1001)),
            "MAP(VARCHAR, BIGINT)",
            [{f"k{n}": n} for n in range(1001)],
        ),
    ],
    ids=["null", "nan", "twice", "wide", "bytes", "empty", "array", "names"],
)
def test_unusual_json_gets_a_column_that_holds_it(millrace, text, kind, values):
    write("in.jsonl", text + "\n")
    millrace.run("select", "in.jsonl", "--split-size", "8K", *PARQUET)
    [(name, found)] = columns().items()
    assert (found, [row[name] for row in rows()]) == (kind, values)


@pytest.mark.parametrize("split_size", ["1K", "1M"], ids=["apart", "together"])
@pytest.mark.parametrize(
    ("usual", "odd"), [(1, "x"), ([], {"b": 1}), (0.5, 2**53 + 1), ("x", "\ud83d")]
)
def test_a_record_that_does_not_fit_is_named_with_its_field(millrace, split_size, usual, odd):
    write_jsonl("in/a.jsonl", [{"id": n, "m": {"a": [usual]}} for n in range(100)])
    write_jsonl("in/b.jsonl", [{"id": 777, "m": {"a": [odd]}}])
    done = millrace.run("select", "in", "--split-size", split_size, *PARQUET, status=1)
    assert 'the record {"id": 777' in done.stderr
    assert 'its field "m.a[]"' in done.stderr
    assert not visible("out")


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (["select", "in.csv", "--header"], [{"a": "007", "b": "x,y"}, {"a": "007", "b": ""}]),
        (["group", "in.csv", "-p", "key=a"], [{"a": "007", "count": 2}]),
        (["wc", "in.txt", "-r", 1], [{"key": "hi", "value": 2}]),
        (["sort", "in.txt"], [{"line": "hi hi"}]),
        (["select", "in.fa"], [{"id": "r", "comment": "c", "sequence": "ACGT"}]),
        (["--map", "echo '{\"n\": 1.5}'", "in.txt", "-r", 0], [{"n": 1.5}]),
    ],
    ids=["cells", "computed", "pairs", "lines", "view", "command"],
)
def test_other_records_get_sensible_columns(millrace, job, expected):
    write("in.csv", 'a,b\n007,"x,y"\n007,\n')
    write("in.txt", "hi hi\n")
    write("in.fa", ">r c\nAC\nGT\n")
    millrace.run(*job, *PARQUET)
    assert rows() == expected


def test_warc_headers_are_maps_and_a_body_that_is_no_text_is_bytes(millrace):
    http = b"HTTP/1.1 200 OK\r\nServer: s\r\n\r\n\xff\xfe"
    head = "WARC/1.0\r\nWARC-Type: response\r\nContent-Type: application/http\r\n"
    write("in.warc", f"{head}Content-Length: {len(http)}\r\n\r\n".encode() + http + b"\r\n\r\n")
    millrace.run("select", "in.warc", *PARQUET)
    assert columns()["headers"] == "MAP(VARCHAR, VARCHAR)"
    [row] = rows()
    assert (row["status"], row["http_headers"], row["body"]) == (200, {"server": "s"}, "\\xFF\\xFE")


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (["select", "in.parquet", "-p", "where=a > 5"], {"a": "INTEGER"}),
        (["select", "in.jsonl", "-p", "where=a > 5", "-p", "fields=a"], {"a": "VARCHAR"}),
        (["wc", "empty", "-r", 2], {"key": "VARCHAR", "value": "BIGINT"}),
    ],
    ids=["parquet", "json", "pairs"],
)
def test_an_empty_result_has_columns(millrace, job, expected):
    write_parquet("in.parquet", "SELECT 1 AS a")
    write("in.jsonl", '{"a":1}\n')
    write("empty", "")
    millrace.run(*job, *PARQUET)
    assert (columns(), rows()) == (expected, [])


def test_each_reduce_has_its_part_even_if_it_is_empty(millrace):
    write("in.jsonl", '{"a":1}\n')
    millrace.run("dedup", "in.jsonl", "-p", "key=a", "-r", 3, *PARQUET)
    assert sorted(visible("out")) == ["_SUCCESS", *(f"part-0000{n}.parquet" for n in range(3))]
    assert rows() == [{"a": 1}]


@pytest.mark.parametrize("long_value", [False, True])
def test_a_partitions_column_is_left_to_its_folder_if_that_can_hold_it(millrace, long_value):
    records = [{"lang": "en", "n": 1}, {"lang": "x" * (1000 if long_value else 2), "n": 2}]
    write_jsonl("in.jsonl", records)
    millrace.run("select", "in.jsonl", "--partition-by", "lang", *PARQUET)
    assert (
        "lang" in columns("read_parquet('out/*/*.parquet', hive_partitioning = false)")
    ) == long_value
    printed = millrace.run("sort", "out", "-p", "key=n").stdout
    assert [json.loads(line) for line in printed.splitlines()] == records


@pytest.mark.parametrize(
    ("options", "codec"),
    [([], "ZSTD"), (["--compress", "gz"], "GZIP"), (["--compress", "lz4"], "LZ4_RAW")],
)
def test_compress_chooses_the_codec_of_the_pages(millrace, options, codec):
    write("in.txt", "a\n")
    millrace.run("sort", "in.txt", *options, *PARQUET)
    found = duckdb.query("SELECT compression FROM parquet_metadata('out/part-00000.parquet')")
    assert found == [{"compression": codec}]


def test_a_codec_that_parquet_lacks_is_refused(millrace):
    write("in.txt", "a\n")
    done = millrace.run("sort", "in.txt", "--compress", "xz", *PARQUET, status=2)
    assert "give --compress zst, gz or lz4" in done.message


def test_a_changed_byte_fails_its_pages_checksum(millrace):
    write("in.txt", "a needle in the page, which is too long for statistics " * 9 + "\n")
    millrace.run("sort", "in.txt", *PARQUET)
    write("bad.parquet", Path("out/part-00000.parquet").read_bytes().replace(b"needle", b"noodle"))
    assert "checksum" in millrace.run("select", "bad.parquet", status=1).stderr


def test_the_bytes_do_not_depend_on_splits_memory_or_workers(millrace):
    write_jsonl("in.jsonl", varied_records())
    results = []
    for options in [["-j", 1], ["--split-size", "16K", "--memory", "150M"], LAUNCH]:
        millrace.run("dedup", "in.jsonl", "-p", "key=id", "-r", 2, *options, *PARQUET)
        results.append(visible("out"))
        shutil.rmtree("out")
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("before", [("map", 2), ("reduce", 2)])
@pytest.mark.parametrize("source", ["in.jsonl", "in.parquet"])
def test_a_killed_job_resumes_with_the_same_bytes(recovery, source, before):
    write_jsonl("in.jsonl", varied_records())
    write_parquet("in.parquet", TYPED)
    job = ["dedup", source, source, "-p", "key=id", "-r", 3, "--split-size", "1K", "--no-backups"]
    job += ["--output-format", "parquet"]
    if source == "in.jsonl":
        job += ["--split-size", "64K"]
    clean = recovery.clean_run(*job)
    recovery.kill(*job, before=before)
    assert recovery.resume(*job)[0] == clean


def test_several_files_get_the_types_that_hold_them_all(millrace):
    pairs = [
        ("1::INTEGER", 2**40),
        ("1::FLOAT", "1 / 3"),
        ("255::UTINYINT", "-1::TINYINT"),
        ("1.5::DECIMAL(9, 1)", "0.125::DECIMAL(4, 3)"),
        ("TIMESTAMP_MS '2024-01-01 00:00:00.5'", "TIMESTAMP '2024-01-01 00:00:00.000001'"),
        ("{'a': 1}", "{'a': 5000000000, 'b': 'x'}"),
        ("[1]", "[5000000000]"),
    ]
    for side, name in enumerate("ab"):
        values = ", ".join(f"{pair[side]} AS c{i}" for i, pair in enumerate(pairs))
        write_parquet(f"{name}.parquet", f"SELECT {values}")
    millrace.run("select", "a.parquet", "b.parquet", *OUT)
    both = "(FROM 'a.parquet' UNION ALL FROM 'b.parquet')"
    assert rows(order="ORDER BY c0") == rows(both, "ORDER BY c0")


def test_a_time_that_no_common_type_holds_is_named(millrace):
    write_parquet("a.parquet", "SELECT TIMESTAMP_NS '2024-01-01' AS t")
    write_parquet("b.parquet", "SELECT TIMESTAMP '9999-01-01' AS t")
    done = millrace.run("select", "a.parquet", "b.parquet", *OUT, status=1)
    assert 'its field "t" is "9999-01-01' in done.stderr


def test_a_join_with_an_empty_result_gains_no_column(millrace):
    write_parquet("left.parquet", "SELECT 1 AS id, 2 AS a")
    write("none.jsonl", "")
    millrace.run("select", "none.jsonl", "-o", "empty", "--output-format", "parquet")
    millrace.run("join", "left.parquet", "empty", "-p", "key=id", "-p", "how=left", *OUT)
    assert rows() == [{"id": 1, "a": 2}]


def test_partitioned_parquet_becomes_one_table_again(millrace):
    write_parquet("in.parquet", TYPED)
    millrace.run("select", "in.parquet", "--partition-by", "bucket,text", "-o", "split")
    millrace.run("sort", "split", "-p", "key=id:n", *OUT)
    assert rows() == rows("'in.parquet'")


def test_many_columns_count_towards_the_memory(millrace):
    record = {f"c{number}": number for number in range(300)}
    job = ["select", write("in.jsonl", json.dumps(record) + "\n"), *PARQUET]
    need = f"{209 + PARQUET_OVERHEAD_MIB}.4 MiB is for Parquet"
    assert need in millrace.run(*job, "--memory", "150M", status=2).stderr
    millrace.run(*job, "--memory", "300M", "--resume")
    assert rows() == [record]
