"""Help, wrong usage and the summary."""

import re
from pathlib import Path

import pytest
from support.files import parts, write

OPTIONS = """--slots --reducers --memory --split-size --param --sequential --sorted --overwrite
--no-sync --scratch --attempts"""


def test_help_lists_the_options_and_apps_with_examples(millrace):
    text = millrace.run("--help").stdout.decode()
    apps = ["wc", "index", "grep", "sort", "sum", "uniq"]
    assert {*OPTIONS.split(), *apps} <= set(re.findall(r"[\w-]+", text))
    assert re.search(r"millrace run (wc|grep|sort) ", text)


@pytest.mark.parametrize(
    ("option", "some"),
    [("--format", {"lines", "lines:N", "fasta"}), ("--output-format", {"csv", "parquet"})],
)
def test_help_the_refusal_and_the_shell_name_the_same_formats(millrace, option, some):
    listed = millrace.run("wc", "in", option, "xls", status=2).stderr.split("is not ")[1]
    listed = listed.splitlines()[0]
    names = re.split(", | or ", listed)
    assert some <= set(names)
    assert listed in " ".join(millrace.run("--help").stdout.decode().split())
    offers = millrace.run("run", option, "", verb="shell-complete").stdout.decode().split()
    assert set(offers) - {"nothing"} == {re.sub(":.*", ":", name) for name in names}


def test_help_without_a_command_points_to_run(millrace):
    assert b"millrace run" in millrace.run("--help", verb=None).stdout


@pytest.mark.parametrize(("words", "named"), [([], "run"), (["frobnicate"], "frobnicate")])
def test_a_missing_or_unknown_command_is_wrong_usage(millrace, words, named):
    assert named in millrace.run(*words, verb=None, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "app"),
        ("wc", "input"),
        ("nosuchapp in", "nosuchapp"),
        ("wc in --frobnicate", "--frobnicate"),
        ("wc in --memory", "--memory"),
        ("wc in --memory 64Q", "64Q"),
        ("wc in --memory 1.2.3G", "1.2.3G"),
        ("wc in --memory -1G", "--memory"),
        ("wc in --memory 99999999999999999999G", "--memory"),
        ("wc in --memory 31M", "32"),
        ("wc in --split-size 0", "--split-size"),
        ("wc in --split-size big", "--split-size"),
        ("wc in -j 0", "-j|--slots"),
        ("wc in -j 2x", "-j|--slots"),
        ("wc in -r -1", "-r"),
        ("wc in -r 100001", "-r"),
        ("wc in --attempts 0", "--attempts"),
        ("wc in --sorted -r 0", "--sorted"),
        ("grep in -p novalue", "novalue"),
        ("grep in", "pattern"),
        ("grep in -p pattern=(", "pattern|parenthesis"),
        ("grep in -p pattern=a -p colour=red", "colour"),
    ],
)
def test_wrong_usage_is_named_and_leaves_nothing(millrace, arguments, named):
    write("in", "a\n")
    result = millrace.run(*arguments.split(), status=2)
    assert re.search(named, result.message, re.IGNORECASE)
    assert result.stdout == b""
    assert millrace.temp_files() == []


def test_refused_parameters_make_no_output_folder(millrace):
    millrace.run("grep", write("in", "a\n"), "-o", "out", status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "grep in -j 1 -p pattern=a",
        "grep --slots 1 --param pattern=a in",
        "grep in --slots=1 --param=pattern=a",
    ],
)
def test_options_have_long_forms_and_go_before_or_after_the_inputs(millrace, arguments):
    write("in", "a\nb\n")
    assert millrace.run(*arguments.split()).stdout == b"a\n"


@pytest.mark.parametrize(("size", "mib"), [("64M", 64), ("0.125G", 128), ("100663296", 96)])
def test_sizes_take_a_suffix_a_fraction_or_plain_bytes(millrace, size, mib):
    assert millrace.run("wc", write("in", "a\n"), "--memory", size).memory == mib * 2**20


def test_reducers_are_ignored_with_a_note_for_a_map_only_app(millrace):
    result = millrace.run("grep", write("in", "b\na\n"), "-p", "pattern=.", "-r", "3")
    assert result.stdout == b"b\na\n"
    assert re.search(r"-r\b|--reducers", result.stderr)


def test_the_summary_gives_records_bytes_tasks_and_time(millrace):
    result = millrace.run("uniq", write("in", "a\nb\na\n"), "-o", "out", "--reducers", "3")
    assert re.search(r"^millrace: uniq: done in [\d.]+ s$", result.stderr, re.MULTILINE)
    assert (result.records("in"), result.size("in")) == (3, 6)
    assert (result.records("out"), result.size("out")) == (2, 8)
    assert result.ran("reduce") == len(parts("out")) == 3
    assert result.stdout == b""
