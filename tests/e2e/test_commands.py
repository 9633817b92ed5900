"""Jobs whose map, combine and reduce are commands: what those are given, and what comes of it."""

import os
import re
import select
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.build import SANITIZED
from support.files import join_lines, numbered_lines, parts, sorted_lines, write

from bench.processes import pss

WORDS = """awk '{ for (i = 1; i <= NF; i++) print $i "\\t" 1 }'"""
ADD = """awk -F'\\t' '$1 != key { if (NR > 1) print key "\\t" n; key = $1; n = 0 }
                      { n += $2 } END { print key "\\t" n }'"""
ODD_LINES = [b"a", b"a\t", b"\tb", b"", b"x\0y\t\xff\0", b"\xff\t\t", b"c\rd\te"]


def write_text(rng, files=3, lines=200):
    """Returns the word count of what it writes to the folder `in`."""
    words = [[f"w{rng.randrange(50)}" for _ in range(5 * lines)] for _ in range(files)]
    for number, text in enumerate(words):
        write(f"in/{number}", "".join(w + " \n"[i % 5 == 4] for i, w in enumerate(text)))
    counts = Counter(word for text in words for word in text)
    return "".join(f"{word}\t{counts[word]}\n" for word in sorted(counts)).encode()


@pytest.mark.parametrize(
    "rest",
    [["--reduce", ADD], ["--combine", ADD, "--reduce", ADD], ["--fold", "sum"]],
    ids=["reduce", "combine", "fold"],
)
def test_a_word_count(millrace, rng, rest):
    expected = write_text(rng)
    assert millrace.run("--map", WORDS, *rest, "in", "--split-size", "2K").stdout == expected


def test_a_python_mapper_needs_only_a_fold(millrace):
    write("m.py", "import sys\nfor line in sys.stdin: print(len(line), 0.5, sep='\\t')\n")
    write("in", "a\nbb\nc\n")
    result = millrace.run("--map", f"{sys.executable} m.py", "--fold", "sum", "in")
    assert result.stdout == b"2\t1.0\n3\t0.5\n"


@pytest.mark.parametrize(
    ("options", "output"),
    [
        (["--map", "cat"], "a\t3\na\t1\nb\t2\n"),
        (["--map", "cat", "-r", 0], "b\t2\na\t3\na\t1\n"),
        (["--reduce", "cut -f2"], "3\n1\n2\n"),
        (["--fold", "sum"], "a\t4\nb\t2\n"),
        (["--fold", "count"], "a\t2\nb\t1\n"),
        (["--fold", "min"], "a\t1\nb\t2\n"),
        (["--fold", "max"], "a\t3\nb\t2\n"),
        (["--fold", "sum", "--reduce", "tac"], "b\t2\na\t4\n"),
        (["--map", "sed 's/\t.*/&&&/'", "--fold", "sum,count,max"], "a\t4\t2\t3\nb\t2\t1\t2\n"),
    ],
    ids=str,
)
def test_any_stage_may_be_left_out_or_be_a_fold(millrace, options, output):
    assert millrace.run(*options, write("in", "b\t2\na\t3\na\t1\n")).stdout.decode() == output


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fold", "mean"], "not sum, count, min or max"),
        (["--fold", "sum", "--combine", "cat"], "takes no --combine"),
        (["--reduce", "cat", "-r", 0], "map-only"),
        (["--map", "cat", "wc"], "either the app wc or --map"),
        (["--map", "cat", "--ok-status", 256], "--ok-status"),
        (["--map", ""], "needs a value"),
    ],
    ids=str,
)
def test_wrong_usage(millrace, options, words):
    assert words in millrace.run(*options, write("in", "a\n"), status=2).message


@pytest.mark.parametrize(
    "stages",
    [["--map"], ["--reduce"], ["--map", "--reduce"], ["--map", "--combine", "--reduce"]],
    ids=str,
)
def test_bytes_pass_unaltered(millrace, stages):
    write("in", b"\n".join(ODD_LINES))
    result = millrace.run(*[word for stage in stages for word in (stage, "cat")], "in")
    assert result.stdout == join_lines(sorted(ODD_LINES, key=lambda line: line.split(b"\t")[0]))


@pytest.mark.parametrize("options", [[], ["-r", 0], ["--reduce", "printf %s $(cat)"]], ids=str)
def test_a_last_line_without_a_newline_is_a_line(millrace, options):
    write("in", "a\n")
    assert millrace.run("--map", "printf 'z\\r'", *options, "in").stdout == b"z\r\n"


