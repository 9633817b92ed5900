"""The result is the same bytes however a job is run, on random binary keys and values."""

from collections import defaultdict

import pytest
from support.files import join_lines, parts, write


def random_key(rng):
    prefix = rng.choice([b"", b"", b"\0" * 7, b"\xff" * 8, b"a long shared prefix" * 2])
    edges = bytes(rng.choices(b"\0\t\n\x7f\x80\xff", k=rng.randrange(4)))
    return prefix + rng.choice([edges, rng.randbytes(rng.randrange(20))])


def write_random_pairs(rng):
    """Fills the folder `in` for plugins/binary.c. Returns each key's values, in order."""
    keys = [random_key(rng) for _ in range(2000)]
    groups = defaultdict(list)
    for name in "abcd":
        lines = []
        for _ in range(rng.randrange(500, 4000)):
            key = rng.choice(keys[: rng.choice([3, len(keys)])])
            value = None if rng.random() < 0.1 else rng.randbytes(rng.choice([0, 1, 4, 9, 150]))
            groups[key].append(value)
            lines.append(key.hex() + ("" if value is None else f"\t{value.hex()}") + "\n")
        write(f"in/{name}", "".join(lines))
    return sorted(groups.items())


def random_settings(rng):
    """Some ways to run a job, with at least one --sequential."""
    for engine in [["--sequential"], ["-j", 1], ["-j", 2], ["-j", 5]]:
        memory = rng.choice(["32M", "64M", "1G"])
        split_size = int(2 ** rng.uniform(13, 20))
        yield [*engine, "--memory", memory, "--split-size", split_size, "--no-sync"]


@pytest.fixture(params=["every-value", "combined"])
def job(request, plugin, rng):
    """An app, and the result that it must give."""
    groups = write_random_pairs(rng)
    if request.param == "combined":
        lines = (key + b"\t" + b"".join(filter(None, values)) for key, values in groups)
        return plugin("binary", JOIN=1), join_lines(lines)
    lines = (key if v is None else key + b"\t" + v for key, values in groups for v in values)
    return plugin("binary"), join_lines(lines)


def test_the_merged_result_is_always_the_same(millrace, job, rng):
    app, expected = job
    for settings in random_settings(rng):
        for reducers in [[], ["-r", rng.randint(1, 40)]]:
            assert millrace.run(app, "in", *settings, *reducers).stdout == expected


def test_the_joined_sorted_parts_are_always_the_same(millrace, job, rng):
    app, expected = job
    for number, settings in enumerate(random_settings(rng)):
        millrace.run(app, "in", *settings, "--sorted", "-r", rng.randint(1, 40), "-o", number)
        assert b"".join(parts(str(number))) == expected


def test_each_hash_part_is_always_the_same(millrace, job, rng):
    app, expected = job
    reducers = rng.randint(2, 12)
    for number, settings in enumerate(random_settings(rng)):
        millrace.run(app, "in", *settings, "-r", reducers, "-o", number)
        assert parts(str(number)) == parts("0")
    assert sum(map(len, parts("0"))) == len(expected)
