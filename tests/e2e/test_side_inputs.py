"""Joins that hold one side in each slot, and the side inputs on which they rest."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from support.files import write

HOWS = ["inner", "left", "right", "full", "semi", "anti"]
IN_ORDER = ["-p", "order=left"]
OUT = ["-o", "out", "--no-sync"]
LAUNCH = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]
BULK = "x" * 4000  # 300 rows of this are a side that is better shuffled.


def pairs(how, lefts, rights, key):
    """A join in the left rows' order. A key of None matches nothing."""
    by_key = {}
    for right in rights:
        by_key.setdefault(key(right), []).append(right)
    by_key.pop(None, None)
    for left in lefts:
        matches = by_key.get(key(left), [])
        if how in ("semi", "anti"):
            yield from [(left, None)] * (bool(matches) == (how == "semi"))
        elif matches or how in ("left", "full"):
            yield from ((left, right) for right in matches or [None])
    if how in ("right", "full"):
        matched = {key(left) for left in lefts} - {None}
        yield from ((None, right) for right in rights if key(right) not in matched)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_jsonl(objects):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in objects)


def result():
    return b"".join(path.read_bytes() for path in sorted(Path("out").glob("part-*")))


def rounds(millrace):
    job = json.loads(millrace.run("out", "--json", verb="status").stdout)
    return [*(job["chain"]["earlier_rounds"] if job["chain"] else []), job]


def maps_run(millrace):
    maps = rounds(millrace)[0]["phases"]["map"]
    return maps["done"] - maps["resumed"]


@pytest.mark.parametrize("bulk", ["", BULK], ids=["small", "large"])
@pytest.mark.parametrize("how", HOWS)
def test_rows_come_in_the_left_order_or_by_key(millrace, rng, how, bulk):
    def row(text):
        return [rng.choice(["", "NA", *"abcdefgh"]), str(rng.randrange(40)), text]

    lefts = [row(f'l{number},\n"') for number in range(2000)]
    rights = [row(f"r{number}{bulk}") for number in range(300)]
    write("l.csv", as_csv([["a", "b", "v"], *lefts]))
    Path("r.csv.gz").write_bytes(gzip.compress(as_csv([["a", "b", "v"], *rights]).encode(), 0))
    write("r.csv", as_csv([["a", "b", "v"], *rights]))
    joined = pairs(how, lefts, rights, lambda row: None if row[0] == "NA" else tuple(row[:2]))
    if how in ("semi", "anti"):
        titles, rows = ["a", "b", "v"], [left for left, _ in joined]
    else:
        titles = ["a", "b", "v", "v_right"]
        rows = [[*(x or y)[:2], x[2] if x else "", y[2] if y else ""] for x, y in joined]
    options = ["-p", "key=a,b", "-p", f"how={how}", "--null", "NA"]
    options += ["--split-size", "256K" if bulk else "8K"]
    in_order = millrace.run("join", "l.csv", "r.csv.gz", *options, *IN_ORDER)
    assert in_order.stdout.decode() == as_csv([titles, *rows])
    by_key = millrace.run("join", "l.csv", "r.csv", *options)
    assert by_key.stdout.decode() == as_csv([titles, *sorted(rows, key=lambda row: row[:2])])


@pytest.mark.parametrize("bulk", ["", BULK], ids=["small", "large"])
@pytest.mark.parametrize("how", ["left", "anti"])
def test_objects_join_with_an_earlier_steps_rows(millrace, rng, how, bulk):
    lefts = [{"n": n, "k": rng.choice([None, *map(str, range(400))])} for n in range(200)]
    rights = [{"k": str(n), "n": f"r{bulk}"} for n in range(300)]
    write("l.jsonl", as_jsonl(lefts))
    write("r.csv", as_csv([["k", "n"], *(right.values() for right in rights)]))
    job = ["select", "r.csv", "-p", "fields=k,n", "--then", "join", "l.jsonl", "step:1"]
    job += ["-p", "key=k", "-p", f"how={how}", *IN_ORDER, *OUT]
    millrace.run(*job)
    joined = pairs(how, lefts, rights, lambda each: each["k"])
    expected = as_jsonl(x | ({"n_right": y["n"]} if y else {}) for x, y in joined)
    assert result().decode() == expected
    reduces = [each["phases"]["reduce"]["done"] > 0 for each in rounds(millrace)]
    assert reduces == ([False, True, True] if bulk else [False, False])
    millrace.run(*job, "--resume")
    assert result().decode() == expected
    assert maps_run(millrace) == 0


def test_objects_that_span_lines_reach_a_later_step_or_a_table(millrace):
    write("l.json", json.dumps([{"k": "b"}, {"k": "a"}], indent=1))
    write("r", "a\tx\n")
    job = ["join", "l.json", "r", "-p", "left=k", *IN_ORDER]
    assert millrace.run(*job, "-p", "how=anti", "--then", "uniq", "-p", "key=k").stdout == b"b\t1\n"
    assert millrace.run(*job, "--output-format", "csv").stdout == b"k,2\na,x\n"


