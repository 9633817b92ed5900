"""Values come back as they went through shuffles and built-ins, and files are read by type."""

import csv
import itertools
import math
import subprocess
from pathlib import Path

import millrace as mr
import pytest
from random_values import ORDERED, a_value, spelt
from support import duckdb


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def made(records):
    """A dataset of these records, as a Python step makes them."""
    name = f"numbers-{len(records)}"
    Path(name).write_text("".join(f"{i}\n" for i in range(len(records))))
    return mr.read(name).map(lambda line: records[int(line)])


def written(dataset, **options):
    dataset.write("out", overwrite=True, **options)
    return b"".join(path.read_bytes() for path in sorted(Path("out").rglob("part-*")))


def columns(source="'out/*.parquet'"):
    described = duckdb.query(f"SELECT * FROM (DESCRIBE SELECT * FROM {source})")
    return {column["column_name"]: column["column_type"] for column in described}


@pytest.mark.parametrize("make", ORDERED)
def test_a_shuffle_groups_and_sorts_as_python_does(rng, make):
    pairs = [(make(rng), a_value(rng)) for _ in range(600)]
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    reduced = made(pairs).reduce(lambda key, values: [(key, list(values))])
    expected = sorted(groups.items(), key=lambda group: group[0])
    assert spelt(reduced.collect(reducers=3, sorted=True, split_size="1K")) == spelt(expected)


def test_any_record_passes_through_built_ins(rng):
    records = [a_value(rng) for _ in range(500)]
    passed = made(records).shuffle(seed=1).select().map(lambda record: record)
    assert sorted(spelt(passed.collect())) == sorted(spelt(records))


KEYS = [
    10,
    9.0,
    "9",
    9,
    1.0,
    True,
    1,
    "1",
    "",
    None,
    "true",
    -0.0,
    0,
    -2.5,
    math.inf,
    b"1",
    1e3,
    1000,
]
KEYS += [(1, "a"), (1.0, "a"), [1, "a"], {"a": 1, "b": '"'}, {"b": '"', "a": 1.0}, {"line": "1"}]
KEYS += [["x" * 300, 1], ["x" * 300, 1.0], [[1], 2], [[1, 2]]]
FIRSTS = [key for place, key in enumerate(KEYS) if key not in KEYS[:place]]


def test_dedup_takes_for_equal_what_python_does():
    assert spelt(made(KEYS).dedup().collect()) == spelt(FIRSTS)
    rows = made([{"k": key} for key in KEYS])
    assert spelt([row["k"] for row in rows.dedup("k")]) == spelt(FIRSTS)
    assert sorted(spelt([row["k"] for row in rows.dedup("k", order="key")])) == sorted(
        spelt(FIRSTS)
    )


def test_group_takes_for_equal_what_python_does():
    groups = made([{"k": key} for key in KEYS]).group("k").collect(split_size=16)
    expected = [{"k": key, "count": KEYS.count(key)} for key in FIRSTS]
    assert sorted(spelt(groups)) == sorted(spelt(expected))
    numbers = [row["k"] for row in groups if isinstance(row["k"], int | float)]
    assert numbers == sorted(numbers)


def test_a_removed_str_is_shown_as_one():
    made(["a b c d e f"] * 2).dedup(near=0.8, removed="copies").write("out")
    (line,) = (line for part in Path("out/copies").glob("part-*") for line in part.open())
    assert line == '{"removed":"a b c d e f","kept":"a b c d e f"}\n'


def test_fields_keep_their_types_in_the_rows_that_built_ins_make(rng):
    rows = [{"id": i, "v": a_value(rng)} for i in range(300)]
    others = [{"id": row["id"], "w": a_value(rng)} for row in rows]
    joined = made(rows).select("id", u="v").join(made(others), key="id").sort("id:nr")
    expected = [{"id": i, "u": rows[i]["v"], "w": others[i]["w"]} for i in reversed(range(300))]
    assert spelt(joined.collect()) == spelt(expected)


def test_built_ins_find_the_fields_of_pairs_and_strs():
    pairs = made([(b"\xff", 2), (b"\n", 10), (b"\xff", 1.5)])
    assert pairs.sort("value:n").collect() == [(b"\xff", 1.5), (b"\xff", 2), (b"\n", 10)]
    assert pairs.top(1, "value").collect() == [(b"\n", 10)]
    assert pairs.top(1, "value", key="key").collect() == [(b"\n", 10)]
    assert pairs.join(made([(b"\n", None)]), how="semi").collect() == [(b"\n", 10)]
    assert pairs.group("key", n="sum(value)").collect() == [
        {"key": b"\n", "n": 10},
        {"key": b"\xff", "n": 3.5},
    ]
    assert made(["b\n", "a", "b\n"]).dedup("line").collect() == ["b\n", "a"]


