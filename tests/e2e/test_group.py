"""The group app, and what sum, uniq, --fold and C jobs share with it."""

import csv
import io
import json
import statistics
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import pytest
from support.files import write

ORDERS = "shop,item,n\nb,x,1\na,x,2\na,y,\na,y,4\na,z,9\n"


def printed(millrace, *args):
    return millrace.run(*args).stdout.decode()


def group(key, show):
    return ["group", *(["-p", f"key={key}"] if key else []), "-p", f"show={show}"]


def test_group_prints_titles_and_counts_what_is_missing(millrace):
    show = "count,count(n),sum(n),mean(n),median(n),max(n),kinds=distinct(item)"
    result = millrace.run(*group("shop", show), write("o.csv", ORDERS), "-o", "out", "-r", 1)
    assert Path("out/part-00000").read_text() == (
        "shop,count,count_n,sum_n,mean_n,median_n,max_n,kinds\na,4,3,15,5,4,9,3\nb,1,1,1,1,1,1,1\n"
    )
    assert result.counters == {"missing_values": 1}


def test_a_grand_total_has_one_row_even_of_no_input(millrace):
    job = group(None, "count,sum(n)")
    assert printed(millrace, *job, write("o.csv", ORDERS)) == "count,sum_n\n5,16\n"
    assert printed(millrace, *job, write("e.csv", "shop,item,n\n")) == "count,sum_n\n0,\n"
    assert printed(millrace, "group", "o.csv", "--header") == "count\n5\n"


def percentile(numbers, percent):
    ordered = sorted(numbers)
    rank, part = divmod((len(ordered) - 1) * Fraction(percent) / 100, 1)
    return ordered[rank] + (ordered[rank + 1] - ordered[rank]) * part if part else ordered[rank]


def test_every_statistic_is_exact_whatever_the_splits(millrace, rng):
    forms = [
        lambda: "",
        lambda: str(rng.randint(-50, 50)),
        lambda: f"{rng.uniform(-9, 9):.2f}",
        lambda: repr(rng.random() * 10.0 ** rng.randint(-40, 40)),
    ]
    rows = []
    for _ in range(3000):
        shop = rng.randrange(30)
        rows.append((f"s{shop}", rng.choice("x,\n"), rng.choice(forms[: 3 + shop % 2])()))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("shop", "day", "n"), *rows])
    write("in.csv", text.getvalue())
    names = "count sum mean min max stddev distinct median p12.5 first last"
    job = [*group("shop,day", ",".join(f"{name}(n)" for name in names.split())), "in.csv"]
    output = printed(millrace, *job)
    assert output == printed(millrace, *job, "--split-size", 3000, "-r", 3)

    groups = defaultdict(list)
    for shop, day, cell in rows:
        groups[shop, day] += [cell] if cell else []
    found = list(csv.DictReader(io.StringIO(output)))
    assert [(row["shop"], row["day"]) for row in found] == sorted(groups)
    for row in found:
        cells = groups[row["shop"], row["day"]]
        numbers = [Fraction(cell) for cell in cells]
        assert (row["first_n"], row["last_n"]) == (cells[0], cells[-1])
        exact = [len(cells), len(set(cells)), sum(numbers), min(numbers), max(numbers)]
        assert [
            Fraction(row[f"{n}_n"]) for n in ("count", "distinct", "sum", "min", "max")
        ] == exact
        assert float(row["mean_n"]) == float(statistics.mean(numbers))
        assert float(row["stddev_n"]) == pytest.approx(statistics.stdev(numbers), rel=1e-15)
        assert float(row["median_n"]) == float(percentile(numbers, 50))
        assert float(row["p12.5_n"]) == float(percentile(numbers, "12.5"))


def test_json_keeps_its_types_and_null_is_a_key_of_its_own(millrace):
    rows = [{"k": 1, "v": 2}, {"k": "", "v": None}, {"k": None, "v": 1e-300}, {"k": 1, "v": 0.5}]
    write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    lines = printed(millrace, *group("k", "min(v),first(v)"), "in.jsonl").splitlines()
    assert [json.loads(line) for line in lines] == [
        {"k": "", "min_v": None, "first_v": None},
        {"k": None, "min_v": 1e-300, "first_v": 1e-300},
        {"k": 1, "min_v": 0.5, "first_v": 2},
    ]


def test_a_group_may_be_larger_than_the_memory(millrace):
    size = 1_500_001
    write("in.csv", "k,n\n" + "".join(f"a,{i * 7919 % size}\n" for i in range(size)) + "b,1\n")
    job = [*group("k", "median(n),distinct(n)"), "in.csv", "--memory", "32M"]
    assert printed(millrace, *job) == f"k,median_n,distinct_n\na,{size // 2},{size}\nb,1,1\n"


