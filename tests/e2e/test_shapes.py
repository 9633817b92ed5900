"""A record's shape through steps, parts, standard output and result folders."""

import gzip
from pathlib import Path

import pytest

TITLES = b"id,region,amount\n"
ROWS = b"1,North,10\n2,South,5\n3,North,7\n"
CSV = ["--format", "csv", "--header"]
PASSERS = [["sort"], ["dedup"], ["shuffle"], ["grep", "-p", "pattern=,"], ["--map", "cat", "-r", 0]]


@pytest.fixture(autouse=True)
def sales(workdir):
    Path("s.csv").write_bytes(TITLES + ROWS)


def parts(folder="out"):
    return [path.read_bytes() for path in sorted(Path(folder).glob("part-*"))]


@pytest.mark.parametrize("step", PASSERS, ids=lambda step: step[0])
@pytest.mark.parametrize("how", [[], ["--sequential"], ["--compress", "gz"]], ids=str)
def test_titles_are_printed_once(millrace, step, how):
    printed = millrace.run(*step, "s.csv", *CSV, "--split-size", 12, *how).stdout
    lines = (gzip.decompress(printed) if "gz" in how else printed).splitlines(keepends=True)
    assert (lines[0], b"".join(sorted(lines[1:]))) == (TITLES, ROWS)


@pytest.mark.parametrize("step", [["sort"], ["dedup"], ["--map", "cat"]], ids=str)
def test_titles_head_every_part_and_come_back_out(millrace, step):
    millrace.run(*step, "s.csv", *CSV, "-r", 5, "-o", "out")
    assert len(parts()) == 5 and all(part.startswith(TITLES) for part in parts())
    assert millrace.run("sort", "out").stdout == TITLES + ROWS
    assert millrace.run("sort", "out/part-*", *CSV).stdout == TITLES + ROWS


@pytest.mark.parametrize("first", [[], CSV], ids=str)
@pytest.mark.parametrize("later", [[], CSV], ids=str)
def test_titles_pass_through_steps_stages_and_rounds(millrace, first, later):
    chain = ["grep", "s.csv", *first, "-p", "pattern=North", "--then", "dedup", *later, "-r", 3]
    chain += ["--then", "shuffle", *later, "--repeat", 2]
    totals = ["--then", "sum", *later, "-p", "key=region", "-p", "value=amount"]
    assert millrace.run(*chain, *totals).stdout == b"North\t17\n"


def test_options_of_a_later_step_take_no_record_for_titles(millrace):
    Path("a").write_text("b a c\n")
    counts = b"a\t1\nb\t1\nc\t1\n"
    assert millrace.run("wc", "a", "-r", 2, "--then", "sort", "--header").stdout == counts
    millrace.run("wc", "a", "-r", 2, "-o", "out")
    assert millrace.run("sort", "out", "--header").stdout == counts


def test_a_pair_keeps_the_tabs_in_its_key(millrace):
    Path("a").write_text("a\t9\nb\na\t9\n")
    assert millrace.run("uniq", "a", "--then", "sum").stdout == b"a\t9\t2\nb\t1\n"
    assert millrace.run("uniq", "a", "--then", "top", "-p", "n=1").stdout == b"a\t9\t2\n"


def test_a_result_is_read_as_its_main_parts(millrace):
    mapper = 'tee "$MILLRACE_OUTPUT_copy"'
    millrace.run("--map", mapper, "--named-output", "copy", "s.csv", "-r", 0, "-o", "out")
    Path("out/notes.txt").write_text("mine\n")
    for folder in ["out", "out/", "ou?", "out/copy"]:
        assert millrace.run("--map", "cat", "-r", 0, folder).stdout == TITLES + ROWS


def test_a_new_result_does_not_keep_the_old_shape(millrace):
    millrace.run("sort", "s.csv", *CSV, "-o", "out")
    millrace.run("--map", "echo a; echo b", "s.csv", "-o", "out", "--overwrite")
    assert millrace.run("uniq", "out").stdout == b"a\t1\nb\t1\n"


def test_records_of_several_lines_stay_whole(millrace):
    records = [b"@r%d\nACGT\n+\nII%d\n" % (n, n) for n in range(9)]
    Path("a").write_bytes(b"".join(records))
    first = ["grep", "a", "--format", "lines:4", "-p", "pattern=r"]
    millrace.run(*first, "--then", "shuffle", "--then", "dedup", "-r", 2, "-o", "out")
    assert millrace.run("sort", "out").stdout == b"".join(records)


