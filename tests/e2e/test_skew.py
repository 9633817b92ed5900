"""The summary and the status name a partition and its keys when they held the job up."""

import json

import pytest
from support.files import write

# Its time follows its input, and far outweighs the rest of a small job.
COSTLY = ["--reduce", "awk '{for (i = 0; i < 40; i++) n += i} END {print n}'"]


def write_input(key, count):
    cool = b"".join(b"key%d\t%d\n" % (n, n) for n in range(1000))
    write("in", cool + b"".join(b"%s\t%d\n" % (key, n) for n in range(count)))


def skew_in(millrace):
    status = json.loads(millrace.run("out", "--json", verb="status").stdout)
    return status["phases"]["reduce"].get("skew")


@pytest.mark.parametrize("options", [[], ["--sort-by", "2nr"], ["--sorted"]])
def test_a_hot_key_is_named_with_its_count_and_as_text(millrace, options):
    write_input(b"hot\x1b[2J\xff", 50_000)
    summary = millrace.run(*COSTLY, "in", "-r", 4, "-o", "out", "--no-sync", *options).stderr
    skew = skew_in(millrace)
    assert skew["hot_keys"] == [{"key": r"hot\x1b[2J\xff", "records": 50_000}]
    for text in summary, millrace.run("out", verb="status").stdout.decode():
        assert f"skew: partition {skew['partition']} was the slowest" in text
        assert r'hot key "hot\x1b[2J\xff": 50000 records, 98%' in text
        assert "combiner" in text


def test_a_chain_names_the_step(millrace):
    write_input(b"hot", 50_000)
    summary = millrace.run(*COSTLY, "in", "-r", 4, "--then", "sort", "-o", "out").stderr
    assert 'hot key "hot"' in summary.partition("step 1")[2]
    assert b"in step 1:\nskew: " in millrace.run("out", verb="status").stdout


@pytest.mark.parametrize(
    ("job", "count"),
    [(["sum", "-r", 4], 50_000), (["--reduce", "cat", "-r", 1], 50_000), ([*COSTLY, "-r", 4], 900)],
    ids=["folded", "one partition", "small"],
)
def test_a_key_that_held_nothing_up_is_not_named(millrace, job, count):
    write_input(b"hot", count)
    assert "hot" not in millrace.run(*job, "in", "-o", "out", "--no-sync").stderr
    assert not (skew_in(millrace) or {}).get("hot_keys")