@pytest.mark.parametrize(("format", "size"), [("lines", b"2\n"), ("raw", b"6\n")])
def test_a_mapper_gets_no_byte_order_mark_or_cr_unless_raw(millrace, format, size):
    write("in", b"\xef\xbb\xbfa\r\n")
    assert millrace.run("--map", "wc -c", "--format", format, "in").stdout == size


def test_a_line_may_be_far_larger_than_any_pipe(millrace):
    lines = [b"a", b"k" * 3_000_000 + b"\t" + b"v" * 3_000_000, b"z"]
    write("in", join_lines(lines))
    result = millrace.run("--map", "cat", "--combine", "cat", "--reduce", "cat", "in", "-r", 1)
    agrees = result.stdout == join_lines(lines)  # Too large for pytest to explain.
    assert agrees


def test_commands_run_in_bash_in_the_launch_folder_with_the_environment(millrace, workdir):
    command = '[[ -o pipefail ]] && echo "$PWD $MINE"'
    result = millrace.run("--map", command, write("data/in", "a\n"), env={"MINE": "mine"})
    assert result.stdout.decode() == f"{workdir} mine\n"


def test_the_variables(millrace):
    write("in/a b", "x\n")
    write("in/c", "x\n")
    facts = "$MILLRACE_PHASE $MILLRACE_TASK $MILLRACE_ATTEMPT $MILLRACE_PARAM_min_size"
    show = f'echo "{facts} ${{MILLRACE_INPUT-unset}},$1"'
    options = ["-p", "min-size=a=1", "--split-size", 2, "-r", 1, "in"]
    commands = ["--map", show, "--combine", f"cat; {show} >>combined", "--reduce", f"cat; {show}"]
    result = millrace.run(*commands, *options, env={"MILLRACE_INPUT": "an outer job's"})
    assert result.stdout.decode().splitlines() == [
        "map 0 1 a=1 in/a b,in/a b",
        "map 1 1 a=1 in/c,in/c",
        "reduce 0 1 a=1 unset,",
    ]
    assert "combine 1 1 a=1 unset," in Path("combined").read_text()


@pytest.mark.parametrize(
    ("options", "starts", "is_advised"),
    [
        ([], 101, True),
        (["--pack-files"], 1, False),
        (["--pack-files", "--header", "--mapper-titles", "no"], 101, False),
        (["--pack-files", "--format", "files"], 101, False),
        (["--format", "paths"], 101, False),
    ],
    ids=str,
)
def test_a_mapper_starts_once_a_file_unless_files_are_packed(millrace, options, starts, is_advised):
    for number in range(101):
        write(f"in/{number}", "one\ntwo")
    result = millrace.run("--map", "echo 1", "-r", 0, "in", "--split-size", "1G", *options)
    assert len(result.stdout.split()) == starts
    assert ("give --pack-files" in result.stderr) == is_advised


def test_packed_files_have_no_path_and_packing_is_part_of_the_code(millrace):
    files = [write("a", "1\n"), write("b", "2")]
    job = ["--map", 'echo "${MILLRACE_INPUT-}:${1-}:$(wc -l)"', *files, "-o", "out", "--resume"]
    millrace.run(*job, "--pack-files")
    assert Path("out/part-00000").read_text() == "::2\n"
    millrace.run(*job)
    assert Path("out/part-00000").read_text() == "a:a:1\nb:b:1\n"


@pytest.mark.parametrize("packing", [[], ["--pack-files"]], ids=str)
@pytest.mark.parametrize("attempts", [1, 2])
def test_a_failure_names_its_file_and_no_healthy_one(millrace, packing, attempts):
    for number in range(10, 20):
        write(f"in/order-{number}", "bad\n" if number == 17 else "good\n")
    options = ["in", "--attempts", attempts, *packing]
    said = millrace.run("--map", "! grep bad", *options, status=1).stderr
    assert set(re.findall(r"order-\d+", said)) == {"order-17"}
    said = millrace.run("--map", "cat", "--combine", "false", *options, status=1).stderr
    assert "(of 10 files)" in said


@pytest.mark.parametrize("document", ["[1]\n", "[\n1]\n"])
def test_a_mapper_that_fails_for_being_packed_names_no_file(millrace, document):
    files = [write(f"order-{number}", document) for number in range(3)]
    mapper = "python3 -Sc 'import json, sys; json.loads(sys.stdin.read() or \"0\")'"
    said = millrace.run("--map", mapper, *files, "--pack-files", "--attempts", 1, status=1).message
    assert "leave out --pack-files" in said
    assert "order-" not in said


def test_a_script_can_open_an_earlier_steps_part_as_text(millrace):
    mapper = "sh " + write("script.sh", 'cat - "$MILLRACE_INPUT"')
    result = millrace.run("wc", write("in", "a b a\n"), "--then", "--map", mapper, "-r", 0)
    assert result.stdout == b"a\t2\nb\t1\n" * 2