def test_files_are_aligned_by_title_in_the_first_format(millrace):
    Path("a.csv").write_text('id,note\n"1",x\n')
    Path("b.csv").write_text('note,ID\n"y\nz",2\n')
    Path("c.tsv").write_text("id\tnote\n3\tp,q\n")
    Path("d.jsonl").write_text('{"note": null, "id": 4}\n')
    expected = b'id,note\n"1",x\n2,"y\nz"\n3,"p,q"\n4,\n'
    for app in ["sort", "dedup"]:
        files = ["a.csv", "b.csv", "c.tsv", "d.jsonl"]
        assert millrace.run(app, *files, "-p", "key=id").stdout == expected
    printed = millrace.run("sort", "d.jsonl", "c.tsv", "-p", "key=id").stdout
    assert printed == b'{"id":"3","note":"p,q"}\n{"note": null, "id": 4}\n'


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("b.csv", "id,other\n2,y\n", "same columns"),
        ("b.csv", 'note,id\n"y\tz",2\n', "b.csv:2"),
        ("b.jsonl", '{"id": 2, "other": 3}\n', "other"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(millrace, name, text, cause):
    Path("a.tsv").write_text("id\tnote\n1\tx\n")
    Path(name).write_text(text)
    assert cause in millrace.run("sort", "a.tsv", name, "-p", "key=id", status=1).stderr


def test_a_changed_first_file_realigns_the_others(millrace):
    Path("a.csv").write_text("id,n\n1,10\n")
    Path("b.csv").write_text("id,n\n2,20\n")
    job = ["sort", "a.csv", "b.csv", *CSV, "-p", "key=id", "--split-size", 10, "-o", "out"]
    millrace.run(*job, "--incremental")
    Path("a.csv").write_text("n,id\n10,1\n")
    millrace.run(*job, "--incremental")
    assert millrace.run("--map", "cat", "-r", 0, "out").stdout == b"n,id\n10,1\n20,2\n"


def test_a_mappers_titles_are_no_records(millrace):
    job = ["s.csv", "--header", "--split-size", 12]
    counted = millrace.run("--map", "cut -d, -f2", "--fold", "count", *job)
    assert counted.stdout == b"North\t2\nSouth\t1\n"
    chained = millrace.run("--map", "cut -d, -f2", *job, "--then", "uniq")
    assert chained.stdout == counted.stdout


def test_what_no_task_starts_with_is_no_title(millrace):
    assert millrace.run("--map", "wc -l", "s.csv", "--header").stdout == b"4\n"
    millrace.run("--map", "wc -l", "s.csv", "--header", "-o", "out")
    assert b"".join(parts()) == millrace.run("sort", "out").stdout == b"4\n"


def test_titles_that_only_some_tasks_print_stop_the_job(millrace):
    Path("t.csv").write_bytes(TITLES + b"4,South,1\n")
    job = ["--map", "grep -c North || true", "-r", 0, "s.csv", "t.csv", "--header"]
    assert "--mapper-titles" in millrace.run(*job, status=1).stderr
    assert millrace.run(*job, "--mapper-titles", "no").stdout == b"2\n0\n"
    assert millrace.run(*job, "--mapper-titles", "yes").stdout == b"0\n2\n"


@pytest.mark.parametrize("mapper", ["cat", 'cat "$1"'])
def test_a_command_after_a_titled_step_gets_the_titles(millrace, mapper):
    job = ["sort", "s.csv", *CSV, "-r", 3, "--then", "--map", mapper, "-r", 0]
    assert millrace.run(*job).stdout == TITLES + ROWS


def test_titles_lose_a_mark_and_a_cr_when_the_rows_do(millrace):
    Path("w").write_bytes(b"\xef\xbb\xbfid\r\n1\r\n")
    assert millrace.run("sort", "w", "--header", "--then", "--map", "cat").stdout == b"id\n1\n"


def test_check_and_task_know_the_shape(millrace):
    job = ["dedup", "s.csv", *CSV, "--then", "sort", "-p", "key=amount", "-r", 1]
    millrace.run(*job, "--output-format", "jsonl", verb="check")
    millrace.run("sort", "s.csv", *CSV, "-r", 1, "-o", "out")
    assert millrace.run("out", "reduce", 0, verb="task").stdout == TITLES + ROWS
