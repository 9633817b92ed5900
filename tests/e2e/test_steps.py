"""A job as a list of steps: what each reads, what passes between them, and what is kept."""

import gzip
import os
import re
import shutil
from pathlib import Path

import pytest
from support.cluster import Cluster, wait_until
from support.files import join_lines, numbered_lines, parts, skipped, sorted_lines, write
from support.steps import (
    CHAIN_JOBS,
    COUNT_DOWN,
    compile_job,
    copying_to,
    files_under,
    joined,
    let_go,
    noted,
    notes,
    published,
    start_held,
    status,
    take_notes,
    tasks_run,
)
from support.tcp import TcpCluster

OUT = ["-o", "out", "--no-sync"]
ONCE = ["--attempts", 1]
NOTHING_LEFT = "cat; echo reporter:counter:count,left,0 >&2"
TWO_COUNTS = ["wc", "old", "--as", "before", "--and", "wc", "new"]
COMPARED = b"race\t1\t2\nthe\t2\t1\n"


@pytest.fixture(autouse=True)
def inputs(workdir, monkeypatch):
    write("old", "the mill\nthe race\n")
    write("new", "the race\nwheel race\n")
    write("kinds.tsv", "mill\tnoun\nthe\tarticle\n")
    monkeypatch.setenv("HERE", str(workdir))


@pytest.fixture(scope="module")
def hex_job(tmp_path_factory):
    return compile_job(CHAIN_JOBS / "hex.c", tmp_path_factory.mktemp("jobs") / "hex.so")


# What a step reads


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([*TWO_COUNTS, "--then", "join", "step:before", "step:2"], COMPARED),
        ([*TWO_COUNTS, "--and", "join", "step:1", "step:2"], COMPARED),
        ([*TWO_COUNTS, "--then", "join", "step:2", "step:before"], b"race\t2\t1\nthe\t1\t2\n"),
        (["wc", "old", "--then", "join", "kinds.tsv"], b"mill\t1\tnoun\nthe\t2\tarticle\n"),
        (
            ["wc", "old", "--then", "join", "kinds.tsv", "step:1"],
            b"mill\tnoun\t1\nthe\tarticle\t2\n",
        ),
        ([*TWO_COUNTS, "--then", "join", "step:before"], b"race\t2\t1\nthe\t1\t2\n"),
        (["wc", "old", "--then", "sum", "step:1"], b"mill\t1\nrace\t1\nthe\t2\n"),
        (["wc", "old", "--then", "sum", "step:1", "step:1"], b"mill\t2\nrace\t2\nthe\t4\n"),
        (
            ["wc", "old", "--then", "top", "-p", "n=1", "--then", "join", "step:1", "step:2"],
            b"the\t2\t2\n",
        ),
    ],
    ids=["join", "and", "swapped", "left", "right", "then", "once", "twice", "two readers"],
)
@pytest.mark.parametrize("how", [[], ["--sequential"]], ids=["parallel", "sequential"])
def test_a_step_reads_files_and_earlier_steps(millrace, args, expected, how):
    assert millrace.run(*args, *how).stdout == expected
    assert not millrace.temp_files()


def test_inputs_are_read_in_the_order_given(millrace):
    copy = ["--map", "cat", "-r", 0]
    steps = [*copy, "old", "--and", *copy, "new", "--then", *copy, "step:2", "kinds.tsv", "step:1"]
    expected = b"".join(Path(name).read_bytes() for name in ["new", "kinds.tsv", "old"])
    assert millrace.run(*steps).stdout == expected


@pytest.mark.parametrize(
    ("args", "read"),
    [
        ([*TWO_COUNTS, "--and", "join", "step:before", "step:2"], "4 records, 38 B"),
        (["wc", "old", "--then", "join", "kinds.tsv"], "4 records, 40 B"),
        (["--map", "cat", "old", "--then", "--map", "cat", "new"], "4 records, 38 B"),
        (["dedup", "old", "--then", "sort", "--repeat", 2], "2 records, 18 B"),
    ],
    ids=["branches", "records and a file", "text and a file", "rounds"],
)
def test_the_summary_counts_the_files_of_every_step_as_input(millrace, args, read):
    assert f"\n  in:  {read}\n" in millrace.run(*args).stderr


