"""Which part a key goes to, and the order of keys."""

import gzip

import pytest
from support.files import join_lines, numbered_lines, parts, write

XXH3_64 = {  # From libxxhash 0.8.1.
    b"": 0x2D06800538D394C2,
    b"a": 0xE6C632B61E964E1F,
    b"\xff\x80": 0x71F508239F3DFE7E,
    b"apple": 0x517A430DCF1F8A00,
    b"caf\xc3\xa9": 0x4C83DBD5F29D367F,
    b"nul\0inside": 0x0A09BF9B99BE686A,
    b"x" * 17: 0x89975E6B7D2F5A11,
    b"y" * 129: 0xED2AC973732F0769,
    b"z" * 300: 0x4D3F26454E4C3335,
}


@pytest.mark.parametrize("reducers", [1, 7, 64])
@pytest.mark.parametrize("folds", [False, True], ids=["plain", "folded"])
def test_the_hash_partition_is_fixed(millrace, plugin, reducers, folds):
    app, ending = ("uniq", b"\t1\n") if folds else (plugin("pairs"), b"\n")
    expected = [b""] * reducers
    for key, hashed in sorted(XXH3_64.items()):
        expected[((hashed >> 32) * reducers) >> 32] += key + ending
    millrace.run(app, write("in", join_lines(XXH3_64)), "-r", reducers, "-o", "out", "--no-sync")
    assert parts("out") == expected


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "en_US.UTF-8", "tr_TR.ISO-8859-9"])
def test_keys_sort_as_unsigned_bytes_in_any_locale(millrace, locale):
    keys = [b"B", b"a", b"a\0", b"a\x01", b"z", b"\x7f", b"\x80", b"\xc3\xa9", b"\xff"]
    write("in", join_lines(reversed(keys)))
    result = millrace.run("uniq", "in", "-r", "3", env={"LC_ALL": locale})
    assert result.stdout == join_lines(key + b"\t1" for key in keys)


@pytest.mark.parametrize(("flags", "options"), [(0, ["--sorted"]), ("MR_SORTED", [])])
def test_sorted_parts_join_in_order_and_share_the_keys(millrace, plugin, rng, flags, options):
    lines = numbered_lines(20_000)
    write("in", join_lines(rng.sample(lines, len(lines))))
    millrace.run(plugin("pairs", FLAGS=flags), "in", *options, "-r", "4", "-o", "out")
    assert b"".join(parts("out")) == join_lines(lines)
    assert [bool(part) for part in parts("out")] == [True] * 4


def test_a_frequent_key_is_never_in_two_sorted_parts(millrace):
    write("in", "a\n" + "m\n" * 20_000 + "z\n")
    millrace.run("uniq", "in", "--sorted", "-r", "8", "--split-size", "5000", "-o", "out")
    assert b"".join(parts("out")) == b"a\t1\nm\t20000\nz\t1\n"


def assert_even(reducers, slack=1.6):
    counts = [part.count(b"\n") for part in parts("out")]
    assert len(counts) == reducers
    assert min(counts) > 0
    assert max(counts) <= slack * sum(counts) / reducers, counts


@pytest.mark.parametrize("app", ["sort", "shuffle"])
@pytest.mark.parametrize("name", ["in", "in.gz"])
def test_large_records_are_shared_evenly(millrace, app, name):
    text = join_lines(b"%d %s" % (i, b"x" * 12_000) for i in range(1500))
    write(name, text if name == "in" else gzip.compress(text, 1))
    millrace.run(app, name, "-r", 16, "-o", "out", "--no-sync")
    assert_even(16)


@pytest.mark.parametrize("files", [1, 8, 300])
@pytest.mark.parametrize("suffix", ["gz", "csv"])
def test_ordered_files_that_cannot_be_entered_are_shared_evenly(millrace, files, suffix):
    lines = [b"%07d,%s" % (i, b"x" * 50) for i in range(90_000)]
    for i in range(files):
        text = join_lines(lines[i::files])
        write(f"logs/{i}.{suffix}", gzip.compress(text, 1) if suffix == "gz" else text)
    options = ["-p", "key=1"] if suffix == "csv" else []
    millrace.run("sort", *options, "logs", "-r", 8, "-o", "out", "--no-sync")
    assert b"".join(parts("out")) == join_lines(lines)
    assert_even(8)


@pytest.mark.parametrize(("size", "count"), [(300, 10_000), (5000, 2000)])
def test_keys_with_long_shared_prefixes_are_shared_evenly(millrace, size, count):
    write("in", join_lines(b"pq"[i % 2 :][:1] * size + b"%d" % i for i in range(count)))
    millrace.run("sort", "in", "-r", 8, "-o", "out", "--no-sync")
    assert_even(8)


@pytest.mark.large
def test_a_mapper_that_starts_slowly_is_sampled(millrace):
    write("in", join_lines(numbered_lines(100_000)))
    mapper = "[ -e started ] || { touch started; sleep 11; }; cat"
    millrace.run("--map", mapper, "--sorted", "-r", 4, "in", "-o", "out")
    assert_even(4)
