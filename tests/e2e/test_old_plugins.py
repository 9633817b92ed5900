"""A plugin written for version 1's header runs, as built then and as built now."""

import re
import subprocess
from pathlib import Path

import pytest
from support.build import ROOT
from support.files import parts, write
from support.stored import TEXT

V1 = ROOT / "tests" / "fixtures" / "v1"
SOURCE = V1 / "every_call.c"


@pytest.fixture(scope="module", params=[V1, ROOT], ids=["frozen-header", "todays-header"])
def app(request, tmp_path_factory):
    library = tmp_path_factory.mktemp("old") / "every_call.so"
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-I{request.param / 'include'}"]
    subprocess.run(["cc", *flags, SOURCE, "-o", library], check=True)
    return library


def code_in(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def test_the_plugin_uses_all_that_the_frozen_header_offers():
    header, source = code_in(V1 / "include" / "millrace.h"), code_in(SOURCE)
    names = set(re.findall(r"\b(?:mr|MR)_\w+", header))
    structs = "".join(re.findall(r"typedef struct \w+ \{(.*?)\}", header, re.DOTALL))
    members = re.findall(r"\(\*(\w+)\)", structs)
    members += re.findall(r"(\w+)[,;]", re.sub(r"\(.*?\)", "", structs, flags=re.DOTALL))
    unused = {name for name in names if not re.search(rf"\b{name}\b", source)}
    unused |= {name for name in members if not re.search(rf"(\.|->){name}\b", source)}
    # Only the header's own macros and functions touch these.
    assert unused == {"MR_ABI", "MR_APP_SYMBOL", "mr_calls", "abi", "calls"}


def test_it_groups_rows(millrace, app):
    tables = [write("a", "item,n\ntea,2\njam,3\n"), write("b", "item,kg,from\ntea,10,hill\n")]
    options = ["--format", "csv", "--header", "-p", "mode=rows", "-p", "key=item", "-r", 3]
    result = millrace.run(app, *tables, *options, "-o", "out", "--no-sync")
    assert parts("out") == [
        b"jam\t3\ta [item,n] [,n] [jam,3] [,]\n"
        b"tea\t10\tb [item,kg,from] [,kg,from] [tea,10,hill] [,,]\n"
        b"tea\t2\ta [item,n] [,n] [tea,2] [,]\n"
    ]
    assert Path("out/keys/part-00000").read_text() == "jam\ntea\n"
    assert result.counters == {"parts": 1, "spooled": 3}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("words", b"seen\tmill\t2\nseen\trace\t2\nseen\tweir\t1\nseen\tthe\t3\n"),
        ("folded", b"mill\t2\nrace\t2\nthe\t3\nweir\t1\n"),
    ],
    ids=["words", "folded"],
)
def test_it_counts_words(millrace, app, mode, expected):
    assert millrace.run(app, write("in", TEXT), "-p", f"mode={mode}", "-r", 2).stdout == expected


def test_it_can_refuse_a_job(millrace, app):
    job = [app, write("in", TEXT), "-p", "mode=folded", "-p", "refuse=yes"]
    assert "refused in mode folded" in millrace.run(*job, status=2).message