def test_the_summary_has_the_names_of_steps(millrace):
    summary = millrace.run(*TWO_COUNTS, "--then", "join", "step:before").stderr
    assert re.findall(r"^  (step .*): ran", summary, re.MULTILINE) == [
        "step 1 (before), wc",
        "step 2, wc",
        "step 3, join",
    ]


def test_a_file_with_the_name_of_a_step_is_a_file(millrace):
    write("step:1", "the\t10\n")
    result = millrace.run("wc", "old", "--then", "sum", "step:1")
    assert result.stdout == b"mill\t1\nrace\t1\nthe\t12\n"


@pytest.mark.parametrize(
    ("rest", "clue"),
    [
        (["--as", "before", "--then", "sum", "step:befor"], r'did you mean "?(step:)?before'),
        (["--then", "sum", "step:absent"], "absent"),
        (["--then", "sum", "step:0"], "step:0"),
        (["--then", "sum", "step:9"], "step:9"),
        (["--then", "sum", "step:1", "step:2"], "step:2"),
        (["--then", "sum", "step:1", "step:me", "--as", "me"], r"\bme\b"),
        (["--then", "sum", "step:1", "step:3", "--then", "sum"], "step:3"),
        (["--then", "sum", "step:1", "step:last", "--then", "sum", "--as", "last"], "last"),
        (["--as", "twin", "--then", "sum", "--as", "twin"], "twin"),
        (["--and", "wc", "new"], "step 1"),
        (["--then", "sum", "--and", "sum", "step:1"], "step 2"),
        (["--and", "sum", "--then", "sum", "step:1", "step:2"], "INPUT"),
        (["--named-output", "twin", "--then", *copying_to("twin")], "twin"),
    ],
    ids=[
        "misspelt",
        "unknown",
        "zero",
        "beyond the last",
        "itself",
        "itself by name",
        "later",
        "later by name",
        "name used twice",
        "first unread",
        "second unread",
        "no input",
        "shared output",
    ],
)
def test_steps_that_do_not_fit_together_are_refused_before_any_work(millrace, rest, clue):
    result = millrace.run("--map", noted("one"), "old", *OUT, *rest, status=2)
    assert re.search(clue, result.message)
    assert "there is no option" not in result.message
    assert not notes()
    assert not Path("out").exists()


def test_a_step_that_nothing_reads_may_give_a_named_output(millrace):
    millrace.run(*copying_to("copy"), "old", "--and", "wc", "new", *OUT)
    assert joined(published(), "copy") == Path("old").read_bytes()
    assert sorted_lines("out") == [b"race\t2", b"the\t1", b"wheel\t1"]


def test_a_step_that_nothing_reads_may_pass_a_counter(millrace):
    last = ["--and", "--map", "echo $MILLRACE_PARAM_left", "new", "--pass", "left"]
    assert millrace.run("--map", COUNT_DOWN, write("in", "a\t8\n"), *last).stdout == b"7\n"


def test_a_repeating_step_replaces_only_its_first_input_from_a_step(millrace):
    first = ["sum", write("ones", "a\t1\n"), "--and", "sum", write("tens", "a\t10\n")]
    last = ["--then", "sum", write("hundreds", "a\t100\n"), "step:2", "step:1", "--repeat", 3]
    assert millrace.run(*first, *last).stdout == b"a\t313\n"


def test_a_later_step_reads_the_last_round_of_one_that_repeats(millrace):
    first = ["--map", COUNT_DOWN, write("in", "a\t8\n"), "--repeat", 3]
    last = ["--then", "--map", COUNT_DOWN, "--repeat", 2, "--then", "join", "step:1", "step:2"]
    assert millrace.run(*first, *last).stdout == b"a\t5\t3\n"


