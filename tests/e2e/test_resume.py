"""--resume redoes the tasks whose output is gone or whose input or code changed, and no others."""

import os
import shutil
from pathlib import Path

import pytest
from support.build import PLUGINS
from support.files import parts, visible, write
from support.recovery import ONE_MAP_PER_FILE, outcome, records, write_inputs

LAST_REDUCE = ("reduce", 3)


@pytest.fixture
def job(relay):
    """Four maps and three reduces."""
    write_inputs(4)
    return [*relay, "in", "-r", 3]


def stamps(folder):
    found = {path.name: path.stat() for path in Path(folder).glob("[!.]*")}
    return {name: (info.st_ino, info.st_ctime_ns) for name, info in found.items()}


@pytest.mark.parametrize("options", [[], ["--sequential"], ["--no-sync"], ["--sorted"]], ids=str)
def test_a_job_killed_with_nine_tenths_done_reruns_none_of_that(recovery, relay, options):
    write_inputs(12)
    job = [*relay, "in", "-r", 8, *options]
    recovery.kill(*job, before=("reduce", 7))
    assert recovery.resume(*job) == (recovery.clean_run(*job), (0, 2))


@pytest.mark.parametrize("done", [0, 1, 3])
def test_a_job_killed_among_its_maps_keeps_those_that_were_done(recovery, job, done):
    recovery.kill(*job, before=("map", done + 1))
    assert recovery.resume(*job) == (recovery.clean_run(*job), (4 - done, 3))


def test_work_adds_up_over_many_kills(recovery, job):
    for phase in ["map"] * 3 + ["reduce"] * 2:
        recovery.kill(*job, "--resume", before=(phase, 2))
    assert recovery.resume(*job) == (recovery.clean_run(*job), (0, 1))


def test_a_resumed_job_says_what_it_kept_and_compared(millrace, recovery, job):
    recovery.kill(*job, "-p", "value=x", before=LAST_REDUCE)
    said = millrace.run(*job, "-p", "value=x", "-o", "out", "--resume").stderr
    for words in ["4 of 4 maps", "2 of 3 reduces", "4 input files", "relay.so", "value=x"]:
        assert words in said


def rewrite_in_disguise():
    before = os.stat("in/01")
    write("in/01", records("else"))
    os.utime("in/01", ns=(before.st_atime_ns, before.st_mtime_ns))


INPUT_CHANGES = {
    "grown": (lambda: write("in/01", records("in01") + "more\tx\n"), (1, 3)),
    "same size and time": (rewrite_in_disguise, (1, 3)),
    "replaced by its copy": (lambda: os.replace(shutil.copy("in/01", "copy"), "in/01"), (1, 1)),
    "added in front": (lambda: write("in/0", records("new")), (1, 3)),
    "removed": (lambda: os.remove("in/01"), (0, 3)),
    "renamed to the back": (lambda: os.rename("in/01", "in/99"), (1, 3)),
}


@pytest.mark.parametrize("name", INPUT_CHANGES)
def test_a_changed_input_reruns_its_own_map_and_the_readers_of_what_differs(recovery, job, name):
    change, attempts = INPUT_CHANGES[name]
    recovery.kill(*job, before=LAST_REDUCE)
    change()
    assert recovery.resume(*job) == (recovery.clean_run(*job), attempts)


def test_inputs_in_another_order_keep_their_maps_but_not_the_reduces(recovery, relay):
    paths = write_inputs(4)
    recovery.kill(*relay, *paths, "-r", 3, before=LAST_REDUCE)
    job = [*relay, *reversed(paths), "-r", 3]
    assert recovery.resume(*job) == (recovery.clean_run(*job), (0, 3))


@pytest.mark.parametrize(
    ("macros", "attempts"), [({}, (0, 1)), ({"VALUE": "__FILE__"}, (4, 3))], ids=["same", "other"]
)
def test_a_plugin_is_known_by_its_bytes(recovery, plugin, macros, attempts):
    write_inputs(4)
    job = [shutil.copy(plugin("relay"), "app.so"), *ONE_MAP_PER_FILE, "in", "-r", 3]
    recovery.kill(*job, before=LAST_REDUCE)
    os.replace(shutil.copy(plugin("relay", **macros), "new.so"), "app.so")
    assert recovery.resume(*job) == (recovery.clean_run(*job), attempts)


