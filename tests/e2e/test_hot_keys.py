"""A key with half of the rows leaves no task a large share of the work, and changes no byte."""

import gzip
import json
import statistics
from pathlib import Path

import pytest
from support.files import visible, write
from support.recovery import outcome

ROWS = 24_000
PAD = "p" * 180  # So that so few rows are enough to be worth a sample.
OUT = ["-o", "out", "--no-sync", "--split-size", "256K"]
UNSPREAD = ["-o", "unspread", "--no-sync", "--skip-bad-records", 1]
LAUNCH = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]


def write_table(path, rows):
    if path.endswith(".jsonl"):
        return write(path, "".join(json.dumps(row) + "\n" for row in rows))
    lines = [rows[0], *(row.values() for row in rows)]
    return write(path, "".join(",".join(line) + "\n" for line in lines))


def skewed(rng, suffix="csv", hot="hot", name="skewed"):
    keys = (hot if rng.random() < 0.5 else f"k{rng.randrange(3000)}" for _ in range(ROWS))
    rows = [{"k": key, "n": str(n), "pad": PAD} for n, key in enumerate(keys)]
    return write_table(f"{name}.{suffix}", rows)


def plain(rng, matches, suffix="csv", hot="hot", others=3000, pad=""):
    keys = [f"k{n}" for n in range(100, 100 + others)] + [hot] * matches
    rng.shuffle(keys)
    rows = [{"k": key, "name": f"name{n}{pad}"} for n, key in enumerate(keys)]
    return write_table(f"plain.{suffix}", rows)


def largest_share(millrace, field):
    """Of the attempts of all rounds."""
    millrace.run("out", "--trace", "-o", "trace.json", verb="report")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    amounts = [event["args"].get(field, 0) for event in events if event["ph"] == "X"]
    return max(amounts) / sum(amounts)


def rows_in(folder):
    texts = (path.read_bytes() for path in sorted(Path(folder).glob("part-*")))
    return b"".join(text.partition(b"\n")[2] for text in texts)


def check_join(millrace, *args, options=("-j", 4), is_spread=True):
    job = ["join", *args, "-p", "key=k", "-r", 16]
    millrace.run(*job, *UNSPREAD)
    millrace.run(*job, *OUT, *options)
    is_hashed = not {"order=left", "--sorted"} & set(args)  # Other parts follow the splits.
    contents = visible if is_hashed else rows_in
    assert contents("out") == contents("unspread")
    assert (largest_share(millrace, "records_in") <= 1 / 8) == is_spread


@pytest.mark.parametrize("hot_side", ["left", "right"])
@pytest.mark.parametrize(
    ("how", "order", "matches"),
    [
        ("inner", "key", 1),
        ("full", "key", 3),
        ("full", "key", 0),
        ("full", "left", 3),
        ("semi", "key", 40),
        ("anti", "left", 0),
    ],
)
def test_a_join_spreads_a_hot_key(millrace, rng, hot_side, how, order, matches):
    inputs = [skewed(rng), plain(rng, matches, pad=PAD)]
    if hot_side == "right":
        inputs.reverse()
    check_join(millrace, *inputs, "-p", f"how={how}", "-p", f"order={order}")


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("tsv", ["--sorted"]), ("jsonl", []), ("csv", ["--output-format", "jsonl"])],
)
def test_a_spread_key_keeps_its_format(millrace, rng, suffix, options):
    separator = ["--separator", ","] * (suffix == "tsv")
    inputs = skewed(rng, suffix), plain(rng, 2, suffix)
    check_join(millrace, *inputs, "-p", "how=left", *separator, *options)


def test_a_key_that_is_null_on_both_sides_is_spread(millrace, rng):
    inputs = skewed(rng, "jsonl", None), skewed(rng, "jsonl", None, "other")
    check_join(millrace, *inputs, "-p", "how=full")


def test_partners_are_found_in_a_side_that_is_too_large_to_hold(millrace, rng):
    inputs = skewed(rng), plain(rng, 2, others=ROWS, pad=PAD)
    check_join(millrace, *inputs, options=["-j", 4, "--memory", "96M"])


def test_a_gzip_stream_that_its_maps_cut_is_spread(millrace, rng):
    packed = write("skewed.csv.gz", gzip.compress(Path(skewed(rng)).read_bytes(), 0))
    check_join(millrace, packed, plain(rng, 2))


