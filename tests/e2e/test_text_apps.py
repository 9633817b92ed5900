"""wc, index, uniq, sort and grep, against independent answers."""

import re
from collections import defaultdict

import pytest
from support import answers
from support.build import BUILD
from support.files import join_lines, parts, write

LETTERS = [letter.encode() for letter in "abcXYZéßЖжλ中ǅʰ𝒜"]
OTHERS = [other.encode() for other in " \n\t\r09_'-@[`{\0\u00a0\u0301×—٣Ⅷ😀"]
NOT_UTF8 = [b"\xff", b"\xc3 ", b"\xe4\xb8", b"\xc1\x81", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]


def prose(rng, pieces):
    return b"".join(rng.choices(LETTERS * 4 + OTHERS, k=pieces))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"the The the", b"The\t1\nthe\t2\n"),
        (b"don't a1b_c", b"a\t1\nb\t1\nc\t1\ndon\t1\nt\t1\n"),
        ("é—中文 é".encode(), "é\t2\n中文\t1\n".encode()),
        ("किताब \u0301e\u0301".encode(), "e\u0301\t1\nकिताब\t1\n".encode()),
        (b"12 ... \n", b""),
        (b"w" * 100_000, b"w" * 100_000 + b"\t1\n"),
    ],
    ids=["case", "punctuation", "unicode", "marks", "no-words", "long-word"],
)
def test_wc_counts_longest_runs_of_letters(millrace, text, expected):
    assert millrace.run("wc", write("in", text)).stdout == expected


@pytest.mark.parametrize("wrong", NOT_UTF8)
def test_wc_stops_at_the_line_that_is_not_utf8(millrace, wrong):
    write("in", b"word\n" * 99 + b"a" + wrong + b"\nword\n")
    assert "in:100: this text is not UTF-8" in millrace.run("wc", "in", status=1).message
    assert millrace.run("wc", "in", "--skip-bad-records", 1).stdout == b"word\t100\n"


def test_wc_agrees_with_unicodedata(millrace, rng):
    text = prose(rng, 100_000)
    result = millrace.run("wc", write("in", text), "--split-size", "20000")
    assert result.stdout == answers.counts(answers.words(text))


def test_index_lists_distinct_paths_as_given_in_byte_order(millrace, rng):
    paths = ["z", "./m", "dir/é", "B", "dir/a", "dir/long,name,2", "dir/long,name", "dir/long,nail"]
    texts = {path: prose(rng, 5000) for path in paths}
    holders = defaultdict(set)
    for path, text in texts.items():
        write(path, text)
        for word in answers.words(text):
            holders[word].add(path.encode())
    expected = join_lines(
        b"%s\t%d %s" % (word, len(paths), b",".join(sorted(paths)))
        for word, paths in sorted(holders.items())
    )
    assert millrace.run("index", *texts, "z", "--split-size", "2000").stdout == expected


def test_uniq_agrees_with_awk(millrace, rng):
    write("in", join_lines(bytes(rng.choices(b"ab \xe9", k=rng.randrange(7))) for _ in range(9000)))
    write(
        "counts", answers.tool("mawk", '{ n[$0]++ } END { for (k in n) print k "\t" n[k] }', "in")
    )
    result = millrace.run("uniq", "in", "--split-size", "5000")
    assert result.stdout == answers.tool("sort", "counts")


@pytest.mark.parametrize("options", [[], ["-r", "7", "--split-size", "30000"]], ids=str)
def test_sort_prints_what_sort_prints(millrace, rng, options):
    lines = [rng.choice([b"", b"a long common prefix "]) + rng.randbytes(9) for _ in range(20_000)]
    lines += [b"", b"a", b"a\t", b"a\0", b"a\r", b"a\tb", b"\xff"] * 50
    rng.shuffle(lines)
    inputs = [write("a", b"\xef\xbb\xbf" + join_lines(lines)), write("b", b"no newline")]
    expected = answers.tool("sort", *inputs)
    assert millrace.run("sort", *inputs, *options).stdout == expected
    millrace.run("sort", *inputs, *options, "-o", "out")
    assert b"".join(parts("out")) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("a", b"\xef\xbb\xbfza\r\nb\na\ta", b"\xef\xbb\xbfza\r\na\ta\n"),
        ("^b$", b"ab\nb\nba\nb\n", b"b\nb\n"),
        ("^$", b"a\n\nb\n", b"\n"),
        (r"a\sb", b"a\nb\na b\n", b"a b\n"),
        (r"\Ab\z", b"a\nb\nc\n", b"b\n"),
        ("^.$", "é\nab\n".encode(), "é\n".encode()),
        (r"(?<=k=)\d+(?!x)", b"k=x\nk=12\n", b"k=12\n"),
        ("hit", b"\xff hit \0\n\xfe miss\n", b"\xff hit \0\n"),
        ("absent", b"a\n", b""),
    ],
)
def test_grep_prints_matching_lines_unaltered(millrace, pattern, text, expected):
    assert millrace.run("grep", write("in", text), "-p", f"pattern={pattern}").stdout == expected


@pytest.mark.parametrize("pattern", ["a", "ab", "abéba", "b ab aa b", "a" * 70])
def test_grep_finds_a_literal_wherever_it_lies(millrace, rng, pattern):
    pieces = [b"a", b"b", b" ", "é".encode(), b"\xff", b"c" * 30, b"c" * 61, pattern.encode()]
    lines = [b"".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(3000)]
    write("in", b"\n".join([*lines, pattern.encode()]))
    expected = [line + b"\n" for line in [*lines, pattern.encode()] if pattern.encode() in line]
    for options in ([], ["-p", "key=1"]):
        result = millrace.run("grep", "in", "-p", f"pattern={pattern}", *options)
        assert result.stdout == b"".join(expected)


def test_grep_keeps_input_order_across_tasks(millrace, rng):
    lines = [b"%d" % rng.randrange(10**6) for _ in range(20_000)]
    write("in", join_lines(lines))
    result = millrace.run("grep", "in", "-p", r"pattern=(\d)\1", "--split-size", "5000")
    assert result.stdout == join_lines(line for line in lines if re.search(rb"(\d)\1", line))


@pytest.mark.parametrize(
    ("app", "options", "expected"),
    [
        ("wc", [], b"a\t1\nb\t2\n"),
        ("index", [], b"a\t1 in\nb\t1 in\n"),
        ("grep", ["-p", "pattern=b"], b"b\t2\nb\t2\n"),
        ("sort", [], b"a\t1\nb\t2\nb\t2\n"),
        ("sum", [], b"a\t1\nb\t4\n"),
        ("uniq", [], b"a\t1\t1\nb\t2\t2\n"),
    ],
)
def test_each_built_in_also_works_as_a_plugin(millrace, app, options, expected):
    write("in", "b\t2\na\t1\nb\t2\n")
    assert millrace.run(BUILD / "apps" / f"{app}.so", "in", *options).stdout == expected
