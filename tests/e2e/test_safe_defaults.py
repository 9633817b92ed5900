"""Under default options a listing misses nothing, scratch leaks nothing, and others' files stay."""

import gzip
import os
import stat
import threading
from pathlib import Path

import pytest
from support.compressed import bgzf_member
from support.files import write

TREE = ["a.txt", "b.log", "x/c.txt", "x/y/d.txt", "x/y/_e.txt", "x/.git/f.txt", "_z/g.txt"]


def write_named(folder, names):
    """Each file holds its own name."""
    for name in names:
        write(Path(folder, name), f"{name}\n")


def read(millrace, *inputs):
    return millrace.run("--map", "cat", "-r", 0, *inputs).stdout.decode().split()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("in/**/*.txt", "_z/g.txt a.txt x/c.txt x/y/_e.txt x/y/d.txt"),
        ("in/**.txt", "_z/g.txt a.txt x/c.txt x/y/_e.txt x/y/d.txt"),
        ("**/y/d*", "x/y/d.txt"),
        ("in/**/**/d.txt", "x/y/d.txt"),
        ("i?/x/**/*", "x/c.txt x/y/d.txt"),
        ("in/x/**", "x/c.txt x/y/d.txt"),
        ("in/**/.git/*", "x/.git/f.txt"),
        ("in/**/{*.log,c.*}", "b.log x/c.txt"),
    ],
)
def test_two_stars_match_any_depth_and_each_file_once(millrace, pattern, expected):
    write_named("in", TREE)
    if pattern.startswith("in/**"):
        os.symlink("..", "in/x/loop")
    assert read(millrace, pattern) == expected.split()


def test_two_stars_that_match_nothing_are_an_error(millrace):
    write_named("in", TREE)
    assert "no file matches" in millrace.run("wc", "in/**/*.csv", status=1).message


def test_partitions_are_read_and_other_hidden_names_are_listed(millrace):
    markers = ["_SUCCESS", ".p.crc", "_temporary/p", "_committed_1"]
    write_named("t", ["_day=1/p", "day=2/p", "day=2/.old", "_2024.log", "_a=file", *markers])
    result = millrace.run("sort", "t", "--then", "sort")
    assert result.stdout == b"_day=1/p\nday=2/p\n"
    listed = result.stderr.split("not read: 3 hidden names")[1].splitlines()[1:]
    assert listed == ["    t/_2024.log", "    t/_a=file", "    t/day=2/.old"]


@pytest.mark.parametrize("data", ["data", "./data/", "data/*", "data/**/*", "link", "."])
def test_a_job_whose_folder_lies_in_its_input_stops_at_another_result(millrace, data):
    write(Path("data/in"), "a\t1\n")
    os.symlink("data", "link")
    for _ in range(2):
        millrace.run("sum", "data", "-o", "data/t1", "--overwrite")
    assert "t1, as well" in millrace.run("sum", data, "-o", "data/t2", status=1).message
    assert not Path("data/t2").exists()


def test_results_are_read_when_they_are_asked_for(millrace):
    write(Path("data/in"), "a\t1\n")
    millrace.run("sum", "data", "-o", "data/t1")
    assert millrace.run("sum", "data").stdout == b"a\t2\n"
    millrace.run("sum", "data/in", "data/t1", "-o", "data/t2")
    assert Path("data/t2/part-00000").read_text() == "a\t2\n"


def test_bgzf_is_whole_only_with_its_end_marker(millrace, rng):
    rows = b"".join(bgzf_member(b"a\t1\n" * rng.randint(1, 9)) for _ in range(9000))
    count = gzip.decompress(rows).count(b"\n")
    write("whole.gz", (rows + bgzf_member(b"")) * 2)
    assert millrace.run("sum", "whole.gz").stdout == b"a\t%d\n" % (2 * count)
    for name, data in [("cut.gz", rows), ("second.bgz", rows + bgzf_member(b"") + rows)]:
        message = millrace.run("sum", write(name, data), status=1).message
        assert name in message
        assert "end marker" in message


@pytest.mark.parametrize("job", [["left", "right"], ["right", "--then", "uniq", "left"]])
def test_one_writer_may_fill_several_pipes_in_turn(millrace, job):
    def fill():
        with open("left", "w") as left, open("right", "w") as right:
            for _ in range(50000):
                left.write("left\n")
                right.write("right\n")

    os.mkfifo("left")
    os.mkfifo("right")
    threading.Thread(target=fill, daemon=True).start()
    assert millrace.run("uniq", *job).stdout.startswith(b"left\t50000\nright\t50000")


def is_open_to_others(path):
    return bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))


@pytest.mark.parametrize("scratch", [[], ["--scratch", "shared"]])
def test_scratch_is_private_and_the_result_follows_the_umask(millrace, scratch):
    under = ["sh", "-c", 'umask 022; echo secret | "$@"', "sh"]
    job = ["--map", "cat", "--reduce", "cat mend", "-", "--attempts", 1, "-o", "out", *scratch]
    millrace.run(*job, under=under, status=1)
    (folder,) = Path("shared").iterdir() if scratch else [Path("out/.millrace/shuffle")]
    kept = [folder, Path("out/.millrace/staging"), *folder.iterdir()]
    assert any(path.name.startswith("map-") for path in kept)
    assert [path for path in kept if is_open_to_others(path)] == []
    write("mend", "a\n")
    millrace.run(*job, "--resume", under=under)
    assert stat.S_IMODE(Path("out/part-00000").stat().st_mode) == 0o644


def test_a_link_in_place_of_the_scratch_folder_is_refused(millrace):
    job = ["--map", "cat", "--reduce", "exit 3", write("in", "a\n"), "--attempts", 1]
    job += ["-o", "out", "--scratch", "shared", "--resume"]
    millrace.run(*job, status=1)
    (folder,) = Path("shared").iterdir()
    folder.rename("elsewhere")
    folder.symlink_to("../elsewhere")
    assert f"cannot open {folder.absolute()}" in millrace.run(*job, status=1).message


@pytest.mark.parametrize("name", ["_report.html", "_trace.json"])
def test_only_our_own_reports_are_replaced_or_removed(millrace, name):
    report = ["out", *["--trace"] * name.endswith("json")]
    job = ["wc", write("in", "a\n"), "-o", "out", "--overwrite"]
    theirs = Path("out", name)
    write(theirs, "keep")
    millrace.run(*job)
    assert "not a report" in millrace.run(*report, verb="report", status=1).message
    assert theirs.read_text() == "keep"
    theirs.unlink()
    for _ in range(2):
        millrace.run(*report, verb="report")
    millrace.run(*job)
    assert not theirs.exists()


@pytest.mark.parametrize(
    "target", ["in", "out/_SUCCESS", "other/_SUCCESS", "other/part-00000", "link"]
)
def test_a_report_replaces_no_input_part_or_marker(millrace, target):
    millrace.run("wc", write("in", "a\n"), "-o", "out")
    millrace.run("grep", "in", "-p", "pattern=b", "-o", "other")
    os.symlink("out/_SUCCESS", "link")
    before = Path(target).read_bytes()
    assert millrace.run("out", "-o", target, verb="report", status=None).status in (1, 2)
    assert Path(target).read_bytes() == before


def test_another_programs_marker_is_not_replaced(millrace):
    write(Path("out/_SUCCESS"), '{"committer": "magic"}')
    job = ["wc", write("in", "a\n"), "-o", "out", "--overwrite"]
    assert "did not write" in millrace.run(*job, status=1).message
