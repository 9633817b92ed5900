"""--format, --header, --skip-rows and --separator."""

import csv
import gzip
import io
from pathlib import Path

import pytest
from support.files import write

BOM = b"\xef\xbb\xbf"
CSV = ["--format", "csv", "--header"]
FASTQ = [b"@r1\nAC\n+\n@@", b"@r2\nG\n+\n@", b"@r3\n\n+\n"]

# The options, a file, and its records.
CASES = {
    "lines": (["--format", "lines"], BOM + b"a\r\n\nb\rc\nd", [b"a", b"", b"b\rc", b"d"]),
    "raw": (["--format", "raw"], BOM + b"a\r\n\n\0\xff", [BOM + b"a\r", b"", b"\0\xff"]),
    "header": (["--header", "--skip-rows", 1], b"title\nk\tv\na\nb\n", [b"a", b"b"]),
    "csv": (
        CSV,
        BOM + b'"k\nk",v\r\n"a\r\nb,",1\r\n,\n5" x,"""\n"\r"\n",3',
        [b'"a\r\nb,",1', b'5" x,"""\n"', b'"\n",3'],
    ),
    "tsv": (["--format", "tsv"], BOM + b'a\t"\r\n\n \t\nb', [b'a\t"', b"b"]),
    "jsonl": (["--format", "jsonl"], BOM + b'{"a":1}\r\n\n \n[]', [b'{"a":1}', b"[]"]),
    "json-array": (
        ["--format", "json"],
        BOM + b' [\n {"a":\n"],\\""} ,[1,2],"x",3\n]\n',
        [b'{"a":\n"],\\""}', b"[1,2]", b'"x"', b"3"],
    ),
    "json-values": (
        ["--format", "json"],
        b'[1]{"a":\n2} 34\n"x"',
        [b"[1]", b'{"a":\n2}', b"34", b'"x"'],
    ),
    "cr-lines": (["--format", "lines"], b"a\r\rb\rc", [b"a", b"", b"b", b"c"]),
    "comments": (["--comment", "##"], b"##a\nb\n#c\n##\n##d\ne\n##", [b"b", b"#c", b"e"]),
    "csv-comments": ([*CSV, "--comment", "#"], b'#,"\nk\n"a\n#b"\n#,"\nc\n', [b'"a\n#b"', b"c"]),
    "fixed": (
        ["--format", "fixed:3"],
        BOM + b"a\r\n\n\n\n\0bc",
        [BOM, b"a\r\n", b"\n\n\n", b"\0bc"],
    ),
    "fixed-encoded": (
        ["--format", "fixed:2", "--encoding", "UTF-16LE"],
        "\ufeffaabbccdd".encode("utf-16-le"),
        [b"aa", b"bb", b"cc", b"dd"],
    ),
    "fastq": (["--format", "lines:4"], b"\n".join(FASTQ).replace(b"\n", b"\r\n") + b"\n\n", FASTQ),
    "delimiter": (["--format", r"delimiter:\n>"], b"a\nb\n>\n>c>\n>d", [b"a\nb", b"", b"c>", b"d"]),
    "delimiter-in-title": (
        ["--format", r"delimiter:\n>", "--skip-rows", 1],
        b"t\n>a\n>b",
        [b">a", b"b"],
    ),
    "paragraphs": (
        ["--format", r"delimiter:\n\n"],
        b"a\n\n\nb\n\n\n\nc",
        [b"a", b"\nb", b"", b"c"],
    ),
    "nul": (["--format", r"delimiter:\0"], b"a\nb\0\0c\0", [b"a\nb", b"", b"c"]),
    "files": (["--format", "files"], BOM + b"a\r\nb", [BOM + b"a\r\nb"]),
}


def records_in(result):
    return [bytes.fromhex(line.split("\t")[1]) for line in result.stdout.decode().splitlines()]


