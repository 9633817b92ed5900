"""A plugin written for version 1's header runs, as built then and as built now.

Nothing that a released header laid out has moved since.
"""

import ctypes
import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from support.build import ROOT
from support.files import parts, write
from support.stored import TEXT

FIXTURES = ROOT / "tests" / "fixtures"
V1 = FIXTURES / "v1"
SOURCE = V1 / "every_call.c"
RELEASED_HEADER_SHA256 = "83d35636fa78c0c5cd2b0ffebed1ac585291c036031f375b5020f0701a44e4b0"


def build(tree, folder):
    library = folder / "every_call.so"
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-I{tree / 'include'}"]
    subprocess.run(["cc", *flags, SOURCE, "-o", library], check=True)
    return library


@pytest.fixture(scope="module")
def built_then(tmp_path_factory):
    return build(V1, tmp_path_factory.mktemp("then"))


@pytest.fixture(scope="module")
def built_now(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("now"))


@pytest.fixture(params=["built_then", "built_now"])
def app(request):
    return request.getfixturevalue(request.param)


def abi_of(library):
    """The second member of its mr_app."""
    return (ctypes.c_uint32 * 2).in_dll(ctypes.CDLL(library), "millrace_app")[1]


def test_one_build_has_the_released_header_and_the_other_a_later_one(built_then, built_now):
    header = (V1 / "include" / "millrace.h").read_bytes()
    assert hashlib.sha256(header).hexdigest() == RELEASED_HEADER_SHA256
    assert abi_of(built_then) == 4 < abi_of(built_now)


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


def layout_in(header):
    """C expressions for the place and size of each member, and for each constant."""
    code = code_in(header)
    constants = set(re.findall(r"\bMR_\w+(?=\s*[=,}])|(?<=#define )MR_\w+(?= \d)", code))
    yield from sorted(constants - {"MR_ABI", "MR_APP_SYMBOL", "MR_NO_VALUE"})
    for name, body in re.findall(r"struct (\w+) \{(.*?)\}", code, re.DOTALL):
        plain = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.DOTALL)
        for member in re.findall(r"(\w+)(?:\[\w+\])?[,;]", plain):
            yield f"offsetof(struct {name}, {member})"
            yield f"sizeof ((struct {name} *)0)->{member}"


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_members_and_constants_are_where_a_release_had_them(version):
    facts = list(layout_in(FIXTURES / version / "include" / "millrace.h"))
    assert {"MR_FOLD_MAX", "offsetof(struct mr_calls, emit)"} < set(facts)
    prints = "".join(f'printf("{fact} %zu\\n", (size_t){fact});\n' for fact in facts)
    write("layout.c", f"#include <millrace.h>\n#include <stdio.h>\nint main(void) {{{prints}}}")

    def values(tree):
        subprocess.run(["cc", f"-I{tree / 'include'}", "layout.c", "-o", "layout"], check=True)
        return subprocess.check_output("./layout", text=True).splitlines()

    assert values(ROOT) == values(FIXTURES / version)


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


def test_only_the_old_build_ends_a_word_at_a_combining_mark(millrace, built_then, built_now):
    job = [write("in", "cafe\u0301\n"), "-p", "mode=folded"]
    assert millrace.run(built_then, *job).stdout.decode() == "cafe\t1\n"
    assert millrace.run(built_now, *job).stdout.decode() == "cafe\u0301\t1\n"
