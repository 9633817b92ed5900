"""--output-format, against Python's readers."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest

ROWS = [["1", 'say "a, b"'], ["2", "two\nlines\r\n"], ["3", ""], ["4", " é\\\t\x01"]]


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(autouse=True)
def table(workdir):
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["id", "note"], *ROWS])


def test_rows_go_to_json_and_back(millrace):
    job = ["sort", "t.csv", "-p", "key=id", "-r", 2, "-o", "out", "--compress", "gz"]
    millrace.run(*job, "--output-format", "jsonl")
    parts = sorted(Path("out").glob("part-*"))
    assert [part.name for part in parts] == ["part-00000.jsonl.gz", "part-00001.jsonl.gz"]
    found = objects(b"".join(gzip.decompress(part.read_bytes()) for part in parts))
    assert found == [{"id": number, "note": note} for number, note in ROWS]
    text = millrace.run("sort", "out", "-p", "key=id", "--output-format", "csv").stdout.decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["id", "note"], *ROWS]


def test_another_format_on_resume_replaces_the_parts(millrace):
    job = ["sort", "t.csv", "-p", "key=id", "-r", 1, "-o", "out", "--resume"]
    for name in ["jsonl", "csv"]:
        millrace.run(*job, "--output-format", name)
        assert [part.name for part in Path("out").glob("part-*")] == [f"part-00000.{name}"]
    assert Path("out/part-00000.csv").read_text().startswith('"id","note"\n')


@pytest.mark.parametrize(
    "step, name, expected",
    [
        (["uniq"], "csv", b'007,2\n"a,b",1\n'),
        (["uniq"], "tsv", b"007\t2\na,b\t1\n"),
        (["uniq"], "jsonl", b'{"key":"007","value":2}\n{"key":"a,b","value":1}\n'),
        (["dedup"], "jsonl", b'{"line":"007"}\n{"line":"a,b"}\n'),
        (["--map", """echo '{"a": 1}'"""], "jsonl", b'{"a": 1}\n'),
        (["--map", "cat", "--header", "-r", 0], "jsonl", b'{"007":"a,b"}\n{"007":"007"}\n'),
    ],
)
def test_lines_and_pairs(millrace, step, name, expected):
    Path("a").write_text("007\na,b\n007\n")
    assert millrace.run(*step, "a", "--output-format", name).stdout == expected


def test_the_first_objects_give_the_columns(millrace):
    Path("a.jsonl").write_text('{"a": 1}\n{"b": [1, 2], "a": null}\n')
    job = ["grep", "a.jsonl", "-p", "pattern=a", "--output-format", "csv"]
    assert millrace.run(*job).stdout == b'a,b\n1,\n,"[1, 2]"\n'
    Path("b.jsonl").write_text('{"a": 1, "late": 2}\n')
    assert '"late"' in millrace.run(*job, "b.jsonl", status=1).stderr


@pytest.mark.parametrize(
    "text, name, cause",
    [
        (b'a,b\n1,"x\ty"\n', "tsv", "csv or jsonl"),
        (b"a,b\n1,caf\xe9\n", "jsonl", "--encoding"),
        (b"a,a\n1,2\n", "jsonl", "two columns"),
    ],
)
def test_what_the_format_cannot_hold_stops_the_job(millrace, text, name, cause):
    Path("a.csv").write_bytes(text)
    job = ["sort", "a.csv", "--header", "--output-format", name, "--skip-bad-records", 5]
    assert cause in millrace.run(*job, status=1).stderr


def test_computed_numbers_are_numbers_and_cells_are_strings(millrace):
    Path("s.tsv").write_text("shop\tunits\n07\t1\n07\t2\nb\t\n")
    job = ["group", "s.tsv", "-p", "key=shop", "-p", "show=count,mean(units)"]
    assert objects(millrace.run(*job, "--output-format", "jsonl").stdout) == [
        {"shop": "07", "count": 2, "mean_units": 1.5},
        {"shop": "b", "count": 1, "mean_units": None},
    ]


def test_a_key_that_is_printed_in_quotes_is_one_cell(millrace):
    job = ["uniq", "t.csv", "-p", "key=note", "--output-format", "jsonl"]
    assert {pair["key"] for pair in objects(millrace.run(*job).stdout)} == {row[1] for row in ROWS}