@pytest.mark.parametrize("case", CASES)
def test_records_are_the_same_at_every_split_size_and_compressed(millrace, plugin, case):
    """At a size of 1, a split starts at every byte."""
    options, content, expected = CASES[case]
    files = [write("in", content), write("in.gz", gzip.compress(content))]
    for size in [1, 2, 3, 5, 8, 13, 1000]:
        # With more slots, the compressed file and the CSV file are each worth dividing.
        result = millrace.run(plugin("records"), *files, *options, "--split-size", size, "-j", 4)
        assert records_in(result) == expected * 2, size
        assert size > 1 or case == "files" or result.ran("map") > len(expected)


@pytest.mark.parametrize("size", [700, "1G"])
def test_csv_agrees_with_python(millrace, rng, size):
    keys = ["".join(rng.choices('ab,;"\n', k=rng.randrange(1, 7))) for _ in range(30)]
    rows = [
        (rng.choice(keys), rng.randrange(-99, 99)) for _ in range(30000 if size == "1G" else 900)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([("note", "k", "v"), *((key[::-1], key, n) for key, n in rows)])
    totals = {key: sum(n for other, n in rows if other == key) for key, _ in dict(rows).items()}
    job = ["sum", write("in", text.getvalue()), *CSV, "-p", "key=k", "-p", "value=v"]
    quoted = {key for key in totals if "\n" in key or key.startswith('"""')}
    shown = {key: '"' + key.replace('"', '""') + '"' if key in quoted else key for key in totals}
    expected = "".join(f"{shown[key]}\t{total}\n" for key, total in sorted(totals.items()))
    assert millrace.run(*job, "--split-size", size).stdout.decode() == expected


@pytest.mark.parametrize(
    ("form", "content", "expected"),
    [
        ("lines", BOM + b"a\r\nb", b"a\nb\n"),
        ("raw", BOM + b"a\r\n\0\xff\n", BOM + b"a\r\n\0\xff\n"),
        ("csv", b'"a\r\nb",1\r\n\r\nc,2', b'"a\r\nb",1\nc,2\n'),
        ("fixed:2", b"a\r\n\0", b"a\r\n\0"),
        ("lines:2", b"a\r\nb\r\nc\nd", b"a\nb\nc\nd\n"),
        ("delimiter:;;", b"a\n;;b", b"a\n;;b;;"),
    ],
)
def test_a_command_reads_whole_records_in_the_same_format(millrace, form, content, expected):
    job = ["--map", "cat", "-r", 0, write("in", content), "--format", form]
    for size in [1, 100]:
        assert millrace.run(*job, "--split-size", size).stdout == expected


def test_a_command_runs_once_on_each_whole_file(millrace):
    contents = [BOM + b"a\r\n\0" * 100000, b"", b"no newline"]
    write("in/0.gz", gzip.compress(contents[0]))
    write("in/1", contents[1])
    write("in/2", contents[2])
    mapper = 'cat >"seen-${MILLRACE_INPUT:3:1}"; echo run'
    result = millrace.run("--map", mapper, "in", "--format", "files", "--split-size", 4)
    assert result.stdout == b"run\n" * 3
    assert [Path(f"seen-{number}").read_bytes() for number in range(3)] == contents


def test_a_command_opens_each_path_itself(millrace):
    write("in/a b.gz", "not gzip")
    write("in/c", "text")
    mapper = 'read -r path; echo "$path=$(cat "$path")"'
    result = millrace.run("--map", mapper, "in", "--format", "paths")
    assert result.stdout == b"in/a b.gz=not gzip\nin/c=text\n"


def test_every_map_task_gets_the_header_and_it_is_no_record(millrace):
    write("in", "k,v\r\na,1\r\nb,2\r\nc,3\r\n")
    result = millrace.run("--map", "paste -s", "-r", 0, "in", *CSV, "--split-size", 1)
    assert result.stdout == b"k,v\ta,1\nk,v\tb,2\nk,v\tc,3\n"
    assert result.records("in") == 3


def test_each_file_is_read_by_its_own_header(millrace, plugin):
    files = [write("1.csv", "a,b\nx,1\n"), write("2.csv", "b,a\n2,x\n")]
    assert millrace.run("sum", *files, *CSV, "-p", "key=a", "-p", "value=b").stdout == b"x\t3\n"
    assert millrace.run(plugin("columns"), *files, *CSV).stdout == (
        b"1\tx\nunder\ta,b\n2\tx\nunder\tb,a\n"
    )
    assert millrace.run("--map", "paste -s", *files, *CSV).stdout == b"a,b\tx,1\na,b\tx,2\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,1,2\n", ["--format", "csv", "-p", "value=3"]),
        ("2\tx\n", ["-p", "key=2", "-p", "value=1"]),
        ("x|2\n", ["--separator", "|"]),
        ('"x"\t"2"\n', ["--format", "csv", "--separator", "tab"]),
        ("k,3,z\nx,2,9\n", [*CSV, "-p", "value=3"]),
    ],
)
def test_columns_have_numbers_too_but_a_name_comes_first(millrace, content, options):
    assert millrace.run("sum", write("in", content), *options).stdout == b"x\t2\n"