@pytest.mark.parametrize(
    ("show", "words"),
    [
        ("count,meen(n)", ["character 7", "did you mean", "mean"]),
        ("avg(n)", ["did you mean", "mean"]),
        ("sum(itme)", ["itme", "item"]),
        ("sum(n", ["character 4", "never closed"]),
        ("sum", ["needs a field"]),
        ("count,", ["character 7"]),
        ("p101(n)", ["p0 to p100"]),
        ("sum(n) max(n)", ["character 8", "comma"]),
    ],
)
def test_a_bad_show_is_refused_before_any_work(millrace, show, words):
    result = millrace.run(*group("shop", show), write("o.csv", ORDERS), status=None)
    assert result.status > 0
    assert "attempt" not in result.message
    assert [word for word in words if word not in result.message] == []


APPS = [group("k", "sum(v)"), ["sum", "-p", "key=k", "-p", "value=v"]]


@pytest.mark.parametrize("app", APPS, ids=["group", "sum"])
@pytest.mark.parametrize(
    ("cell", "option", "total"),
    [("NA", ["--null", "NA"], "1"), ("2,25", ["--decimal", ","], "3.25"), ("1,200.00", [], "1")],
)
def test_a_bad_number_names_its_line_and_the_cure(millrace, app, cell, option, total):
    write("in.csv", f'k,v\na,1\na,"{cell}"\n')
    message = millrace.run(*app, "in.csv", status=1).message
    assert "in.csv:3" in message
    assert (option[0] if option else "--decimal") in message
    cure = option or ["--skip-bad-records", 1]
    output = printed(millrace, *app, "in.csv", *cure, "--then", "sum", "-p", "value=2")
    assert output == f"a\t{total}\n"


@pytest.mark.parametrize(
    ("key", "show", "twice"), [("count", "count", "count"), ("k", "n=sum(count),n=count", "n")]
)
def test_a_json_object_cannot_get_two_fields_of_one_name(millrace, key, show, twice):
    write("in.jsonl", '{"k":"a","count":7}\n')
    assert f'"{twice}"' in millrace.run(*group(key, show), "in.jsonl", status=1).message
    assert printed(millrace, *group("count", "n=count"), "in.jsonl") == '{"count":7,"n":1}\n'


def test_rows_with_decimal_commas_keep_them(millrace):
    job = [
        *group("k", "sum(v),first(v)"),
        write("in.csv", "k;v\na;1,5\na;2,25\n"),
        "--decimal",
        ",",
    ]
    assert printed(millrace, *job) == "k;sum_v;first_v\na;3,75;1,5\n"
    assert '"sum_v":3.75' in printed(millrace, *job, "--output-format", "jsonl")


def test_sum_and_uniq_take_keys_of_several_fields_and_quote_them(millrace):
    write("in.csv", 'a,b,v\nx,"Main St\nOslo",5\nx,y,\nx,"Main St\nOslo",2\n')
    key = ["in.csv", "-p", "key=a,b"]
    assert printed(millrace, "sum", *key, "-p", "value=v") == 'x\t"Main St\nOslo"\t7\nx\ty\t\n'
    assert printed(millrace, "uniq", *key) == 'x\t"Main St\nOslo"\t2\nx\ty\t1\n'


def test_uniq_tells_null_from_empty(millrace):
    write("in.jsonl", '{"k":null}\n{"k":""}\n{}\n')
    assert printed(millrace, "uniq", "in.jsonl", "-p", "key=k") == "\t2\nnull\t1\n"


def test_a_parameter_given_twice_is_refused(millrace):
    job = ["uniq", write("in", "A\tG\n"), "-p", "key=1", "-p", "key=2"]
    assert "twice" in millrace.run(*job, status=2).message


@pytest.mark.parametrize("options", [[], ["--map", "cat", "--split-size", 9]])
def test_folds_take_any_double_and_pass_over_what_is_missing(millrace, options):
    write("in", "a\t0.5\t1e-300\nb\t\t\na\t3.2e-80\t0.5\na\tNA\t1.7e308\n")
    result = millrace.run("--fold", "sum,min", "in", "--null", "NA", "-o", "out", *options)
    a, b = (line.split("\t") for line in Path("out/part-00000").read_text().splitlines())
    assert [Fraction(text) for text in a[1:]] == [
        Fraction("0.5") + Fraction("3.2e-80"),
        Fraction("1e-300"),
    ]
    assert b == ["b", "", ""]
    assert result.counters == {"missing_values": 3}


def test_a_c_job_has_aggregates_of_its_own(millrace, plugin):
    job = [plugin("range"), write("o.csv", ORDERS), "-p", "key=shop", "-p", "value=n"]
    for options in [], ["--split-size", 12]:
        assert printed(millrace, *job, *options) == "key,range,median\na,7,4\nb,0,1\n"