def test_a_key_with_many_rows_on_both_sides_is_left_to_its_reduce(millrace, rng):
    check_join(millrace, skewed(rng), plain(rng, 17), is_spread=False)


def test_workers_spread_a_key_in_a_chain(millrace, rng):
    job = ["select", skewed(rng), "-p", "fields=k,n,pad", "--then", "join", plain(rng, 2)]
    job += ["-p", "key=k", "-r", 16, "--then", "select", "-p", "fields=n,name"]
    expected = millrace.run(*job, "--skip-bad-records", 1).stdout
    assert millrace.run(*job, *LAUNCH).stdout == expected
    millrace.run(*job, *OUT, *LAUNCH)
    assert largest_share(millrace, "records_in") <= 1 / 8


@pytest.mark.parametrize("before", [("map", 5), ("reduce", 3)])
def test_a_spread_join_resumes(recovery, rng, before):
    job = ["join", plain(rng, 2, "jsonl"), skewed(rng, "jsonl"), "-p", "key=k"]
    job += ["-r", 4, "--split-size", "512K"]
    expected = recovery.clean_run(*job, "--skip-bad-records", 1)
    recovery.kill(*job, "--no-backups", before=before)
    got, (maps, _) = recovery.resume(*job, "--no-backups")
    assert got == expected
    assert (maps == 0) == (before[0] == "reduce")


def test_a_resumed_join_sees_a_changed_partner(millrace, recovery, rng):
    job = ["join", skewed(rng, "jsonl"), plain(rng, 1), "-p", "key=k", "-p", "how=left"]
    recovery.kill(*job, before=("reduce", 1))
    plain(rng, 2)
    assert recovery.resume(*job)[0] == outcome(millrace.run(*job, *UNSPREAD), "unspread")


def test_spreading_does_not_change_the_default_parts(millrace, rng):
    job = ["join", skewed(rng), plain(rng, 8), "-p", "key=k"]
    millrace.run(*job, *UNSPREAD)
    millrace.run(*job, *OUT, "-j", 4)
    assert visible("out") == visible("unspread")


@pytest.mark.parametrize(
    ("values", "options"), [(50, ["-j", 1]), (10**9, ["--split-size", "64K", "--memory", "32M"])]
)
def test_a_hot_group_has_exact_statistics(millrace, rng, values, options):
    """The key is rare at first, so some of its values reach the reduce undivided."""
    keys = ["hot" if rng.random() < n / 60_000 else f"k{n % 7}" for n in range(60_000)]
    rows = [{"k": key, "v": str(rng.randrange(values))} for key in keys]
    write_table("in.csv", rows + rows[::-3])
    show = "show=distinct(v),again=distinct(v),median(v),p25(v),p100(v)"
    printed = millrace.run("group", "in.csv", "-p", "key=k", "-p", show, *options).stdout
    for line in printed.decode().splitlines()[1:]:
        key, distinct, again, *quantiles = line.split(",")
        own = [int(row["v"]) for row in rows + rows[::-3] if row["k"] == key]
        assert int(distinct) == int(again) == len(set(own))
        first, second, _ = statistics.quantiles(own, method="inclusive")
        assert list(map(float, quantiles)) == [second, first, max(own)]
    assert printed.count(b"\n") == 9


@pytest.mark.parametrize(
    "job",
    [["group", "-p", "key=k", "-p", "show=count,stddev(n),first(n),last(n),distinct(pad)"]]
    + [["sum", "-p", "key=k", "-p", "value=n"]],
)
def test_maps_shrink_a_hot_key_whose_state_is_small(millrace, rng, job):
    millrace.run(*job, skewed(rng), "-r", 16, *OUT, "-j", 4)
    assert largest_share(millrace, "bytes_in") <= 1 / 8


def test_a_hot_key_starts_a_narrow_range_and_leaves_none_empty(millrace, rng):
    millrace.run("group", skewed(rng, hot="k2hot"), "-p", "key=k", "-r", 16, *OUT)
    parts = [path.read_text().splitlines()[1:] for path in Path("out").glob("part-*")]
    assert len(parts) == 16 and all(parts)
    (hot,) = [rows for rows in parts if any("hot" in row for row in rows)]
    assert "hot" in hot[0]
    assert len(hot) < 120  # Only keys that the sample missed follow it. Most parts have 200.
