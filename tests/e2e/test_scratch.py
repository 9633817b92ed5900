"""Temporary folders and --scratch."""

from pathlib import Path

import pytest
from support.files import sorted_lines, write


def test_a_failed_task_keeps_the_temporary_folder_and_says_where(millrace):
    result = millrace.run("sum", write("in", "no number\n"), status=1)
    [kept] = millrace.temp_files()
    assert kept.name.startswith("millrace-")
    assert str(kept) in result.stderr


@pytest.mark.parametrize("to_folder", [False, True], ids=["stdout", "folder"])
def test_paths_may_be_longer_than_a_socket_address(millrace, workdir, to_folder):
    tmpdir, out = workdir / ("t" * 120), workdir / ("o" * 120)
    tmpdir.mkdir()
    options = ["-o", out] if to_folder else []
    result = millrace.run("wc", write("in", "a\n"), *options, env={"TMPDIR": str(tmpdir)})
    assert (sorted_lines(out) if to_folder else result.stdout.splitlines()) == [b"a\t1"]
    assert list(tmpdir.iterdir()) == []


def test_two_jobs_share_a_scratch_folder_and_leave_it_as_it_was(millrace, plugin, gate):
    write("scratch/mine", "keep")
    common = [plugin("gated"), *gate.args, "--scratch", "scratch", "-j", 1, "--split-size", 4]
    first = millrace.start(*common, write("one", "aaa\naaa\nmap\n"))
    gate.wait(first, "map")
    assert len(list(Path("scratch").iterdir())) > 1
    second = millrace.run(*common, write("two", "bbb\nbbb\nbbb\n"))
    gate.open()
    assert first.wait().stdout == b"aaa\t2\nmap\t1\n"
    assert second.stdout == b"bbb\t3\n"
    assert list(Path("scratch").iterdir()) == [Path("scratch/mine")]


def test_an_unusable_scratch_folder_is_named(millrace):
    write("plain-file", "")
    result = millrace.run("wc", write("in", "a\n"), "--scratch", "plain-file/sub", status=1)
    assert "plain-file" in result.message
