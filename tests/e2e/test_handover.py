"""What a later step gets of an earlier one's keys, numbers and empty rows."""

import csv
import json
from pathlib import Path

import pytest

KEYS = ["plain", "t\tu", "x\ny", 'say "hi"\n', '"open', '"""doc"""', '"both"', "cr\rlf"]
JSON = ["--output-format", "jsonl"]


def write_table(rows):
    with Path("in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def objects(millrace, *job):
    return [json.loads(line) for line in millrace.run(*job, *JSON).stdout.splitlines()]


@pytest.fixture(params=["chain", "folder"])
def after(request, millrace, workdir):
    """Gives the objects that a step makes of an earlier job's output."""

    def run(first, app, *rest):
        if request.param == "chain":
            return objects(millrace, *first, "--then", app, *rest)
        millrace.run(*first, "-o", "out", "--overwrite", "--no-sync")
        return objects(millrace, app, "out", "--split-size", 16, *rest)

    return run


@pytest.mark.parametrize("app", ["sum", "top"])
def test_a_quoted_key_reaches_the_next_step_as_it_was(after, app):
    write_table([("k", "v"), *((key, i) for i, key in enumerate(KEYS))])
    first = [app, "in.csv", "-p", "key=k", "-p", "value=v"]
    pairs = [{"key": key, "value": i} for i, key in enumerate(KEYS)]
    named = ["sum", "-p", "key=1", "-p", "value=2"]
    for step in ["sort", "-p", "key=2:n"], ["sum"], named, ["top"], ["dedup", "--then", "sort"]:
        assert sorted(after(first, *step), key=lambda pair: pair["value"]) == pairs, step
    chosen = after(first, "select", "-p", "fields=k=1", "--then", "sort", "-p", "key=k")
    assert chosen == [{"k": key} for key in sorted(KEYS)]


def test_quotes_in_two_keys_do_not_join_them(after):
    keys = ['"Hello', 'Hi"', "x\ny"]
    write_table([("k",), *((key,) for key in keys)])
    got = after(["uniq", "in.csv", "-p", "key=k"], "sort", "-p", "key=1")
    assert got == [{"key": key, "value": 1} for key in keys]


def test_quotes_in_two_fields_of_a_key_do_not_join_them(after):
    write_table([("a", "b"), ('"Hello', 'world"')])
    got = after(["uniq", "in.csv", "-p", "key=a,b"], "select", "-p", "fields=a=1,b=2")
    assert got == [{"a": '"Hello', "b": 'world"'}]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_computed_numbers_stay_numbers(after, suffix):
    separator = {"csv": ",", "tsv": "\t"}[suffix]
    Path(f"in.{suffix}").write_text("k,v\n7,1.5\n8,\n".replace(",", separator))
    first = ["group", f"in.{suffix}", "-p", "key=k", "-p", "show=m=mean(v),f=first(v)"]
    rows = [{"k": "7", "m": 1.5}, {"k": "8", "m": None}]
    for step in ["sort"], ["dedup"], ["join", f"in.{suffix}", "-p", "key=k"]:
        if step[0] == "join":
            step = ["select", "--then", *step]
        got = after(first, *step)
        assert [{"k": row["k"], "m": row["m"]} for row in got] == rows, step
        assert got[0]["f"] == "1.5"
    renamed = after(first, "select", "-p", "fields=m=k,x=m", "--then", "sort")
    assert renamed == [{"m": "7", "x": 1.5}, {"m": "8", "x": None}]
    assert after(first, "group", "-p", "key=m")[1] == {"m": 1.5, "count": 1}


@pytest.mark.parametrize("fields", ["a", "a,b"])
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_a_row_of_empty_cells_is_still_a_row(after, fields, suffix):
    separator = {"csv": ",", "tsv": "\t"}[suffix]
    Path(f"in.{suffix}").write_text("a,b,c\n,,1\nx,y,2\n,,3\n".replace(",", separator))
    first = ["select", f"in.{suffix}", "-p", f"fields={fields}"]
    assert after(first, "group", "-p", "key=a") == [{"a": "", "count": 2}, {"a": "x", "count": 1}]
    assert len(after(first, "sort", "-p", "key=a")) == 3
    assert len(after(first, "dedup")) == 2


def test_a_title_that_no_step_gives_is_refused_before_any_task(millrace, workdir):
    write_table([("k", "v"), ("a", "no number")])
    job = ["group", "in.csv", "-p", "key=k", "-p", "show=sum(v)", "--then", "dedup", "--then"]
    said = millrace.run(*job, "sort", "-p", "key=k,sum_w:n", status=1).stderr
    assert 'did you mean "sum_v"' in said and "no number" not in said