def write_numbers(count=3000):
    write("l", "".join(f"{n}\tleft\n" for n in range(count)))
    write("r", "".join(f"{n}\tright\n" for n in range(0, count, 100)))
    return "".join(f"{n}\tleft\tright\n" for n in range(0, count, 100)).encode()


@pytest.mark.parametrize(("how", "inputs"), [("inner", "lr"), ("semi", "lr"), ("left", "rl")])
def test_rows_that_the_small_side_rules_out_are_not_shuffled(millrace, how, inputs):
    write_numbers()
    millrace.run("join", *inputs, "-p", f"how={how}", *OUT)
    maps = rounds(millrace)[0]["phases"]["map"]
    assert (maps["records_in"], maps["records_out"]) == (3030, 60)


@pytest.mark.parametrize("options", [["--sequential"], LAUNCH], ids=["sequential", "workers"])
def test_a_side_is_held_wherever_tasks_run(millrace, options):
    expected = write_numbers()
    millrace.run("join", "l", "r", *IN_ORDER, "--split-size", "4K", *OUT, *options)
    assert result() == expected


def test_a_side_that_outgrows_memory_gives_the_same_bytes(millrace):
    """Each right row is packed with its long title, so the table is far larger than its file."""
    title = "t" * 1000
    lefts = [{"k": str(n * 7 % 40_000), "pad": "p" * 200} for n in range(4000)]
    rights = [{"k": str(n % 20_000), title: str(n)} for n in range(30_000)]
    write("l.jsonl", as_jsonl(lefts))
    write("r.csv", as_csv([["k", title], *(right.values() for right in rights)]))
    job = ["join", "l.jsonl", "r.csv", "-p", "key=k", *IN_ORDER, "-j", 1, "--memory", "32M"]
    expected = as_jsonl(x | y for x, y in pairs("inner", lefts, rights, lambda each: each["k"]))
    assert millrace.run(*job).stdout.decode() == expected


@pytest.mark.parametrize(("order", "redone"), [("key", 1), ("left", 4)])
def test_a_change_to_the_side_redoes_the_tasks_that_looked_in_it(millrace, order, redone):
    for name in "abc":
        write(f"in/{name}", f"{name}\n" * 20)
    write("r", "a\n")
    job = ["join", "in", "r", "-p", "how=anti", "-p", f"order={order}", *OUT, "--incremental"]
    millrace.run(*job)
    write("in/b", "d\n" * 20)
    millrace.run(*job, "--memory", "64M")
    assert (maps_run(millrace), sorted(set(result().split()))) == (1, [b"c", b"d"])
    write("r", "c\nc\n")
    millrace.run(*job)
    assert (maps_run(millrace), sorted(set(result().split()))) == (redone, [b"a", b"d"])


def test_a_killed_join_resumes_with_the_same_bytes(recovery):
    write_numbers()
    job = ["join", "l", "r", "-p", "how=anti", "--split-size", "8K", "--no-backups"]
    clean = recovery.clean_run(*job)
    recovery.kill(*job, before=("map", 3))
    assert recovery.resume(*job)[0] == clean


@pytest.mark.parametrize("order", ["key", "left"])
def test_bad_records_and_files_of_the_side_are_reported_once(millrace, order):
    write("l.jsonl", as_jsonl({"k": n % 5, "pad": "p" * 50} for n in range(500)))
    write("r/a.jsonl", '{"k":0}\n{"other":1}\n{"k":2}\n')
    job = ["join", "l.jsonl", "r", "-p", "key=k", "-p", "how=anti", "-p", f"order={order}"]
    job += ["--split-size", "4K", *OUT, "--overwrite"]
    assert "r/a.jsonl:2" in millrace.run(*job, status=1).stderr
    Path("r/b.jsonl.gz").write_bytes(gzip.compress(b'{"k":3}\n' * 100)[:-4])
    job += ["--skip-bad-records", 1]
    assert "r/b.jsonl.gz" in millrace.run(*job, status=1).stderr
    assert millrace.run(*job, "--skip-bad-files").records("in") == 503
    assert {json.loads(line)["k"] for line in result().splitlines()} == {1, 3, 4}


def test_a_slot_reads_a_c_jobs_side_once_and_one_task_counts_it(millrace, plugin):
    write("lines", "a\nb\nc\n" * 1000)
    write("names", "a\tvowel\na\tfirst\nb\tother\ne\tvowel\n")
    options = ["--split-size", "1K", "-r", 1, "-j", 1, *OUT]
    done = millrace.run(plugin("side"), "lines", "names", *options)
    assert result() == b"first\t1000\nother\t1000\nvowel\t1000\n"
    assert done.counters == {"names": 4, "fills": 1}
