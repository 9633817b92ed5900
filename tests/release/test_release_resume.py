"""The current program goes on from where the release left a job, and redoes no finished map."""

import gzip
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from released import FILES, IN, OUT, traced
from support.cluster import wait_until
from support.faults import FILE_CALLS
from support.files import skipped, write
from support.steps import (
    CHAIN_JOBS,
    COUNT_DOWN,
    files_under,
    joined,
    let_go,
    noted,
    notes,
    published,
    rounds,
    status,
    take_notes,
    tasks_run,
)

ONE_SLOT = ["-j", 1, "--no-backups", "--attempts", 1]
SCRATCH = ["--scratch", "scratch"]
COMMANDS = ["--map", traced("one"), "--reduce", "cat", *IN, "-r", 2]
NAMED = ["--map", traced("one", "tee -a $MILLRACE_OUTPUT_copy"), "--named-output", "copy", *IN]
C_JOB = [CHAIN_JOBS / "divide.c", *IN, "-p", "max=yes", "-r", 2]
LARGE = ["large.gz", "--split-size", "40K"]


def step(name, command="cat"):
    """A step of two reduces. After another such step it has two maps."""
    return ["--then", "--map", traced(name, command), "--split-size", 160, "-r", 2]


# The rounds of these have 4, 2, 2... maps. Those of UNTIL end after the third.
CHAIN = [*COMMANDS, *step("two"), *step("three")]
REPEAT = [*COMMANDS, *step("two", COUNT_DOWN), "--repeat", 3]
UNTIL = [*COMMANDS, *step("two", "awk -f divide.awk"), "--until", "left"]
DIVIDE_AWK = r"""{ n = int($2 / 3); print $1 "\t" n; left += n > 9 }
END { print "reporter:counter:divide,left," left + 0 >"/dev/stderr" }"""


class Case(NamedTuple):
    args: list
    before: tuple  # As for Release.cut_short.


@pytest.fixture(autouse=True)
def script(workdir):
    write("divide.awk", DIVIDE_AWK)


CASES = {
    "commands": Case(COMMANDS, ("map", 3)),
    "commands, in a reduce": Case(COMMANDS, ("reduce", 2)),
    "a job.c": Case(C_JOB, ("map", 3)),
    "a built-in": Case(["uniq", *IN, "-r", 2], ("map", 3)),
    "a sum of plain lines": Case(["sum", *IN, "-r", 2], ("map", 3)),
    "a shuffle of plain lines": Case(["shuffle", *IN, "-p", "seed=1", "-r", 2], ("map", 3)),
    "sorted": Case(["sort", *IN, "-r", 2], ("map", 3)),
    "sorted, in a reduce": Case(["sort", *IN, "-r", 2], ("reduce", 2)),
    "sorted commands": Case([*COMMANDS, "--sorted"], ("map", 3)),
    "map-only": Case(["--map", traced("one"), *IN, "-r", 0], ("map", 3)),
    "compressed": Case([*COMMANDS, "--compress", "gz"], ("reduce", 2)),
    "named outputs": Case([*NAMED, "-r", 2], ("map", 3)),
    "named outputs, in a reduce": Case([*NAMED, "-r", 2], ("reduce", 2)),
    "named outputs, map-only": Case([*NAMED, "-r", 0], ("map", 3)),
    "scratch": Case([*COMMANDS, *SCRATCH], ("map", 3)),
    "a large .gz": Case(["uniq", *LARGE, "-r", 2, "-j", 2], ("map", 3)),
    "chain, first step": Case(CHAIN, ("map", 3)),
    "chain, between steps": Case(CHAIN, ("map", 5)),
    "chain, middle step": Case(CHAIN, ("map", 6)),
    "chain, middle reduce": Case(CHAIN, ("reduce", 4)),
    "chain, last step": Case(CHAIN, ("map", 8)),
    "chain, last reduce": Case(CHAIN, ("reduce", 6)),
    "chain with scratch": Case([*CHAIN, *SCRATCH], ("map", 6)),
    "chain of built-ins": Case(["uniq", *IN, "-r", 2, "--then", "sort", "-r", 2], ("reduce", 4)),
    "repeat": Case(REPEAT, ("map", 8)),
    "repeat, last round": Case(REPEAT, ("map", 10)),
    "until": Case(UNTIL, ("map", 8)),
    "until, closing copy": Case(UNTIL, ("map", 10)),
}
# These apps now give other results for some inputs, so none of the release's tasks will do.
REVISED = {
    "wc": Case(["wc", *IN, "-r", 2], ("map", 3)),
    "a join": Case(["join", "in/0", "in/1", "-r", 2], ("reduce", 2)),
    "chain with a join": Case(["sum", *IN, "-r", 1, "--then", "join", "in/0"], ("reduce", 2)),
    "dedup, first stage": Case(["dedup", *IN, "-p", "key=1"], ("map", 3)),
    "dedup, second stage": Case(["dedup", *IN, "-p", "key=1", "-r", 1], ("reduce", 2)),
    "dedup of CSV, first stage": Case(["dedup", "csv", "--format", "csv", "-r", 2], ("reduce", 2)),
    "dedup of CSV, between": Case(["dedup", "csv", "--format", "csv", "-r", 1], ("map", 2)),
    "a numeric sort": Case(["sort", *IN, "-p", "numeric=yes"], ("map", 3)),
}