def test_a_table_that_is_joined_with_python_records_keeps_their_types():
    Path("left.csv").write_text("id,name\n1,a\n2,b\n")
    joined = mr.read("left.csv").join(made([{"id": "2", "v": (b"\0", 1)}]), key="id")
    assert joined.collect() == [{"id": "2", "name": "b", "v": (b"\0", 1)}]


def test_a_command_gets_text_and_gives_lines():
    piped = made(["a", ("k", 1), {"t": (1, 2)}]).pipe("cat").map(str.upper)
    assert piped.collect() == ["A", "K\t1", '{"T":[1,2]}']


@pytest.mark.parametrize("command", ["cat", 'cat "$1"'])
def test_a_command_finds_the_same_text_in_its_input_file(command):
    records = made(["", ("k", ""), "\tv", {"t": (1,)}])
    for source in (records, records.dedup()):
        assert source.pipe(command).collect() == ["", "k\t", "\tv", '{"t":[1]}']


def test_rows_are_dicts_of_strs_and_computed_columns_numbers():
    Path("in.csv").write_bytes(b'\xef\xbb\xbfshop,price\r\n"a,\n",1.5\r\ncaf\xe9,2\r\n')
    rows = mr.read("in.csv").map(dict)
    assert rows.collect() == [{"shop": "a,\n", "price": "1.5"}, {"shop": "caf\udce9", "price": "2"}]
    assert written(rows, format="csv") == b'shop,price\n"a,\n",1.5\ncaf\xe9,2\n'
    assert mr.read("in.csv", columns="price").map(list).collect() == [["price"]] * 2
    grouped = mr.read("in.csv").group(n="count", sum="sum(price)").map(dict)
    assert spelt(grouped.collect()) == spelt([{"n": 2, "sum": 3.5}])


def test_lines_that_are_not_utf8_are_never_altered():
    text = b'caf\xe9\n\xed\xa0\x80\n\n\0\ta\rb\\n"\n\xf0\x9f\x98\x80\n'
    Path("in").write_bytes(text)
    assert written(mr.read("in").map(str)) == text


def test_a_warc_body_is_bytes_and_a_read_has_its_fields():
    block = b"HTTP/1.1 200 OK\r\n\r\n\xff\0\xc3\xa9"
    head = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://a/\r\n"
    head += b"Content-Type: application/http; msgtype=response\r\n"
    Path("in.warc").write_bytes(
        head + b"Content-Length: %d\r\n\r\n%s\r\n\r\n" % (len(block), block)
    )
    for wanted in (None, ["status", "body"]):
        pages = mr.read("in.warc", columns=wanted).map(lambda page: (page["status"], page["body"]))
        assert pages.collect() == [(200, b"\xff\0\xc3\xa9")]
    chosen = mr.read("in.warc").select("url", raw="body")
    assert chosen.collect() == [{"url": "http://a/", "raw": b"\xff\0\xc3\xa9"}]
    joined = chosen.join(made([{"url": "http://a/"}]), key="url").map(lambda page: page["raw"])
    assert joined.collect() == [b"\xff\0\xc3\xa9"]
    Path("in.fastq").write_text("@r1\nACGT\n+\nIIII\n")
    assert mr.read("in.fastq").map(lambda read: read["sequence"]).collect() == ["ACGT"]


@pytest.mark.parametrize("last", [lambda data: data, mr.Dataset.dedup], ids=["python", "built-in"])
def test_each_kind_of_record_has_its_text(last):
    records = ["a\tb", ("k", 1.0), (("x", 1), None), (1, 2, "c"), b"\xff", {1: b"\xff"}, [math.inf]]
    assert written(last(made(records))).splitlines() == [
        *(b"a\tb", b"k\t1.0", b'["x",1]\tnull', b"1\t2\tc", b"\xff", b'{"1":"/w=="}', b"[Infinity]")
    ]


@pytest.mark.parametrize(
    ("record", "says"),
    [
        ("a\nb", "holds a line end"),
        (("a\tb", 1), "holds a tab"),
        ((b"\n", 1), r"bytes .* hex\(\)"),
        ("\ud800", "lone surrogate"),
    ],
)
def test_text_never_splits_or_merges_records(record, says):
    with pytest.raises(mr.JobError, match=says):
        written(made([record]))
    assert len(written(made([record]), format="jsonl").splitlines()) == 1


def test_a_result_of_dicts_is_read_back_as_dicts():
    made([{"a": 1}]).write("out")
    assert mr.read("out").collect() == [{"a": 1}]


def test_a_table_has_every_field_in_every_part():
    rows = [{"g": i % 2, "a": i} for i in range(400)] + [{"g": 0, "a": "x", "late": b"\xff"}]
    made(rows).write("out", format="csv", partition_by="g", part_records=150, split_size="1K")
    parts = [path.read_text().splitlines() for path in sorted(Path("out").glob("g=*/*.csv"))]
    assert [part[0] for part in parts] == ["g,a,late"] * 4
    found = list(itertools.chain(*map(csv.DictReader, parts)))
    assert len(found) == 401 and {"g": "0", "a": "x", "late": "/w=="} in found
    assert mr.read("out").count() == 401
    assert written(made([("a", 1)]).dedup(), format="tsv") == b"key\tvalue\na\t1\n"


