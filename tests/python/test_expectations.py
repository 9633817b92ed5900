"""What someone who comes from PySpark, Ray Data or pandas tries first."""

import json
from pathlib import Path

import millrace as mr
import pytest


def made(*records):
    Path("one.txt").write_text("x\n")
    return mr.read("one.txt").flat_map(lambda _: records)


def test_a_field_of_numbers_sorts_by_value():
    values = [None, -1e30, -2, 9, 9.5, 10, 2**70, float("inf"), "", "10", "9"]
    rows = [{"v": value} for value in values]
    mixed = made(*rows[1::2], *rows[::2])
    assert mixed.sort("v").collect() == rows
    assert mixed.sort("v", reverse=True).collect() == rows[::-1]
    Path("a.jsonl").write_text('{"k":"a","n":9}\n{"k":"b","n":1}\n{"k":"a","n":10}\n')
    assert [row["n"] for row in mr.read("a.jsonl").sort("k", "n:r")] == [10, 9, 1]


def test_a_statistic_of_a_table_sorts_by_value():
    Path("a.csv").write_text("shop,price\na,9\nb,10\nc,100\n")
    totals = mr.read("a.csv").group("shop", all="sum(price)")
    assert [row["all"] for row in totals.sort("all")] == [9, 10, 100]
    assert [row["n"] for row in totals.select(n="all").sort("n:r")] == [100, 10, 9]
    shown = mr.read("a.csv").group("shop", show=["count", "max(price)"])
    assert [row["shop"] for row in shown.sort("count", "max_price")] == ["a", "b", "c"]


def test_bare_numbers_sort_and_rank():
    assert made(3, "10 x", 2.5, "-.5").sort(numeric=True).collect() == ["-.5", 2.5, 3, "10 x"]
    assert made(3, 10, 2.5, 10).top(3).collect() == [10, 10, 3]


def test_json_that_is_joined_to_a_table_keeps_its_types():
    row = {"shop": "a", "n": 1, "tags": ["x"]}
    Path("a.csv").write_text("shop,land\na,NO\n")
    Path("b.jsonl").write_text(json.dumps(row) + "\n")
    joined = mr.read("a.csv").join(mr.read("b.jsonl"), key="shop")
    assert joined.collect() == joined.take(1) == [row | {"land": "NO"}]
    assert mr.read(joined.write("out")).collect() == [row | {"land": "NO"}]


def test_a_table_that_a_command_prints_has_titles():
    Path("a.csv").write_text("shop\na\n")
    table = mr.read("a.csv")
    assert table.pipe("cat", format="csv").collect() == [{"shop": "a"}]
    assert table.pipe("cat", format="csv", header=False).collect() == [{"1": "shop"}, {"1": "a"}]


def test_the_lines_of_a_file_have_the_field_line():
    Path("a.txt").write_text("b\tc\na\nb\tc\n")
    lines = mr.read("a.txt")
    assert lines.group("line").collect() == [
        {"line": "a", "count": 1},
        {"line": "b\tc", "count": 2},
    ]
    assert lines.select(where='line ~ "c"').take(5) == ["b\tc", "b\tc"]


def test_a_batch_may_come_back_as_a_data_frame_or_an_array():
    pandas = pytest.importorskip("pandas")
    rows = [{"n": 1, "text": "a", "tags": ["x"]}, {"n": 2, "text": None, "tags": []}]
    framed = made(*rows).map_batches(lambda batch: pandas.DataFrame(batch))
    assert framed.collect() == framed.take(2) == rows
    assert made(*rows).map_batches(lambda batch: batch.to_pandas(), arrow=True).collect() == rows
    assert made(1, 2).map_batches(lambda batch: pandas.Series(batch).values * 2).collect() == [2, 4]
    with pytest.raises(mr.JobError, match=r"returned a .*DataFrame"):
        made(rows).flat_map(lambda batch: pandas.DataFrame(batch)).collect()


def test_a_numeric_sort_reads_a_functions_text_as_it_reads_a_files():
    lines = ["1e1 a", "9 b", "+7", "2.5E-1", "-Inf", "information", "5.e1", "1e", " -.5", "inf"]
    Path("numbers").write_text("\n".join(lines))
    numbers = mr.read("numbers")
    expected = ["-Inf", " -.5", "information", "2.5E-1", "1e", "+7", "9 b", "1e1 a", "5.e1", "inf"]
    assert numbers.sort(numeric=True).collect() == expected
    assert numbers.map(str).sort(numeric=True).collect() == expected
