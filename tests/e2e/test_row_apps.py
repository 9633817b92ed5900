"""top, join, dedup, shuffle and sort with a key, each against an independent answer."""

import csv
import io
import itertools
import os
import subprocess
from decimal import Decimal

import pytest
from support.files import join_lines, numbered_lines, parts, write

SMALL_TASKS = ["--split-size", 700, "-r", 3]
NUMBERS = [b"0", b"-0", b"007", b"7", b"7.0", b"-7", b"-.5", b".5", b"0.05", b"10"]
NUMBERS += [b"9" * 70, b"-" + b"9" * 200, b"0." + b"0" * 80 + b"1"]
NEAR_NUMBERS = [b"", b" 7", b"7x", b"-", b"1,000"]
WORDS = [b"a", b"ab", b"a\0", b"a\1", b"a\2b", b"B", b"\xff", b"a\r", b" a"]


def coreutils(*command):
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, env=env, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "key, numeric, reverse", list(itertools.product([None, 2], [False, True], [False, True]))
)
def test_sort_equals_the_stable_sort_of_coreutils(millrace, rng, key, numeric, reverse):
    separator = rng.choice([",", "\t", " "])
    texts = NUMBERS + NEAR_NUMBERS + [word for word in WORDS if not key or b"\r" not in word]
    least, texts = (2, NUMBERS) if key and numeric else (1, texts)
    rows = (rng.choices(texts, k=rng.randint(least, 3)) for _ in range(400))
    write("in", join_lines(separator.encode().join(row) for row in rows))
    ours = ["-p", f"numeric={int(numeric)}", "-p", f"reverse={int(reverse)}"]
    ours += ["-p", f"key={key}"] if key else []
    theirs = ["-n"] * numeric + ["-r"] * reverse + [f"-k{key},{key}"] * bool(key)
    result = millrace.run("sort", "in", "--separator", separator, *ours, *SMALL_TASKS)
    assert result.stdout == coreutils("sort", "-s", "-t", separator, *theirs, "in")


@pytest.mark.parametrize("count", [0, 7, 100_000])
def test_top_gives_the_largest_first_and_ties_by_key(millrace, rng, count):
    forms = ["{}", "-{}", "{}.50", "{}e2", "{}00", "+{}E-3", "0.00{}", "{}e400", "-{}e-400"]
    forms.append("12345678901234567890{}")
    keys = [f"k{n}" for n in range(500)] + ["with\ttab", ""]
    pairs = [(key, rng.choice(forms).format(rng.randrange(20))) for key in keys]
    write("in", "".join(f"{key}\t{number}\n" for key, number in pairs) + "\n")
    pairs.sort(key=lambda pair: (Decimal(pair[1]).copy_negate(), pair[0]))
    result = millrace.run("top", "in", "-p", f"n={count}", *SMALL_TASKS)
    assert result.stdout.decode() == "".join(f"{k}\t{number}\n" for k, number in pairs[:count])


@pytest.mark.parametrize("number", ["1e", "1,5", "nan", "+-1"])
def test_top_names_the_line_that_has_no_number(millrace, number):
    write("in", f"a\t1\nb\t{number}\n")
    message = millrace.run("top", "in", "--attempts", 1, status=1).message
    assert f'in:2: "{number}" is not a number' in message


@pytest.mark.parametrize(
    "how, options", [("inner", []), ("left", ["-a1"]), ("full", ["-a1", "-a2"])]
)
def test_join_equals_that_of_coreutils(millrace, rng, how, options):
    write("left", "".join(f"l{n}\tk{rng.randrange(150)}\tx\n" for n in range(200)))
    write("right", "".join(f"k{rng.randrange(150)}\tr{n}\n" for n in range(200)))
    write("left.sorted", coreutils("sort", "-s", "-t\t", "-k2,2", "left"))
    write("right.sorted", coreutils("sort", "-s", "-t\t", "-k1,1", "right"))
    theirs = coreutils("join", "-t\t", "-12", "-oauto", *options, "left.sorted", "right.sorted")
    job = ["join", "left", "right", "-p", "left=2", "-p", f"how={how}", *SMALL_TASKS]
    assert millrace.run(*job).stdout == theirs
    assert millrace.run(*job, "--sorted").stdout == theirs


def test_an_anti_join_gives_the_left_records_unaltered(millrace):
    write("left/1", '{"id": 2}\n{"id": "1"}\n')
    write("left/2", '\n{"id": 3, "a": []}\n')
    write("right", '{"user": {"id": 1}}\n')
    job = ["join", "left", "right", "-p", "left=.id", "-p", "right=.user.id"]
    assert millrace.run(*job, "-p", "how=anti").stdout == b'{"id": 2}\n{"id": 3, "a": []}\n'
    assert millrace.run(*job).stdout == b'{"id":"1","user":{"id": 1}}\n'


def test_a_file_can_be_joined_with_itself_or_with_nothing(millrace):
    write("in", "k\ta\nk\tb\n")
    write("empty", "")
    assert millrace.run("join", "in", "in").stdout == b"k\ta\ta\nk\ta\tb\nk\tb\ta\nk\tb\tb\n"
    assert millrace.run("join", "empty", "in", "-p", "how=full").stdout == b"k\ta\nk\tb\n"