def test_bytes_are_binary_in_parquet():
    rows = [{"b": b"text", "l": [b""], "t": (1, 2)}]
    made(rows).shuffle().write("out", format="parquet")
    assert columns() == {"b": "BLOB", "l": "BLOB[]", "t": "BIGINT[]"}
    assert mr.read("out").collect() == [{"b": b"text", "l": [b""], "t": [1, 2]}]


@pytest.fixture
def table():
    sql = """SELECT i::INTEGER AS id, 0.1::FLOAT AS ratio, 1.25::DECIMAL(9, 2) AS price,
        1234567890123456789.25::DECIMAL(30, 2) AS wide, DATE '2024-02-29' AS day,
        TIMESTAMP '2024-02-29 13:05:00' AS seen, '\\xFF\\x00'::BLOB AS raw, NULL::SMALLINT AS none,
        [{'b': 'abcd'::BLOB, 'n': 1::TINYINT}] AS nested, MAP {'k': 'v'::BLOB} AS map,
        'abcd'::BLOB AS word FROM range(3) AS t(i)"""
    copy = f"COPY ({sql}) TO 'in.parquet'"
    subprocess.run([duckdb.program(), "-bail", "-init", "/dev/null", "-c", copy], check=True)
    return "in.parquet"


def test_parquet_is_read_with_its_types(table):
    first = {"id": 0, "ratio": 0.1, "price": 1.25, "wide": "1234567890123456789.25"}
    first |= {"day": "2024-02-29", "seen": "2024-02-29T13:05:00", "raw": b"\xff\0", "none": None}
    first |= {"nested": [{"b": b"abcd", "n": 1}], "map": {"k": b"v"}, "word": b"abcd"}
    assert mr.read(table).map(dict).collect()[0] == first
    assert mr.read(table).sort("id:n").map(dict).collect()[0] == first
    some = mr.read(table, columns=["raw", "id"]).map(dict)
    assert some.collect()[0] == {"raw": b"\xff\0", "id": 0}


def test_a_binary_column_joins_with_bytes(table):
    wanted = made([{"raw": b"\xff\0", "extra": b""}])
    mr.read(table).join(wanted, key="raw").write("out", format="parquet")
    assert columns() == columns(f"'{table}'") | {"extra": "BLOB"}
    assert [row["id"] for row in wanted.join(mr.read(table), key="raw")] == [0, 1, 2]


@pytest.mark.parametrize("least", [1, 9])
def test_parquet_keeps_its_types_through_a_filter(table, least):
    mr.read(table).filter(lambda row: row["id"] >= least).dedup().write("out", format="parquet")
    assert list(columns().items()) == list(columns(f"'{table}'").items())
    expected = duckdb.query(f"SELECT * FROM '{table}' WHERE id >= {least}")
    assert duckdb.query("SELECT * FROM 'out/*.parquet'") == expected


def test_a_column_whose_values_no_longer_fit_gets_a_new_type(table):
    def change(row):
        changed = {"id": row["id"] << 40, "ratio": row["ratio"] / 3, "word": row["word"].decode()}
        return changed | {"seen": "noon", "day": row["day"], "new": 1.0}

    mr.read(table).map(change).write("out", format="parquet")
    changed = {"id": "BIGINT", "ratio": "DOUBLE", "word": "VARCHAR", "seen": "VARCHAR"}
    assert columns() == changed | {"day": "DATE", "new": "DOUBLE"}


def test_a_join_keeps_the_parquet_types_of_both_sides(table):
    left = mr.read(table).map(lambda row: {"id": row["id"], "day": row["day"]})
    sql = "SELECT 1::INTEGER AS id, 2::TINYINT AS small, TIME '13:05:00' AS hour"
    copy = f"COPY ({sql}) TO 'right.parquet'"
    subprocess.run([duckdb.program(), "-bail", "-init", "/dev/null", "-c", copy], check=True)
    left.join(mr.read("right.parquet").map(dict), key="id").write("out", format="parquet")
    assert columns() == {"id": "INTEGER", "day": "DATE", "small": "TINYINT", "hour": "TIME"}


def test_the_numbers_of_files_are_keys_by_value(table):
    groups = mr.read(table).group("price", "id", "none", "raw", n="sum(id)").collect()
    assert groups == [
        {"price": 1.25, "id": i, "none": None, "raw": b"\xff\0", "n": i} for i in range(3)
    ]
    assert mr.read(table).dedup("price").count() == 1
    Path("in.jsonl").write_text('{"k": 10}\n{"k": 9.0}\n{"k":9}\n{"k": NaN}\n{}\n')
    assert [row["count"] for row in mr.read("in.jsonl").group("k")] == [1, 2, 1, 1]
    assert mr.read("in.jsonl").dedup().count() == 4
