"""Hadoop's properties that configure a task, its variables, and -conf."""

import os
from pathlib import Path

import pytest
from support.files import parts, write

JOB = ["-input", "in", "-output", "out"]


@pytest.fixture
def streaming(millrace):
    write("in", "a\n")
    return lambda *args, **options: millrace.run(*JOB, *args, verb="streaming", **options)


def variables():
    lines = b"".join(parts("out")).decode().splitlines()
    return dict(line.removesuffix("\t").split("=", 1) for line in lines if "=" in line)


def conf(name, *properties):
    element = "<property><name>{}</name><value>{}</value><final>{}</final></property>"
    text = "".join(element.format(*each, "false") for each in properties)
    return write(name, f'<?xml version="1.0"?>\n<configuration>{text}</configuration>')


def test_a_task_has_hadoops_variables(streaming):
    streaming("-input", write("more", "b\n"), "-mapper", "cat", "-reducer", "env")
    seen = variables()
    assert seen["mapreduce_task_attempt_id"] == f"attempt{seen['mapreduce_task_id'][4:]}_0"
    assert seen["mapreduce_job_maps"] == "2"


def test_a_tasks_folders_can_be_written(streaming):
    script = ": >$mapreduce_job_local_dir/x && echo kept >$mapreduce_task_output_dir/side"
    streaming("-mapper", f"sh -c '{script}'")
    assert Path("out/side").read_text() == "kept\n"


def test_a_failed_attempts_side_files_are_dropped(streaming):
    script = """cd $mapreduce_task_output_dir; mkdir sub; echo $MILLRACE_ATTEMPT >>sub/side
        [ $MILLRACE_ATTEMPT = 2 ]"""
    streaming("-mapper", f"sh -c '{script}'")
    assert Path("out/sub/side").read_text() == "2\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["-reducer", "NONE", "-mapper"], {"A": "{task}", "B": "x/y", "C": "1,2", "D": "cmd"}),
        (["-reducer"], {"A": "child", "B": None, "C": None, "D": "cmd"}),
    ],
    ids=["map", "reduce"],
)
def test_each_phase_has_its_own_environment(streaming, command, expected):
    own = ["-D", "mapreduce.map.env=A={task},B=$OUTER/y,D=map", "-D", "mapreduce.map.env.C=1,2"]
    common = ["-D", "mapred.child.env=A=child", "-cmdenv", "D=cmd"]
    streaming(*own, *common, *command, "env", env={"OUTER": "x"})
    assert {name: variables().get(name) for name in expected} == expected


def test_resuming_notices_a_variable_that_a_property_names(streaming):
    for value in "12":
        job = ["--resume", "-D", "mapreduce.map.env=A=$OUTER", "-mapper", "env"]
        streaming(*job, env={"OUTER": value})
        assert variables()["A"] == value


def test_the_value_of_a_variable_that_a_property_names_is_not_stored(streaming):
    job = ["--resume", "-D", "mapreduce.reduce.env=A=$OUTER,B=$A!", "-reducer", "printenv B"]
    for value in ["first-secret", "second-secret"]:
        streaming(*job, env={"OUTER": value})
        assert parts("out") == [f"{value}!\t\n".encode()]
        for path in Path("out/.millrace").rglob("*"):
            assert path.is_dir() or value.encode() not in path.read_bytes()


def test_the_cache_property_ships_files(streaming):
    write("far/list", "shipped\n")
    streaming("-D", "mapreduce.job.cache.files=far/list#near", "-mapper", "cat near")
    assert parts("out") == [b"shipped\t\n"]


@pytest.mark.parametrize(("option", "attempts"), [("-mapper", 2), ("-reducer", 3)])
def test_each_phase_has_its_own_attempts(streaming, option, attempts):
    limits = ["-D", "mapreduce.map.maxattempts=2", "-D", "mapred.reduce.max.attempts=3"]
    assert f"after {attempts} attempts" in streaming(*limits, option, "false", status=1).stderr


def test_conf_files_yield_to_later_ones_and_to_the_command_line(streaming):
    first = conf("1.xml", ("a", "1"), ("b", "1", "true"), ("c", "1"), ("d", "${a}&amp;${c}${z}"))
    second = conf("2.xml", ("a", "2"), ("b", "2"), ("mapred.reduce.tasks", "2"))
    streaming("-D", "c=3", "-conf", first, "-conf", second, "-mapper", "env")
    assert [variables()[name] for name in "abcd"] == ["2", "1", "3", "2&3${z}"]
    assert len(parts("out")) == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("<configuration>\n<property>", "line 2"),
        ("<html/>", "not <configuration>"),
        ('<configuration><xi:include href="b.xml"/></configuration>', "includes another"),
    ],
)
def test_a_bad_conf_file_is_refused(streaming, text, reason):
    assert reason in streaming("-conf", write("c.xml", text), status=2).stderr


def test_link_loops_are_not_followed(streaming):
    write("tree/deep/file", "b\n")
    os.symlink("..", "tree/deep/up")
    os.symlink(".", "tree/here")
    recursive = "mapreduce.input.fileinputformat.input.dir.recursive=true"
    streaming("-input", "tree", "-D", recursive, "-files", "tree", "-mapper", "cat")
    assert parts("out") == [b"a\t\nb\t\n"]


def test_the_advice_for_a_bad_file_can_be_taken(streaming):
    job = ["-input", write("cut.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\3K"), "-mapper", "cat"]
    assert "give --skip-bad-files" in streaming(*job, status=1).stderr
    streaming(*job, "--resume", "--skip-bad-files", "--scratch", "disk")
    assert parts("out") == [b"a\t\n"]
