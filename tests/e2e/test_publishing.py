"""The output folder: all or nothing, one job at a time, and only millrace's own files."""

from pathlib import Path

import pytest
from support.files import join_lines, numbered_lines, parts, sorted_lines, visible, write


@pytest.fixture
def earlier(millrace):
    """What an earlier job left in the folder `result`."""
    millrace.run("uniq", write("old", join_lines(numbered_lines(40))), "-r", "4", "-o", "result")
    return visible("result")


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--no-sync"], ["--sequential"]], ids=str)
def test_a_result_is_its_parts_and_a_success_mark(millrace, options):
    millrace.run("wc", write("in", "b a b\n"), "-r", "2", "-o", "out", *options)
    assert sorted(visible("out")) == ["_SUCCESS", "part-00000", "part-00001"]
    assert sorted_lines("out") == [b"a\t1", b"b\t2"]
    assert millrace.temp_files() == []


def test_map_output_is_deleted_after_success(millrace, rng):
    millrace.run("sort", write("in", rng.randbytes(2**20)), "-o", "out")
    kept = [path for path in Path("out/.millrace").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in kept) < 2**16


def test_a_result_is_the_input_of_another_job(millrace, earlier):
    expected = join_lines(line + b"\t1" for line in numbered_lines(40))
    assert millrace.run("sum", "result").stdout == expected


def test_a_result_is_not_replaced_without_overwrite(millrace, earlier):
    result = millrace.run("wc", write("in", "new\n"), "-o", "result", status=1)
    assert "result" in result.message
    assert "--overwrite" in result.message
    assert visible("result") == earlier


def test_overwrite_removes_stale_parts_and_leaves_other_files(millrace, earlier):
    others = {"notes.txt": b"mine", "part-00003.bak": b"mine too"}
    for name, data in others.items():
        write(f"result/{name}", data)
    millrace.run("wc", write("in", "new\n"), "-r", "1", "-o", "result", "--overwrite")
    after = visible("result")
    del after["_SUCCESS"]
    assert after == {"part-00000": b"new\t1\n", **others}


@pytest.mark.parametrize("options", [[], ["--overwrite"]], ids=str)
def test_a_folder_with_someone_elses_part_is_refused(millrace, options):
    write("out/part-00000", "theirs")
    result = millrace.run("wc", write("in", "a\n"), "-o", "out", *options, status=1)
    assert "part-00000" in result.message
    assert visible("out") == {"part-00000": b"theirs"}


def test_a_part_added_to_an_earlier_result_is_not_deleted(millrace, earlier):
    write("result/part-00009", "theirs")
    result = millrace.run("wc", "old", "-o", "result", "--overwrite", status=1)
    assert "part-00009" in result.message
    assert visible("result") == {**earlier, "part-00009": b"theirs"}


def test_a_file_is_refused_as_the_output_folder(millrace):
    result = millrace.run("wc", write("in", "a\n"), "-o", write("taken", "mine"), status=1)
    assert "taken" in result.message
    assert Path("taken").read_text() == "mine"


@pytest.mark.parametrize("line", ["bad-map", "bad-reduce"])
def test_a_failure_leaves_the_earlier_result(millrace, plugin, earlier, line):
    write("in", f"a\nb\nc\n{line}\n")
    millrace.run(plugin("faulty"), "in", "-r", "4", "-o", "result", "--overwrite", status=1)
    assert visible("result") == earlier
    millrace.run("wc", write("in", "new\n"), "-r", "1", "-o", "result", "--overwrite")
    assert parts("result") == [b"new\t1\n"]


def test_the_earlier_result_stands_until_every_task_is_done(millrace, plugin, gate, earlier):
    write("in", "a\nb\nc\nreduce\n")
    job = millrace.start(plugin("gated"), "in", *gate.args, "-r", 8, "-o", "result", "--overwrite")
    gate.wait(job, "reduce")
    assert visible("result") == earlier
    gate.open()
    job.wait()
    assert sorted_lines("result") == [b"a\t1", b"b\t1", b"c\t1", b"reduce\t1"]


@pytest.mark.parametrize("options", [[], ["--overwrite"]], ids=str)
def test_a_folder_in_use_is_refused_and_its_job_is_unharmed(millrace, plugin, gate, options):
    job = millrace.start(plugin("gated"), write("in", "reduce\n"), *gate.args, "-o", "shared-dir")
    gate.wait(job, "reduce")
    assert "shared-dir" in millrace.run("wc", "in", "-o", "shared-dir", *options, status=1).message
    gate.open()
    job.wait()
    assert sorted_lines("shared-dir") == [b"reduce\t1"]


def test_a_full_standard_output_fails_the_job(millrace):
    with open("/dev/full", "wb") as full:
        result = millrace.run("wc", write("in", "a\n"), stdout=full, status=1)
    assert "No space left" in result.stderr