@pytest.mark.parametrize(
    ("app", "form", "content", "expected"),
    [
        (["sort"], "fixed:2", b"b\na\0\n\n", b"\n\na\0b\n"),
        (["sort"], "lines:2", b"b\n1\na\n2\n", b"a\n2\nb\n1\n"),
        (["sort"], "delimiter:;", b"b\n;a", b"a;b\n;"),
        (["grep", "-p", "pattern=^G"], "lines:4", b"\n".join(FASTQ) + b"\n", FASTQ[1] + b"\n"),
        (["grep", "-p", "pattern=b"], "csv", b'"a\nb",1\nc,2\n', b'"a\nb",1\n'),
        (["grep", "-p", "pattern=b"], "delimiter:;", b"a\nb;c;", b"a\nb;"),
        (["grep", "-p", "pattern=^a?$"], "lines", BOM + b"a\r\n\r\nb\r\n", b"a\n\n"),
        (["wc"], "fixed:2", b"abab", b"ab\t2\n"),
    ],
)
def test_built_in_apps_work_on_whole_records(millrace, app, form, content, expected):
    assert millrace.run(*app, write("in", content), "--format", form).stdout == expected


@pytest.mark.parametrize("size", [2, 100])
@pytest.mark.parametrize(
    ("form", "content", "words"),
    [
        ("csv", 'a\n"b\nb"\n"c\nd\n', "in:4: a quote in this row is never closed"),
        ("fixed:3", "aaabbbc", "in:3: the file ends within a record"),
        ("lines:2", "a\nb\nc\n", "in:3: the file ends within a record"),
    ],
)
def test_a_file_that_ends_within_a_record_is_bad(millrace, form, content, words, size):
    job = ["uniq", write("in", content), "--format", form, "--split-size", size]
    assert words in millrace.run(*job, status=1).message
    assert millrace.run(*job, "--skip-bad-files").stdout == b""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--format", "xml"], "lines, raw, files, paths, csv"),
        (["--format", "fixed:0"], "--format"),
        (["--format", "delimiter:"], "1 to 256 bytes"),
        (["--separator", ";;"], "one byte"),
        (["--format", "files", "--header"], "has rows"),
        (["--format", "paths", "--decode", "cat"], "reads no file"),
        (["--encoding", "no-such"], "iconv -l"),
        (["--compress", "zip"], "gz, zst, bz2, xz or lz4"),
        (["--header", "--no-header"], "not both"),
        (["--escape", "ab"], "one byte"),
        (["--decimal", ";"], ". or ,"),
        (["--format", "fixed:2", "--comment", "#"], "has rows"),
    ],
)
def test_wrong_usage_is_refused(millrace, options, words):
    assert words in millrace.run("uniq", write("in", "a\n"), *options, status=2).message
