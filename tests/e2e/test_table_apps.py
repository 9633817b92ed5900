"""select, and sort, top, grep, join, dedup and --sort-by on tables, against independent answers."""

import csv
import gzip
import io
import json
import operator
import re
from decimal import Decimal

import pytest
from support.files import parts, write

SMALL_TASKS = ["--split-size", 900, "-r", 3]
TITLES = ["id", "shop", "note", "price"]
PRICES = ["", "0", "-0.0", "2e-05", "0.9", "+7", "7.00", "70e-1", "-3", "-3.5", "1e400", "-inf"]
PRICES += ["12345678901234567890", "12345678901234567891", "0.1", "0.10001", "1e-70", "-1e70"]
PRICES += ["00.10", ".1", "1e-1", "7.", "700", "7e2", "999999999999999", "999999999999999.0"]


@pytest.fixture
def rows(rng):
    """The rows of in.csv, below its titles."""
    shops, notes = ["a", "ab", "a,b", "a\tb", "é", ""], ["re", 'say "re"', "x\ny", "x", ""]
    made = [[str(n), *map(rng.choice, [shops, notes, PRICES])] for n in range(300)]
    write("in.csv", csv_text([TITLES, *made]))
    return made


def csv_text(rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def table(result, **options):
    return list(csv.reader(io.StringIO(result.stdout.decode()), **options))


def write_objects(name, objects):
    return write(name, "".join(json.dumps(each) + "\n" for each in objects))


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def params(**values):
    return [word for name, value in values.items() for word in ["-p", f"{name}={value}"]]


def by_price(rows, reverse=False):
    priced = sorted((r for r in rows if r[3]), key=lambda row: Decimal(row[3]), reverse=reverse)
    return priced + [row for row in rows if not row[3]]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_numeric_sort_is_exact_and_puts_missing_values_last(millrace, rows, reverse):
    key = "price:nr" if reverse else "price:n"
    result = millrace.run("sort", "in.csv", *params(key=key), *SMALL_TASKS)
    assert table(result) == [TITLES, *by_price(rows, reverse)]


def test_sort_goes_field_by_field(millrace, rows):
    expected = sorted(by_price(rows), key=lambda row: row[2].encode(), reverse=True)
    expected.sort(key=lambda row: row[1].encode())
    result = millrace.run("sort", "in.csv", *params(key="shop,note:r,price:n"), *SMALL_TASKS)
    assert table(result) == [TITLES, *expected]


def test_a_title_may_hold_a_comma_and_a_number_a_decimal_comma(millrace):
    write("in.csv", 'k;"net, EUR"\na;10\nb;9,5\nc;NA\nd;9,25\n')
    job = ["sort", "in.csv", *params(key="net, EUR:n"), "--decimal", ",", "--null", "NA"]
    job += ["--separator", ";"]
    assert millrace.run(*job).stdout == b'k;"net, EUR"\nd;9,25\nb;9,5\na;10\nc;NA\n'


def test_a_field_that_is_no_number_is_a_bad_record(millrace):
    write("in.csv", 'n,amount\na,900\nb,"1,200.00"\nc,5\n')
    for job in [["sort", *params(key="amount:n")], ["select", *params(where="amount > 1")]]:
        assert "in.csv:3" in millrace.run(*job, "in.csv", "--attempts", 1, status=1).message
        kept = millrace.run(*job, "in.csv", "--skip-bad-records", 1).stdout
        assert sorted(kept.split()) == [b"a,900", b"c,5", b"n,amount"]


def test_whole_lines_sort_by_the_number_that_they_start_with(millrace):
    lines = ["-1e3 a", "-5", "", "word", "2e-05 b", "0.9x", " +7\tc", "8e", "1e1", "1e1000"]
    write("in", "\n".join(lines[4:] + lines[:4]) + "\n")
    assert millrace.run("sort", "in", *params(numeric="yes")).stdout.decode().splitlines() == lines


COMPARISONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, "!=": operator.ne}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}


