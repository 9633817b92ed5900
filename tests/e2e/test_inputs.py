"""What may be named as an input, and in which order it is read."""

import os
import subprocess
from pathlib import Path

import pytest
from support.files import join_lines, numbered_lines, parts, visible, write

CAT = ["grep", "-p", "pattern=^"]


def write_own_names(*paths):
    for path in paths:
        write(path, f"{path}\n")


def lines_read(millrace, *inputs, **options):
    return millrace.run(*CAT, *inputs, **options).stdout.decode().splitlines()


@pytest.fixture
def unprivileged():
    """A wrapper under which file permissions hold, even for root."""
    if os.geteuid() != 0:
        return []
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    os.chmod(write("probe", ""), 0)
    if subprocess.run(["env", *wrapper, "test", "!", "-r", "probe"], check=False).returncode:
        pytest.skip("root cannot give up its right to read every file here")
    return wrapper


def test_files_are_read_in_the_order_and_as_often_as_they_are_named(millrace):
    write_own_names("b", "a")
    assert lines_read(millrace, "b", "a", "b") == ["b", "a", "b"]


def test_a_folder_is_read_recursively_in_byte_order_less_hidden_names(millrace):
    shown = ["in/10", "in/9", "in/B", "in/a", "in/sub/deep/x", "in/z", "in/é"]
    write_own_names(*reversed(shown), "in/.dot", "in/_SUCCESS", "in/_logs/x", "in/sub/.git/x")
    assert lines_read(millrace, "in") == shown


def test_a_hidden_file_is_read_when_it_is_named(millrace):
    write_own_names(".dot", "_under")
    assert lines_read(millrace, ".dot", "_under") == [".dot", "_under"]


def test_a_glob_is_expanded_in_byte_order(millrace):
    write_own_names("in/a.txt", "in/B.txt", "in/c.log")
    assert lines_read(millrace, "in/*.txt") == ["in/B.txt", "in/a.txt"]


def test_a_glob_takes_characters_and_still_matches_other_bytes(millrace):
    write_own_names("in/a", "in/é", "in/ab")
    write(os.fsdecode(b"in/\xff"), "Latin-1\n")
    assert lines_read(millrace, "in/?") == ["in/a", "in/é", "Latin-1"]


def test_a_list_names_inputs_and_its_blank_lines_are_skipped(millrace):
    write_own_names("with space", "a", "z")
    write("list", "z\n\nwith space\n\na")
    assert lines_read(millrace, "@list") == ["z", "with space", "a"]


def test_an_empty_list_is_warned_of(millrace):
    assert "the inputs hold no file" in millrace.run("wc", f"@{write('list', '')}", "-q").stderr


def test_standard_input_is_read_in_its_place(millrace):
    write_own_names("a", "b")
    piped = join_lines(numbered_lines(30_000))
    result = millrace.run(*CAT, "a", "-", "b", "--split-size", "50000", input=piped)
    assert result.stdout == b"a\n" + piped + b"b\n"
    assert millrace.temp_files() == []


def test_a_pipe_named_as_a_file_is_read_whole(millrace):
    with subprocess.Popen(["seq", "3"], stdout=subprocess.PIPE) as seq:
        fd = seq.stdout.fileno()
        assert lines_read(millrace, f"/dev/fd/{fd}", fds=[fd]) == ["1", "2", "3"]


def test_a_file_whose_size_says_zero_is_read_whole(millrace):
    assert millrace.run(*CAT, "/proc/version").stdout == Path("/proc/version").read_bytes()
    assert millrace.run("grep", "-p", "pattern=^Pid:", "/proc/self/status").records("out") == 1


def test_a_symlink_loop_yields_each_file_once(millrace):
    write_own_names("in/a", "in/sub/b")
    os.symlink(".", "in/loop")
    os.symlink("..", "in/sub/up")
    assert lines_read(millrace, "in") == ["in/a", "in/sub/b"]


def test_map_sees_each_path_as_it_was_given(millrace, plugin, workdir):
    write_own_names("a", "dir/b")
    result = millrace.run(plugin("records"), "./a", "dir", workdir / "a")
    paths = [line.split("\t")[0] for line in result.stdout.decode().splitlines()]
    assert paths == ["./a", "dir/b", str(workdir / "a")]


@pytest.mark.parametrize("app", [["wc"], ["sort"], CAT], ids=lambda app: app[0])
@pytest.mark.parametrize("source", ["file", "folder", "-"])
def test_empty_input_gives_an_empty_result(millrace, app, source):
    write("file", "")
    os.mkdir("folder")
    assert millrace.run(*app, source).stdout == b""
    millrace.run(*app, source, "-o", "out")
    assert b"".join(parts("out")) == b""


@pytest.mark.parametrize("options", [[], ["-o", "out"]], ids=["stdout", "folder"])
@pytest.mark.parametrize(
    ("source", "named"),
    [("absent", "absent"), ("*.none", "*.none"), ("@nolist", "nolist"), ("@list", "absent")],
)
def test_a_missing_input_is_named_and_nothing_is_left(millrace, source, named, options):
    write("list", "good\nabsent\n")
    result = millrace.run("wc", write("good", "a\n"), source, *options, status=1)
    assert named in result.message
    assert result.stdout == b""
    assert not Path("out").exists()
    assert millrace.temp_files() == []


@pytest.mark.parametrize("locked", ["in/sub/file", "in/sub"])
def test_an_unreadable_input_is_named_and_nothing_is_published(millrace, unprivileged, locked):
    write_own_names("in/a", "in/sub/file")
    os.chmod(locked, 0)
    result = millrace.run("wc", "in", "-o", "out", under=unprivileged, status=1)
    os.chmod(locked, 0o700)
    assert locked in result.message
    assert "Permission denied" in result.message
    assert visible("out") == {}


def test_an_output_folder_inside_the_input_is_never_read(millrace):
    write("in/a", "word\n")
    for _ in range(2):
        millrace.run("wc", "in", "-o", "./in/out/", "--overwrite")
        assert b"".join(parts("in/out")) == b"word\t1\n"


@pytest.mark.parametrize("source", ["result", "./result/", "result/part-00000", "link"])
def test_the_output_folder_and_its_parts_are_refused_as_input(millrace, source):
    millrace.run("wc", write("in", "word\n"), "-o", "result")
    os.symlink("result/part-00000", "link")
    before = visible("result")
    result = millrace.run("wc", source, "-o", "result", "--overwrite", status=1)
    assert source.strip("./") in result.message
    assert visible("result") == before


def test_an_unfinished_jobs_folder_is_no_input(millrace):
    write("data/in", "a\n")
    mapper = f"test -e {Path('ok').resolve()} && cat"
    job = ["data", "--map", mapper, "--attempts", 1, "-o", "data/out"]
    millrace.run(*job, status=1)
    for argument in ["data/out", "data", "data/o*"]:
        failed = millrace.run("wc", argument, status=1)
        assert "data/out is the folder of a job that failed or has not finished" in failed.stderr
    write("ok", "")
    millrace.run(*job, "--resume")
    assert millrace.run("wc", "data/out").stdout == b"a\t1\n"
