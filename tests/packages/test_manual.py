"""Help and the man pages."""

import os
import re
import subprocess

from installs import run
from support.build import PROGRAM, ROOT


def commands():
    listed = run(PROGRAM, "help").split("Commands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines()]
    assert {"run", "streaming"} <= set(names)
    return names


def man(prefix, page):
    settings = {"MANPATH": str(prefix / "share/man"), "MANWIDTH": "120", "LC_ALL": "C.UTF-8"}
    command = ["man", "--warnings", page]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def options_in(text):
    return set(re.findall(r"(?<= )--?[a-zA-Z][\w-]*", text))


def test_help_with_a_command_is_that_commands_help():
    for name in commands():
        assert run(PROGRAM, "help", name) == run(PROGRAM, name, "--help")


def test_help_with_an_unknown_command_is_wrong_usage(millrace):
    assert "frobnicate" in millrace.run("frobnicate", verb="help", status=2).stderr


def test_each_commands_page_has_the_options_of_its_help(prefix):
    for name in commands():
        assert options_in(man(prefix, f"millrace-{name}")) == options_in(run(PROGRAM, "help", name))


def test_the_main_page_has_every_command_and_the_options_of_run(prefix):
    page = man(prefix, "millrace")
    assert set(re.findall(r"millrace-(\w+)\(1\)", page)) == set(commands())
    assert options_in(page) >= options_in(run(PROGRAM, "help", "run"))


def test_every_program_has_a_page(prefix):
    for program in (prefix / "bin").iterdir():
        assert program.name in man(prefix, program.name)


def test_the_headers_page_is_the_header(prefix):
    header = (ROOT / "include/millrace.h").read_text()
    assert " ".join(header.split()) in " ".join(man(prefix, "millrace.h").split())


def test_the_pages_are_well_formed(prefix):
    assert run("mandoc", "-Tlint", "-Wwarning", *prefix.glob("share/man/*/*")) == ""
