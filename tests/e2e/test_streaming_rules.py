"""Hadoop Streaming's rules that no recorded case reaches."""

import os
import shlex
import tarfile

import pytest
from support.files import join_lines, numbered_lines, parts, visible, write

LIB = "org.apache.hadoop.mapred.lib"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"


@pytest.fixture
def stream(millrace):
    def run(args):
        millrace.run("--no-sync", *shlex.split(args), "-output", "out", verb="streaming")
        return parts("out") if len(visible("out")) > 1 else []

    return run


@pytest.mark.parametrize(
    ("files", "args", "expected"),
    [
        pytest.param(
            {"in": "\ufeffa\nb\n", "in2": "ab\nc\n"},
            "-input in in2 -reducer NONE",
            [b"0\ta\n5\tb\n", b"0\tab\n3\tc\n"],
            id="a byte order mark belongs to the first line's offset",
        ),
        pytest.param(
            {"in/a": "", "in/b": "x\ny\n"},
            f"-input in -inputformat {LIB}.NLineInputFormat -mapper cat -reducer NONE",
            [b"0\tx\n", b"2\ty\n"],
            id="an empty file makes no task of lines",
        ),
        pytest.param(
            {"in/_SUCCESS": ""}, "-input in -mapper cat -reducer NONE", [], id="no task, no part"
        ),
        pytest.param(
            {"café": "x\n"}, "-input caf? -mapper cat", [b"x\t\n"], id="a glob takes characters"
        ),
        pytest.param(
            {"in": join_lines(numbered_lines(400000))},
            "-j 2 -input in -mapper 'wc -l' -reducer NONE",
            [b"400000\t\n"],
            id="a file of a few megabytes is one task",
        ),
        pytest.param(
            {"in": "x\n", "map": "echo bare\n"},
            "-files map -input in -mapper map",
            [b"bare\t\n"],
            id="sh runs a script with no #! line",
        ),
        pytest.param(
            {"in": "x\n", "bin/map.sh": "echo found\n"},
            "-input in -mapper 'sh bin/map.sh'",
            [b"found\t\n"],
            id="a file that a command names is shipped",
        ),
        pytest.param(
            {"in": "x\n"},
            "-D my.café-name=a=b -input in -mapper 'printenv my_caf__name'",
            [b"a=b\t\n"],
            id="one underscore for each character of a property",
        ),
        pytest.param(
            {"in": "LongValueSum:a,1\nLongValueSum:a,2\n"},
            "-D key.value.separator.in.input.line=, -inputformat KeyValueTextInputFormat "
            "-input in -reducer aggregate",
            [b"a\t3\n"],
            id="aggregate with no mapper follows the input format",
        ),
        pytest.param(
            {"in": "a\nb\nc\nd\n"},
            "-input in -mapper cat -combiner 'head -n 1' -numReduceTasks 2",
            [b"a\t\n", b"b\t\n"],
            id="a combiner reads one partition",
        ),
        pytest.param(
            {"in": "a\nb\n"},
            "-input in -mapper cat -combiner 'tr ab ba' -numReduceTasks 2",
            [b"b\t\n", b"a\t\n"],
            id="a combiner's keys stay in its partition",
        ),
        pytest.param(
            {"in": "9\n10\n2\n100\n"},
            f"{COMPARATOR} -D mapreduce.partition.keycomparator.options=-nr "
            "-input in -mapper cat -combiner 'head -n 2'",
            [b"100\t\n10\t\n"],
            id="a combiner reads in the comparator's order",
        ),
    ],
)
def test_a_job_follows_hadoops_rule(stream, files, args, expected):
    for name, data in files.items():
        write(name, data)
    assert stream(args) == expected


def test_a_combiner_may_run_many_times_in_one_task(stream):
    write("in", b"a\t1\nb\t1\n" * 400000)
    write("sum.awk", '{ n[$1] += $2 } END { for (k in n) print k "\\t" n[k] }')
    commands = "-mapper cat -combiner 'awk -f sum.awk' -reducer 'awk -f sum.awk'"
    found = stream(f"--memory 32M -input in {commands} -numReduceTasks 2")
    assert found == [b"a\t400000\n", b"b\t400000\n"]


def test_each_task_has_a_working_folder_of_its_own(stream):
    write("in/a", "a\n")
    write("in/b", "b\n")
    write("side", "")
    mapper = "sh -c 'ls -A; cat > scratch'"
    assert stream(f'-j 1 -files side -input in -mapper "{mapper}"') == [b"side\t\n" * 2]
    assert not os.path.exists("scratch")


def test_a_script_in_an_archive_imports_its_neighbour(stream):
    write("in", "x\n")
    write("code/map.py", "#!/usr/bin/env python3\nimport word\nprint(word.WORD)\n")
    write("code/word.py", "WORD = 'hello'\n")
    with tarfile.open("code.tgz", "w:gz") as archive:
        archive.add("code", ".")
    assert stream("-archives code.tgz#job -input in -mapper job/map.py") == [b"hello\t\n"]


def test_key_ranges_order_as_a_model_of_them_does(stream, rng):
    numbers = ["-10", "-2.5", "-.25", "0", ".5", "007.50", "9", "10", "1" + "0" * 130]
    words = ["a", "a\x01", "a\x01b", "ab", "b", "é"]
    rows = [(rng.choice(words), rng.choice(numbers)) for _ in range(300)]
    write("in", "".join(f"{word}\t{number}\n" for word, number in rows))
    rows.sort(key=lambda row: float(row[1]))
    rows.sort(key=lambda row: row[0].encode(), reverse=True)
    found = stream(
        f"{COMPARATOR} -D 'mapreduce.partition.keycomparator.options=-k1,1r -k2n' "
        "-D stream.num.map.output.key.fields=2 -input in -mapper cat"
    )
    assert found == ["".join(f"{word}\t{number}\t\n" for word, number in rows).encode()]


@pytest.mark.parametrize(
    ("function", "values", "result"),
    [
        ("LongValueSum", ["9223372036854775807", "+1"], "-9223372036854775808"),
        ("DoubleValueSum", ["0.1", "0.2"], "0.30000000000000004"),
        ("DoubleValueSum", ["9999999", " 1d"], "1.0E7"),
        ("DoubleValueSum", ["0.001"], "0.001"),
        ("DoubleValueSum", ["1", "-Infinity"], "-Infinity"),
        ("StringValueMax", ["\uff21", "\U0001f600"], "\uff21"),
    ],
)
def test_aggregate_reckons_as_java_does(stream, function, values, result):
    write("in", "".join(f"{function}:k\t{value}\n" for value in values))
    assert stream("-input in -mapper cat -reducer aggregate") == [f"k\t{result}\n".encode()]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Sum:k\t1", "Function:name"),
        ("LongValueSum\t1", "Function:name"),
        ("LongValueSum:k\t9223372036854775808", "not a 64-bit integer"),
        ("DoubleValueSum:k\t0x10", "not a number"),
        ("DoubleValueSum:k\tinf", "not a number"),
    ],
)
def test_aggregate_fails_on_what_java_would_not_read(millrace, line, cause):
    write("in", line + "\n")
    args = shlex.split("--attempts 1 -input in -output out -mapper cat -reducer aggregate")
    assert cause in millrace.run(*args, verb="streaming", status=1).message