@pytest.mark.parametrize(
    ("header", "attempts"), [("", (0, 1)), ('#define VALUE "x"', (4, 3))], ids=["same", "other"]
)
def test_a_c_file_is_known_by_all_that_it_includes(recovery, header, attempts):
    write_inputs(4)
    write("settings.h", "")
    source = write("job.c", f'#include "settings.h"\n#include "{PLUGINS}/relay.c"\n')
    job = [source, *ONE_MAP_PER_FILE, "in", "-r", 3]
    recovery.kill(*job, before=LAST_REDUCE)
    write("settings.h", header)
    assert recovery.resume(*job) == (recovery.clean_run(*job), attempts)


@pytest.mark.parametrize(
    ("before", "after", "attempts"),
    [
        ("-p value=a", "-p value=b", (4, 3)),
        ("-p value=a", "", (4, 3)),
        ("-p value=a -p other=b", "-p other=b -p value=a", (0, 1)),
        ("", "-r 2", (4, 2)),
        ("", "-r 0", (4, 0)),
        ("", "--sorted", (4, 3)),
        ("--sorted", "", (4, 3)),
        ("", "--split-size 200", (8, 3)),
        ("", "-j 3 --memory 200M", (0, 1)),
        ("--sorted", "--sorted -j 3 --memory 64M", (0, 1)),
        ("", "--sequential", (0, 1)),
        ("--sequential --no-sync", "", (0, 1)),
    ],
    ids=str,
)
def test_only_options_that_change_the_result_rerun_tasks(recovery, job, before, after, attempts):
    recovery.kill(*job, *before.split(), before=LAST_REDUCE)
    job += after.split()
    assert recovery.resume(*job) == (recovery.clean_run(*job), attempts)


def test_default_splits_and_partitions_stay_as_they_were_on_more_slots(millrace, recovery):
    job = ["sort", write("in", (b"x" * 999 + b"\n") * 6000), "--no-backups"]
    clean = millrace.run(*job, "-j", 1, "-o", "one")
    assert millrace.run(*job, "-j", 4, "--memory", "1G").ran("map") > clean.ran("map")
    recovery.kill(*job, before=("reduce", 2))
    resumed = recovery.resume(*job, "-j", 4, "--memory", "1G")
    assert resumed == (outcome(clean, "one"), (0, clean.ran("reduce") - 1))


def test_a_sorted_job_keeps_its_ranges_when_an_input_changes(recovery, job):
    recovery.kill(*job, "--sorted", before=LAST_REDUCE)
    write("in/01", records("new").replace("key", "zzz"))
    _, attempts = recovery.resume(*job, "--sorted")
    recovery.clean_run(*job, "--sorted")
    assert (b"".join(parts("out")), attempts) == (b"".join(parts("clean")), (1, 3))


def test_a_map_only_job_keeps_its_parts_even_if_they_move(recovery, job):
    recovery.kill(*job, "-r", 0, before=("map", 4))
    write("in/0", records("new"))
    assert recovery.resume(*job, "-r", 0) == (recovery.clean_run(*job, "-r", 0), (2, 0))


def test_published_parts_of_one_size_and_time_are_not_taken_for_each_other(
    millrace, recovery, fault, relay
):
    """Lustre and others keep times in whole seconds."""
    first, second = write_inputs(2)
    coarse_times = fault("close", "backdate", "*/map-*", for_good=True)
    millrace.run(*relay, first, second, "-r", 0, "-o", "out", under=coarse_times.under)
    job = [*relay, second, first, "-r", 0]
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)


@pytest.mark.parametrize(("again", "attempts"), [("old", (0, 1)), ("new", (1, 3))])
def test_standard_input_is_known_by_its_bytes(recovery, job, again, attempts):
    with open(write("piped", records("old"))) as piped:
        recovery.kill(*job, "-", before=LAST_REDUCE, stdin=piped)
    data = records(again).encode()
    clean = recovery.clean_run(*job, "-", input=data)
    assert recovery.resume(*job, "-", input=data) == (clean, attempts)


@pytest.mark.parametrize(
    ("options", "maps"), [(["--scratch", "one"], 1), ([], 1), (["--scratch", "two"], 4)], ids=str
)
def test_scratch_is_found_again_or_given_up_and_is_left_empty(recovery, job, options, maps):
    recovery.kill(*job, "--scratch", "one", before=("map", 4))
    assert recovery.resume(*job, *options) == (recovery.clean_run(*job), (maps, 3))
    assert [*Path().glob("one/*"), *Path().glob("two/*")] == []