def maps_noted():
    return [note for note in take_notes() if ":map:" in note]


def check_finished_maps_were_kept(before, after):
    """Compares two statuses, round by round. The release's closing copy has no counterpart."""
    finished = [phases["map"]["done"] for phases in rounds(before)]
    assert finished[0] > 0
    for number, (done, phases) in enumerate(zip(finished, rounds(after), strict=False), 1):
        maps = phases["map"]
        kept = maps["done"] if number < len(finished) else done
        assert maps["resumed"] >= kept, f"round {number} redid maps"


@pytest.mark.parametrize("name", CASES)
def test_a_killed_job_resumes(millrace, release, name):
    check_resumes(millrace, release, CASES[name], "kill")


@pytest.mark.parametrize("how", ["stop", "fail"])
@pytest.mark.parametrize("name", ["commands", "named outputs", "chain, middle step", "until"])
def test_a_stopped_or_failed_job_resumes(millrace, release, name, how):
    check_resumes(millrace, release, CASES[name], how)


def content(folder):
    """The release's gzip does not always pack the same text into the same bytes."""
    files = published(folder).items()
    return {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in files}


def check_resumes(millrace, release, case, how):
    args = [*ONE_SLOT, *case.args]
    expected = release.run(*args, "-o", "expected")
    all_maps = maps_noted()
    before = release.cut_short(*args, *OUT, before=case.before, how=how)
    take_notes()

    assert "--resume" in millrace.run(*args, *OUT, status=1).message
    result = millrace.run(*args, *OUT, "--resume")
    assert content("out") == content("expected")
    assert result.counters == expected.counters
    assert status(millrace)["counters"] == status(release, "expected")["counters"]
    check_finished_maps_were_kept(before, status(millrace))
    finished = sum(phases["map"]["done"] for phases in rounds(before))
    assert len(maps_noted()) <= len(all_maps[finished:])
    assert not files_under("scratch")
    assert status(millrace)["kept_bytes"] == 0


@pytest.mark.parametrize("name", REVISED)
def test_a_revised_app_starts_again(millrace, release, name):
    args = [*ONE_SLOT, *REVISED[name].args]
    release.run(*args, "-o", "expected")
    release.cut_short(*args, *OUT, before=REVISED[name].before)
    millrace.run(*args, *OUT, "--resume")
    assert joined(published()) == joined(published("expected"))
    assert rounds(status(millrace))[-1]["map"]["resumed"] == 0