# What passes between steps

AWKWARD = [
    b"\xef\xbb\xbfmark first",
    b"two\nlines",
    b"\n",
    b"tab\tand\ttab\t",
    b"return\r",
    b"both\r\n",
    b"nul\0nul",
    b"back\\nslash\\",
    b"\x1f\x8b\x08\xff",
]


@pytest.mark.parametrize(
    ("between", "order"),
    [
        ([], list),
        (["--then", "sort"], sorted),
        (["--then", "dedup"], list),
        (["--then", "dedup", "-p", "order=key"], sorted),
        (["--then", "grep", "-p", "pattern=", "--repeat", 2], list),
    ],
    ids=["directly", "sort", "dedup", "dedup by key", "grep"],
)
def test_records_pass_exactly(millrace, hex_job, between, order):
    write("in", join_lines(record.hex().encode() for record in AWKWARD))
    result = millrace.run(hex_job, "in", "-p", "undo=yes", *between, "--then", hex_job)
    assert [bytes.fromhex(line) for line in result.stdout.decode().splitlines()] == order(AWKWARD)


def test_a_record_with_a_newline_is_not_given_to_a_command(millrace, hex_job):
    write("in", b"two\nlines".hex())
    result = millrace.run(hex_job, "in", "-p", "undo=yes", "--then", "--map", "cat", *OUT, status=1)
    assert re.search("newline|line (end|break)", result.stderr)
    assert not published()


@pytest.mark.parametrize(
    "first", [["sort"], ["grep", "-p", "pattern=."], ["sort", "--then", "grep", "-p", "pattern=."]]
)
def test_a_cr_and_a_byte_order_mark_are_no_part_of_a_later_steps_fields(millrace, first):
    write("in", b"\xef\xbb\xbfann\t1\r\nbo\t5\r\nann\t2\r\n")
    job = [first[0], "in", *first[1:], "--then"]
    assert millrace.run(*job, "sum").stdout == b"ann\t3\nbo\t5\n"
    assert millrace.run(*job, "--map", "grep -c '[0-9]$'").stdout == b"3\n"
    assert millrace.run(*job, "sort").stdout.count(b"\r\n") == 3


@pytest.mark.parametrize("form", ["csv", "lines:2"])
def test_a_command_gets_records_of_several_lines_in_their_format(millrace, form):
    write("in", 'b,"one\ntwo"\na,"three\nfour"\n')
    result = millrace.run("sort", "in", "--format", form, "--then", "--map", "cat", "-r", 0)
    assert result.stdout == b'a,"three\nfour"\nb,"one\ntwo"\n'


def test_check_hands_records_over_as_a_run_does(millrace, hex_job):
    job = [hex_job, write("in", b"two\nlines".hex()), "-p", "undo=yes", "--then", "--map", "cat"]
    assert b"fails on the sample" in millrace.run(*job, verb="check", status=1).stdout


def test_only_one_step_may_read_standard_input(millrace):
    result = millrace.run("sort", "-", "--then", "join", "-", input=b"a\n", status=2)
    assert "standard input" in result.message


def test_a_task_of_an_earlier_step_is_replayed(millrace):
    millrace.run("wc", "old", "--then", "top", "-p", "n=1", *OUT, "--incremental")
    result = millrace.run("out", "reduce", 0, "--step", 1, verb="task")
    assert result.stdout == b"mill\t1\nrace\t1\nthe\t2\n"


def test_a_newline_in_a_key_is_no_new_record(millrace):
    write("in", '{"t":"Year\\t2024\\nHome"}\n{"t":"x"}\n{"t":"x"}\n')
    result = millrace.run("uniq", "in", "-p", "key=.t", "--then", "top", "-p", "n=1")
    assert result.stdout == b"x\t2\n"


