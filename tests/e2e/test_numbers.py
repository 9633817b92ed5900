"""The sum app and the native folds are exact."""

import decimal
from collections import defaultdict

import pytest
from support import answers
from support.files import visible, write

LARGEST = 2**63 - 1
WIDEST = "9" * 1100


def one_key(numbers):
    return write("in", "".join(f"k\t{number}\n" for number in numbers))


def random_number(rng):
    digits = rng.choice([1, 3, 9, 18, 19, 40])
    whole = rng.choice(["", "-", "+"]) + str(rng.randrange(10**digits))
    return whole + rng.choice(["", "", ".5", ".250", f".{rng.randrange(10**digits)}", "e-3"])


@pytest.mark.parametrize("options", [[], ["--split-size", "8"]], ids=["one-map", "many-maps"])
@pytest.mark.parametrize(
    ("numbers", "total"),
    [
        (["0.1", "0.2"], "0.3"),
        (["1.50", "1.5", "2"], "5.00"),
        (["-0.75", "+0.5"], "-0.25"),
        (["-1.0", "1"], "0.0"),
        (["1e-05", "2E3"], "2000.00001"),
        ([" 007 ", "1\r"], "8"),
        ([LARGEST, 1, -1], LARGEST),
        ([LARGEST] * 3, LARGEST * 3),
        ([-LARGEST, -2], -LARGEST - 2),
        ([LARGEST, "0.001"], f"{LARGEST}.001"),
        ([f"{WIDEST}.{WIDEST}", 1, -1], f"{WIDEST}.{WIDEST}"),
    ],
)
def test_sum_is_exact_to_the_longest_scale(millrace, numbers, total, options):
    assert millrace.run("sum", one_key(numbers), *options).stdout.decode() == f"k\t{total}\n"


def test_sum_skips_empty_lines_and_takes_any_key(millrace):
    write("in", "a b\t1\n\n\t5\n\r\na b\t2")
    assert millrace.run("sum", "in").stdout == b"\t5\na b\t3\n"


def test_sum_agrees_with_awk(millrace, rng):
    rows = (f"k{rng.randrange(9000)}\t{rng.randint(-999, 999)}\n" for _ in range(50_000))
    write("in", "".join(rows))
    program = '{ n[$1] += $2 } END { for (k in n) print k "\t" n[k] }'
    write("totals", answers.tool("mawk", program, "in"))
    result = millrace.run("sum", "in", "--split-size", "50000")
    assert result.stdout == answers.tool("sort", "totals")


@pytest.mark.parametrize(
    "line", ["no tab", "k\tten", "k\t1.2.3", "k\t1\t2", "k\t1e", "k\tnan", f"k\t9{WIDEST}"]
)
def test_sum_names_the_line_it_cannot_read_and_publishes_nothing(millrace, line):
    write("good.tsv", "k\t1\n" * 7)
    write("bad.tsv", "k\t1\n" * 500 + f"\n{line}\n" + "k\t1\n" * 9)
    result = millrace.run("sum", "good.tsv", "bad.tsv", "--split-size", 300, "-o", "out", status=1)
    assert "bad.tsv:502" in result.message
    assert visible("out") == {}


@pytest.mark.parametrize(("fold", "oracle"), [("SUM", sum), ("MIN", min), ("MAX", max)])
def test_folds_agree_with_python_decimal(millrace, plugin, rng, fold, oracle):
    rows = [(f"k{rng.randrange(400)}", random_number(rng)) for _ in range(2000)]
    write("in", "".join(f"{key}\t{number}\n" for key, number in rows))
    groups = defaultdict(list)
    for key, number in rows:
        groups[key].append(decimal.Decimal(number))
    expected = []
    with decimal.localcontext(prec=200):
        for key, numbers in sorted(groups.items()):
            scale = max(-number.as_tuple().exponent for number in numbers)
            expected.append(f"{key}\t{oracle(numbers) + 0:.{scale}f}")  # Adding 0 clears a -0.
    result = millrace.run(plugin("pairs", FOLD=f"MR_FOLD_{fold}"), "in", "--split-size", "9000")
    assert result.stdout.decode().splitlines() == expected


@pytest.mark.parametrize(
    ("fold", "expected"),
    [("SUM", 2 * LARGEST - 1), ("COUNT", 4), ("MIN", -LARGEST - 1), ("MAX", LARGEST)],
)
def test_folds_take_emitted_integers(millrace, plugin, fold, expected):
    one_key([LARGEST, LARGEST, -LARGEST - 1, LARGEST])
    result = millrace.run(plugin("pairs", FOLD=f"MR_FOLD_{fold}"), "in", "-p", "emit=int")
    assert result.stdout == b"k\t%d\n" % expected


def test_the_count_fold_counts_values_of_any_kind(millrace, plugin):
    write("in", "k\tword\nk\t\nk\nk\t7\n")
    assert millrace.run(plugin("pairs", FOLD="MR_FOLD_COUNT"), "in").stdout == b"k\t4\n"


def test_reduce_gets_the_folded_number_as_its_only_value(millrace, plugin):
    app = plugin("pairs", FOLD="MR_FOLD_SUM", REDUCE="swap")
    assert millrace.run(app, one_key([1, 2, "0.5"]), "--split-size", "4").stdout == b"3.5\tk\n"