@pytest.mark.parametrize(
    ("options", "output"),
    [(["--reduce", "echo reduced"], b""), (["--format", "files"], b"mapped\n")],
    ids=str,
)
def test_a_command_with_no_input_does_not_run_except_on_a_whole_file(millrace, options, output):
    assert millrace.run("--map", "echo mapped", *options, write("in", "")).stdout == output


def test_counters_add_up_over_accepted_attempts_only(millrace):
    write("in", "a\nb\n")
    reports = ["counter:rows,seen,3", "counter:rows,seen,-1", "counter:bad", "status:busy"]
    report = "printf 'reporter:%s\\n' >&2 " + " ".join(reports)
    mapper = f"cat; {report}; ((MILLRACE_ATTEMPT > 1))"
    reducer = "cat; printf reporter:counter:keys,all,7 >&2"
    result = millrace.run("--map", mapper, "--reduce", reducer, "in", "--split-size", 2, "-r", 1)
    assert re.findall(r"^  (.*=.*)$", result.message, re.MULTILINE) == ["keys all=7", "rows seen=4"]


def test_each_attempts_standard_error_is_kept(millrace):
    mapper = 'echo "try $MILLRACE_ATTEMPT" >&2; ((MILLRACE_ATTEMPT > 1))'
    result = millrace.run("--map", mapper, write("in", "a\n"), "-o", "out")
    assert "kept in out/.millrace/logs" in result.message
    logs = Path("out/.millrace/logs").glob("map-00000-*.log")
    assert sorted(log.read_text() for log in logs) == ["try 1\n", "try 2\n"]


def test_without_a_folder_some_standard_error_is_shown(millrace):
    write("in", "a\nb\nc\n")
    result = millrace.run("--map", "echo careful >&2", "in", "--split-size", 2)
    assert result.stderr.count("| careful") == 1


def test_the_result_is_the_same_bytes_however_the_job_is_run(millrace, rng):
    lines = [b"k%d\t%d" % (rng.randrange(40), number) for number in range(3000)]
    write("in", join_lines(lines))
    job = ["--map", "sed p", "--combine", "uniq", "--reduce", "uniq", "in", "-r", 3, "--overwrite"]
    millrace.run(*job, "-o", "first")
    for part in parts("first"):
        keys = {line.split(b"\t")[0] for line in part.splitlines()}
        own = [line for line in lines if line.split(b"\t")[0] in keys]
        assert part == join_lines(sorted(own, key=lambda line: line.split(b"\t")[0]))
    assert sorted_lines("first") == sorted(lines)
    for options in [
        ["-j", 1],
        ["-j", 5, "--split-size", "1K"],
        ["--memory", "32M", "--split-size", "7K"],
        ["--sequential", "--split-size", "5K"],
    ]:
        millrace.run(*job, "-o", "again", "--no-sync", *options)
        assert parts("again") == parts("first"), options


def test_sorted_parts_follow_the_mappers_keys(millrace):
    lines = numbered_lines(5000)
    write("in", join_lines(lines))
    millrace.run("--map", "rev", "in", "--sorted", "-r", 3, "-o", "out")
    assert all(parts("out"))
    assert b"".join(parts("out")) == join_lines(sorted(line[::-1] for line in lines))


def own_memory(job):
    """The summed PSS of millrace's processes, less the commands'."""
    total = 0
    for pid in [job.pid, *job.descendants()]:
        try:
            if Path(f"/proc/{pid}/comm").read_text().startswith("millrace"):
                total += pss(pid)
        except (FileNotFoundError, ProcessLookupError):
            continue
    return total


def peak_memory(job, pause):
    """Samples that until the job ends."""
    ended, peak = os.pidfd_open(job.pid), 0
    while not select.select([ended], [], [], pause)[0]:
        peak = max(peak, own_memory(job))
    os.close(ended)
    return peak


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
@pytest.mark.parametrize("combine", [[], ["--combine", "cat"]], ids=str)
def test_memory_holds_however_much_the_commands_print(millrace, combine):
    mapper = "head -c 20M /dev/zero >&2; head -c 60000000 <(yes $(printf %099d 0))"
    commands = ["--map", mapper, *combine, "--reduce", "wc -c"]
    job = millrace.start(*commands, write("in", "a\nb\n"), "--split-size", 2, "--memory", "64M")
    assert 2**20 < peak_memory(job, 0.02) <= 64 * 2**20
    assert job.wait().stdout == b"120000000\n"


