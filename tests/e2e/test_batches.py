"""Batches of rows: their cells and keys, their bad records, and the splits of a CSV file."""

import csv
import io
import json

import pytest
from support.files import write


@pytest.fixture
def rows(millrace, plugin):
    def run(*args):
        return millrace.run(plugin("rows"), *args).stdout.decode().splitlines()

    return run


@pytest.mark.parametrize("key", ["k,v", ".k,.v"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'v,k\n1,"x y"\n'),
        ("a.tsv", "K\tv\r\nx y\t1\r\n"),
        ("a.jsonl", '{"k": "x\\u0020y", "v": "1"}\n'),
    ],
)
def test_a_name_with_or_without_its_dot_is_one_field(rows, name, text, key):
    write(name, text)
    assert rows(name, "-p", f"key={key}") == ["text:x y|text:1"]


def test_a_title_that_matches_the_whole_key_wins_over_its_commas(rows):
    write("a.csv", 'a,b,"a,b"\n1,2,3\n')
    assert rows("a.csv", "-p", "key=a,b") == ["text:3"]
    assert rows("a.csv", "-p", "key=b,a") == ["text:2|text:1"]


def test_cells_have_the_kinds_that_json_gives_them(rows):
    values = [2**70, float("-inf"), float("nan"), None, "", [1], "a\tb"]
    write("a.jsonl", "".join(json.dumps({"k": value}) + "\n" for value in values) + "{}\n")
    assert rows("a.jsonl", "-p", "key=k") == [
        *(f"number:{2**70}", "number:-Infinity", "null:NaN", "null:"),
        *("empty:", "json:[1]", "text:a\tb", "null:"),
    ]


def test_lone_surrogates_are_distinct_keys(millrace):
    text = '{"t": "x\\ud83d"}\n{"t": "x\\ud83e"}\n{"t": "x?"}\n'
    write("a.jsonl", text)
    assert millrace.run("dedup", "a.jsonl", "-p", "key=.t").stdout.decode() == text


def test_blanks_and_escapes(rows):
    write("log", "  Oct  9\ta \nOct 10 b\n")
    assert rows("log", "--separator", "blanks", "-p", "key=3,2") == [
        "text:a|text:9",
        "text:b|text:10",
    ]
    write("b.csv", 'k,v\n"x\\"\\\\",4\n')
    assert rows("b.csv", "--escape", "\\", "-p", "key=k,v") == ['text:x"\\|text:4']


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "price,shop\n1,a\n"), ("a.jsonl", '{"price":1,"shop":"a"}\n')]
)
def test_a_wrong_field_is_refused_with_the_nearest_name(millrace, plugin, name, text):
    write(name, text)
    result = millrace.run(plugin("rows"), name, "-p", "key=shop,prise", status=1)
    assert "did you mean price?" in result.stderr.replace('"', "")
    assert "failed after" not in result.stderr


@pytest.mark.parametrize("bad", ["fail,1", "crash,1", "short", "too,wide,1"])
def test_a_bad_record_in_a_batch_is_named_and_skipped_alone(millrace, plugin, rows, bad):
    lines = [f"k{i},1" for i in range(1500)]
    write("a.csv", "\n".join(["k,v", *lines[:700], bad, *lines[700:], bad, ""]))
    job = ["a.csv", "-p", "key=k,v"]
    assert "a.csv:702: " in millrace.run(plugin("rows"), *job, status=1).stderr
    assert rows(*job, "--skip-bad-records", 2) == [f"text:k{i}|text:1" for i in range(1500)]


@pytest.mark.parametrize("split_size", ["1M", 400])
def test_a_stray_quote_is_named_where_its_field_began(millrace, split_size):
    filler = 'a,"b\nc",1\n' * 200
    write("a.csv", f'k,n,v\n{filler}"two\nlines","open,1\nb,plain,2\nc,"shut",4\n{filler}')
    job = ["sum", "a.csv", "-p", "key=k", "-p", "value=v", "--split-size", split_size, "-j", 2]
    assert "a.csv:403: " in millrace.run(*job, status=1).stderr


def test_splits_are_right_when_cells_look_like_rows(millrace, rng):
    cells = ["", "\n", "x,1\ny,2\n", '"\n"', '\n"a",1\n', "z,1\n" * 300]
    table = [[f"k{i}", rng.choice(cells)] for i in range(200)]
    text = io.StringIO()
    csv.writer(text).writerows([["k", "v"], *table])
    write("a.csv", text.getvalue() + 'inch,5" pipe\r\n')
    job = ["uniq", "a.csv", "-p", "key=k", "--split-size", 700, "-j", 2]
    expected = sorted([*(f"{key}\t1" for key, _ in table), "inch\t1"])
    assert sorted(millrace.run(*job).stdout.decode().splitlines()) == expected


def test_an_empty_file_lacks_no_field(rows):
    assert rows(write("a.csv", ""), "-p", "key=k") == []


def test_a_cell_may_be_longer_than_many_reads(rows):
    write("a.csv", 'k,v\n"' + 'a"",\n' * 2_000_000 + '",1\nb,2\n')
    assert rows("a.csv", "-p", "key=v", "--split-size", "1M") == ["text:1", "text:2"]