def test_a_steps_output_is_not_taken_for_compressed_data(millrace):
    write("in", "Z\t1\nBZh91AY&SY\t2\n")
    assert millrace.run("sum", "in", "--then", "top").stdout == b"BZh91AY&SY\t2\nZ\t1\n"


def test_a_shuffle_does_not_depend_on_how_the_step_before_was_split(millrace):
    write("in", join_lines(numbered_lines(200_000)))
    ways = [["-j", 1], ["-j", 4], ["-j", 2, "--split-size", "100K"]]
    last = ["--then", "shuffle", "-p", "seed=1"]
    results = {millrace.run("--map", "cat", "-r", 0, "in", *way, *last).stdout for way in ways}
    assert len(results) == 1
    assert sorted(results.pop().splitlines()) == numbered_lines(200_000)


@pytest.mark.parametrize(
    "rest", [["--repeat", 3], ["--then", "numbered.so"] * 2], ids=["rounds", "steps"]
)
@pytest.mark.parametrize("how", [["-j", 1], ["--sequential"]], ids=["one slot", "sequential"])
def test_static_variables_start_afresh(millrace, rest, how):
    job = compile_job(CHAIN_JOBS / "numbered.c", "numbered.so")
    result = millrace.run(job, write("in", "a\nb\n"), *rest, *how)
    assert result.stdout == b"a\t1\t1\t1\nb\t2\t2\t2\n"


# --until and --repeat


def test_until_keeps_the_format(millrace):
    records = ["--format", "fixed:4", "--split-size", 4, write("in", "abcdefgh")]
    millrace.run("--map", NOTHING_LEFT, "-r", 0, *records, "--until", "left", *OUT)
    assert b"".join(parts("out")) == b"abcdefgh"


def test_until_keeps_the_order(millrace):
    job = ["--map", NOTHING_LEFT, "--sort-by", "1n", write("in", "10\n9\n2\n"), "--until", "left"]
    assert millrace.run(*job).stdout == b"2\n9\n10\n"


def test_the_last_round_of_until_is_published_as_it_is(millrace):
    job = ["--map", COUNT_DOWN, write("in", "a\t3\n"), "--until", "left"]
    result = millrace.run(*job, *OUT, "--compress", "gz")
    assert gzip.decompress(joined(published())) == b"a\t0\n"
    assert "publish" not in result.stderr
    assert tasks_run(status(millrace), "map") == [1, 1, 1]


def test_ten_times_the_rounds_write_about_ten_times_the_bytes(millrace):
    def bytes_written(count):
        # A process's totals include those of the children that it has waited for.
        counting = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh"]
        job = ["grep", "-p", "pattern=1", write("in", "1\n"), "--repeat", count]
        result = millrace.run(*job, "-o", f"out-{count}", "--no-sync", "-q", under=counting)
        return int(re.search(rb"wchar: (\d+)", result.stdout)[1])

    assert bytes_written(500) < 14 * bytes_written(50)


# Named outputs


def test_an_earlier_step_has_named_outputs(millrace):
    sift = """awk '$2 > 0; $2 < 0 { print >>ENVIRON["MILLRACE_OUTPUT_rejects"] }'"""
    write("in", "a\t1\nb\t-5\n")
    millrace.run("--map", sift, "--named-output", "rejects", "in", "--then", "sum", *OUT)
    assert (joined(published()), joined(published(), "rejects")) == (b"a\t1\n", b"b\t-5\n")


@pytest.mark.parametrize("rest", [[], ["--then", "sort"]], ids=["last step", "earlier step"])
def test_each_stage_of_an_app_has_named_outputs(millrace, rest):
    millrace.run(CHAIN_JOBS / "sieve.c", write("in", "#one\n!two\nthree\n"), *rest, *OUT)
    outputs = [joined(published(), name) for name in ["comments", "alarms", ""]]
    assert outputs == [b"#one\n", b"!two\n", b"three\n"]