def random_condition(rng, depth):
    """Its text, and a test of a row."""
    sign, compare = rng.choice(list(COMPARISONS.items()))
    if depth == 0:
        number, text = rng.choice(PRICES[1:]), rng.choice(["a", "a,b", 'say "re"', "x"])
        quoted = json.dumps(text)
        return rng.choice(
            [
                (
                    f"price{sign}{number}",
                    lambda r: r[3] and compare(Decimal(r[3]), Decimal(number)),
                ),
                (f"note {sign} {quoted}", lambda r: r[2] and compare(r[2], text)),
                (r"`shop` ~ '^\w$'", lambda r: re.search(r"^\w$", r[1])),
                ('.note !~ "re"', lambda r: r[2] and "re" not in r[2]),
            ]
        )
    (a, p), (b, q), (c, s) = (random_condition(rng, rng.randrange(depth)) for _ in range(3))
    return rng.choice(
        [
            (f"({a} or {b} and {c})", lambda r: p(r) or (q(r) and s(r))),
            (f"({a} AND {b} OR {c})", lambda r: (p(r) and q(r)) or s(r)),
            (f"(({a} or {b}) and {c})", lambda r: (p(r) or q(r)) and s(r)),
        ]
    )


def test_select_keeps_the_rows_for_which_the_condition_holds(millrace, rng, rows):
    for _ in range(12):
        text, holds = random_condition(rng, rng.randrange(4))
        result = millrace.run("select", "in.csv", *params(where=text), "--split-size", 2000)
        assert table(result) == [TITLES, *filter(holds, rows)], text


def test_select_picks_and_renames_fields(millrace, rows):
    result = millrace.run("select", "in.csv", *params(fields="NOTE, n = id,2", where="id < 50"))
    assert table(result) == [["note", "n", "shop"], *([r[2], r[0], r[1]] for r in rows[:50])]


def test_select_keeps_the_types_of_json(millrace):
    made = [{"u": {"id": 1}, "v": [1], "ok": True}, {"v": None, "ok": True}, {"ok": False}, {}]
    job = params(fields="id=.u.id,v", where="ok = true")
    result = millrace.run("select", write_objects("in.jsonl", made), *job)
    assert objects(result) == [{"id": 1, "v": [1]}, {"v": None}]


@pytest.mark.parametrize(
    "where, words",
    [
        ("price => 1", ["character 7", 'did you mean ">="']),
        ("price > 1 adn id < 2", ["character 11", 'did you mean "and"']),
        ("shop = a", ["character 8", "text in quotes"]),
        ("price > 1,200", ["character 9", "expected a number"]),
        ('shop = "a', ["character 8", "never closed"]),
        ("(price > 1", ["character 11", '")"']),
        ("", ["character 1", "expected a field"]),
        ('shop ~ "("', ["the pattern"]),
        ("prise > 1", ['did you mean "price"']),
    ],
)
def test_a_bad_condition_is_refused_before_any_work(millrace, rows, where, words):
    result = millrace.run("select", "in.csv", *params(where=where), status=None)
    assert result.status != 0 and "attempt" not in result.stderr
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("count", [2, 1_000_000])
def test_top_gives_the_best_rows_of_each_group(millrace, rows, reverse, count):
    ranked = [row for row in by_price(rows, not reverse) if row[3]]
    shops = sorted({row[1] for row in ranked}, key=str.encode)
    expected = [row for shop in shops for row in [r for r in ranked if r[1] == shop][:count]]
    job = params(value="price", per="shop", n=count, rows="yes", reverse=int(reverse))
    assert table(millrace.run("top", "in.csv", *job, *SMALL_TASKS)) == [TITLES, *expected]


def test_top_prints_the_group_and_the_key_before_the_number(millrace):
    write("in.csv", 'g,k,v\na,"x\ny",2\na,z,1\nb,z,\nb,w,1e-3\n')
    result = millrace.run("top", "in.csv", *params(per="g", key="k", value="v", n=1))
    assert result.stdout == b'a\t"x\ny"\t2\nb\tw\t1e-3\n'
    write("pairs", "a\tx\t1\na\ty\t2\nb\tx\t3\n")
    assert millrace.run("top", "pairs", *params(per=1, n=1)).stdout == b"a\ty\t2\nb\tx\t3\n"


