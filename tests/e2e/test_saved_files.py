"""Files as Windows, spreadsheets and editors save them give the clean result, or say why not."""

import gzip
import io
import tarfile
import zipfile

import pytest
from support.files import write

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
    "semicolons": SALES.replace(",", ";"),
    "tabs": SALES.replace(",", "\t"),
    "bars": SALES.replace(",", "|"),
    "quoted tabs": each_line(lambda line: '"' + line.replace(",", '"\t"') + '"'),
    "title": 'Sales,,\n,,\n"Q1" only\nRegion\n' + SALES,
    "sep line": "sep=;\r\n" + SALES.replace(",", ";"),
    "case": SALES.replace("region,amount", "REGION, Amount "),
    "UTF-16": SALES.replace(",", "\t").encode("utf-16"),
    "UTF-32": SALES.encode("utf-32"),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_spreadsheet_is_summed_by_column_names(millrace, case):
    content = HARMLESS[case]
    content = content.encode() if isinstance(content, str) else content
    assert millrace.run(*SUM, write("sales", content)).stdout == TOTALS
    names = [write("a.CSV", content), write("b.csv.gz", gzip.compress(content))]
    result = millrace.run("sum", *COLUMNS, *names, write("c.txt", content), "--split-size", 16)
    assert result.stdout == "North\t3579.75\nSüd\t9\n".encode()
    assert "warning" not in result.stderr


def test_the_summary_says_how_a_file_was_read(millrace):
    write("in.csv", "Sales\n\n" + SALES.replace(",", ";"))
    said = millrace.run("sum", *COLUMNS, "in.csv").stderr
    assert 'read: in.csv with ";" as its separator, less 1 row above its table' in said


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Sales,,\n\nk,v,w\nb,2,\na,1,\n", "k,v,w\na,1,\nb,2,\n"),
        ('"k";"v"\nb;2\n"a";1\n', '"k";"v"\n"a";1\nb;2\n'),
        (",v\nb,y\na,x\n", ",v\na,x\nb,y\n"),
        ("tags\nc;d\na;b\n", "tags\na;b\nc;d\n"),
    ],
    ids=["heading", "semicolons", "series", "one column"],
)
def test_titles_are_found_though_none_is_named(millrace, content, expected):
    assert millrace.run("sort", write("in.csv", content), "--header").stdout.decode() == expected


def test_files_that_the_planner_does_not_open_are_read_alike(millrace):
    for number in range(70):
        write(
            f"in/{number}", "region,note,amount\n" + 'N,"\nN,x,5\n",1\n' * (number // 69 * 20 + 1)
        )
    assert millrace.run("sum", *COLUMNS, "in").stdout == b"N\t90\n"
    write("in/z", "region,note,amount\n" + 'N,"\nN,x,5\n",1\n' * 30)
    assert millrace.run("sum", *COLUMNS, "in", "--split-size", 100).stdout == b"N\t120\n"


def test_a_first_row_with_no_number_needs_a_word_from_the_user(millrace):
    job = ["uniq", write("in.csv", "a,b\na,c\n"), "-p", "key=1"]
    assert "--header or --no-header" in millrace.run(*job, status=1).message
    assert millrace.run(*job, "--header").stdout == b"a\t1\n"
    assert millrace.run(*job, "--no-header").stdout == b"a\t2\n"
    assert millrace.run(*job, "--format", "csv").stdout == b"a\t2\n"
    write("in.csv", "a,1e3\na,c\n")
    assert millrace.run(*job).stdout == b"a\t2\n"


@pytest.mark.parametrize("name", ["in.csv", "in.txt"])
def test_numbered_fields_do_not_choose_a_separator(millrace, name):
    job = ["uniq", write(name, "1;a\n2;a\n"), "-p", "key=2"]
    assert "--separator ';'" in millrace.run(*job, status=1).message
    assert millrace.run(*job, "--separator", ";", "--no-header").stdout == b"a\t2\n"


def test_apps_that_name_no_field_read_lines_whatever_the_suffix(millrace):
    write("in.csv", 'b,"\na"\n\n')
    assert millrace.run("sort", "in.csv").stdout == b'\na"\nb,"\n'
    assert millrace.run("--map", "wc -l", "in.csv").stdout == b"3\n"


def test_indented_json_is_read_under_any_name(millrace):
    text = b'[\n  {\n    "k": "x"\n  },\n  {"k": "x"}\n]\n'
    assert millrace.run("uniq", "-", "-p", "key=.k", input=text).stdout == b"x\t2\n"
    job = ["uniq", write("in.jsonl", text), "-p", "key=k", "--split-size", 5]
    assert millrace.run(*job).stdout == b"x\t2\n"


def test_inputs_of_one_step_may_differ_in_format(millrace):
    write("a.csv", "k\nx\n")
    write("b.json", '[{"k": "x"},\n {"k": "x"}]')
    write("c.NDJSON", '{"k":"x"}\n\n')
    write("d.json", " [ ] ")
    files = ["a.csv", "b.json", "c.NDJSON", "d.json"]
    for key in ["key=k", "key=.k"]:
        assert millrace.run("uniq", *files, "-p", key).stdout == b"x\t4\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[1,\n2", "in:2: the file ends before its array is closed"),
        ("[1,\n2,\n", "in:2: the file ends before its array is closed"),
        ('[1,\n{"a":', "in:2: the file ends within the JSON value"),
        ("[1,\n2 3]", "in:2: a comma should follow"),
        ("[1,\n,3]", "in:2: a JSON value should start here"),
        ("{}\n// note", "in:2: a JSON value should start here"),
        ("{}\n}", "in:2: a JSON value should start here"),
        ("[" + "1," * 50000 + "1]\n[2]", "give --format jsonl"),
    ],
    ids=range(8),
)
def test_broken_json_is_refused_at_its_line(millrace, content, words):
    assert words in millrace.run("uniq", write("in", content), "--format", "json", status=1).message


