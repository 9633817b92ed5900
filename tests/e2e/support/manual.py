"""Reads the manual's pages, and runs their examples. CONTRIBUTING.md gives the conventions."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from .build import BUILD, PROGRAM, ROOT
from .runner import TIME_LIMIT_S, Job

FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
FILE_NAME = re.compile(r"`([\w-]+\.(?:c|py|sh|sbatch)|Makefile|Snakefile)`")
SOURCE_FOLDERS = ("apps", "docs", "examples", "include", "src")


class Block(NamedTuple):
    language: str
    needs: str  # What follows the language, such as "cluster". Empty if any machine will do.
    text: str
    file: str | None  # The last source file that the paragraph above it names.

    def commands(self):
        """Each command of a console block, with what it prints."""
        lines = self.text.splitlines()
        while lines:
            assert lines[0].startswith("$ "), f"this does not start with a command:\n{self.text}"
            command, output = _take_command(lines), ""
            while lines and not lines[0].startswith("$ "):
                output += lines.pop(0) + "\n"
            yield command, output


class Page:
    def __init__(self, path):
        self.path = path
        text = path.read_text()
        self.prose = FENCE.sub("", text)
        self.blocks = [_read_block(fence) for fence in FENCE.finditer(text)]

    def __str__(self):
        return str(self.path.relative_to(ROOT))

    def has_examples(self, needs=""):
        return any(block.language == "console" and block.needs == needs for block in self.blocks)

    def code_spans(self):
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        """The file and the anchor of each link that stays in the repository."""
        for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose)):
            if not re.match(r"\w+:", target):
                name, _, anchor = target.partition("#")
                yield (self.path.parent / name).resolve() if name else self.path, anchor

    def anchors(self):
        """As GitHub makes them from headings."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def _find_pages():
    below = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.md")]
    return [Page(path) for path in sorted([*ROOT.glob("*.md"), *below])]


def _read_block(fence):
    indent, info, body = fence.groups()
    language, _, needs = info.partition(" ")
    names = FILE_NAME.findall(fence.string[: fence.start()].rstrip().rpartition("\n\n")[2])
    return Block(language, needs, re.sub(f"(?m)^{indent}", "", body), names[-1] if names else None)


def _take_command(lines):
    command = [lines.pop(0).removeprefix("$ ")]
    while command[-1].endswith("\\"):
        command.append(lines.pop(0))
    if here := re.search(r"(?<!<)<<-? *['\"]?(\w+)", "\n".join(command)):
        while command[-1] != here[1]:
            command.append(lines.pop(0))
    return "\n".join(command)


PAGES = _find_pages()


def matches(shown, printed):
    """In `shown`, "..." stands for any text in a line, or by itself for any number of lines."""
    lines = [
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines), printed) is not None


class Reader:
    """Follows a page in the current folder, which it makes look like the repository's root."""

    def __init__(self, runner, env=None, under=()):
        self._runner = runner
        self._under = [str(word) for word in under]
        self._background = []
        self._env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("SLURM_")},
            "PATH": f"{PROGRAM.parent}:{os.defpath}",
            "TMPDIR": str(runner.tmpdir),
            "XDG_STATE_HOME": str(runner.tmpdir),
            "MR_SOCKET": "lab.sock",
            "PYTHONPATH": str(BUILD / "python"),
            "LC_ALL": "C.UTF-8",
            **(env or {}),
        }
        for name in (*SOURCE_FOLDERS, "LICENSE"):
            Path(name).symlink_to(ROOT / name)
        Path("build").symlink_to(BUILD)

    def follow(self, page, having=""):
        for block in page.blocks:
            if block.language in ("c", "python", "bash") and block.file:
                Path(block.file).write_text(block.text)
            elif block.language == "console" and block.needs in ("", having):
                for command, shown in block.commands():
                    self.type(command, shown)
        for job in self._background:
            assert job.wait(None).status in (0, -signal.SIGKILL), job.stderr()

    def type(self, command, shown):
        if command.endswith(" &"):
            self._background.append(self._start("exec env " + command.removesuffix(" &")))
            return
        if self._background:
            command = command.replace("$!", str(self._background[-1].pid))
        deadline = time.monotonic() + TIME_LIMIT_S
        while True:
            # A person types slowly enough for a job in the background to get ahead.
            may_be_early = any(job.process.poll() is None for job in self._background)
            result = self._start(command).wait(None)
            printed = result.stdout.decode()
            if matches(shown, printed) and (result.status == 0 or "2>&1" in command):
                return
            if not may_be_early or time.monotonic() > deadline:
                raise AssertionError(
                    f"$ {command}\n{printed}{result.stderr}"
                    f"It exited with {result.status}, and the page shows:\n{shown}"
                )
            time.sleep(0.05)

    def _start(self, command):
        job = Job([*self._under, "bash", "-c", command], self._env, subprocess.DEVNULL, None, ())
        self._runner.callback(job.close)
        return job
