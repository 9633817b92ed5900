"""Jobs that outgrow memory or the open-file limit, and the defaults for slots and memory."""

import os

import pytest
from support import answers
from support.files import join_lines, numbered_lines, sorted_lines, write

FEW_FILES = ["prlimit", "--nofile=64"]
TIGHT = ["--memory", "32M", "--no-sync"]


@pytest.fixture
def many_splits():
    return ["uniq", write("in", "a\n" * 64), "--split-size", "8"]


def test_one_key_may_have_ten_times_the_memory_in_values(millrace, plugin):
    write("in", join_lines(numbered_lines(340)))
    arguments = [plugin("flood"), "in", "-p", "count=1000", "--split-size", "700", *TIGHT]
    assert millrace.run(*arguments, under=FEW_FILES).stdout == b"0000000\t340000\n"


@pytest.mark.parametrize("options", [[], ["--sequential"], ["--sorted"]], ids=str)
def test_values_stay_in_order_through_spills(millrace, plugin, options):
    write("in", join_lines(numbered_lines(50)))
    flood = [plugin("flood"), "in", "-p", "count=10000", "-p", "keys=5000", "-p", "size=150"]
    result = millrace.run(*flood, "-r", 1, "--split-size", 200, *TIGHT, *options, under=FEW_FILES)
    assert result.stdout == join_lines(key + b"\t100" for key in numbered_lines(5000))


def test_a_sort_may_be_larger_than_memory(millrace, rng):
    write("in", rng.randbytes(48 * 2**20))
    result = millrace.run("sort", "in", *TIGHT, under=FEW_FILES)
    agrees = result.stdout == answers.tool("sort", "in")  # Too large for pytest to explain.
    assert agrees


def test_counts_are_right_when_distinct_keys_outgrow_the_fold_table(millrace):
    lines = numbered_lines(700_000)
    write("in", join_lines(lines) * 2)
    result = millrace.run("uniq", "in", "--split-size", "1G", "-r", "1", *TIGHT)
    agrees = result.stdout == join_lines(line + b"\t2" for line in lines)
    assert agrees


def test_hundreds_of_maps_and_partitions_fit_in_64_open_files(millrace):
    lines = numbered_lines(2500)
    write("in", join_lines(lines) * 2)
    arguments = ["uniq", "in", "--split-size", "80", "-r", "200", *TIGHT]
    expected = [line + b"\t2" for line in lines]
    result = millrace.run(*arguments, under=FEW_FILES)
    assert result.stdout == join_lines(expected)
    assert result.ran("map") >= 400
    millrace.run(*arguments, "-o", "out", under=FEW_FILES)
    assert sorted_lines("out") == expected


@pytest.mark.parametrize(("memory", "under"), [("64M", []), ("4G", FEW_FILES)])
def test_slots_are_reduced_to_fit(millrace, memory, under):
    write("in", "a\n" * 200)
    arguments = ["uniq", "in", "--split-size", "2", "-j", "200", "--memory", memory]
    result = millrace.run(*arguments, under=under)
    assert result.stdout == b"a\t200\n"
    assert result.ran("slot") < 200


@pytest.mark.parametrize("env", [{}, {"SLURM_CPUS_ON_NODE": "64"}], ids=str)
def test_default_slots_follow_cpu_affinity(millrace, many_splits, env):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    assert millrace.run(*many_splits, under=one_cpu, env=env).ran("slot") == 1


@pytest.mark.parametrize(("options", "slots"), [([], 1), (["-j", "3"], 3)])
def test_slurm_sets_the_default_slots_and_the_option_wins(millrace, many_splits, options, slots):
    result = millrace.run(*many_splits, *options, env={"SLURM_CPUS_ON_NODE": "1"})
    assert result.ran("slot") == slots


def test_a_steps_limit_on_resident_memory_outranks_a_product_of_cpus(millrace, many_splits):
    under, env = ["prlimit", f"--rss={512 * 2**20}"], {"SLURM_MEM_PER_CPU": "100"}
    assert millrace.run(*many_splits, under=under, env=env).memory == 256 * 2**20


def test_default_memory_is_half_of_what_slurm_allows(millrace, many_splits):
    assert millrace.run(*many_splits, env={"SLURM_MEM_PER_NODE": "512"}).memory == 256 * 2**20


@pytest.mark.parametrize("allowed", ["999999999", "0", "lots"])
def test_a_slurm_limit_that_is_looser_or_no_limit_changes_nothing(millrace, many_splits, allowed):
    env = {"SLURM_MEM_PER_NODE": allowed, "SLURM_CPUS_ON_NODE": allowed}
    plain, slurm = millrace.run(*many_splits), millrace.run(*many_splits, env=env)
    assert (slurm.memory, slurm.ran("slot")) == (plain.memory, plain.ran("slot"))