@pytest.mark.parametrize("rounds", [["--repeat", 12], ["--until", "left"]], ids=["repeat", "until"])
@pytest.mark.parametrize("reducers", [0, 2])
@pytest.mark.parametrize("rest", [[], ["--then", "sum"]], ids=["last step", "earlier step"])
def test_a_named_output_has_the_lines_of_every_round_in_order(millrace, rounds, reducers, rest):
    step = [*copying_to("seen", COUNT_DOWN), write("in", "a\t12\n"), "-r", reducers, *rounds]
    millrace.run(*step, *rest, *OUT)
    assert joined(published(), "seen") == b"".join(b"a\t%d\n" % n for n in range(12, 0, -1))
    assert joined(published()) == b"a\t0\n"


def test_the_named_output_of_an_earlier_step_is_compressed(millrace):
    millrace.run(*copying_to("copy"), "old", "--then", "wc", *OUT, "--compress", "gz")
    assert all(name.endswith(".gz") for name in published() if name != "_SUCCESS")
    assert gzip.decompress(joined(published(), "copy")) == Path("old").read_bytes()


def test_named_outputs_are_published_only_with_the_result(millrace):
    args = [*copying_to("copy", noted("one")), "old", "--then", "--map", noted("two"), *OUT]
    job = start_held(millrace, "two", *args)
    assert not published()
    job.kill()
    let_go("two")
    millrace.run(*args, "--resume")
    assert notes() == ["one", "two", "two"]
    assert joined(published(), "copy") == Path("old").read_bytes()


def test_a_failure_leaves_the_earlier_named_outputs(millrace):
    args = [*copying_to("copy"), "old", "--then", "--map", noted("two"), *OUT, *ONCE]
    millrace.run(*args)
    earlier = published()
    write("old", "something else\n")
    write("fail-two", "")
    millrace.run(*args, "--overwrite", status=1)
    assert published() == earlier


@pytest.mark.parametrize("how", ["--overwrite", "--resume", "--incremental"])
def test_named_outputs_of_rounds_and_steps_that_are_gone_are_removed(millrace, how):
    first = [*copying_to("seen", COUNT_DOWN), write("in", "a\t9\n"), *OUT, how]
    millrace.run(*first, "--repeat", 4, "--then", *copying_to("last"))
    millrace.run(*first, "--repeat", 2, "--then", "sum")
    assert joined(published(), "seen") == b"a\t9\na\t8\n"
    assert not Path("out/last").exists()


@pytest.mark.parametrize("how", ["--resume", "--incremental"])
def test_a_missing_named_output_of_an_earlier_step_is_made_again(millrace, how):
    args = [*copying_to("copy"), "old", "--then", "wc", *OUT, how]
    millrace.run(*args)
    whole = published()
    shutil.rmtree("out/copy")
    millrace.run(*args)
    assert published() == whole


# Bad records


def two_steps_with_a_bad_record_each():
    return ["sum", write("one", "a\t1\nbad\n"), "--then", "sum", write("two", "worse\n"), *OUT]


def test_the_limit_on_skips_is_for_the_whole_job(millrace):
    result = millrace.run(*two_steps_with_a_bad_record_each(), "--skip-bad-records", 1, status=1)
    assert "two:1" in result.stderr


@pytest.mark.parametrize("limits", [[2], [1, 2], [1, 1, 2], [2, 2]], ids=str)
def test_the_skips_of_all_steps_are_listed_once(millrace, limits):
    args = two_steps_with_a_bad_record_each()
    for limit in limits:
        millrace.run(*args, "--resume", "--skip-bad-records", limit, status=0 if limit == 2 else 1)
    assert [(place, record) for place, _, record in skipped()] == [
        ("one:2", "bad"),
        ("two:1", "worse"),
    ]
    assert parts("out") == [b"a\t1\n"]


# Unpacking and sampling