READ_OTHERWISE = {
    "wc": (["wc"], "cafe\u0301\n"),
    "index": (["index"], "cafe\u0301\n"),
    "CRLF in quotes": (["--map", "cat", "-r", 0, "--format", "csv"], '"a\r\nb",1\r\n'),
    "lines that end in CR": (["sort"], "b\ra\r"),
    "a mapper's titles": (["--map", "cat", "--header"], "name\nb\na\n"),
}


@pytest.mark.parametrize("then", [[], ["--then", "sort"]], ids=["alone", "in a chain"])
@pytest.mark.parametrize("name", READ_OTHERWISE)
def test_a_finished_job_whose_input_is_now_read_otherwise_runs_again(millrace, release, name, then):
    step, text = READ_OTHERWISE[name]
    args = [*step, "text", *then]
    Path("text").write_bytes(text.encode())
    release.run(*args, *OUT)
    stale = published()
    millrace.run(*args, *OUT, "--resume")
    millrace.run(*args, "-o", "expected")
    assert published() == published("expected") != stale


@pytest.mark.parametrize("name", ["commands", "chain, middle step"])
def test_a_dry_run_leaves_the_folder_to_the_release(millrace, release, name):
    args = [*ONE_SLOT, *CASES[name].args, *OUT]
    before = release.cut_short(*args, before=CASES[name].before)
    plan = millrace.run(*args, "--resume", "--dry-run").stdout
    assert (b"earlier steps are done" if "--then" in args else b"would run 2 of 4 maps") in plan
    release.run(*args, "--resume")
    check_finished_maps_were_kept(before, status(release))


def test_records_that_the_release_skipped_stay_skipped(millrace, release):
    args = ["bad", "--fold", "sum", "--split-size", 20, "--skip-bad-records", 4, *ONE_SLOT]
    release.run(*args, "-o", "expected")
    before = release.cut_short(*args, *OUT, before=("reduce", 1))
    millrace.run(*args, *OUT, "--resume")
    check_finished_maps_were_kept(before, status(millrace))
    assert joined(published()) == b"a\t6\n"
    assert len(skipped()) == 4
    assert skipped() == skipped("expected/.millrace/skipped.tsv")


def test_a_streaming_job_resumes(millrace, release):
    mapper = write(Path("mapper.sh"), "#!/bin/sh\necho map >>$HERE/notes\nexec cat\n")
    mapper.chmod(0o755)
    args = ["-input", "in", "-mapper", "./mapper.sh", "-reducer", "cat", "-numReduceTasks", 2]
    args += ["-j", 1]
    release.run(*args, "-output", "expected", verb="streaming")
    release.cut_short(*args, "-output", "out", before=("map", 4), verb="streaming")
    take_notes()
    millrace.run(*args, "-output", "out", "--resume", verb="streaming")
    assert notes() == ["map"]
    assert published() == published("expected")


FINISHED = ["commands", "a job.c", "a built-in", "sorted commands", "map-only", "named outputs"]
FINISHED += ["scratch", "chain, first step", "chain with scratch", "repeat", "until"]


@pytest.mark.parametrize("how", ["--resume", "--incremental"])
@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_job_has_nothing_to_do(millrace, release, name, how):
    args = [*CASES[name].args, *OUT, how]
    release.run(*args)
    result = published()
    take_notes()
    for _ in range(2):
        millrace.run(*args)
        job = status(millrace)
        assert not any(tasks_run(job, "map") + tasks_run(job, "reduce"))
        assert not notes()
        assert published() == result


