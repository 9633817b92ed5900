"""Runs the manual's examples: each page's `console` blocks in order, in one empty folder.

A line that starts with "$ " is a command, which goes on through backslashes and a here-document.
The lines up to the next command are what it must print on standard output. Each command has a
shell of its own, and must succeed unless it shows its errors with `2>&1`.
"""

import os
import re

import pytest
from support.build import PROGRAM, ROOT
from support.runner import Job

PAGES = ["apps.md", "chains.md", "check.md", "commands.md", "inputs.md", "hadoop-streaming.md"]


def take_command(lines):
    command = [lines.pop(0).removeprefix("$ ")]
    while command[-1].endswith("\\"):
        command.append(lines.pop(0))
    if here := re.search(r"(?<!<)<<-? *['\"]?(\w+)", "\n".join(command)):
        while command[-1] != here[1]:
            command.append(lines.pop(0))
    return "\n".join(command)


def examples(page):
    for block in re.findall(r"^```console\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        lines = block.splitlines()
        while lines:
            assert lines[0].startswith("$ "), block
            command, output = take_command(lines), ""
            while lines and not lines[0].startswith("$ "):
                output += lines.pop(0) + "\n"
            yield command, output


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_the_page_shows(millrace, page):
    found = list(examples((ROOT / "docs" / page).read_text()))
    assert found
    path = f"{PROGRAM.parent}:{os.defpath}"
    env = {**os.environ, "PATH": path, "TMPDIR": str(millrace.tmpdir), "LC_ALL": "C.UTF-8"}
    for command, output in found:
        with open(os.devnull) as nothing:
            job = Job(["bash", "-c", command], env, nothing, None, ())
        millrace.callback(job.close)
        result = job.wait(None if "2>&1" in command else 0)
        assert result.stdout.decode() == output, f"{command}\n{result.stderr}"
