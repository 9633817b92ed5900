"""The callbacks, flags and functions of millrace.h. The folds are in test_numbers.py."""

import itertools

import pytest
from support.files import join_lines, numbered_lines, parts, visible, write

BOTH_ENGINES = pytest.mark.parametrize(
    "engine", [[], ["--sequential"]], ids=["local", "sequential"]
)


def test_without_reduce_every_value_is_output_and_an_empty_one_is_not_none(millrace, plugin):
    write("in", "b\t2\na\t\n\tx\na\nb\t1\nb\t1\n")
    assert millrace.run(plugin("pairs"), "in").stdout == b"\tx\na\t\na\nb\t2\nb\t1\nb\t1\n"


def test_reduce_may_leave_values_unread(millrace, plugin):
    write("in", "".join(f"{key}\t{n}\n" for n in range(5000) for key in "ba"))
    assert millrace.run(plugin("pairs", REDUCE="first"), "in", "-r", 1).stdout == b"a\t0\nb\t0\n"


@pytest.mark.parametrize("reducers", [1, 5])
def test_output_follows_the_keys_that_reduce_read_not_those_it_emits(millrace, plugin, reducers):
    write("in", "".join(f"{key}\t{9 - n}\n" for n, key in enumerate("abcdefgh")))
    result = millrace.run(plugin("pairs", REDUCE="swap"), "in", "-r", reducers)
    assert result.stdout.decode() == "".join(f"{9 - n}\t{k}\n" for n, k in enumerate("abcdefgh"))


def test_no_reducers_means_map_output_in_input_order(millrace, plugin):
    text = join_lines(reversed(numbered_lines(500)))
    arguments = [plugin("pairs", REDUCE="swap"), write("in", text), "-r", 0, "--split-size", 300]
    assert millrace.run(*arguments).stdout == text
    millrace.run(*arguments, "-o", "out")
    assert b"".join(parts("out")) == text


def test_ignoring_repeats_drops_only_values_equal_to_the_one_before(millrace, plugin):
    write("in", "k\ta\nk\ta\nl\ta\nk\tb\nk\tb\nk\ta\n")
    result = millrace.run(plugin("pairs", FLAGS="MR_IGNORES_REPEATS"), "in")
    changes = [line for line, _ in itertools.groupby(result.stdout.splitlines())]
    assert changes == [b"k\ta", b"k\tb", b"k\ta", b"l\ta"]


def test_emit_int_gives_decimal_digits(millrace, plugin):
    text = join_lines(b"k\t%d" % number for number in [0, -1, 2**63 - 1, -(2**63), 10])
    assert millrace.run(plugin("pairs"), write("in", text), "-p", "emit=int").stdout == text


def test_a_combiner_that_emits_another_key_fails_the_job(millrace, plugin):
    result = millrace.run(plugin("rekey"), write("in", "same\n" * 100_000), "-o", "out", status=1)
    assert "combine" in result.message
    assert "key" in result.message.replace("rekey", "")
    assert visible("out") == {}


def test_a_partitioner_chooses_the_part(millrace, plugin):
    millrace.run(plugin("by_digit"), write("in", "2b\nlast\n0a\n2a\n"), "-r", "4", "-o", "out")
    assert parts("out") == [b"0a\n", b"", b"2a\n2b\n", b"last\n"]


def test_a_partition_out_of_range_fails_the_job(millrace, plugin):
    result = millrace.run(plugin("by_digit"), write("in", "0\n4\n"), "-r", "4", status=1)
    assert "partition" in result.message


@BOTH_ENGINES
def test_setup_and_teardown_surround_each_task_and_teardown_may_emit(millrace, plugin, engine):
    write("in", "line\n" * 100)
    result = millrace.run(plugin("lifecycle"), "in", "--split-size", 50, "-r", 1, *engine)
    tasks = result.ran("map") + result.ran("reduce")
    assert result.stdout == b"lines\t100\n"
    assert result.counters == {"setups": tasks, "teardowns": tasks}


