"""A Dataset's methods give what plain Python would."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import millrace as mr
import pytest

SALES = [("north", "120"), ("south", "80"), ("north", "9"), ("west", "1000")]
ROWS = [{"shop": shop, "price": price} for shop, price in SALES]


@pytest.fixture
def lines():
    Path("a.txt").write_text("the mill\nthe race\nthe mill race\n")
    return mr.read("a.txt")


@pytest.fixture
def sales():
    Path("sales.csv").write_text("shop,price\n" + "".join(f"{s},{p}\n" for s, p in SALES))
    return mr.read("sales.csv")


def words(line):
    for word in line.split():
        mr.counter("words")
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


def text_of(result):
    return "".join(Path(path).read_text() for path in result.paths)


def test_a_result_has_its_parts_and_counters(lines):
    result = lines.flat_map(words).reduce(total, combine=total).write(Path("out"), reducers=2)
    assert result.paths == ["out/part-00000", "out/part-00001"]
    assert sorted(text_of(result).splitlines()) == ["mill\t2", "race\t2", "the\t3"]
    assert result.counters == {"words": 7}
    again = lines.flat_map(words).reduce(total, combine=total).write("out", reducers=2, resume=True)
    assert again == result
    assert mr.read(result).count() == 3


def test_collect_is_in_key_order_whatever_the_partitions(lines):
    counts = lines.flat_map(words).fold("sum")
    assert counts.collect(reducers=5) == list(counts) == [("mill", 2), ("race", 2), ("the", 3)]
    assert counts.top(2).collect() == [("the", 3), ("mill", 2)]
    assert counts.map(lambda pair: pair[::-1]).fold("count").collect() == [(2, 2), (3, 1)]


def test_built_ins_take_keywords(sales):
    assert sales.group("shop", n="count", most="max(price)").collect(reducers=3) == [
        {"shop": "north", "n": 2, "most": 120},
        {"shop": "south", "n": 1, "most": 80},
        {"shop": "west", "n": 1, "most": 1000},
    ]
    assert sales.select(eur="price", where="price > 100").collect() == [
        {"eur": "120"},
        {"eur": "1000"},
    ]
    assert sales.sort("price:nr").collect() == sorted(ROWS, key=lambda row: -int(row["price"]))
    assert sales.top(1, "price").collect() == ROWS[3:]
    assert sales.dedup("shop").collect() == [ROWS[0], ROWS[1], ROWS[3]]


def test_csv_has_titles_though_no_step_names_one(sales):
    assert sorted(sales.shuffle(seed=1).collect(), key=str) == sorted(ROWS, key=str)
    assert sales.count() == 4
    assert mr.read("sales.csv", header=False).count() == 5
    assert mr.read("sales.csv", columns=["shop"]).take(1) == [{"shop": "north"}]
    assert mr.read("sales.csv", columns=["shop"]).dedup().count() == 3


def test_sort_with_a_function_or_nothing_is_pythons(sales):
    prices = sales.map(lambda row: int(row["price"]))
    assert prices.sort().collect() == [9, 80, 120, 1000]
    assert prices.sort(key=str, reverse=True).collect() == [9, 80, 120, 1000]


def test_the_order_of_keys_spans_the_partitions(sales):
    for dataset in (sales.join(sales, "shop", order="key"), sales.top(1, "price", per="shop")):
        shops = [row["shop"] for row in dataset.collect(reducers=5)]
        assert shops == sorted(shops) != []


def test_pairs_join_by_their_keys(lines):
    counts = lines.flat_map(words).fold("sum")
    assert counts.join(counts.top(1), how="anti").collect() == [("mill", 2), ("race", 2)]


def test_each_side_of_a_join_is_read_in_its_own_way(sales):
    Path("1.txt").write_text("shop;land\nnorth;NO\n")
    Path("2.txt").write_text("shop;land\nwest;IE\n")
    lands = mr.read("1.txt", "2.txt", format="csv", separator=";")
    joined = sales.join(lands, key="shop").collect()
    assert [(row["price"], row["land"]) for row in joined] == [
        ("120", "NO"),
        ("9", "NO"),
        ("1000", "IE"),
    ]


def test_a_dataset_that_is_read_twice_is_computed_once(sales):
    def priced(row):
        mr.counter("calls")
        return row | {"price": int(row["price"])}

    rows = sales.map(priced)
    result = rows.join(rows.group("shop", all="sum(price)"), key="shop").write("out")
    assert result.counters == {"calls": 4}
    assert [json.loads(line)["all"] for line in text_of(result).splitlines()] == [
        129,
        80,
        129,
        1000,
    ]


def test_rejects_are_written_only_with_a_result(lines):
    short = lines.filter(lambda line: len(line) < 9, rejects="long")
    assert short.collect() == text_of(short.write("out")).splitlines() == ["the mill", "the race"]
    assert mr.read("out/long").collect() == ["the mill race"]


def test_a_command_reads_and_prints_text(lines):
    assert lines.map(str.title).pipe(["tr", " ", "-"]).take(2) == ["The-Mill", "The-Race"]
    objects = lines.map(lambda line: {"n": len(line)}).pipe("grep 13", format="jsonl")
    assert objects.collect() == [{"n": 13}]


def test_inputs_may_have_any_names_and_be_many():
    names = ["-x", "--then", "@at", "step:1", "a b", "line\nend", " ", os.fsdecode(b"\xff")]
    names += [f"{number}" for number in range(100)]
    for number, name in enumerate(names):
        Path(name).write_text(f"{number}\n")
    assert mr.read(map(Path, names)).map(int).collect() == list(range(len(names)))
    assert mr.read("-x").write("-o").paths == ["-o/part-00000"]


def test_partitions_are_among_the_paths():
    Path("a.jsonl").write_text('{"k": "é"}\n{"k": "b"}\n')
    result = mr.read("a.jsonl").write("out", format="csv", partition_by=["k"])
    assert sorted(result.paths) == ["out/k=b/part-00000.csv", "out/k=é/part-00000.csv"]


def test_threads_run_jobs_at_once(lines):
    with ThreadPoolExecutor() as pool:
        found = pool.map(lambda n: lines.map(lambda line: line[n]).collect(), (0, 4))
    assert list(found) == [["t", "t", "t"], ["m", "r", "m"]]


def test_repr_reads_like_the_code(lines):
    dataset = lines.flat_map(words).fold("sum").map(lambda pair: pair).dedup("text", near=0.8)
    assert repr(dataset) == (
        "<Dataset read('a.txt').flat_map(words).fold('sum').map(lambda)"
        ".dedup(key='text', near='0.8')>"
    )


def test_tables_and_batches_of_arrow(sales):
    pyarrow = pytest.importorskip("pyarrow")
    sparse = sales.map(lambda row: {row["shop"]: int(row["price"])})
    assert sparse.to_arrow().column("west").to_pylist() == [None, None, None, 1000]
    assert sales.map(lambda row: (row["shop"], 1)).to_arrow().column_names == ["key", "value"]

    def shops(batch):
        return pyarrow.table({"shop": batch["shop"]})

    batches = sales.map_batches(shops, size=3, arrow=True)
    assert batches.collect() == batches.take(9) == [{"shop": shop} for shop, _ in SALES]


class TestTake:
    @pytest.fixture
    def numbers(self):
        self.seen = []
        Path("numbers.txt").write_text("".join(f"{number}\n" for number in range(50_000)))
        return mr.read("numbers.txt").map(lambda line: self.seen.append(line) or {"n": int(line)})

    def test_it_calls_functions_here_and_no_more_than_it_must(self, numbers):
        assert numbers.filter(lambda row: row["n"] % 2).take(2) == [{"n": 1}, {"n": 3}]
        assert self.seen == ["0", "1", "2", "3"]

    def test_it_reads_little_past_a_join_and_a_dedup(self, numbers):
        Path("blocked.csv").write_text("n\n0\n1\n")
        kept = numbers.join(mr.read("blocked.csv"), key="n", how="anti")
        tens = kept.map(lambda row: row | {"tens": row["n"] // 10}).dedup("tens")
        assert [row["n"] for row in tens.take(3)] == [2, 10, 20]
        assert len(self.seen) < 1000

    def test_it_never_reaches_a_damaged_file(self, numbers):
        Path("z.gz").write_bytes(b"\x1f\x8b\x08 damaged")
        Path("numbers.txt").write_text("1\n" * 3_000_000)
        assert mr.read("numbers.txt", "z.gz").map(lambda _: mr.input_path()).take(1) == [
            "numbers.txt"
        ]

    def test_built_ins_read_only_the_start_of_a_table(self):
        rows = "".join(f"{number},{number // 700 or ''}\n" for number in range(500_000))
        Path("a.csv").write_text(f"n,k\n{rows}1,not a number\n")
        found = mr.read("a.csv").select(where="k > 0").dedup("k").take(2)
        assert found == [{"n": "700", "k": "1"}, {"n": "1400", "k": "2"}]

    def test_it_starts_as_collect_does_past_a_shuffle(self, lines):
        pairs = lines.flat_map(words)
        for dataset in (pairs.reduce(total), pairs.fold("sum"), pairs.sort(), pairs.shuffle(3)):
            assert dataset.take(2) == dataset.collect()[:2]

    def test_breakpoint_works(self, lines, monkeypatch):
        stops = []
        monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(os.getpid()))
        lines.map(lambda line: breakpoint()).take(1)
        assert stops == [os.getpid()]
