"""Named outputs: published with the parts, from the accepted attempts alone, and kept with them."""

import gzip
import signal
from pathlib import Path

import pytest
from support.faults import Call
from support.files import join_lines, numbered_lines, sorted_lines, write
from support.tcp import TcpCluster

# awk's > empties the file each time that the mapper starts.
SIFT = """awk '/^#/ { print > ENVIRON["MILLRACE_OUTPUT_rejects"]; next } { print }'"""
SIFTING = ["--map", f"echo $MILLRACE_INPUT >>ran; {SIFT}", "--named-output", "rejects"]


def named(name, folder="out"):
    """The bytes of each file of a named output."""
    assert Path(folder, "_SUCCESS").is_file()
    return {path.name: path.read_bytes() for path in sorted(Path(folder, name).iterdir())}


def joined(name):
    return b"".join(named(name).values())


def mapped():
    """The inputs that SIFTING has mapped since the last call."""
    log = Path("ran")
    names = sorted(log.read_text().split()) if log.exists() else []
    log.unlink(missing_ok=True)
    return names


@pytest.fixture
def inputs():
    """The last arguments of a job with a map for each of two files."""
    write("in/b", "x\n#b\ny\n")
    write("in/d", "#d\nx\n")
    return ["in", "--split-size", "8", "-o", "out", "--no-backups"]


@pytest.mark.parametrize("options", [[], ["--sequential"], ["--sorted"]], ids=str)
def test_map_and_reduce_of_an_app_write_to_named_outputs(millrace, plugin, inputs, options):
    millrace.run(plugin("routed"), *inputs, "-r", "1", *options)
    assert sorted_lines("out") == [b"x", b"y"]
    assert named("stats") == {"part-00000": b"x\t2\ny\t1\n"}
    assert named("rejects") == {"part-00000": b"", "part-m-00000": b"#b\n", "part-m-00001": b"#d\n"}


def test_many_lines_and_long_ones_keep_their_order_when_compressed(millrace, plugin):
    lines = [b"#" + line for line in numbered_lines(40000)]
    lines[100] *= 50000
    options = ["-r", "0", "-o", "out", "--compress", "gz", "--split-size", "1M"]
    millrace.run(plugin("routed"), write("in", join_lines(lines)), *options)
    assert gzip.decompress(named("rejects")["part-00000.gz"]) == join_lines(lines)
    assert named("stats")["part-00000.gz"]
    assert gzip.decompress(joined("stats")) == b""


def test_a_mapper_that_starts_for_each_file_adds_to_one_part(millrace, inputs):
    millrace.run(*SIFTING, *inputs, "-r", "0", "--split-size", "1M")
    assert named("rejects") == {"part-00000": b"#b\n#d\n"}


def test_only_the_accepted_attempt_counts(millrace, inputs):
    reduce = 'cat; printf $MILLRACE_ATTEMPT >>"$MILLRACE_OUTPUT_TRIES"; [ $MILLRACE_ATTEMPT = 2 ]'
    millrace.run("--reduce", reduce, "--named-output", "tries", *inputs, "-r", "1")
    assert named("tries") == {"part-00000": b"2\n"}


def test_a_skipped_record_leaves_no_line(millrace, plugin):
    options = ["-r", "0", "-o", "out", "--skip-bad-records", "1"]
    millrace.run(plugin("routed"), write("in", "#a\n#\n#b\n"), *options)
    assert joined("rejects") == b"#a\n#b\n"


def test_the_last_step_of_a_chain_has_named_outputs(millrace, inputs):
    command = ["sort", *inputs, "--then", *SIFTING, "-r", "0", "--resume"]
    millrace.run(*command)
    Path("out/rejects/part-00000").unlink()
    millrace.run(*command)
    assert joined("rejects") == b"#b\n#d\n"


def test_a_worker_over_tcp_writes_them(millrace, inputs):
    cluster = TcpCluster(millrace)
    job = cluster.coordinator(*SIFTING, *inputs, output=())
    worker = cluster.worker()
    job.wait()
    worker.wait()
    assert joined("rejects") == b"#b\n#d\n"


def test_a_check_needs_no_output_folder(millrace, plugin):
    millrace.run(plugin("routed"), write("in", "#a\nx\ny\n"), verb="check")


def test_they_are_synced_and_in_place_before_the_success_mark(millrace, fault, inputs):
    watch = fault()
    millrace.run(*SIFTING, *inputs, under=watch.under)
    log = watch.log()
    moves = [at for at, call in enumerate(log) if call.target.startswith("out/rejects/")]
    assert len(moves) == 3
    assert all(Call("sync", log[at].path) in log[:at] for at in moves)
    assert Call("sync", "out/rejects") in log[moves[-1] : log.index(Call("create", "out/_SUCCESS"))]