@pytest.mark.parametrize("order", ["LE", "BE"])
def test_utf16_with_no_mark_is_refused_with_advice_that_works(millrace, order):
    write("in", SALES.encode(f"utf-16-{order}"))
    assert f"--encoding UTF-16{order}" in millrace.run(*SUM, "in", status=1).message
    assert millrace.run(*SUM, "in", "--encoding", f"UTF-16{order}").stdout == TOTALS


def test_a_byte_order_mark_overrules_the_encoding(millrace):
    files = [write(name, "é\n".encode(name)) for name in ["cp1252", "utf-8-sig", "utf-16"]]
    assert millrace.run("uniq", *files, "--encoding", "cp1252").stdout == "é\t3\n".encode()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SALES.replace("date", "amount"), '2 columns called "amount"'),
        (
            SALES.replace("1200", "1,200"),
            'in:2: expected 3 fields separated by ",", but there are 4',
        ),
        (SALES.replace("1200.50", '"1200,50"'), 'in:2: "1200,50" is not a number'),
        (SALES.replace(",3\n", ",x\n").replace("\n", "\r"), 'in:3: "x" is not a number'),
        (SALES.replace(",3\n", "\n"), "in:3: expected 3 fields"),
    ],
    ids=["twins", "thousands", "decimal comma", "old mac", "short row"],
)
def test_what_would_be_a_guess_is_an_error(millrace, content, words):
    assert words in millrace.run(*SUM, write("in", content), status=1).message


@pytest.mark.parametrize(
    ("options", "words"),
    [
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


def test_a_tar_archive_is_refused(millrace):
    with tarfile.open("in.tar.gz", "w:gz") as archive:
        archive.add(write("text", "word\n"))
    assert "--decode 'tar -xO'" in millrace.run("wc", "in.tar.gz", status=1).message
    assert millrace.run("wc", "in.tar.gz", "--decode", "tar -xO").stdout == b"word\t1\n"


@pytest.mark.parametrize("app", [["wc"], ["index"], ["uniq"], ["--map", "cat"]], ids=str)
def test_text_from_notepad_gives_the_clean_result(millrace, app):
    clean = millrace.run(*app, write("in", TEXT)).stdout
    for encoding in ["utf-8", "utf-16-le", "utf-16-be"]:
        write("in", ("\ufeff" + TEXT).replace("\n", "\r\n").encode(encoding))
        assert millrace.run(*app, "in").stdout == clean


@pytest.mark.parametrize("app", ["wc", "index"])
def test_word_apps_stop_at_text_that_is_not_utf8(millrace, app):
    write("in", TEXT.encode("cp1252"))
    message = millrace.run(app, "in", status=1).message
    assert "in:1: this text is not UTF-8" in message
    assert "--encoding windows-1252" in message
    result = millrace.run(app, "in", "--encoding", "windows-1252")
    assert result.stdout.startswith("café\t".encode())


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


def test_lines_may_end_in_cr_alone(millrace):
    assert millrace.run("sort", write("in", "b\ra\r")).stdout == b"a\nb\n"
    assert 'in:2: "x"' in millrace.run("sum", write("in", "a\t1\rb\tx\r"), status=1).message


def test_a_progress_bar_in_a_log_ends_no_line(millrace):
    log = b"50%\r" * 1000 + b"done\nnext\n"
    assert millrace.run("grep", write("in", log), "-p", "pattern=.").stdout == log


def test_a_delimiter_that_crlf_defeats_is_refused(millrace):
    write("in", "a\r\n\r\nb")
    assert "CRLF" in millrace.run("uniq", "in", "--format", r"delimiter:\n\n", status=1).message
    result = millrace.run("uniq", "in", "--format", r"delimiter:\r\n\r\n")
    assert result.stdout == b"a\t1\nb\t1\n"
    assert "warning" not in result.stderr


def test_a_stray_quote_swallows_no_rows(millrace):
    write("in.csv", 'region,note,amount\na,"open,1\nb,plain,2\nc,"shut",4\n')
    for options in [[], ["--comment", "#"]]:
        assert "in.csv:2: " in millrace.run("sum", "in.csv", *COLUMNS, *options, status=1).message


def test_sparks_csv_is_read_with_its_escape(millrace):
    job = ["sum", write("in.csv", 'region,note,amount\nc,"x\\"",4\nd,"y\\\\",8\n'), *COLUMNS]
    assert "--escape" in millrace.run(*job, status=1).message
    assert millrace.run(*job, "--escape", "\\").stdout == b"c\t4\nd\t8\n"


def test_blanks_separate_a_logs_fields(millrace):
    write("log", "Oct  9 a\n Oct\t10 a \n")
    assert millrace.run("uniq", "log", "--separator", "blanks", "-p", "key=3").stdout == b"a\t2\n"


def test_a_json_value_may_be_far_longer_than_a_read(millrace):
    long = '{"k": "a", "d": [' + '{"t": "]\\"}"},' * 50000 + "0]}"
    write("in.json", f"[{long},{long}]")
    assert millrace.run("uniq", "in.json", "-p", "key=k").stdout == b"a\t2\n"


def test_json_with_no_field_named_is_not_taken_for_csv(millrace):
    failure = millrace.run("top", write("in.jsonl", '{"a":1,"b":2}\n'), "--attempts", 1, status=1)
    assert "give its fields' names" in failure.stderr
    assert "csv" not in failure.stderr
