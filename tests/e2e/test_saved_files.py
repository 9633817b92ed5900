"""Files as Windows, spreadsheets and editors save them give the clean result, or say why not."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.files import parts, write

SALES = "date,region,amount\n1 May,North,1200.50\n2 May,Süd,3\n3 May,North,-7.25\n"
TOTALS = "North\t1193.25\nSüd\t3\n".encode()
COLUMNS = ["-p", "key=region", "-p", "value=amount", "--attempts", 1]
SUM = ["sum", "--format", "csv", "--header", *COLUMNS]
TEXT = "the café\nthe mill\n"


def each_line(change, text=SALES):
    return "".join(change(line) + "\n" for line in text.splitlines())


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("sales.csv", text)
    return archive.getvalue()


HARMLESS = {
    "clean": SALES,
    "excel": "\ufeff" + SALES.replace("\n", "\r\n"),
    "old mac": SALES.replace("\n", "\r"),
    "no final newline": SALES.rstrip(),
    "all quoted": "\ufeff" + each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces": SALES.replace(",", " , "),
    "trailing separator": each_line(lambda line: line + ","),
    "empty rows": "\n,,\n" + each_line(lambda line: line + "\n\n,,\n  "),
    "newline in a cell": SALES.replace("2 May", '"2\r\n""May"", late"'),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_spreadsheet_is_summed_by_column_names(millrace, case):
    assert millrace.run(*SUM, write("sales.csv", HARMLESS[case])).stdout == TOTALS


# A file, what the message says of it, and the options that then read it.
CURABLE = {
    "semicolons": (SALES.replace(",", ";"), "--separator ';'", ["--separator", ";"]),
    "tabs": (SALES.replace(",", "\t"), "--separator tab", ["--separator", "tab"]),
    "title": ("Sales,,\n,,\n" + SALES, "--skip-rows N", ["--skip-rows", 1]),
    "sep line": (
        "sep=;\r\n" + SALES.replace(",", ";"),
        "give --skip-rows 1, and the --separator",
        ["--skip-rows", 1, "--separator", ";"],
    ),
    "UTF-16": (SALES.encode("utf-16"), "--encoding UTF-16", ["--encoding", "UTF-16"]),
    "UTF-16BE": (SALES.encode("utf-16-be"), "--encoding UTF-16", ["--encoding", "UTF-16BE"]),
}


@pytest.mark.parametrize("name", ["sales.csv", "sales.csv.gz"])
@pytest.mark.parametrize("case", CURABLE)
def test_the_message_names_the_option_that_reads_the_file(millrace, case, name):
    content, words, options = CURABLE[case]
    content = content.encode() if isinstance(content, str) else content
    write(name, gzip.compress(content) if name.endswith(".gz") else content)
    assert words in millrace.run(*SUM, name, status=1).stderr
    result = millrace.run(*SUM, name, *options)
    assert result.stdout == TOTALS
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SALES.upper(), 'no column "region"; its columns are "DATE", "REGION", "AMOUNT"'),
        (SALES.replace("date", "amount"), '2 columns called "amount"'),
        (
            SALES.replace("1200", "1,200"),
            'in:2: expected 3 fields separated by ",", but there are 4',
        ),
        (SALES.replace("1200.50", '"1200,50"'), 'in:2: "1200,50" is not a number'),
        (SALES.replace(",3\n", ",\n"), 'in:3: "" is not a number'),
        (SALES.replace(",3\n", ",x\n").replace("\n", "\r"), 'in:3: "x" is not a number'),
        (SALES.replace(",3\n", "\n"), "in:3: expected 3 fields"),
    ],
    ids=["case", "twins", "thousands", "decimal comma", "empty cell", "old mac", "short row"],
)
def test_what_would_be_a_guess_is_an_error(millrace, content, words):
    assert words in millrace.run(*SUM, write("in", content), status=1).message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (COLUMNS, ["date,region,amount", "give --format csv", "give --header"]),
        (["--format", "csv", "--header"], ["there are 3", "-p key="]),
        (["--format", "csv", "-p", "value=3"], ['in:1: "amount" is not', "give --header"]),
    ],
)
def test_a_forgotten_option_is_named(millrace, options, words):
    message = millrace.run("sum", write("in", SALES), *options, status=1).message
    assert all(each in message for each in words), message


def test_a_zip_archive_is_refused(millrace):
    write("sales.zip", zipped(SALES))
    message = millrace.run(*SUM, "sales.zip", status=1).message
    assert ".xlsx" in message
    assert "--decode 'unzip -p \"$1\"'" in message
    assert millrace.run(*SUM, "sales.zip", "--decode", 'unzip -p "$1"').stdout == TOTALS


def test_a_tar_archive_gets_a_warning(millrace):
    with tarfile.open("in.tar.gz", "w:gz") as archive:
        archive.add(write("text", "word\n"))
    assert "--decode 'tar -xO'" in millrace.run("wc", "in.tar.gz").stderr
    assert millrace.run("wc", "in.tar.gz", "--decode", "tar -xO").stdout == b"word\t1\n"


@pytest.mark.parametrize("app", [["wc"], ["index"], ["uniq"], ["--map", "cat"]], ids=str)
def test_text_from_notepad_gives_the_clean_result(millrace, app):
    clean = millrace.run(*app, write("in", TEXT)).stdout
    for encoding in ["utf-8", "utf-16-le", "utf-16-be"]:
        write("in", ("\ufeff" + TEXT).replace("\n", "\r\n").encode(encoding))
        options = [] if encoding == "utf-8" else ["--encoding", "UTF-16"]
        assert millrace.run(*app, "in", *options).stdout == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("app", ["wc", "index"])
def test_word_apps_warn_once_of_text_that_is_not_utf8(millrace, app, encoding):
    files = [write(name, TEXT.encode(encoding)) for name in ["a.txt", "b.txt"]]
    said = millrace.run(app, *files, "--split-size", 8).stderr
    (warning,) = [line for line in said.splitlines() if "warning" in line]
    assert ".txt is not UTF-8" in warning
    assert "--encoding" in warning
    result = millrace.run(app, *files, "--encoding", encoding)
    assert result.stdout.startswith("café\t".encode())
    assert "warning" not in result.stderr


def test_without_an_encoding_bytes_pass_as_they_are(millrace):
    assert millrace.run("uniq", write("in", b"caf\xe9\n")).stdout == b"caf\xe9\t1\n"


@pytest.mark.parametrize("size", ["1G", "50K"])
def test_characters_are_converted_whole_across_reads(millrace, size):
    write("in", ("x\U0001f600\n" * 50000).encode("utf-16"))
    result = millrace.run("uniq", "in", "--encoding", "UTF-16", "--split-size", size)
    assert result.stdout.decode() == "x\U0001f600\t50000\n"


@pytest.mark.parametrize(("content", "encoding"), [(b"ab\xffc", "UTF-8"), (b"a\0b", "UTF-16LE")])
def test_a_byte_outside_the_encoding_is_named(millrace, content, encoding):
    result = millrace.run("wc", write("in", content), "--encoding", encoding, status=1)
    assert f"in: byte 3 is not valid {encoding}" in result.message


def test_lines_that_end_in_cr_alone_get_advice_that_works(millrace):
    job = ["sum", write("in", "a\t1\rb\tx\r"), "--attempts", 1]
    assert "--decode \"tr '\\r' '\\n'\"" in millrace.run(*job, status=1).stderr
    job += ["--decode", r"tr '\r' '\n'", "--skip-bad-records", 1]
    millrace.run(*job, "-o", "out", "--no-sync")
    assert parts("out") == [b"a\t1\n"]
    assert Path("out/.millrace/skipped.tsv").read_text().startswith("in:2\t")


def test_a_delimiter_that_crlf_defeats_gets_a_warning(millrace):
    write("in", "a\r\n\r\nb")
    assert "CRLF" in millrace.run("uniq", "in", "--format", r"delimiter:\n\n").stderr
    result = millrace.run("uniq", "in", "--format", r"delimiter:\r\n\r\n")
    assert result.stdout == b"a\t1\nb\t1\n"
    assert "warning" not in result.stderr
