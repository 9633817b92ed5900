"""Compiling a job.c and loading a job.so."""

import shutil

import pytest
from support.build import PLUGINS
from support.files import write


@pytest.mark.parametrize("name", ["job.c", "job.so", "my jobs/it's.c"])
def test_a_job_runs_from_source_or_built_by_hand(millrace, plugin, name):
    source = PLUGINS / "standalone.c" if name.endswith(".c") else plugin("standalone")
    write(name, source.read_bytes())
    result = millrace.run(name, write("two", "b\nc\n"), write("one", "a\nb\n"))
    assert result.stdout == b"a\tone\nb\ttwo\nc\ttwo\n"
    assert "first-seen" in result.stderr
    assert millrace.temp_files() == []


def test_the_compilers_errors_are_shown(millrace):
    result = millrace.run(PLUGINS / "needs_flags.c", write("in", "a\n"), status=1)
    assert "needs_flags.c:" in result.stderr
    assert "FACTOR" in result.stderr
    assert millrace.temp_files() == []


def test_cflags_and_ldlibs_reach_the_compiler(millrace, plugin):
    env = {"CFLAGS": "-O0 -DFACTOR=2", "LDLIBS": f"{plugin('answer')} -lm"}
    result = millrace.run(PLUGINS / "needs_flags.c", write("in", "a\n"), env=env)
    assert result.stdout == b"a\t84\n"


def test_a_missing_compiler_is_named(millrace):
    env = {"CC": "no-such-compiler"}
    result = millrace.run(PLUGINS / "standalone.c", write("in", "a\n"), env=env, status=1)
    assert "no-such-compiler" in result.stderr


@pytest.mark.parametrize(
    ("name", "macros", "reason"),
    [
        ("answer", {}, "MR_APP"),
        ("newer_abi", {}, "ABI"),
        ("no_map", {}, "map"),
        ("needs_flags", {"FACTOR": 1}, "answer"),
    ],
)
def test_an_unfit_library_is_refused_with_the_reason(millrace, plugin, name, macros, reason):
    shutil.copy(plugin(name, **macros), "job.so")
    result = millrace.run("job.so", write("in", "a\n"), status=1)
    assert "job.so" in result.message
    assert reason in result.message
    assert millrace.temp_files() == []


@pytest.mark.parametrize("name", ["text.so", "absent.so", "absent.c"])
def test_a_file_that_is_missing_or_no_library_is_named(millrace, name):
    write("text.so", "not a library\n" * 20)
    assert name in millrace.run(name, write("in", "a\n"), status=1).stderr