LINES = numbered_lines(20_000)
LARGE = ["large", "--split-size", "32K", "-j", 2]
FAILS_ONCE = "if mkdir $HERE/failed 2>/dev/null; then exit 3; fi; cat"


def unpacking(command):
    write("large", join_lines(LINES))
    return ["sort", *LARGE, "-r", 1, "--decode", command, *OUT]


def sampling(command):
    write("large", join_lines(LINES))
    return ["--map", command, *LARGE, "--sorted", "-r", 2, *OUT]


@pytest.mark.parametrize("job", [unpacking, sampling])
def test_a_time_limit_covers_the_work_before_the_maps(millrace, job):
    result = millrace.run(*job("sleep 1000"), "--task-timeout", 0.5, *ONCE, status=1)
    assert "--task-timeout" in result.stderr


@pytest.mark.parametrize("job", [unpacking, sampling])
def test_the_work_before_the_maps_is_tried_again(millrace, job):
    millrace.run(*job(FAILS_ONCE))
    assert Path("failed").exists()
    assert b"".join(parts("out")) == join_lines(LINES)


@pytest.mark.parametrize("job", [unpacking, sampling])
def test_the_work_before_the_maps_fails_after_its_attempts(millrace, job):
    result = millrace.run(*job("echo no good >&2; exit 3"), "--attempts", 3, status=1)
    assert "failed after 3 attempts" in result.stderr
    assert "no good" in result.stderr


def test_a_resumed_job_does_not_decode_what_is_still_unpacked(millrace):
    write("large", join_lines(LINES))
    args = ["--map", noted("map"), *LARGE, "--decode", noted("decode"), "-r", 0, *OUT]
    start_held(millrace, "map", *args).kill()
    let_go("map")
    assert "decode" in take_notes()
    millrace.run(*args, "--resume")
    assert set(notes()) == {"map"}
    assert b"".join(parts("out")) == join_lines(LINES)


# Resuming


@pytest.mark.parametrize("how", ["--resume", "--incremental"])
@pytest.mark.parametrize("rest", [[], ["--then", "sort"]], ids=["one step", "two steps"])
def test_a_finished_job_runs_nothing(millrace, rest, how):
    args = [*sampling(noted("map")), "--decode", noted("decode"), *rest, how]
    millrace.run(*args)
    assert set(take_notes()) == {"decode", "map"}
    millrace.run(*args)
    assert not notes()
    assert b"".join(parts("out")) == join_lines(LINES)


def test_a_finished_chain_has_nothing_to_do_whatever_else_its_folder_holds(millrace):
    args = ["--map", noted("one"), "old", "--then", "sort"]
    millrace.run(*args, "-o", "out")
    write("out/NOTES", "hello\n")
    millrace.run(*args, "-o", "out/", "--resume")
    assert notes() == ["one"]


def test_overwrite_gives_up_the_work_of_steps_that_it_never_reached(millrace):
    args = ["--map", noted("one"), "old", "--then", "--reduce", noted("two"), *OUT, *ONCE]
    millrace.run(*args)
    write("fail-one", "")
    millrace.run(*args, "--overwrite", status=1)
    os.remove("fail-one")
    millrace.run(*args, "--resume")
    assert notes().count("two") == 2


def test_a_step_is_known_by_the_inputs_that_it_read(millrace):
    write("in", "a\t1\n")
    write("extra/1", "x\t1\n")
    args = ["--map", noted("one"), "in", "--then", "sum", "extra", *OUT, "--incremental"]
    job = start_held(millrace, "one", *args)
    write("extra/2", "gone\t1\n")
    let_go("one")
    job.wait()
    os.remove("extra/2")
    millrace.run(*args)
    assert sorted_lines("out") == [b"a\t1", b"x\t1"]


def two_branches():
    left = ["--map", noted("left"), write("a", "k\t1\n")]
    right = ["--and", "--map", noted("right"), write("b", "k\t2\n")]
    return [*left, *right, "--then", "--map", noted("last"), "--then", "join", "step:1", "step:3"]