def test_scratch_that_was_wiped_costs_the_maps_but_no_finished_reduce(recovery, job):
    recovery.kill(*job, "--scratch", "scratch", before=LAST_REDUCE)
    shutil.rmtree("scratch")
    assert recovery.resume(*job) == (recovery.clean_run(*job), (4, 1))


@pytest.mark.parametrize("reducers", [0, 2])
@pytest.mark.parametrize("times", [1, 3, 4])
def test_a_file_counts_as_often_as_it_is_named(recovery, relay, reducers, times):
    [path] = write_inputs(1)
    recovery.kill(*relay, "-r", reducers, path, path, path, before=("map", 3))
    job = [*relay, "-r", reducers, *[path] * times]
    assert recovery.resume(*job) == (recovery.clean_run(*job), (max(times - 2, 0), reducers))


def test_a_folder_that_was_moved_can_be_resumed(millrace, recovery, fault, job):
    recovery.kill(*job, before=LAST_REDUCE)
    os.rename("out", "moved")
    watch = fault()
    result = millrace.run(*job, "-o", "moved", "--resume", under=watch.under)
    assert (outcome(result, "moved"), watch.attempts()) == (recovery.clean_run(*job), (0, 1))


@pytest.mark.parametrize("options", [[], ["--sorted"], ["-r", 0], ["--sequential"], ["-"]], ids=str)
def test_resuming_a_finished_job_does_nothing(recovery, job, options):
    first, _ = recovery.resume(*job, *options, input=b"a\tb\n")
    before = stamps("out")
    for _ in range(2):
        assert recovery.resume(*job, *options, input=b"a\tb\n") == (first, (0, 0))
    assert stamps("out") == before


AFTER_SUCCESS = {
    "an input changed": lambda: write("in/01", records("new")),
    "an input removed": lambda: os.remove("in/03"),
    "a part removed": lambda: os.remove("out/part-00001"),
    "a part edited": lambda: write("out/part-00001", "edited\n"),
    "the mark removed": lambda: os.remove("out/_SUCCESS"),
    "the journal removed": lambda: os.remove("out/.millrace/journal"),
}


@pytest.mark.parametrize("reducers", [0, 3])
@pytest.mark.parametrize("change", AFTER_SUCCESS)
def test_resuming_brings_a_finished_job_up_to_date(recovery, job, change, reducers):
    job += ["-r", reducers]
    recovery.resume(*job)
    AFTER_SUCCESS[change]()
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)


def test_finished_tasks_are_refused_without_a_choice_and_stay_usable(millrace, recovery, job):
    recovery.kill(*job, before=("map", 2))
    message = millrace.run(*job, "-o", "out", status=1).message
    assert all(word in message for word in ["out", "--resume", "--overwrite"])
    assert visible("out") == {}
    assert recovery.resume(*job) == (recovery.clean_run(*job), (3, 3))


def test_a_folder_with_no_finished_task_needs_no_choice(millrace, recovery, job):
    recovery.kill(*job, before=("map", 1))
    assert outcome(millrace.run(*job, "-o", "out")) == recovery.clean_run(*job)


def test_overwrite_uses_no_earlier_work(millrace, recovery, fault, job):
    recovery.kill(*job, before=LAST_REDUCE)
    watch = fault()
    result = millrace.run(*job, "-o", "out", "--overwrite", under=watch.under)
    assert (outcome(result), watch.attempts()) == (recovery.clean_run(*job), (4, 3))


@pytest.mark.parametrize("options", [[], ["-o", "out", "--overwrite"]], ids=str)
def test_resume_needs_a_folder_and_excludes_overwrite(millrace, job, options):
    assert "--resume" in millrace.run(*job, "--resume", *options, status=2).message


def test_a_resume_that_cannot_start_loses_no_work(millrace, recovery, job):
    recovery.kill(*job, before=LAST_REDUCE)
    millrace.run(*job, "missing", "-o", "out", "--resume", status=1)
    millrace.run("grep", "in", "-o", "out", "--resume", status=2)
    assert recovery.resume(*job) == (recovery.clean_run(*job), (0, 1))
