"""Without -r, the number of reduces follows what the maps emit."""

import json
from pathlib import Path

import pytest
from support.files import join_lines, parts, write

PADDING = b"x" * 90
LAUNCH = ["--launch", "{worker}", "--hosts", 2, "--listen", "127.0.0.1:0"]


def write_rows(keys, name="in"):
    """9 MB, for which maps write eight partitions."""
    return write(name, join_lines(b"k%d\t1\t%s" % (i % keys, PADDING) for i in range(90_000)))


def tasks(millrace, name):
    """How many the phase has, and how many of them the last run did."""
    phase = json.loads(millrace.run("out", "--json", verb="status").stdout)["phases"][name]
    return phase["tasks"], phase["done"] - phase["resumed"]


def reduces(millrace):
    return tasks(millrace, "reduce")


@pytest.mark.parametrize(
    ("job", "keys", "expected"),
    [
        (["--map", "cut -f1,2", "--fold", "sum"], 100, 1),
        (["--map", "cut -f1,2", "--fold", "sum"], 24_000, 2),
        (["--map", "cut -c1-30", "--reduce", "cat"], 100, 2),
        (["--map", "cat", "--reduce", "cat"], 100, 8),
        (["--map", "cut -f1,2", "--combine", "cat"], 100, 8),
    ],
)
def test_the_parts_are_those_of_that_r_whatever_the_splits(millrace, job, keys, expected):
    write_rows(keys)
    millrace.run(*job, "in", "-r", expected, "-o", "given", "--no-sync")
    for size in ["400K", "1G"]:
        millrace.run(*job, "in", "--split-size", size, "-o", size, "--no-sync")
        assert parts(size) == parts("given")


def test_one_reduce_gathers_from_many_maps(millrace):
    write_rows(100)
    millrace.run("uniq", "in", "-r", 1, "-o", "given", "--no-sync")
    millrace.run("uniq", "in", "--split-size", "16K", "-o", "out", "--no-sync")
    assert parts("out") == parts("given")


def test_gathered_ranges_stay_in_order(millrace):
    lines = Path(write_rows(90_000)).read_bytes().splitlines()
    millrace.run("--map", "cut -c1-30", "--sorted", "in", "-o", "out", "--no-sync")
    assert len(parts("out")) == 2
    assert b"".join(parts("out")) == join_lines(sorted(line[:30] for line in lines))


@pytest.mark.parametrize("failing", ["--map", "--reduce"])
def test_a_resumed_job_makes_the_same_choice(millrace, failing):
    write_rows(100)
    commands = {"--map": "cut -c1-30", "--reduce": "cat"}
    millrace.run(*sum(commands.items(), ()), "in", "-o", "whole", "--no-sync")
    commands[failing] += "; [ $MILLRACE_TASK != 1 ]"
    job = [*sum(commands.items(), ()), "in", "-o", "out", "--no-sync", "-j", 1, "--attempts", 1]
    millrace.run(*job, status=1)
    job[job.index(failing) + 1] = commands[failing].split(";")[0]
    millrace.run(*job, "--resume")
    assert parts("out") == parts("whole")
    assert reduces(millrace)[0] == 2


def test_an_incremental_job_follows_its_input_and_keeps_its_maps(millrace):
    write_rows(100, "in/a")
    job = ["--map", "cut -c1-30", "--reduce", "cat", "in", "--no-sync"]

    def rerun():
        millrace.run(*job, "-o", "out", "--incremental")
        millrace.run(*job, "-o", "fresh", "--overwrite")
        assert parts("out") == parts("fresh")
        return tasks(millrace, "map")[1], reduces(millrace)

    first_maps, _ = rerun()
    write("in/b", b"k1\tone more\n")
    assert rerun() == (1, (2, 1))
    write_rows(1000, "in/c")
    assert rerun() == (first_maps, (4, 4))
    Path("in/c").unlink()
    assert b"run 2 of 2 reduces" in millrace.run(*job, "-o", "out", "--resume", "--dry-run").stdout
    assert rerun() == (0, (2, 2))


