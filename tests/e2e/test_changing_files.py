"""Inputs and map output that change under a running job."""

import os
import shutil
from pathlib import Path

import pytest
from support.files import sorted_lines, visible, write
from support.recovery import KEYS, ONE_MAP_PER_FILE, outcome, records, write_inputs


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def modify(path):
    write(path, records("else"))
    os.utime(path, (1, 1))  # The clock may not have ticked since the file was first written.


def map_outputs():
    return sorted(Path("out/.millrace/shuffle").glob("map-*"))


INPUT_CHANGES = {
    "replaced": lambda path: os.replace(shutil.copy2(path, "copy"), path),
    "truncated": lambda path: os.truncate(path, 100),
    "removed": os.remove,
    "modified": modify,
    "rewritten": lambda path: write(path, records("much longer")),
}


@pytest.mark.parametrize("how", INPUT_CHANGES)
def test_an_input_that_changes_between_its_maps_fails_the_job_by_name(recovery, gate, relay, how):
    [path] = write_inputs(1)
    job, watch = recovery.hold(*relay, path, "--split-size", 100, before=("map", 2))
    INPUT_CHANGES[how](path)
    gate.open()
    assert f"{path} was {how}" in job.wait(status=1).message
    assert watch.attempts() == (2, 0)
    assert visible("out") == {}


def test_resuming_after_an_input_was_replaced_uses_nothing_of_the_old_one(recovery, gate, relay):
    args = [*relay, *write_inputs(2), "--split-size", 200, "-r", 2]
    job, _ = recovery.hold(*args, before=("map", 4))
    os.replace(write("new", records("else")), "in/01")
    gate.open()
    job.wait(status=1)
    assert recovery.resume(*args) == (recovery.clean_run(*args), (2, 2))


@pytest.mark.parametrize("ending", ["", "half a li"])
def test_a_growing_log_is_read_to_its_planned_length(recovery, gate, relay, ending):
    args = [*relay, write("log", records("old") + ending), "--split-size", 100, "-r", 2]
    clean = recovery.clean_run(*args)
    job, _ = recovery.hold(*args, before=("map", 2))
    append("log", "ne\n" + records("new"))
    gate.open()
    assert outcome(job.wait()) == clean
    assert recovery.resume(*args)[0] == recovery.clean_run(*args)


def flip(path, rng):
    data = bytearray(path.read_bytes())
    data[rng.choice([data.index(key.encode()) for key in KEYS] + [-1])] ^= 1 << rng.randrange(8)
    path.write_bytes(data)


HARMS = {
    "flipped": flip,
    "truncated": lambda path, rng: os.truncate(path, rng.randrange(path.stat().st_size)),
    "removed": lambda path, rng: path.unlink(),
    "another map's": lambda path, rng: shutil.copy(min(set(map_outputs()) - {path}), path),
}


@pytest.mark.parametrize("options", [[], ["--sequential"]], ids=str)
@pytest.mark.parametrize("harm", HARMS)
def test_damaged_map_output_is_made_again_at_no_cost_in_attempts(
    recovery, gate, relay, rng, harm, options
):
    args = [*relay, *write_inputs(3), "-r", 2, "--attempts", 1, *options]
    job, watch = recovery.hold(*args, before=("reduce", 1))
    HARMS[harm](rng.choice(map_outputs()), rng)
    gate.open()
    assert outcome(job.wait()) == recovery.clean_run(*args)
    assert watch.attempts() == (4, 3)


@pytest.mark.parametrize("harm", HARMS)
def test_map_output_damaged_before_a_resume_is_made_again(recovery, relay, rng, harm):
    args = [*relay, *write_inputs(3), "-r", 2]
    recovery.kill(*args, before=("reduce", 1))
    HARMS[harm](rng.choice(map_outputs()), rng)
    resumed, (maps, _) = recovery.resume(*args)
    assert (resumed, maps) == (recovery.clean_run(*args), 1)


def test_a_map_that_repeats_itself_leaves_its_finished_readers_alone(recovery, gate, relay):
    args = [*relay, *write_inputs(3), "-r", 3]
    job, watch = recovery.hold(*args, before=("reduce", 3))
    map_outputs()[0].unlink()
    gate.open()
    assert outcome(job.wait()) == recovery.clean_run(*args)
    assert watch.attempts() == (4, 4)


@pytest.mark.parametrize("when", ["running", "killed", "published"])
def test_two_attempts_of_a_random_map_are_never_mixed(recovery, gate, plugin, when):
    args = [plugin("relay", RANDOM=1), *ONE_MAP_PER_FILE, *write_inputs(2), "-r", 3]
    job, _ = recovery.hold(*args, before=("reduce", 2))
    map_outputs()[0].unlink()
    if when == "killed":
        job.kill()
    else:
        gate.open()
        result = outcome(job.wait())
    if when == "published":
        os.remove("out/part-00001")
    if when != "running":
        result, _ = recovery.resume(*args)
    pairs = [line.split(b"\t") for line in sorted_lines("out")]
    assert len(pairs) == 2 * len(KEYS)
    assert len({token for _, token in pairs}) == 2
    assert result[1] == {"lines": len(pairs), "keys": len(KEYS)}