def test_a_step_is_kept_until_its_last_reader_has_finished(millrace):
    args = [*two_branches(), *OUT]
    start_held(millrace, "last", *args).kill()
    let_go("last")
    take_notes()
    millrace.run(*args, "--resume")
    assert notes() == ["last"]
    assert parts("out") == [b"k\t1\t2\n"]


def test_a_change_to_one_branch_leaves_the_other(millrace):
    args = [*two_branches(), *OUT, "--incremental"]
    millrace.run(*args)
    take_notes()
    write("a", "k\t7\n")
    millrace.run(*args)
    assert notes() == ["left"]
    assert parts("out") == [b"k\t7\t2\n"]


def test_a_finished_branch_is_kept_though_its_first_step_was_freed(millrace):
    left = ["--map", noted("left"), write("a", "k\t1\n")]
    right = ["--and", "--map", noted("one"), write("b", "k\t2\n"), "--then", "--map", noted("two")]
    args = [*left, *right, "--and", "--map", noted("last"), "step:1", "step:3", *OUT, *ONCE]
    write("fail-last", "")
    millrace.run(*args, status=1)
    os.remove("fail-last")
    take_notes()
    write("a", "k\t7\n")
    millrace.run(*args, "--resume")
    assert set(notes()) == {"left", "last"}
    assert parts("out") == [b"k\t7\nk\t2\n"]


def test_a_step_is_known_by_which_mapper_reads_each_input(millrace):
    first = ["--map", "cat", "-r", 0, write("a", "a\n"), *OUT, "--resume"]
    upper, lower = ["--map", "sed s/^/A/"], ["--map", "sed s/^/B/"]
    one, two = write("one", "1\n"), write("two", "2\n")
    millrace.run(*first, "--then", "-r", 0, *upper, one, *lower, two)
    millrace.run(*first, "--and", "-r", 0, *upper, "step:1", *lower, one, two)
    assert joined(published()) == b"Aa\nB1\nB2\n"


def test_an_incremental_until_maps_only_what_changed_in_each_round(millrace):
    for number in range(4):
        write(f"in/{number}", f"k{number}\t3\n")
    args = ["--map", COUNT_DOWN, "in", "-r", 0, "--split-size", 5, "--until", "left", *OUT]
    millrace.run(*args, "--incremental")
    write("in/1", "kx\t3\n")
    millrace.run(*args, "--incremental")
    assert tasks_run(status(millrace), "map") == [1, 1, 1]


def test_an_incremental_job_keeps_no_decoded_copy(millrace):
    millrace.run(*unpacking("cat"), "--incremental")
    assert not list(Path("out/.millrace/shuffle").glob("unpack-*"))


@pytest.mark.parametrize("split_size", [4, "1M"])
def test_an_app_knows_all_parts_of_a_step_by_one_name(millrace, split_size):
    first = ["grep", "-p", "pattern=e", "old", "--split-size", split_size]
    assert set(re.findall(rb"step\S*", millrace.run(*first, "--then", "index").stdout)) == {
        b"step:1"
    }


def test_the_lock_lasts_the_whole_job(millrace, fault, gate):
    """The job waits before each file that it creates, while a second one tries for its folder."""
    held = fault("create", gate, for_good=True)
    args = ["--map", noted("one"), write("in", "a\t1\n"), "--then", "sum", "--repeat", 2]
    job = millrace.start(*args, *OUT, "-j", 1, "--no-backups", under=held.under)
    success, passed = Path("out/_SUCCESS"), 0
    while wait_until(job, lambda n=passed: held.count > n or success.exists()):
        if success.exists():
            break
        if notes():
            assert "is in use" in millrace.run("uniq", "in", *OUT, "--overwrite", status=1).message
        gate.let_one_through()
        passed += 1
    gate.open()
    job.wait()
    assert parts("out") == [b"a\t1\n"]