def test_grep_looks_in_any_of_its_fields_and_can_be_inverted(millrace, rows):
    for invert in [False, True]:
        job = params(key="shop,note", pattern=r"\A(a|x)\z", invert=int(invert))
        expected = [row for row in rows if (row[1] == "a" or row[2] == "x") != invert]
        assert table(millrace.run("grep", "in.csv", *job)) == [TITLES, *expected]
    write("lines", "mill\n\nrace\nmillrace\nend")
    result = millrace.run("grep", "lines", *params(pattern="mill", invert="yes"))
    assert result.stdout == b"\nrace\nend\n"


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_join_on_several_fields(millrace, rng, rows, how):
    others = [[rng.choice(["re", "x\ny", "z", ""]), str(n), rng.choice("aéz")] for n in range(20)]
    write("other.csv", csv_text([["memo", "id", "shop"], *others], quoting=csv.QUOTE_ALL))
    expected = []
    for key in sorted({(r[1], r[2]) for r in rows} | {(o[2], o[0]) for o in others}):
        lefts = [row for row in rows if (row[1], row[2]) == key]
        rights = [other for other in others if (other[2], other[0]) == key]
        if how in ["semi", "anti"]:
            expected += lefts if bool(rights) == (how == "semi") else []
            continue
        lefts = lefts or [[""] * 4] * (how in ["right", "full"])
        rights = rights or [[""] * 3] * (how in ["left", "full"])
        expected += [[*key, left[0], left[3], right[1]] for left in lefts for right in rights]
    titles = TITLES if how in ["semi", "anti"] else ["shop", "note", "id", "price", "id_right"]
    job = params(left="shop,note", right="shop,memo", how=how)
    result = millrace.run("join", "in.csv", "other.csv", *job, *SMALL_TASKS)
    assert table(result) == [titles, *expected]


def test_json_objects_join_into_one_and_null_joins_with_nothing(millrace):
    write_objects("l.jsonl", [{"id": 1, "v": "l"}, {"id": None, "v": "m"}, {"id": "", "v": "n"}])
    write_objects("r.jsonl", [{"v": [1], "k": 1}, {"k": None}, {"k": ""}, {"k": 2, "v": 2.5}])
    result = millrace.run("join", "l.jsonl", "r.jsonl", *params(left="id", right="k", how="full"))
    assert objects(result) == [
        {"id": "", "v": "n"},
        {"id": None, "v": "m"},
        {"id": None},
        {"id": 1, "v": "l", "v_right": [1]},
        {"id": 2, "v_right": 2.5},
    ]


def test_a_join_of_wide_objects_renames_just_the_names_that_both_have(millrace):
    left = {"k": 1} | {f"n{i}": i for i in range(300)}
    right = {"k": 1} | {f"n{i}": -i for i in range(200, 500)}
    write_objects("l.jsonl", [left])
    write_objects("r.jsonl", [right])
    renamed = {f"n{i}_right" if i < 300 else f"n{i}": -i for i in range(200, 500)}
    result = millrace.run("join", "l.jsonl", "r.jsonl", *params(key="k"))
    assert objects(result) == [left | renamed]


def test_a_join_has_the_format_of_its_left_input(millrace):
    write("t.csv", "a,id\nx,1\n")
    write_objects("o.jsonl", [{"id": 1, "b": 2}])
    assert millrace.run("join", "t.csv", "o.jsonl", *params(key="id")).stdout == b"id,a,b\n1,x,2\n"
    result = millrace.run("join", "o.jsonl", "t.csv", *params(key="id"))
    assert objects(result) == [{"id": 1, "b": 2, "a": "x"}]


def test_a_join_of_plain_text_keeps_every_byte_and_pads_short_rows(millrace):
    write("l.tsv", 'a\tk\tb\n"x\ry\t1\nz\t2\tw\t\n')
    write("r.tsv", "k\tc\n1\t c \n3\td\n")
    job = ["join", "l.tsv", "r.tsv", *params(key="k", how="full")]
    assert millrace.run(*job).stdout == b'k\ta\tb\tc\n1\t"x\ry\t\t c \n2\tz\tw\t\n3\t\t\td\n'
    last = objects(millrace.run(*job, "--output-format", "jsonl"))[-1]
    assert last == {"k": "3", "a": "", "b": "", "c": "d"}


