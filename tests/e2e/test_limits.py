"""Every row of docs/limits.md has a test of what happens beyond it."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.build import EXHAUSTIVE, ROOT
from support.files import visible, write

MIB = 2**20
CAT = ["--map", "cat", "in"]


@dataclass
class Beyond:
    """A job just past a limit, and what its one message must say."""

    args: list  # A tuple stands for a test plugin: its name and macros.
    says: str
    status: int = 2
    files: dict = field(default_factory=dict)
    verb: str = "run"


def listed(numbers):
    return ",".join(map(str, numbers))


def counting(shell):
    return ["--map", f"{shell} >&2", "in"]


REFUSALS = {
    "`--format fixed:N`": Beyond([*CAT, "--format", f"fixed:{2**30 + 1}"], "1 to 1073741824"),
    "`--format lines:N`": Beyond([*CAT, "--format", "lines:1000001"], "1 to 1000000"),
    "`--format delimiter:TEXT`": Beyond(
        [*CAT, "--format", "delimiter:" + "x" * 257], "1 to 256 bytes"
    ),
    "`--skip-rows`": Beyond([*CAT, "--skip-rows", 2**32], "0 to 4294967295"),
    "The inputs' first rows together, for `join` and other apps with `.inputs`": Beyond(
        ["join", "wide", "wide", "--header"],
        "limit of 16 MiB",
        1,
        {"wide": b"k\t" + b"x" * 8 * MIB + b"\n"},
    ),
    "Steps in a JSON path": Beyond(
        ["uniq", "json", "-p", "key=" + ".a" * 17], "at most 16 steps", 2, {"json": "{}\n"}
    ),
    "Files in a C job's `.side_input`": Beyond(
        [("side", {}), "in", "@list"], "at most 16384 files", 2, {"list": "in\n" * 16385}
    ),
    "Fields of JSON that becomes Parquet, at all depths; its levels": Beyond(
        ["sort", "wide.jsonl", "-p", "key=f0", "--output-format", "parquet"],
        "of 10000 fields",
        1,
        {"wide.jsonl": json.dumps({f"f{n}": n for n in range(10_001)}) + "\n"},
    ),
    "Fields in `--partition-by`": Beyond(
        [*CAT, "--partition-by", listed(range(1, 10))], "at most 8 fields"
    ),
    "Folders of `--partition-by`": Beyond(
        ["sort", "keys", "--partition-by", 1],
        "limit of 100000 values",
        1,
        {"keys": "".join(f"{n}\n" for n in range(100_001))},
    ),
    "Parts that a result is cut into": Beyond(
        ["sort", "keys", "--part-records", 1], "limit of 1000000 parts", 1, {"keys": "\n" * 1000001}
    ),
    "`--group-by`": Beyond([*CAT, "--group-by", 1001], "1 to 1000"),
    "Fields listed in `--sort-by`": Beyond(
        [*CAT, "--sort-by", listed(range(2, 67))], "more than 64 fields"
    ),
    "A field's number in `--sort-by`": Beyond([*CAT, "--sort-by", 1000001], "1 to 1000000"),
    "Columns for `--fold`": Beyond([*CAT, "--fold", listed(["sum"] * 65)], "at most 64 columns"),
    "A number for `sum`, `group` or a fold": Beyond(
        ["sum", "n"], "1100 digits", 1, {"n": f"k\t{'9' * 1101}\n"}
    ),
    "Statistics in one `group` or C job": Beyond(
        ["group", "in", "-p", "show=" + listed(f"s{n}=count" for n in range(257))], "256"
    ),
    "Fields in a key of `sort`, `join` or `dedup`": Beyond(
        ["sort", "in", "-p", f"key={listed(range(1, 66))}"], "more than 64 fields"
    ),
    "Fields that `select` keeps": Beyond(
        ["select", "in", "-p", f"fields={listed(range(1, 1026))}"], "more than 1024 fields"
    ),
    "Parentheses within one another in `where=`": Beyond(
        ["select", "in", "-p", f"where={'(' * 101}1=1{')' * 101}"], "too many parentheses"
    ),
    "The exponent of a number for `top`, `sort` or `select`": Beyond(
        ["top", "n"], 'n:1: "1e1000000000" is not a number', 1, {"n": "k\t1e1000000000\n"}
    ),
    "A double for Hadoop's `aggregate`": Beyond(
        ["-input", "n", "-output", "new", "-mapper", "cat", "-reducer", "aggregate"],
        "at most 1100 bytes",
        1,
        {"n": f"DoubleValueSum:k\t0.{'1' * 1099}\n"},
        "streaming",
    ),
    "Backtracking in `grep`": Beyond(
        ["grep", "-p", "pattern=^(a+)+$", "a"],
        "a:1: the pattern backtracks too much",
        1,
        {"a": "a" * 60 + "b\n"},
    ),
    "Reducers": Beyond([*CAT, "-r", 100001], "0 to 100000"),
    "Map tasks": Beyond(
        ["wc", "big", "--split-size", 1], "limit of 1000000 map", 2, {"big": "a\n" * 500001}
    ),
    "Steps in a chain": Beyond([*CAT, *["--then", "sort"] * 100], "at most 100 steps"),
    "`--repeat`": Beyond([*CAT, "--repeat", 10001], "1 to 10000"),
    "Named outputs": Beyond(
        [*CAT, *[f"--named-output=n{number}" for number in range(33)]], "at most 32 named"
    ),
    "A named output's name": Beyond([*CAT, "--named-output", "n" * 65], "then up to 63 letters"),
    "`--attempts`": Beyond([*CAT, "--attempts", 1000001], "1 to 1000000"),
    "`--skip-bad-records`": Beyond([*CAT, "--skip-bad-records", 100001], "0 to 100000"),
    "`--ok-status`": Beyond([*CAT, "--ok-status", 256], "0 to 255"),
    "A number of seconds": Beyond([*CAT, "--task-timeout", 10**9 + 1], "not a number of seconds"),
    "A size": Beyond([*CAT, "--memory", "4096P"], "is not a size"),
    "Stages of an app": Beyond([("greedy", {"STAGES": 17}), "in"], "at most 16 stages", 1),
    "Fields in one call of `mr_fields`": Beyond(
        [("greedy", {}), "in", "-p", "fields=65"], "at most 64 fields", 1
    ),
    "Counters in one task": Beyond(
        counting("seq -f reporter:counter:g,%g,1 1001"), "limit of 1000 counters", 1
    ),
    "A counter's name": Beyond(
        counting(f"echo reporter:counter:g,{'n' * 199},1"), "1 to 200 bytes", 1
    ),
    "A command's `reporter:counter:` line": Beyond(
        counting("printf reporter:counter:g,%099999d,1 0"), "limit of 1 KiB", 1
    ),
    "An amount that a command counts": Beyond(
        counting(f"echo reporter:counter:g,n,{2**63}"), "does not fit in 64 bits", 1
    ),
    "A command's parameter, with its variable's name": Beyond(
        [*CAT, "-p", "x=" + "v" * (128 * 1024 - 10)], "Argument list too long", 1
    ),
    "The least `--memory`": Beyond([*CAT, "--memory", "31M"], "at least 32M"),
    "The least memory for very many tasks": Beyond(
        [*CAT, "-r", 100000, "--memory", "32M"], "needs a --memory of at least"
    ),
    "Slots": Beyond([*CAT, "-j", 4097], "1 to 4096"),
    "A path": Beyond(["wc", "d/" * 2047 + "in"], "File name too long", 1),
    "`--hosts N`": Beyond([*CAT, "--launch", "false {worker}", "--hosts", 10001], "1 to 10000"),
    "The host in `HOST:PORT`": Beyond(
        [*CAT, "--launch", "false {worker}", "--hosts", 1, "--listen", "h" * 256 + ":1"],
        "is not HOST:PORT",
    ),
    "A port": Beyond([*CAT, "--ui-port", 65536], "1 to 65535"),
    "A Unix socket's path": Beyond(
        [*CAT, "--listen", "unix:" + "s" * 108], "limit of 107 bytes", verb="coordinator"
    ),
    "A value that a message quotes": Beyond([*CAT, "-j", "x" * 121], f'"{"x" * 120}"...'),
}

# A file under tests/, and the name of a test in it.
OTHER_TESTS = {
    "Levels of tuples, lists and dicts in a record that Python makes": (
        "python/test_codecs.py test_nesting_has_a_limit"
    ),
    "A record that is read": "e2e/test_records.py test_a_record_past_the_limit_is_refused",
    "An HTTP body in WARC, once decompressed": (
        "e2e/test_warc.py test_a_body_past_the_limit_is_a_bad_record"
    ),
    "Files in `$MILLRACE_OUTPUT_DIR`, for each task": (
        "e2e/test_output_dir.py test_files_past_the_limit_are_refused"
    ),
    "A key with its value": "e2e/test_records.py test_emitting_past_the_limit_is_refused",
    "A line that a command prints": "e2e/test_limits.py test_an_endless_line_fails_the_task",
    "A compressed file's window": (
        "e2e/test_compression.py test_a_window_that_does_not_fit_says_what_it_needs"
    ),
    "Rounds of `--until` without `--repeat`": "e2e/test_limits.py test_until_gives_up",
    "A counter's total": "unit/test_counters.c a_total_is_exact_or_refused",
    "Slots that fit": "e2e/test_limits.py test_slots_are_reduced_to_fit",
    "A slot's buffers": "unit/test_budget.c slots_get_workable_arenas_within_the_memory",
    "The full path of `DIR/.millrace/journal`": (
        "e2e/test_limits.py test_the_journals_path_may_reach_its_limit_and_no_more"
    ),
    "The list of input files, while the job is planned": (
        "e2e/test_scale.py test_a_listing_that_cannot_fit_is_refused"
    ),
    "Workers": (
        "e2e/test_scale.py test_workers_past_the_hard_limit_are_refused_and_the_job_finishes"
    ),
    "A secret": "e2e/test_tcp_security.py test_both_sides_refuse_a_poor_secret",
    "A message between processes": (
        "e2e/test_tcp_security.py"
        " test_cut_oversized_and_malformed_frames_cost_only_their_connection"
    ),
    "Connections that are unproven, or proven and silent": (
        "e2e/test_tcp_security.py test_a_crowd_loses_its_oldest_and_keeps_no_worker_out"
    ),
    "An attempt's log": (
        "e2e/test_command_faults.py test_the_end_of_a_long_standard_error_is_shown_and_kept"
    ),
    "A skipped record in `skipped.tsv`": "e2e/test_limits.py test_what_is_skipped_is_saved_in_part",
    "The reason for skipping it": "e2e/test_limits.py test_what_is_skipped_is_saved_in_part",
    "An error's text": "e2e/test_limits.py test_a_long_error_keeps_its_start_and_its_cause",
    "Any other message": "e2e/test_limits.py test_a_long_message_shows_that_it_was_cut",
}


def test_every_row_of_the_page_has_a_test():
    page = (ROOT / "docs" / "limits.md").read_text()
    rows = [row for row in re.findall(r"^\| (.*?) \|", page, re.M) if row not in ("Limit", "---")]
    assert sorted(rows) == sorted([*REFUSALS, *OTHER_TESTS])
    for path, name in map(str.split, OTHER_TESTS.values()):
        assert re.search(rf"^(def|static void) {name}\(", (ROOT / "tests" / path).read_text(), re.M)


@pytest.mark.parametrize("row", REFUSALS)
def test_a_job_beyond_a_limit_says_so_and_leaves_the_earlier_result(millrace, plugin, row):
    case = REFUSALS[row]
    for name, content in {"in": "a\t1\n", **case.files}.items():
        write(name, content)
    earlier = {"part-00000": b"earlier\n", "_SUCCESS": b""}
    for name, content in {**earlier, ".millrace/parts": "millrace parts 1\npart-00000\n"}.items():
        write(f"out/{name}", content)
    args = [plugin(arg[0], **arg[1]) if isinstance(arg, tuple) else arg for arg in case.args]
    if case.verb != "streaming":
        args = ["-o", "out", "--overwrite", "--no-sync", "--attempts", 1, *args]
    result = millrace.run(*args, verb=case.verb, status=case.status)
    assert case.says in result.stderr
    assert visible("out") == earlier


def test_a_job_at_many_limits_at_once_runs(millrace):
    line = "k" + "\t1" * 64 + "\n"
    mapper = f"cat; seq -f reporter:counter:g,%0198g,{2**63 - 1} 1000 >&2"
    outputs = [f"--named-output=n{number:063}" for number in range(32)]
    options = ["--sort-by", listed(range(2, 66)), "-j", 4096, "--memory", "32M", *outputs]
    job = ["--map", mapper, "--reduce", "cat", write("in", line), "-o", "out", "--no-sync"]
    millrace.run(*job, *options)
    assert Path("out/part-00000").read_text() == line
    assert millrace.run("out", "--json", verb="status").stdout.count(b"%d" % (2**63 - 1)) == 1000


def test_an_endless_line_fails_the_task(millrace):
    job = ["--map", "cat /dev/zero", write("in", "a\n"), "--attempts", 1, "--no-backups"]
    assert "line that exceeds the limit of 1 GiB" in millrace.run(*job, status=1).message


@pytest.mark.skipif(not EXHAUSTIVE, reason="it takes 1,000 rounds; set MILLRACE_EXHAUSTIVE=1")
def test_until_gives_up(millrace, plugin):
    job = [plugin("relay"), write("in", "a\n"), "--until", "lines", "-r", 0, "--sequential", "-q"]
    assert re.search(r"\b1,?000 rounds", millrace.run(*job, status=1).message)


def test_slots_are_reduced_to_fit(millrace):
    result = millrace.run("wc", write("in", "a\n"), "-j", 4096, "--memory", "64M")
    assert (result.stdout, result.ran("slot")) == (b"a\t1\n", 3)


def test_the_journals_path_may_reach_its_limit_and_no_more(millrace):
    room = 504 - len(os.fsencode(Path.cwd() / ".millrace/journal")) - 1
    folder = ("d" * 99 + "/") * ((room - 1) // 100) + "d" * ((room - 1) % 100 + 1)
    millrace.run("wc", write("in", "a\n"), "-o", folder, "--no-sync")
    refusal = millrace.run("wc", "in", "-o", folder + "d", status=1).message
    assert "505 bytes, which exceeds the limit of 504" in refusal


def test_what_is_skipped_is_saved_in_part(millrace):
    write("in", ("k\t" + "\x01" * 300_000 + "\n") * 9 + "k\t1\n")
    options = ["--skip-bad-records", 9, "--split-size", "1G", "-r", 1, "--no-sync"]
    millrace.run("sum", "in", "-o", "out", *options)
    assert Path("out/part-00000").read_text() == "k\t1\n"
    rows = [row.split("\t", 2) for row in Path("out/.millrace/skipped.tsv").read_text().split("\n")]
    assert [len(row[2]) for row in rows[:-1]] == [256 * 1024] * 9
    assert {len(row[1]) for row in rows[:-1]} == {200}


def test_a_long_list_of_skips_ends_in_places_alone(millrace, rng):
    write("in", "".join(f"k\tx{rng.randbytes(50_000).hex()}\n" for _ in range(60)))
    millrace.run("sum", "in", "-o", "out", "--skip-bad-records", 60, "--split-size", "1G", "-r", 1)
    rows = Path("out/.millrace/skipped.tsv").read_text().splitlines()
    assert [row.split("\t")[0] for row in rows] == [f"in:{n}" for n in range(1, 61)]
    assert len(rows[30]) > 100_000
    assert rows[-1] == "in:60\tnot saved, as the list is too long\t"


def test_a_long_error_keeps_its_start_and_its_cause(millrace):
    message = millrace.run("wc", "d/" * 5000 + "in", status=1).message
    assert re.match(r'millrace: cannot read the input "[d/]+\[\.\.\.\][d/]+in": File name', message)


def test_a_long_message_shows_that_it_was_cut(millrace):
    result = millrace.run("wc", write("in", "a\n"), "--name", "n " * 20_000)
    assert result.stdout == b"a\t1\n"
    assert result.stderr.endswith("[...]\n")