# Scratch space

SHAPES = pytest.mark.parametrize("rest", [[], ["--then", "sum"]], ids=["one step", "two steps"])


def job_with_scratch(rest):
    write("in/1", "a\t1\n")
    first = ["--map", noted("map"), "--reduce", noted("reduce"), "in", "--split-size", 4]
    return [*first, *rest, "--scratch", "scratch", "--no-sync", *ONCE]


@SHAPES
@pytest.mark.parametrize("left_by", ["--incremental", "a failure"])
@pytest.mark.parametrize("freed_by", ["clean", "--resume", "--overwrite"])
def test_scratch_space_is_freed_after_the_folder_has_moved(millrace, rest, left_by, freed_by):
    args = job_with_scratch(rest)
    if left_by == "--incremental":
        millrace.run(*args, "-o", "out", "--incremental")
    else:
        write("fail-reduce", "")
        millrace.run(*args, "-o", "out", status=1)
        os.remove("fail-reduce")
    assert files_under("scratch")
    os.rename("out", "moved")
    if freed_by == "clean":
        millrace.run("moved", verb="clean")
    else:
        millrace.run(*args, "-o", "moved", freed_by)
        assert parts("moved") == [b"a\t1\n"]
    assert not os.listdir("scratch")


@SHAPES
def test_a_plain_resume_frees_what_incremental_kept(millrace, rest):
    args = [*job_with_scratch(rest), "-o", "out"]
    millrace.run(*args, "--incremental")
    assert files_under("scratch")
    take_notes()
    millrace.run(*args, "--resume")
    assert not notes()
    assert not os.listdir("scratch")
    assert status(millrace)["kept_bytes"] == 0


@SHAPES
@pytest.mark.parametrize("action", ["clean", "--resume", "--incremental", "--overwrite"])
def test_a_copy_of_the_folder_leaves_the_originals_scratch_space(millrace, rest, action):
    args = job_with_scratch(rest)
    millrace.run(*args, "-o", "out", "--incremental")
    kept = files_under("scratch")
    shutil.copytree("out", "copy")
    if action != "clean":
        millrace.run(*args, "-o", "copy", action)
    millrace.run("copy", verb="clean")
    assert files_under("scratch") == kept

    take_notes()
    write("in/2", "a\t2\n")
    millrace.run(*args, "-o", "out", "--incremental")
    assert notes() == ["map", "reduce"]


# Other workers

BRANCHES = [
    *["wc", "old", "-r", 2, "--and", "wc", "new", "-r", 3],
    *["--then", *copying_to("seen", COUNT_DOWN), "--repeat", 2],
    *["--then", "join", "step:1", "step:3"],
]


def check_branches():
    assert sorted_lines("out") == [b"race\t1\t0", b"the\t2\t0"]
    seen = joined(published(), "seen").splitlines()
    assert sorted(seen[:3]) == [b"race\t2", b"the\t1", b"wheel\t1"]
    assert sorted(seen[3:]) == [b"race\t1", b"the\t0", b"wheel\t0"]


@pytest.mark.parametrize("kind", [Cluster, TcpCluster])
def test_a_separate_worker_serves_branches_and_named_outputs(millrace, kind):
    cluster = kind(millrace)
    job = cluster.coordinator(*BRANCHES)
    cluster.worker(slots=2).wait()
    job.wait()
    check_branches()


@pytest.mark.parametrize("shuffle", ["network", "shared"])
def test_launched_workers_serve_branches_and_named_outputs(millrace, shuffle):
    template = "sh -c 'echo launch >>notes; exec \"$@\"' - {worker}"
    launch = ["--launch", template, "--hosts", 2, "--listen", "127.0.0.1:0", "-j", 1]
    millrace.run(*BRANCHES, *launch, "--shuffle", shuffle, *OUT)
    check_branches()
    assert notes() == ["launch"] * 2