@pytest.mark.parametrize("name", FINISHED)
def test_an_incremental_job_maps_only_the_input_that_changed(millrace, release, name):
    args = CASES[name].args
    release.run(*args, *OUT, "--incremental")
    write(FILES[1], Path(FILES[1]).read_text().replace("a\t41", "a\t47"))
    take_notes()
    millrace.run(*args, *OUT, "--incremental")
    assert tasks_run(status(millrace), "map")[0] == 1
    assert {note.partition(":map:in/")[2] for note in notes()} <= {"", "1"}
    release.run(*args, "-o", "expected")
    for output in ["", "copy"]:
        assert joined(published(), output) == joined(published("expected"), output)


def test_an_incremental_chain_runs_only_the_step_that_changed(millrace, release):
    start = [*COMMANDS, *step("two")]
    release.run(*start, *step("three"), *OUT, "--incremental")
    take_notes()
    changed = [*start, *step("other", "tr a-z A-Z")]
    millrace.run(*changed, *OUT, "--incremental")
    assert {note.partition(":")[0] for note in notes()} == {"other"}
    release.run(*changed, "-o", "expected")
    assert published() == published("expected")


def test_a_job_that_was_stopped_on_s3_keeps_its_uploaded_parts(millrace, release, bucket, proxy):
    reducer = f"if [ $MILLRACE_TASK = 2 ]; then {noted('last')}; else {noted('early')}; fi"
    args = ["--map", traced("one"), "--reduce", reducer, *IN, "-r", 3, *ONE_SLOT]
    out = bucket.url("out")
    release.run(*args, "-o", "expected")
    write("hold-last", "")
    take_notes()
    job = release.start(*args, "-o", out)
    wait_until(job, lambda: "last" in notes())
    done = take_notes().count("early")
    assert done > 0
    wait_until(job, lambda: status(release, out)["phases"]["reduce"]["done"] == done)
    release.run(out, verb="stop")
    job.wait(75)
    let_go("last")

    proxy.requests.clear()
    millrace.run(*args, "-o", out, "--resume")
    assert sorted(notes()) == ["early"] * (2 - done) + ["last"]
    assert len(proxy.seen("piece")) == 3 - done
    assert bucket.contents("out") == published("expected")
    assert not bucket.uploads("out")


@pytest.mark.parametrize("name", ["named outputs", "chain with scratch"])
def test_a_kill_at_any_point_of_the_first_opening_loses_nothing(millrace, release, fault, name):
    """The release runs anew each time, since a copy's files would count as changed."""
    args, before = [*ONE_SLOT, *CASES[name].args], CASES[name].before
    release.run(*args, "-o", "expected")
    unfinished = len(maps_noted()) - (before[1] - 1)

    def open_under(watch):
        shutil.rmtree("out", ignore_errors=True)
        release.cut_short(*args, *OUT, before=before, how="fail")
        take_notes()
        millrace.run(*args, *OUT, "--resume", under=watch.under, status=None)
        return watch

    # The opening is over when the first mapper writes its note.
    paths = [call.path for call in open_under(fault()).log() if call.name != "lock"]
    for nth in range(1, paths.index("notes") + 1):
        print(f"# a kill at call {nth}")
        assert open_under(fault(FILE_CALLS, "kill", nth=nth)).struck
        assert len(maps_noted()) <= unfinished
        millrace.run(*args, *OUT, "--resume")
        assert len(maps_noted()) <= unfinished
        assert published() == published("expected")
        assert not files_under("scratch")


@pytest.mark.parametrize(("packing", "is_kept"), [([], False), (["--pack-files"], True)], ids=str)
def test_maps_whose_files_shared_a_start_stand_only_if_they_still_do(
    release, millrace, packing, is_kept
):
    for number in range(101):
        write(f"many/{number}", "name\nrow\n")
    job = ["--map", "tail -n +2", "--fold", "count", "many", "-o", "out", "--resume"]
    release.run(*job)
    said = millrace.run(*job, *packing).stderr
    assert "compared only by the files that it knew of" in said
    assert ("every task is done" in said) == is_kept
    assert ("name" in Path("out/part-00000").read_text()) == is_kept