@pytest.mark.parametrize("left_count, right_count", [(3, 3000), (3000, 3)])
def test_a_key_too_large_for_its_buffer_is_joined_from_a_file(millrace, left_count, right_count):
    lefts, rights = (
        [side + b"%d" % n + b"." * (200_000 if n == 1 and count > 3 else 100) for n in range(count)]
        for side, count in [(b"l", left_count), (b"r", right_count)]
    )
    keys = [b"j", b"k"]
    write("left", join_lines(key + b"\t" + row for row in lefts for key in keys))
    write("right", join_lines(key + b"\t" + row for row in rights for key in keys))
    expected = join_lines(map(b"\t".join, itertools.product(keys, lefts, rights)))
    assert millrace.run("join", "left", "right", "-r", 1).stdout == expected


def test_a_join_of_csv_is_one_table_with_one_header(millrace):
    write("people", '\ufeffname,city,age\r\nAnn,"Paris, TX",30\r\nBo,"Oslo"\r\n"C\nD",Rome,5\r\n')
    write("cities", 'city,land\nOslo,NO\n"Paris, TX","U""S"\nLima,PE,\n')
    job = ["join", "people", "cities", "--format", "csv", "--header", "-p", "key=city", "-r", 3]
    printed = millrace.run(*job, "-p", "how=full").stdout
    assert list(csv.reader(io.StringIO(printed.decode()))) == [
        ["city", "name", "age", "land"],
        ["Lima", "", "", "PE"],
        ["Oslo", "Bo", "", "NO"],
        ["Paris, TX", "Ann", "30", 'U"S'],
        ["Rome", "C\nD", "5", ""],
    ]
    millrace.run(*job, "-p", "how=anti", "-o", "out")
    assert sorted(parts("out")) == [b"name,city,age\n"] * 2 + [b'name,city,age\n"C\nD",Rome,5\n']


def test_the_files_of_one_side_must_have_the_same_columns(millrace):
    write("left/1", "k\ta\tb\n1\t2\t3\n")
    write("left/2", "k\tb\tc\n1\t2\t3\n")
    message = millrace.run("join", "left", "left/1", "--header", status=1).message
    assert "need the same columns, but left/2 has" in message


def test_a_new_width_on_one_side_reruns_the_padding(millrace):
    write("left", "k\tl\n")
    job = ["join", "left", "right", "-p", "how=left", "-r", 4, "-o", "out", "--incremental"]
    for right, padded in [("j\t1\n", b"k\tl\t\n"), ("j\t1\t2\n", b"k\tl\t\t\n")]:
        write("right", right)
        millrace.run(*job)
        assert b"".join(parts("out")) == padded


@pytest.mark.parametrize("field", [None, 2])
@pytest.mark.parametrize("order", ["input", "key"])
def test_dedup_keeps_the_first_of_each(millrace, rng, field, order):
    texts = [b"", b"\\n", b"\xff", b"\0", *numbered_lines(30)]
    lines = [b"\t".join(rng.choices(texts, k=2)) for _ in range(600)] + [b"", b""]
    rng.shuffle(lines)
    firsts = {}
    for line in lines:
        firsts.setdefault(line.split(b"\t")[-1] if field else line, line)
    names = [write(f"in/{9 - n}", join_lines(lines[100 * n : 100 * n + 100])) for n in range(7)]
    options = ["-p", f"order={order}", *(["-p", f"key={field}"] if field else [])]
    expected = [firsts[key] for key in (sorted(firsts) if order == "key" else firsts)]
    assert millrace.run("dedup", *names, *options, *SMALL_TASKS).stdout == join_lines(expected)


def test_dedup_is_right_when_its_table_of_keys_fills(millrace, rng):
    lines = [b"%d" % rng.randrange(400_000) for _ in range(400_000)]
    result = millrace.run("dedup", write("in", join_lines(lines)), "--split-size", "1G")
    assert result.stdout == join_lines(dict.fromkeys(lines))


@pytest.mark.parametrize("format, ending", [("fixed:3", b""), ("delimiter:;", b";")])
def test_dedup_keeps_records_that_hold_any_bytes(millrace, rng, format, ending):
    records = [bytes(rng.choices(b"\n\r\t\\n\0", k=3)) + ending for _ in range(300)]
    result = millrace.run("dedup", write("in", b"".join(records)), "--format", format)
    assert result.stdout == b"".join(dict.fromkeys(records))


def test_dedup_follows_files_that_change_places(millrace):
    write("in/b", "2\n1\n")
    write("in/c", "3\n2\n")
    millrace.run("dedup", "in", "-o", "out", "--incremental")
    write("in/a", "4\n3\n")
    millrace.run("dedup", "in", "-o", "out", "--incremental")
    assert b"".join(parts("out")) == b"4\n3\n2\n1\n"


def test_a_shuffle_depends_on_the_seed_alone(millrace):
    lines = numbered_lines(2000)
    write("in/a", join_lines(lines[:1000]))
    write("in/b", join_lines(lines[1000:]))
    shuffled = millrace.run("shuffle", "in", "-p", "seed=7").stdout
    assert sorted(shuffled.split()) == lines
    assert millrace.run("shuffle", "in", "-p", "seed=8").stdout != shuffled
    millrace.run("shuffle", "in", "-p", "seed=7", *SMALL_TASKS, "-o", "out")
    assert b"".join(parts("out")) == shuffled

    order = [int(line) for line in shuffled.split()]
    assert 900 < sum(a < b for a, b in itertools.pairwise(order)) < 1100
    assert 420 < sum(number < 1000 for number in order[:1000]) < 580


def test_equal_lines_are_shuffled_apart(millrace):
    shuffled = millrace.run("shuffle", write("in", "a\nb\n" * 200)).stdout.split()
    assert len(list(itertools.groupby(shuffled))) > 150