def test_the_keys_of_a_join_need_as_many_fields(millrace, rows):
    job = ["join", "in.csv", "in.csv", *params(left="id,shop", right="id")]
    assert "as many fields" in millrace.run(*job, status=None).stderr


def test_dedup_goes_by_the_values_of_cells(millrace, rows):
    firsts = {}
    for row in rows:
        firsts.setdefault((row[1], row[2]), row)
    result = millrace.run("dedup", "in.csv", *params(key="shop,note"), *SMALL_TASKS)
    assert table(result) == [TITLES, *firsts.values()]
    write("quoted.csv", csv_text([TITLES, *rows], quoting=csv.QUOTE_ALL))
    assert table(millrace.run("dedup", "in.csv", "quoted.csv", "--header")) == [TITLES, *rows]


def test_dedup_tells_null_from_empty_text(millrace):
    made = [{"id": None}, {"id": ""}]
    result = millrace.run("dedup", write_objects("in.jsonl", made * 2), *params(key="id"))
    assert objects(result) == made


@pytest.mark.parametrize("key", [["-p", "key=text"], []])
def test_dedup_of_long_records_from_files_that_can_and_cannot_be_read_again(millrace, rng, key):
    texts = ["é\n" * size + end for size in [10, 85, 86, 400, 70_000] for end in "ab"]
    made = [{"n": rng.randrange(2), "text": rng.choice(texts)} for _ in range(45)]
    lines = [json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in made]
    write("a.jsonl", b"\xef\xbb\xbf" + b"".join(lines[:15]).replace(b"\n", b"\r\n"))
    write("b.jsonl.gz", gzip.compress(b"".join(lines[15:30])))
    write("c.jsonl", b"".join(lines[30:]))
    firsts = {}
    for each, line in zip(made, lines, strict=True):
        firsts.setdefault(each["text"] if key else line, line)
    job = ["dedup", "a.jsonl", "b.jsonl.gz", "c.jsonl", *key, "--split-size", "100K", "-r", 3]
    millrace.run(*job, "-o", "out")
    assert b"".join(parts("out")) == b"".join(firsts.values())


def test_a_reference_to_a_record_that_has_changed_stops_the_job(millrace, plugin):
    write("in", "mill\nrace\n")
    assert millrace.run(plugin("referring"), "in").stdout == b"mill\nrace\n"
    result = millrace.run(plugin("referring"), "in", *params(spoil="in"), status=1)
    assert "in was changed during the job" in result.message


def test_a_shuffled_table_keeps_its_titles_and_its_rows(millrace, rows):
    titles, *shuffled = table(millrace.run("shuffle", "in.csv", "--header", *SMALL_TASKS))
    assert titles == TITLES and shuffled != rows and sorted(shuffled) == sorted(rows)


@pytest.mark.parametrize("sort_by", ["4nr", "4:nr", "price:nr"])
def test_sort_by_follows_the_format(millrace, rng, rows, sort_by):
    made = [[row[1], row[0], *row[2:]] for row in rows]
    styles = [csv.QUOTE_ALL, csv.QUOTE_MINIMAL]
    write("t", "".join(csv_text([row], quoting=rng.choice(styles)) for row in [TITLES, *made]))
    job = ["t", "--format", "csv", "--header", "--sort-by", sort_by, *SMALL_TASKS]
    expected = sorted(by_price(made, reverse=True), key=lambda row: row[0].encode())
    assert table(millrace.run(*job)) == [TITLES, *expected]
    assert table(millrace.run(*job, "--reduce", "cat", "--sorted")) == expected


def test_group_by_follows_the_format_under_a_fold(millrace):
    write("t", 'a;"x";1\na;x;2\n"a;b";x;4\n')
    job = ["t", "--format", "csv", "--separator", ";", "--group-by", 2, "--fold", "sum"]
    assert millrace.run(*job).stdout == b"a\tx\t3\na;b\tx\t4\n"


def test_sort_by_reads_exponents_in_a_mappers_lines(millrace):
    write("in", "k\t\nk\t0.9\nk\t2e-05\n")
    result = millrace.run("--map", "cat", "--sort-by", "2n", "in")
    assert result.stdout == b"k\t2e-05\nk\t0.9\nk\t\n"