@pytest.mark.large
@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
def test_memory_holds_however_many_key_ranges_are_sampled(millrace, rng):
    lines = rng.randbytes(48 * 2_000_000).hex("\n", 48).encode() + b"\n"
    options = ["-r", 10_000, "-j", 2, "--memory", "64M", "--no-sync"]
    job = millrace.start("sort", write("in", lines), *options, "-o", "out")
    assert 2**20 < peak_memory(job, 0.002) <= 64 * 2**20
    job.wait()
    assert b"".join(parts("out")).split() == sorted(lines.split())


@pytest.mark.large
@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
def test_memory_holds_however_many_files_are_listed(millrace):
    write("in", b"x" * 400 + b"\n")
    commands = ["--map", "cat", "--reduce", "wc -l", "--pack-files", "-j", 2, "--memory", "64M"]
    job = millrace.start(*commands, "@" + str(write("list", "in\n" * 200_000)), "-o", "out")
    assert 2**20 < peak_memory(job, 0.002) <= 64 * 2**20
    job.wait()
    assert sum(map(int, b"".join(parts("out")).split())) == 200_000


class TestResume:
    """The reducer fails until the file `go` exists, so the maps' output is kept."""

    @pytest.fixture
    def resume(self, millrace):
        write("in", "a\nb\n")
        write("map.sh", "echo >>runs; cat - lib/extra undeclared")
        write("reduce.sh", "test -e go && cat")
        write("lib/extra", "")
        write("undeclared", "")
        mapper = ["--map", "bash map.sh"]
        job = ["--reduce", "bash <(cat reduce.sh)", "--file", "lib", "in"]
        job += ["-o", "out", "--resume", "--attempts", 1]
        millrace.run(*mapper, *job, status=1)
        write("go", "")
        Path("runs").unlink()
        return lambda *more: millrace.run(*([] if "--map" in more else mapper), *job, *more)

    @pytest.mark.parametrize(
        ("path", "text", "maps_again", "output"),
        [
            ("map.sh", "echo >>runs; tr a c", True, b"b\nc\n"),
            ("lib/extra", "c\n", True, b"a\nb\nc\n"),
            ("lib/new", "", True, b"a\nb\n"),
            ("reduce.sh", "tac", False, b"b\na\n"),
            ("lib/__pycache__/x.pyc", "", False, b"a\nb\n"),
            ("undeclared", "c\n", True, b"a\nb\nc\n"),
        ],
    )
    def test_a_changed_file_redoes_what_depends_on_it(self, resume, path, text, maps_again, output):
        write(path, text)
        assert "the text of the commands; lib; map.sh; reduce.sh" in resume().stderr
        assert (Path("runs").exists(), parts("out")) == (maps_again, [output])

    @pytest.mark.parametrize(
        ("options", "maps_again"),
        [(["--map", "bash  map.sh"], True), (["-p", "x=1"], True), (["--ok-status", 9], False)],
        ids=str,
    )
    def test_a_changed_option(self, resume, options, maps_again):
        resume(*options)
        assert Path("runs").exists() == maps_again

    def test_a_finished_job_is_redone_only_once_its_script_changes(self, resume):
        resume()
        assert "every task is done" in resume().stderr
        write("reduce.sh", "tac")
        resume()
        assert parts("out") == [b"b\na\n"]


def test_a_missing_side_file_is_named(millrace):
    result = millrace.run("--map", "cat", "--file", "lib", write("in", "a\n"), status=1)
    assert "--file: cannot read lib" in result.message


def test_a_dangling_link_among_the_side_files_does_no_harm(millrace):
    write("lib/extra", "b\n")
    Path("lib/gone").symlink_to("nowhere")
    result = millrace.run("--map", "cat - lib/extra", "--file", "lib", write("in", "a\n"))
    assert result.stdout == b"a\nb\n"


def test_a_script_is_found_behind_a_folder_of_its_name(millrace, monkeypatch):
    Path("first/mapper").mkdir(parents=True)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/first:{Path.cwd()}/second:{os.environ['PATH']}")
    write("in", "a\n")
    for word in ["old", "newer"]:
        Path(write("second/mapper", f"#!/bin/sh\ncat >/dev/null; echo {word}\n")).chmod(0o755)
        millrace.run("--map", "mapper", "in", "-o", "out", "-r", 1, "--incremental")
        assert parts("out") == [f"{word}\n".encode()]


def test_commands_that_run_at_once_have_different_slots(millrace):
    write("in/a", "a\n")
    write("in/b", "b\n")
    meet = "touch at-$MILLRACE_SLOT; until [ -e at-0 -a -e at-1 ]; do sleep 0.01; done"
    job = ["--map", f"{meet}; echo $MILLRACE_SLOT", "in", "-r", 0, "--split-size", 2]
    assert sorted(millrace.run(*job, "-j", 2, "--no-backups").stdout.split()) == [b"0", b"1"]
