"""Reading Parquet that DuckDB wrote. pyarrow's files are in tests/peers."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import duckdb
from support.build import FROM_WHEEL, PARQUET_OVERHEAD_MIB, PROGRAM
from support.files import skipped, write
from support.web import WebServer

ROWS = 20_000
SALES = f"""SELECT i AS id, ['a', '', NULL, 'é"\n'][i % 4 + 1] AS shop, (i % 7)::INT AS units,
    (i * 37 % 1000) / 100 AS price, {{'tags': ['t' || i % 3]}} AS meta FROM range({ROWS}) t(i)"""


def parquet(path, select, options=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    copy = f"COPY ({select}) TO '{path}' (FORMAT parquet, ROW_GROUP_SIZE 2048{options})"
    subprocess.run([duckdb.program(), "-bail", "-init", "/dev/null", "-c", copy], check=True)


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    path = tmp_path_factory.mktemp("parquet") / "sales.parquet"
    parquet(path, SALES)
    return path, duckdb.query(SALES)


@pytest.fixture
def sales(made):
    shutil.copy(made[0], "sales.parquet")
    return made[1]


def test_each_type_has_its_text(millrace):
    texts = {
        "(-9223372036854775808)::BIGINT": "-9223372036854775808",
        "18446744073709551615::UBIGINT": "18446744073709551615",
        "[5, 0.1, 1e300, 1 / 3, 'nan', '-inf']::DOUBLE[]": (
            "[5.0,0.1,1e+300,0.3333333333333333,NaN,-Infinity]"
        ),
        "0.1::FLOAT": "0.1",
        "(-0.05)::DECIMAL(9, 3)": "-0.050",
        f"{'9' * 36}.25::DECIMAL(38, 2)": f"{'9' * 36}.25",
        "'a\"\\' || chr(10) || chr(1) || 'é'": r'"a\"\\\n\u0001é"',
        r"'\xFF\x00'::BLOB": '"/wA="',
        "'123e4567-e89b-12d3-a456-426614174000'::UUID": '"123e4567-e89b-12d3-a456-426614174000"',
        "DATE '2024-02-29'": '"2024-02-29"',
        "TIME '13:05:00'": '"13:05:00"',
        "TIMESTAMP '1969-12-31 23:59:59.25'": '"1969-12-31T23:59:59.250000"',
        "TIMESTAMPTZ '2024-01-01 00:00:00+02'": '"2023-12-31T22:00:00Z"',
        "{'a': [true, NULL], 'b': NULL::INT}": '{"a":[true,null],"b":null}',
        "MAP {'k': 1}": '{"k":1}',
        "MAP {5: 1}": '[{"key":5,"value":1}]',
    }
    parquet("x.parquet", "SELECT " + ",".join(f"{sql} AS c{i}" for i, sql in enumerate(texts)))
    members = ",".join(f'"c{i}":{text}' for i, text in enumerate(texts.values()))
    assert millrace.run("select", "x.parquet").stdout.decode() == "{" + members + "}\n"


@pytest.mark.parametrize("app", [["select"], ["--map", "cat", "-r", "0"]])
def test_every_row_is_read_once_however_the_file_is_cut(millrace, sales, app):
    assert objects(millrace.run(*app, "sales.parquet", "--split-size", "9K")) == sales


@pytest.mark.parametrize(
    "job",
    [
        "group -p key=shop -p show=count,sum(units),mean(price),last(meta)",
        "group -p key=meta.tags[0],units",
        "group",
        "select -p fields=price,shop -p where=units>5",
        "sum -p key=shop -p value=price",
        "uniq -p key=shop --null a",
        "top -p key=id -p value=price",
        "sort -p key=price:n -r 3",
        "dedup -p key=price",
    ],
)
def test_built_ins_give_what_they_give_for_json_lines(millrace, sales, job):
    write(
        "sales.jsonl",
        "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in sales),
    )
    result = millrace.run(*job.split(), "sales.parquet", "--split-size", "30K")
    assert result.stdout
    assert result.stdout == millrace.run(*job.split(), "sales.jsonl").stdout


def test_numbers_that_cross_without_text_give_what_their_texts_give(millrace):
    columns = {
        "tiny": "(i % 256 - 128)::TINYINT",
        "unsigned": "(4294967295 - i)::UINTEGER",
        "huge": "(CASE WHEN i = 5000 THEN 18446744073709551615 ELSE i END)::UBIGINT",
        "long": "(i - 2500) * 40000000000001",
        "cents": "(nullif(i % 1001, 3) / 100 - 5)::DECIMAL(9, 2)",
        "wide": "(CASE WHEN i = 3000 THEN -1e25 ELSE -i / 7 END)::DECIMAL(38, 9)",
        "fine": "(i / 1e19)::DECIMAL(20, 19)",
        "round": "-(nullif(i, 9) * 1237 % 100003)::DOUBLE / [1, 10, 100, 10000][i % 4 + 1]",
        "mixed": "CASE i WHEN 2500 THEN 1 / 3 WHEN 4500 THEN 'nan'::DOUBLE ELSE i / 4 END",
        "single": "(i / 10)::FLOAT",
    }
    listed = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    shop = "['a', 'b', NULL, 'c' || chr(9), 'd'][i % 2 + i // 2048 + 1]"
    parquet("x.parquet", f"SELECT {shop} AS shop, {listed} FROM range(6000) t(i)")
    write("x.jsonl", millrace.run("select", "x.parquet").stdout)
    statistics = ["count", "sum", "min", "max", "stddev", "median"]
    show = ",".join(f"{statistic}({name})" for name in columns for statistic in statistics)
    for job in [
        f"group -p key=shop -p show={show}",
        "group -p key=tiny -p show=sum(tiny),sum(cents),first(cents)",
        "group -p show=sum(tiny) --null 5",
        "sum -p key=shop -p value=cents",
        "sum -p key=shop -p value=round",
    ]:
        result = millrace.run(*job.split(), "x.parquet", "-r", "1")
        assert result.stdout
        assert result.stdout == millrace.run(*job.split(), "x.jsonl", "-r", "1").stdout


def test_positions_do_not_depend_on_splits(millrace, sales):
    whole, cut = (
        millrace.run("shuffle", "sales.parquet", "-p", "seed=1", "--split-size", size).stdout
        for size in ("1G", "20K")
    )
    assert whole == cut
    assert sorted(map(json.loads, whole.splitlines()), key=lambda row: row["id"]) == sales


def test_fields_are_titles_or_numbers_in_later_steps_too(millrace, sales):
    first = ["select", "sales.parquet", "-p", "where=1<2"]
    result = millrace.run(*first, "--then", "select", "-p", "fields=3,ID")
    assert objects(result) == [{"units": 0, "id": 0}, {"units": 1, "id": 1}]
    failed = millrace.run("group", "sales.parquet", "-p", "key=prise", status=1)
    assert 'has no column "prise"' in failed.stderr
    assert 'did you mean "price"' in failed.stderr


def test_it_is_known_by_its_content_and_may_be_compressed(millrace, sales):
    data = Path("sales.parquet").read_bytes()
    files = {"part.0": data, "x.parquet.gz": data, "y.parquet.gz": gzip.compress(data, 1)}
    for name, content in files.items():
        write(name, content)
    assert objects(millrace.run("group", *files, "-", "--split-size", "30K", input=data)) == [
        {"count": 4 * ROWS}
    ]
    write("genes", "PAR1\n")
    assert millrace.run("sort", "genes").stdout == b"PAR1\n"
    failed = millrace.run("sort", "part.0", "--format", "lines", status=1)
    assert "part.0 is Parquet" in failed.stderr


def test_files_are_aligned_by_title_or_refused(millrace):
    parquet("0.parquet", "SELECT 1 AS a, 'x' AS b WHERE false")
    parquet("1.parquet", "SELECT 1 AS a, 'x' AS b")
    parquet("2.parquet", "SELECT 'y' AS B, 2::BIGINT AS a")
    parquet("more.parquet", "SELECT 3 AS a, 'z' AS b, 0 AS c")
    parquet("bytes.parquet", "SELECT 3 AS a, 'z'::BLOB AS b")
    result = millrace.run("sort", "0.parquet", "1.parquet", "2.parquet", "-p", "key=1:nr")
    assert result.stdout == b'{"a":2,"b":"y"}\n{"a":1,"b":"x"}\n'
    for other, cause in [("more", "same columns"), ("bytes", "bytes where the first has text")]:
        assert cause in millrace.run("select", "1.parquet", f"{other}.parquet", status=1).stderr
    result = millrace.run("group", "1.parquet", "more.parquet", "-p", "show=sum(a)")
    assert objects(result) == [{"sum_a": 4}]


def test_folders_give_their_columns(millrace):
    table = "SELECT i AS id, ['en', NULL][i % 2 + 1] AS lang, 2024 AS year FROM range(3) t(i)"
    parquet("data", table, ", PARTITION_BY (lang, year)")
    assert objects(millrace.run("sort", "data", "-p", "key=id")) == duckdb.query(table)
    result = millrace.run("group", "data", "-p", "key=lang", "-p", "show=sum(year),sum(id)")
    assert {tuple(row.values()) for row in objects(result)} == {("en", 4048, 2), (None, 2024, 1)}


@pytest.mark.parametrize("job", ["group -p show=sum(n)", "sort -p key=n:n"])
def test_a_bad_record_is_named_by_its_row_and_may_be_skipped(millrace, job):
    parquet("x.parquet", "SELECT i, if(i = 4999, 'oops', '1') AS n FROM range(6000) t(i)")
    job = [*job.split(), "x.parquet", "--split-size", "8K"]
    assert "x.parquet:5000" in millrace.run(*job, status=1).stderr
    millrace.run(*job, "--skip-bad-records", "1", "-o", "out")
    [(place, _, record)] = skipped()
    assert place.endswith("x.parquet:5000")
    assert "4999" in record


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[:-9],
    "text": lambda data: b"a,b\n1,2\n" * 9,
    "pages": lambda data: data[:50_000] + b"\xff" * 40_000 + data[90_000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_or_left_out_whole(millrace, sales, damage):
    write("bad.parquet", DAMAGE[damage](Path("sales.parquet").read_bytes()))
    job = ["select", "sales.parquet", "bad.parquet", "--split-size", "40K"]
    assert "bad.parquet is" in millrace.run(*job, "-o", "out", status=1).stderr
    assert not list(Path("out").glob("[_p]*"))
    assert objects(millrace.run(*job, "--skip-bad-files")) == sales


def test_a_companion_that_crashes_names_the_file(millrace, sales):
    # It answers the greeting, and dies on the next request.
    script = "head -c 16 >/dev/null; head -c 16 /dev/zero >&0; head -c 24 >/dev/null; kill -SEGV $$"
    env = {"MILLRACE_PARQUET": f"sh\n-c\n{script}"}
    failed = millrace.run("wc", "sales.parquet", env=env, status=1)
    assert "sales.parquet is" in failed.stderr
    assert "millrace-parquet was killed by SIGSEGV" in failed.stderr


@pytest.mark.skipif(FROM_WHEEL, reason="a wheel always has its companion")
def test_a_build_without_the_companion_says_how_to_add_it(sales):
    shutil.copy(PROGRAM, "millrace")
    failed = subprocess.run(
        ["./millrace", "run", "group", "sales.parquet"], capture_output=True, check=False
    )
    assert failed.returncode == 1
    assert failed.stderr.count(b"\n") == 1
    assert b"make parquet" in failed.stderr


def test_the_memory_that_is_asked_for_follows_the_pages_that_are_read(millrace):
    select = "SELECT i, repeat(md5(i::TEXT), 400) AS text FROM range(2000) t(i)"
    parquet("x.parquet", select)
    job = ["group", "x.parquet", "--memory", f"{85 + PARQUET_OVERHEAD_MIB}M", "-p"]
    assert "1 slot" in millrace.run(*job, "show=sum(i)").stderr
    assert "is for Parquet" in millrace.run(*job, "show=count(text)", status=2).stderr


def test_larger_pages_than_were_planned_for_do_not_exceed_the_memory(millrace):
    parquet("in/0.parquet", "SELECT md5(i::TEXT) AS text FROM range(20000) t(i)")
    parquet(
        "in/1.parquet",
        "SELECT i || repeat('x', 20000) AS text FROM range(2000) t(i)",
        ", COMPRESSION zstd",
    )
    for number in range(2, 5):
        shutil.copy("in/0.parquet", f"in/{number}.parquet")
    job = ["group", "in", "-j", "1", "-p", "show=count(text)", "--memory"]
    refused = millrace.run(*job, f"{100 + PARQUET_OVERHEAD_MIB}M", status=1).stderr
    assert "1.parquet" in refused
    assert "its pages need" in refused
    assert objects(millrace.run(*job, "600M")) == [{"count_text": 82000}]


def test_a_path_into_a_struct_reads_only_its_member(millrace):
    inner = "{'tags': [i, 2], 'n': i % 3}"
    meta = f"{{'text': repeat(md5(i::TEXT), 400), 'more': {inner}, 'last': i % 2}}"
    parquet("x.parquet", f"SELECT i, CASE WHEN i > 0 THEN {meta} END AS meta FROM range(2000) t(i)")
    job = ["select", "x.parquet", "--memory", f"{85 + PARQUET_OVERHEAD_MIB}M", "-p"]
    rows = objects(millrace.run(*job, "fields=meta.last,meta.more.n,i,meta.more.tags[0]"))
    assert [list(row.values()) for row in rows[1:]] == [
        [i % 2, i % 3, i, i] for i in range(1, 2000)
    ]
    assert "is for Parquet" in millrace.run(*job, "fields=meta.text", status=2).stderr


def test_only_the_named_columns_are_fetched_from_the_web(millrace):
    parquet("site/x.parquet", "SELECT 1 AS n, md5(i::TEXT) AS text FROM range(40000) t(i)")
    with WebServer("site") as server:
        result = millrace.run("group", f"{server.url}/x.parquet", "-p", "show=sum(n)")
        ranges = [headers["Range"][6:].split("-") for _, headers in server.seen]
    assert objects(result) == [{"sum_n": 40000}]
    fetched = sum(int(last) - int(first) for first, last in ranges)
    assert fetched < Path("site/x.parquet").stat().st_size / 2


def test_a_join_takes_parquet_on_either_side(millrace, sales):
    parquet("names.parquet", "SELECT 3 AS id, 'three' AS name")
    write("names.csv", "id,name\n3,three\n")
    for names in ("names.parquet", "names.csv"):
        result = millrace.run("join", "sales.parquet", names, "-p", "key=id")
        assert objects(result) == [sales[3] | {"name": "three"}]


def test_a_killed_job_resumes_with_the_same_bytes(recovery, sales):
    job = ["shuffle", "sales.parquet", "--split-size", "30K", "-r", 2]
    recovery.kill(*job, before=("map", 3))
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)


def test_check_and_dry_run(millrace, sales):
    job = ["group", "sales.parquet", "-p", "key=2"]
    assert b"1 map" in millrace.run(*job, "--dry-run").stdout
    assert b'{"id":0,' in millrace.run(*job, verb="check").stdout
