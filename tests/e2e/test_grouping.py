"""Secondary sort and several inputs, from commands and from C."""

import itertools
from collections import Counter

import pytest
from support.files import parts, write

SMALL_TASKS = ["--split-size", 500, "-r", 3]


@pytest.fixture
def rows(rng):
    """The lines of the file `in`: two fields to group by, two to sort by, and a serial number."""
    choices = [["a", "b", "", "a b"], ["2", "10", "02"], ["1", "01", "-3", "20", "2.5"], "xyz"]
    made = [(*map(rng.choice, choices), str(n)) for n in range(300)]
    write("in", text_of(made))
    return made


def text_of(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def by_3n_4r(row):
    return row[:2], float(row[2]), -ord(row[3])


@pytest.mark.parametrize("options", [[], ["--sorted"], ["--sorted", "--reduce", "cat"]])
def test_groups_are_in_order_and_ties_in_input_order(millrace, rows, options):
    result = millrace.run("in", "--group-by", 2, "--sort-by", "3n,4r", *options, *SMALL_TASKS)
    assert result.stdout.decode() == text_of(sorted(rows, key=by_3n_4r))


@pytest.mark.parametrize("options", [[], ["--sorted"]])
def test_a_group_is_never_divided_between_reducers(millrace, rows, options):
    job = ["--map", "cat", "--reduce", "cut -f1,2 | uniq", "--group-by", 2, "--sort-by", "5nr"]
    result = millrace.run(*job, "in", *options, "-r", 7)
    assert sorted(result.stdout.decode().splitlines()) == sorted({"\t".join(r[:2]) for r in rows})


def test_without_sort_by_a_groups_lines_keep_their_order(millrace, rows):
    result = millrace.run("--group-by", 2, "in", *SMALL_TASKS)
    assert result.stdout.decode() == text_of(sorted(rows, key=lambda row: row[:2]))


def test_groups_can_be_ordered_by_number_and_do_not_mix(millrace, rows):
    result = millrace.run("--group-by", 2, "--sort-by", "2nr,5gr", "in", *SMALL_TASKS)
    rows.sort(key=lambda row: (-int(row[1]), row[:2], -int(row[4])))
    assert result.stdout.decode() == text_of(rows)


@pytest.mark.parametrize(
    "options, columns",
    [
        (["--map", "cut -f1-3,5", "--fold", "count"], 1),
        (["--map", "cut -f1-3,5 | sed 's/$/\t1/'", "--fold", "count,sum"], 2),
        (["--map", "cut -f1-3", "--fold", "count", "--reduce", "cat", "--sorted"], 1),
    ],
)
def test_a_fold_is_of_the_fields_that_group_and_sort(millrace, rows, options, columns):
    result = millrace.run("in", "--sort-by", "3n", *options, *SMALL_TASKS)
    counts = Counter(row[:3] for row in rows)
    keys = sorted(counts, key=lambda key: (key[0], float(key[2]), key))
    assert result.stdout.decode() == text_of((*key, *[counts[key]] * columns) for key in keys)


@pytest.mark.parametrize("split_size", [500, "1M"])
def test_a_combiner_gives_one_order_whatever_the_splits(millrace, rows, split_size):
    result = millrace.run("in", "--sort-by", "3n", "--combine", "cat", "--split-size", split_size)
    rows.sort(key=lambda row: (row[0], float(row[2]), row[:3]))
    assert result.stdout.decode() == text_of(rows)


@pytest.mark.parametrize("options, order", [(["-p", "by=3n,4r"], by_3n_4r), ([], None)])
def test_reduce_gets_a_group_and_can_see_each_whole_key(millrace, plugin, rows, options, order):
    expected = []
    for group, members in itertools.groupby(sorted(rows, key=order), lambda row: row[:2]):
        expected += [*members, ("end", *group)]
    result = millrace.run(plugin("grouped"), "in", *options, *SMALL_TASKS)
    assert result.stdout.decode() == text_of(expected)


def test_stages_follow_one_another_with_the_same_parameters(millrace, plugin):
    write("left/1", "b\n")
    write("left/2", "a\n")
    result = millrace.run(plugin("staged"), "left", write("right", "c\n"), "-p", "mark=m", "-r", 2)
    assert result.stdout == b"m\tm\t0\tb\nm\tm\t0\ta\nm\tm\t1\tc\n"


LEFT, RIGHT = ["--map", "sed s/$/L/"], ["--map", "sed s/$/R/"]


@pytest.mark.parametrize(
    "job",
    [
        [*LEFT, "a", "b", *RIGHT, "c"],
        ["a", "b", *LEFT, "c", *RIGHT],
        [*LEFT, "[ab]", *RIGHT, "c", "--sorted", "-r", 2],
        ["--map", "cat", "a", "b", "--then", *LEFT, *RIGHT, "c"],
        ["--map", "cat", "a", "--then", *LEFT, "b", *RIGHT, "c"],
    ],
)
def test_each_mapper_reads_its_own_inputs(millrace, job):
    for name in "abc":
        write(name, f"k\t{name}\n")
    assert millrace.run(*job).stdout == b"k\taL\nk\tbL\nk\tcR\n"


def test_a_new_mapper_or_file_remaps_only_its_own_input(millrace):
    for name in "abc":
        write(name, f"k\t{name}\n")
    options = ["-o", "out", "--incremental", "--split-size", 10]
    millrace.run(*LEFT, "b", *RIGHT, "c", *options)
    assert "resumed: 1 map" in millrace.run(*LEFT, "b", "--map", "cat", "c", *options).stderr
    assert "resumed: 2 maps" in millrace.run(*LEFT, "a", "b", "--map", "cat", "c", *options).stderr
    millrace.run(*LEFT, "a", "--map", "cat", "b", "c", *options)
    assert parts("out") == [b"k\taL\nk\tb\nk\tc\n"]


def test_a_later_mapper_is_replayed_and_blamed_as_itself(millrace):
    job = [*LEFT, write("a", "a\n"), "--map", "awk '/x/ {exit 3} 1'", write("b", "b\nx\n")]
    assert "b:2" in millrace.run(*job, "-o", "out", "--attempts", 1, status=1).stderr
    assert millrace.run("out", "map", 1, "--input", verb="task").stdout == b"b\nx\n"


@pytest.mark.parametrize(
    "job, words",
    [
        ("in --sort-by 2x", '--sort-by: "2x" is not'),
        ("in --sort-by 2,", '--sort-by: "" is not'),
        ("in --sort-by 2n,1", "must be listed before"),
        ("in --group-by 2 -r 0", "--group-by needs reducers"),
        ("sort in --sort-by 2", "either the app sort or"),
        ("--map cat --map rev in", "inputs of its own"),
        ("in --map cat in --map rev in", "inputs of its own"),
        ("--map cat in --map no-such-program in", "no-such-program"),
    ],
)
def test_what_cannot_work_is_refused(millrace, job, words):
    write("in", "a\n")
    result = millrace.run(*job.split(), status=None)
    assert result.status != 0
    assert words in result.message