@pytest.mark.parametrize("again", ["--resume", "--incremental"])
@pytest.mark.parametrize("job", [["--reduce", "cat"], ["--combine", "cat"], ["--sorted"]], ids=str)
def test_an_input_that_shrinks_gives_a_fresh_runs_parts(millrace, job, again):
    job = ["--map", "cut -c1-30", *job, "in", "--no-sync"]
    for rows in [90_000, 30_000]:
        write("in", join_lines(b"k%d\t1\t%s" % (i, PADDING) for i in range(rows)))
        millrace.run(*job, "-o", "out", again)
    millrace.run(*job, "-o", "fresh")
    kept, fresh = parts("out"), parts("fresh")
    assert len(kept) == len(fresh)
    assert b"".join(kept) == b"".join(fresh) if "--sorted" in job else kept == fresh


def test_an_input_that_outgrows_the_partitions_costs_no_finished_map(millrace):
    write("in/a", b"k1\tfirst\n")
    job = ["--map", "cat", "in", "--no-sync"]
    millrace.run(*job, "--reduce", "false", "--attempts", 1, "-o", "out", status=1)
    write_rows(1000, "in/b")
    millrace.run(*job, "--reduce", "cat", "-o", "out", "--resume")
    total, run = tasks(millrace, "map")
    assert total - run == 1
    millrace.run(*job, "--reduce", "cat", "-o", "fresh", "-r", 1)
    assert parts("out") == parts("fresh")


@pytest.mark.parametrize("again", ["--resume", "--incremental"])
def test_a_changed_file_that_the_mapper_reads_chooses_again(millrace, again):
    write_rows(100)
    write("map.sh", b'cut -c"$(cat columns)"\n')
    job = ["--map", "sh map.sh", "--reduce", "cat", "in", "--no-sync"]
    for columns, expected in [(b"1", 1), (b"1-99", 8), (b"1-30", 2)]:
        write("columns", columns)
        millrace.run(*job, "-o", "out", again)
        millrace.run(*job, "-o", "fresh", "--overwrite")
        assert parts("out") == parts("fresh")
        assert len(parts("out")) == expected


@pytest.mark.parametrize("again", ["--resume", "--incremental"])
def test_a_changed_mapper_chooses_again(millrace, again):
    write_rows(100)
    job = ["--reduce", "cat", "in", "--no-sync"]
    millrace.run("--map", "cut -c1", *job, "-o", "out", again)
    assert len(parts("out")) == 1
    for mapper in ["cut -c1-30", "cat"]:
        millrace.run("--map", mapper, *job, "-o", "out", again)
        millrace.run("--map", mapper, *job, "-o", mapper)
        assert parts("out") == parts(mapper)


def test_a_gathered_reduce_can_be_replayed(millrace):
    write_rows(100)
    millrace.run("--map", "cut -c1-30", "--reduce", "cat", "in", "-o", "out", "--incremental")
    replayed = millrace.run("out", "reduce", 1, verb="task")
    assert replayed.stdout == Path("out/part-00001").read_bytes()


@pytest.mark.parametrize("shuffle", ["shared", "network"])
def test_workers_follow_the_choice(millrace, shuffle):
    write_rows(100)
    job = ["--map", "cut -c1-30", "--reduce", "cat", "in", "--no-sync"]
    millrace.run(*job, "-r", 2, "-o", "given")
    millrace.run(*job, "-o", "out", *LAUNCH, "--shuffle", shuffle)
    assert parts("out") == parts("given")


def test_a_joins_order_does_not_follow_whether_one_input_rules_out_rows(millrace):
    """An incremental job has no side input, like one that lacks the memory for it."""
    write("few", join_lines(b"k%d\tfound" % i for i in range(50)))
    job = ["join", write_rows(90_000), "few", "--no-sync"]
    millrace.run(*job, "-o", "held")
    millrace.run(*job, "-o", "shuffled", "--incremental")
    assert parts("held") == parts("shuffled")
