"""A script that is run again redoes the steps that a change bears on, and no others."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each function notes its name when it is first called in a process.
SCRIPT = """\
import os, warnings
import millrace as mr
import early

def ran(name):
    with open("calls", "a") as log:
        print(name, file=log)

STOP = {"the", "of", "a"}

def words(line):
    ran("words")
    warnings.warn("This shows a line of the script.")
    return [(early.clean(word), 1) for word in line.split() if word not in STOP]

def total(word, counts):
    ran("total")
    yield word, sum(counts)

def flip(pair):
    ran("flip")
    import late
    return pair[1] * late.FACTOR, pair[0] + os.environ.get("WORD_TAIL", "")

class Join:
    def __init__(self):
        self.separator = open("separator").read()
    def __call__(self, count, words):
        ran("join")
        yield count, self.separator.join(words)

counts = mr.read("in.txt").flat_map(words).reduce(total).dedup()
counts.map(flip).reduce(Join).write("out", resume=True, reducers=1)
"""
ALL = {"words", "total", "flip", "join"}


class Project:
    def __init__(self):
        self.script = Path("job.py")
        self.script.write_text(SCRIPT)
        Path("early.py").write_text("def clean(word): return word.lower()\n")
        Path("late.py").write_text("FACTOR = 1\n")
        Path("separator").write_text(",")
        Path("in.txt").write_text("the Mill race\nthe mill wheel\n")

    def edit(self, old, new, path=None):
        path = Path(path or self.script)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, *arguments, status=0, **variables):
        """Returns the functions that were called."""
        Path("calls").write_text("")
        command = [sys.executable, self.script, *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        self.said = done.stderr
        return set(Path("calls").read_text().split())

    def result(self):
        return Path("out/part-00000").read_text()


@pytest.fixture
def project(workdir):
    project = Project()
    assert project.run(PYTHONHASHSEED="0") == ALL
    assert project.result() == "1\trace,wheel\n2\tmill\n"
    return project


def test_the_same_script_redoes_nothing_whatever_its_name_and_comments(project):
    project.edit(":\n", ":  # A note.\n\n")
    project.script = project.script.rename("renamed.py")
    assert project.run("unused", PYTHONHASHSEED="5", UNRELATED="1") == set()
    assert "every task is done" in project.said


def test_an_edit_reruns_its_own_step_and_is_named(project):
    project.edit("join(words)", "join(words).upper()")
    assert project.run() == {"join"}
    assert "the function Join.__call__ has changed" in project.said
    project.edit("pair[1] *", "10 * pair[1] *")
    assert project.run() == {"flip", "join"}
    assert "the function flip has changed" in project.said
    project.edit('"a"}', '"race"}')
    assert project.run() == ALL
    assert "the value STOP has changed" in project.said
    assert project.result() == "10\tWHEEL\n20\tMILL\n"


def test_modules_files_and_variables_count_for_the_steps_that_use_them(project):
    before = os.stat("late.py")
    project.edit("1", "3", "late.py")
    # Python's own check of its .pyc would miss this edit.
    second = before.st_mtime_ns // 10**9 * 10**9
    os.utime("late.py", ns=(0, second + 999_999_999))
    for cache in Path("__pycache__").glob("late.*"):
        os.utime(cache, ns=(0, second))
    assert project.run() == {"flip", "join"}
    assert "late.py has changed" in project.said
    assert project.result() == "3\trace,wheel\n6\tmill\n"

    Path("separator").write_text("+")
    assert project.run() - {"flip"} == {"join"}
    assert "separator has changed" in project.said
    for suffix in ("hush-1", "hush-2"):
        assert project.run(WORD_TAIL=suffix) == {"flip", "join"}
        assert "the variable WORD_TAIL" in project.said
        assert project.result() == f"3\trace{suffix}+wheel{suffix}\n6\tmill{suffix}\n"

    project.edit("lower", "upper", "early.py")
    project.edit("\n", "  # Longer.\n", "early.py")
    assert project.run() == ALL
    assert project.result() == "3\tRACE+WHEEL\n6\tMILL\n"


@pytest.mark.large
def test_every_task_depends_on_what_its_interpreter_loaded_earlier(workdir):
    project = Project()
    Path("in").mkdir()
    for name in "abc":
        Path("in", name).write_text(f"{name}\n")
    Path("library.c").write_text("int value(void) { return 1; }\n")
    build = ["cc", "-shared", "-fPIC", "library.c", "-o", "library.so"]
    subprocess.run(build, check=True)
    project.script.write_text(
        "import ctypes, millrace as mr\n"
        "class Add:\n"
        "    def __init__(self):\n"
        "        self.text = open('separator').read()\n"
        "        self.value = ctypes.CDLL('./library.so').value\n"
        "    def __call__(self, line): return f'{line}{self.text}{self.value()}'\n"
        "mr.read('in').map(Add).write('out', resume=True, slots=1, split_size=2)\n"
    )

    def lines():
        project.run()
        return [path.read_text() for path in sorted(Path("out").glob("part-*"))]

    assert lines() == ["a,1\n", "b,1\n", "c,1\n"]
    Path("separator").write_text("+")
    assert lines() == ["a+1\n", "b+1\n", "c+1\n"]
    project.edit("1", "2", "library.c")
    subprocess.run(build, check=True)
    assert lines() == ["a+2\n", "b+2\n", "c+2\n"]


@pytest.mark.large
def test_values_count_as_they_are_when_the_job_starts(workdir):
    project = Project()
    project.script.write_text(
        "import sys, millrace as mr\n"
        "settings = {}\n"
        "lines = mr.read('in.txt').map(lambda line: settings['first'] + sys.argv[2])\n"
        "settings['first'] = sys.argv[1]\n"
        "lines.write('out', resume=True)\n"
    )
    for first, second in ("ab", "cb", "cd"):
        project.run(first, second)
        assert project.result() == f"{first}{second}\n" * 2


@pytest.mark.large
def test_without_kept_steps_a_finished_job_holds_no_space(project):
    project.edit("resume=True", "resume=True, keep_steps=False")
    assert project.run() == set()
    project.edit("join(words)", "join(words).upper()")
    assert project.run() == ALL


def test_what_cannot_be_pickled_is_refused_before_any_work(workdir):
    project = Project()
    project.edit('STOP = {"the", "of", "a"}', "STOP = (word for word in [])")
    assert project.run(status=1) == set()
    assert "TypeError: the value STOP of the function words cannot be sent" in project.said
    assert not Path("out").exists()
