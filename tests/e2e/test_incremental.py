"""--incremental, --dry-run and `millrace clean`."""

import json
import os
import random
from pathlib import Path

import pytest
from support import answers
from support.build import EXHAUSTIVE
from support.files import parts, sorted_lines, visible, write

OUT = ["-o", "out", "--no-sync", "--incremental"]


def text(rng, lines=20):
    words = ("".join(rng.choices("abcdef", k=3)) for _ in range(lines))
    return "".join(f"{word}\n" for word in words)


def write_files(count):
    rng = random.Random(count)
    for number in range(count):
        write(f"in/{number:02}", text(rng))


def status(millrace):
    return json.loads(millrace.run("out", "--json", verb="status").stdout)


def ran(millrace):
    """The maps and reduces that the last run did itself, for each round."""
    job = status(millrace)
    rounds = [*(job["chain"]["earlier_rounds"] if job["chain"] else []), job]
    return [
        tuple(each["phases"][p]["done"] - each["phases"][p]["resumed"] for p in ["map", "reduce"])
        for each in rounds
    ]


def word_counts():
    data = b"".join(path.read_bytes() for path in Path("in").iterdir())
    return answers.counts(answers.words(data)).splitlines()


def test_one_file_of_forty_is_all_that_is_mapped_again(millrace):
    write_files(40)
    millrace.run("wc", "in", *OUT)
    edits = [
        (lambda: None, 0),
        (lambda: write("in/00a", "new\n" * 20), 1),
        (lambda: write("in/17", "old\n" * 20), 1),
        (lambda: os.remove("in/03"), 0),
    ]
    for edit, maps in edits:
        edit()
        result = millrace.run("wc", "in", *OUT)
        assert ran(millrace)[0][0] == maps
        assert sorted_lines("out") == word_counts()
    assert "gone: in/03" in result.stderr


def test_many_tiny_files_are_still_packed(millrace):
    write_files(1500)
    maps = millrace.run("wc", "in", *OUT, "--dry-run").stdout.split()[2]
    assert 128 <= int(maps) <= 300


def test_a_new_reducer_reruns_no_map_and_a_new_mapper_all(millrace):
    write_files(2)
    millrace.run("--map", "cat", "--reduce", "cat", "in", *OUT)
    millrace.run("--map", "cat", "--reduce", "uniq", "in", *OUT)
    assert ran(millrace) == [(0, 1)]
    millrace.run("--map", "rev", "--reduce", "uniq", "in", *OUT)
    assert ran(millrace) == [(2, 1)]


def test_only_changed_partitions_are_reduced_through_a_chain(millrace):
    write_files(3)
    job = ["wc", "in", "-r", 4, "--then", "grep", "-p", "pattern=.", *OUT]
    millrace.run(*job)
    write("in/new", "word\n")
    result = millrace.run(*job)
    assert ran(millrace) == [(1, 1), (1, 0)]
    assert sorted_lines("out") == word_counts()
    assert ".millrace" not in result.stderr
    millrace.run(*job)
    assert ran(millrace) == [(0, 0), (0, 0)]
    millrace.run("wc", "in", "-r", 4, "--then", "top", *OUT)
    assert ran(millrace) == [(0, 0), (4, 1)]


def test_a_map_only_job_renumbers_the_parts_that_it_keeps(millrace):
    for name in "bc":
        write(f"in/{name}", f"{name}\n")
    job = ["grep", "-p", "pattern=.", "in", *OUT]
    millrace.run(*job)
    write("in/a", "a\n")
    millrace.run(*job)
    assert (parts("out"), ran(millrace)) == ([b"a\n", b"b\n", b"c\n"], [(1, 0)])
    os.remove("in/b")
    millrace.run(*job)
    assert (parts("out"), ran(millrace)) == ([b"a\n", b"c\n"], [(0, 0)])


def test_a_later_steps_own_input_is_followed_too(millrace):
    write("in/words", "a b\n")
    for name in "ab":
        write(f"side/{name}", f"{name}\tside\n")
    job = ["wc", "in", "--then", "join", "side", *OUT]
    millrace.run(*job)
    os.remove("side/a")
    assert b"gone: side/a" in millrace.run(*job, "--dry-run").stdout
    assert "gone: side/a" in millrace.run(*job).stderr
    assert (parts("out"), ran(millrace)) == ([b"b\t1\tside\n"], [(0, 0), (0, 1)])


@pytest.mark.parametrize("then", [[], ["--then", "top"]])
def test_a_dry_run_says_what_would_run_and_changes_nothing(millrace, then):
    write_files(4)
    job = ["wc", "in", *then, *OUT]
    assert b"would run 4 of 4 maps" in millrace.run(*job, "--dry-run").stdout
    assert not Path("out").exists()
    millrace.run(*job)
    before = visible("out"), status(millrace)
    write("in/01", "changed\n" * 10)
    write("in/new", "new\n" * 20)
    os.remove("in/02")
    said = millrace.run(*job, "--dry-run").stdout.decode()
    for words in ["2 of 4 maps", "in/01 has changed", "in/new is new", "gone: in/02"]:
        assert words in said
    assert ("step 2 of 2, top" in said) == bool(then)
    assert (visible("out"), status(millrace)) == before


@pytest.mark.parametrize("more", [[], ["--then", "sum", "--scratch", "disk"]])
def test_clean_frees_what_status_shows_and_leaves_the_result(millrace, more):
    write_files(2)
    job = ["wc", "in", *more, *OUT]
    millrace.run(*job)
    assert status(millrace)["kept_bytes"] > 0
    assert b"millrace clean" in millrace.run("out", verb="status").stdout
    millrace.run("out", verb="clean")
    assert status(millrace)["kept_bytes"] == 0
    assert not list(Path().rglob("map-*"))
    assert sorted_lines("out") == word_counts()
    millrace.run(*job)
    assert set(ran(millrace)) == {(0, 0)}
    write("in/new", "new\n")
    millrace.run(*job)
    assert sorted_lines("out") == word_counts()


def edit_at_random(rng):
    files = sorted(Path("in").iterdir())
    victim, name = rng.choice(files), f"in/{rng.randrange(100):02}"
    match rng.choice(["add", "rewrite", "append", "empty", "rename", "remove"]):
        case "add":
            write(name, text(rng, rng.randrange(60)))
        case "rewrite":
            write(victim, text(rng, victim.stat().st_size // 4))
        case "append":
            write(victim, victim.read_text() + text(rng, 2))
        case "empty":
            write(victim, "")
        case "rename":
            victim.rename(name)
        case "remove" if len(files) > 1:
            victim.unlink()


JOBS = {
    "index": "index in -r 3",
    "sort": "sort in -r 2",
    "stages": "dedup in -r 2",
    "chain": "grep in -p pattern=[{letters}] --then wc -r 3 --then top -p n={count}",
}


@pytest.mark.parametrize("name", JOBS)
def test_after_random_edits_the_result_is_a_fresh_runs(millrace, rng, name):
    write_files(5)
    params = {"letters": "ab", "count": 50}
    for _ in range(60 if EXHAUSTIVE else 4):
        job = [*JOBS[name].format(**params).split(), "--no-sync"]
        millrace.run(*job, *OUT)
        millrace.run(*job, "-o", "fresh", "--overwrite", "--sequential")
        assert b"".join(parts("out")) == b"".join(parts("fresh"))
        for _ in range(rng.randint(1, 3)):
            edit_at_random(rng)
        params |= rng.choice([{}, {}, {"letters": rng.choice("cde")}, {"count": rng.randint(1, 9)}])
        if rng.random() < 0.15:
            millrace.run("out", verb="clean")