@pytest.mark.parametrize("nth", [1, 2, 3])
def test_resume_finishes_a_publish_that_was_killed_while_renumbering(millrace, fault, inputs, nth):
    command = [*SIFTING, *inputs, "-r", "0", "--incremental", "--sequential", "--no-sync"]
    millrace.run(*command)
    write("in/a", "#a\nwww\n")
    kill = fault("rename", "kill", "*/rejects*", nth=nth)
    millrace.run(*command, under=kill.under, status=-signal.SIGKILL)
    assert not Path("out/_SUCCESS").exists()
    millrace.run(*command)
    assert mapped() == ["in/a", "in/b", "in/d"]
    assert joined("rejects") == b"#a\n#b\n#d\n"


def test_overwrite_removes_stale_outputs_and_nothing_else(millrace, plugin, inputs):
    millrace.run(plugin("routed"), *inputs)
    write("out/rejects/notes", "mine")
    millrace.run("uniq", *inputs, "--overwrite")
    assert named("rejects") == {"notes": b"mine"}
    assert not Path("out/stats").exists()


@pytest.mark.parametrize("theirs", ["rejects", "rejects/part-00000", "rejects/part-m-00007.gz"])
def test_someone_elses_file_in_the_way_is_refused(millrace, inputs, theirs):
    write(f"out/{theirs}", "theirs")
    assert theirs in millrace.run(*SIFTING, *inputs, "--overwrite", status=1).message
    assert Path("out", theirs).read_text() == "theirs"
    assert mapped() == []


def test_a_named_part_that_is_an_input_is_not_replaced(millrace, inputs):
    millrace.run(*SIFTING, *inputs, "-r", "0")
    millrace.run("uniq", "out/rejects/part-00000", "-o", "out", "--overwrite", status=1)
    assert joined("rejects") == b"#b\n#d\n"


def test_resume_keeps_what_finished_tasks_wrote(millrace, inputs):
    command = [*SIFTING, "--reduce", "cat; [ -d mended ]", *inputs, "--attempts", "1", "--resume"]
    millrace.run(*command, status=1)
    assert not Path("out/rejects").exists()
    Path("mended").mkdir()
    millrace.run(*command)
    assert mapped() == ["in/b", "in/d"]
    assert joined("rejects") == b"#b\n#d\n"


@pytest.mark.parametrize(("reducers", "stem"), [("0", "part-"), ("2", "part-m-")])
def test_an_incremental_run_renumbers_redoes_and_removes(millrace, inputs, reducers, stem):
    def rerun():
        millrace.run(*SIFTING, *inputs, "-r", reducers, "--incremental")
        return mapped(), joined("rejects")

    rerun()
    assert rerun() == ([], b"#b\n#d\n")
    write("in/a", "#a\nwww\n")
    assert rerun() == (["in/a"], b"#a\n#b\n#d\n")
    write(f"out/rejects/{stem}00001", "damaged")
    assert rerun() == (["in/b"], b"#a\n#b\n#d\n")
    Path("in/b").unlink()
    assert rerun() == ([], b"#a\n#d\n")


def test_a_replay_leaves_the_named_outputs_alone(millrace, inputs):
    millrace.run(*SIFTING, *inputs, "-r", "1")
    assert millrace.run("out", "reduce", "0", verb="task").stdout == b"x\nx\ny\n"
    assert millrace.run("out", "map", "1", verb="task").stdout == b"x\n"
    assert joined("rejects") == b"#b\n#d\n"


@pytest.mark.parametrize(
    ("param", "words"), [("to=reject", 'did you mean "rejects"'), ("combine=1", "cannot call")]
)
def test_misuse_fails_the_job_and_skips_no_record(millrace, plugin, param, words):
    options = ["-p", param, "-o", "out", "--skip-bad-records", "9"]
    result = millrace.run(plugin("routed"), write("in", "#a\nx\nx\n"), *options, status=1)
    assert words in result.message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "-o DIR"),
        (["-o", "out", "--named-output", "../bad-rows"], 'did you mean "bad_rows"'),
        (["-o", "out", "--named-output", "Rejects"], "twice"),
        (["-o", "out", "--reduce", "cat >$MILLRACE_OUTPUT_reject"], 'did you mean "rejects"'),
        (["-o", "out", "--combine", "tee $MILLRACE_OUTPUT_rejects"], "--combine"),
    ],
    ids=str,
)
def test_what_cannot_be_published_is_refused_before_any_work(millrace, options, words):
    assert words in millrace.run(*SIFTING, write("in", "a\n"), *options, status=2).message
    assert mapped() == []
    assert not Path("out").exists()