@pytest.mark.parametrize(("callback", "status"), [("setup", 2), ("teardown", 1)])
def test_setup_and_teardown_can_stop_the_job(millrace, plugin, callback, status):
    write("in", "line\n")
    result = millrace.run(plugin("lifecycle"), "in", "-p", f"refuse={callback}", status=status)
    assert f"{callback} says no" in result.message
    assert result.stdout == b""


def test_reduce_sees_the_parameters_and_no_input_path(millrace, plugin):
    write("in", "alpha\nbeta\ngamma\n")
    result = millrace.run(plugin("context"), "in", "-p", "alpha=x=1, y", "-p", "beta=")
    assert result.stdout == b"alpha\t[x=1, y] []\nbeta\t[] []\ngamma\t[unset] []\n"


@pytest.mark.parametrize("name", ["delta", "alph", "alphas", "eta"])
def test_a_parameter_that_the_app_does_not_list_is_wrong_usage(millrace, plugin, name):
    result = millrace.run(plugin("context"), write("in", "a\n"), "-p", f"{name}=1", status=2)
    assert name in result.message


@pytest.mark.parametrize("options", [[], ["--sequential"], ["--sorted", "-r", "3"]], ids=str)
def test_counters_add_up_over_maps_and_reduces_but_not_samples(millrace, plugin, options):
    write("in", join_lines(numbered_lines(100)))
    result = millrace.run(plugin("context"), "in", "--split-size", "100", *options)
    assert result.counters == {"balance": 100 * (5 - 7)}


@pytest.mark.parametrize("capacity", [1, 3, 64])
def test_split_words_gives_every_word_whatever_the_capacity(millrace, plugin, capacity):
    words = ["a", "naïve", "中文", "x" * 70, "Z"] * 40
    write("in", ", 1—".join(words))
    result = millrace.run(plugin("words"), "in", "-p", f"capacity={capacity}")
    assert result.stdout.decode().splitlines() == words


@BOTH_ENGINES
@pytest.mark.parametrize(
    ("how", "said"), [("fail", "after 3 sighs"), ("ignore", "after 3 sighs"), ("return", "")]
)
@pytest.mark.parametrize(("line", "place"), [("bad-map", "in.txt:3"), ("bad-reduce", "bad-reduce")])
def test_a_failing_callback_is_placed_by_line_or_key(
    millrace, plugin, engine, how, said, line, place
):
    write("in.txt", f"a\nb\n{line}\nc\n")
    result = millrace.run(plugin("faulty"), "in.txt", "-p", f"how={how}", *engine, status=1)
    assert place in result.message
    assert said in result.message
    assert result.stdout == b""


EVERY_EMIT = pytest.mark.parametrize("call", ["emit", "emit_int", "emit_each"])


@EVERY_EMIT
@pytest.mark.parametrize("shrink", ["", "combine", "repeats", "repeats+combine", "first", "fold"])
def test_every_emit_works_in_every_callback(millrace, plugin, call, shrink):
    keys = [f"k{n:05}" for n in range(50000)]
    write("in", "".join(f"{key}\n" for key in keys) * 10)  # More than a combiner holds at once.
    options = ["-p", f"call={call}", "-p", f"shrink={shrink}", "--memory", "32M", "-j", 1, "-r", 1]
    result = millrace.run(plugin("emits"), "in", *options, "--split-size", "1G")
    expected = ["reduce setup", *keys, "map setup", "map teardown", "reduce teardown"]
    assert result.stdout.decode().splitlines() == [f"{key}\t1" for key in expected]


@EVERY_EMIT
@pytest.mark.parametrize("shrink", ["", "repeats+combine", "fold"])
def test_a_partitioner_cannot_emit(millrace, plugin, call, shrink):
    options = ["-p", f"call={call}", "-p", f"shrink={shrink}", "-p", "partition=yes"]
    result = millrace.run(plugin("emits"), write("in", "a\n"), *options, status=1)
    assert "cannot emit" in result.stderr
