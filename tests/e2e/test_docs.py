"""The manual's examples run, its links lead somewhere, and it agrees with the program's help."""

import functools
import re
import subprocess

import pytest
from support.build import PROGRAM, ROOT
from support.manual import PAGES, Page, Reader, matches

OPTION = re.compile(r"(?<![^\s\[`])--?[A-Za-z][\w-]*")
each_page = pytest.mark.parametrize("page", PAGES, ids=str)


@functools.cache
def help_text(*command):
    return subprocess.check_output([PROGRAM, *command, "--help"], text=True)


def commands():
    return re.findall(r"^  ([a-z]+)  ", help_text(), re.MULTILINE)


def options_of(command):
    return set(OPTION.findall(help_text(command)))


def command_lines(page):
    """All that may be typed: in examples, whether they can run here or not, and in the text."""
    found = page.code_spans()
    for block in page.blocks:
        if block.language == "console":
            found += [command for command, _ in block.commands()]
        elif block.language in ("sh", "bash"):
            found.append(block.text)
        elif not block.language:  # A synopsis has placeholders.
            found += re.findall(r"^millrace .*[A-Z]{3}.*", block.text, re.MULTILINE)
    bare = re.sub(r"\\\n|'[^'\n]*'|\"[^\"\n]*\"|(?<!\S)#.*", " ", "\n".join(found))
    return re.split(r"\n|[|;&] (?=[a-z])", bare)


def uses(program, page):
    """The words after each mention of a program as a command."""
    found = (re.search(rf"(?<!\S){program} (.*)", line) for line in command_lines(page))
    return [match[1].split() for match in found if match and match[1].strip()]


@pytest.mark.parametrize("page", [page for page in PAGES if page.has_examples()], ids=str)
def test_the_examples_print_what_the_page_shows(millrace, page):
    Reader(millrace).follow(page)


def test_each_shell_idiom_gives_the_same_lines_as_its_job(millrace):
    page, reader = Page(ROOT / "docs/moving.md"), Reader(millrace)
    for command, shown in page.blocks[0].commands():
        reader.type(command, shown)
    rows = re.findall(r"^\| `(.*)` \| `(millrace .*)` \|$", page.prose, re.MULTILINE)
    assert rows
    for idiom, job in rows:
        lines = subprocess.check_output(["bash", "-c", idiom.replace(r"\|", "|")], env={})
        reader.type(job, lines.decode())


@each_page
def test_the_commands_options_and_targets_exist(page):
    for command, *words in uses("millrace", page):
        if command.islower() and not command.startswith("-"):
            assert command in commands()
            assert not set(OPTION.findall(" ".join(words))) - options_of(command), (command, words)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for words in uses("make", page):
        assert "=" in words[0] or words[0].startswith("-") or words[0] in targets


def test_the_manual_has_every_command_and_option():
    text = "\n".join(page.path.read_text() for page in PAGES)
    assert "run" in commands()
    for command in commands():
        assert f"millrace {command}" in text
        assert not options_of(command) - set(OPTION.findall(text)), command


def test_the_tables_of_options_have_no_others():
    known = set().union(*map(options_of, commands()))
    for page in PAGES:
        for table in re.findall(r"^\| Options? .*\n((?:\|.*\n)+)", page.prose, re.MULTILINE):
            first_column = " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE))
            assert not set(OPTION.findall(first_column)) - known, page


@each_page
def test_links_and_paths_lead_somewhere(page):
    for path, anchor in page.links():
        assert path.exists()
        assert not anchor or anchor in Page(path).anchors(), path
    for span in page.code_spans():
        if re.fullmatch(r"(apps|bench|docs|examples|include|scripts|src|tests)/[a-z\d_./-]*", span):
            assert (ROOT / span).exists()


def test_the_files_that_the_architecture_names_exist():
    spans = Page(ROOT / "docs/architecture.md").code_spans()
    paths = [span for span in spans if re.fullmatch(r"[a-z]+/[\w./-]*", span)]
    assert "cli/options.c" in paths
    assert [p for p in paths if not (ROOT / "src" / p).exists() and not (ROOT / p).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = Page(ROOT / "README.md")
    assert not {page.path for page in PAGES} - {path for path, _ in readme.links()} - {readme.path}


def test_every_example_has_a_test_that_can_run_it():
    needs = {block.needs for page in PAGES for block in page.blocks}
    assert needs <= {"", "cluster", "s3"}  # See tests/cluster/test_docs_on_clusters.py.


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("", "a\n", False),
        ("a.\n", "ab\n", False),
        ("in ... s\n", "in 0.1 s\n", True),
        ("in ... s\n", "in 0\n1 s\n", False),
        ("...\nb\n...\n", "a\na\nb\n", True),
        ("...\nb\n", "ab\n", False),
    ],
)
def test_only_dots_stand_for_other_text(shown, printed, expected):
    assert matches(shown, printed) == expected
