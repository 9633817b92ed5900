"""State around a step: modules, the working folder and rejects; and what it may not write."""

import functools
import importlib
import os
import pathlib
import sys

import millrace as mr
import pytest

HELPER = """
import contextlib, functools, threading
X, TABLE, LOCK, HELD, LAZY = 1, {}, threading.Lock(), None, None
class Config:
    limit = 1
def inner():
    global LAZY
    LAZY = LAZY or threading.Lock()
    with LOCK:
        return X, len(TABLE), Config.limit, HELD
def f(line):
    return inner()

OVERRIDE = 2
class Child(Config):
    limit = 2
def overridden(line):
    return globals().get("OVERRIDE", 1) + 10 * Child.limit

def scaled(function):
    factor, offsets, lock = 1, [], None
    @functools.wraps(function)
    def wrapper(line):
        nonlocal lock
        lock = lock or threading.Lock()
        return factor * function(line) + sum(offsets) + getattr(wrapper, "extra", 0)
    def set_factor(value):
        nonlocal factor
        factor = value
    wrapper.__controls__ = set_factor, offsets.append
    return wrapper
@scaled
@functools.lru_cache(0)
def size(line, bonus=[]):
    with LOCK, nothing():
        return len(line) + len(bonus)
@contextlib.contextmanager
def nothing():
    yield

@functools.singledispatch
def kind(line):
    return 0
@kind.register
def _(line: bytes):
    return WEIGHT
WEIGHT = 1
def weight(line):
    return kind(line.encode())

def remembered(function):
    known, lock = {}, threading.Lock()
    @functools.wraps(function)
    def wrapper(key):
        with lock:
            wrapper.calls += 1
            if key not in known:
                known[key] = function(key)
        return known[key]
    wrapper.calls = 0
    return wrapper
@remembered
@remembered
def connect(key):
    return threading.Lock()
def query(line):
    query.handle = connect("db")
    return query.handle.locked()
"""


@pytest.fixture
def lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"{name}\n")
    return mr.read("a.txt", "b.txt")


@pytest.fixture
def helper(tmp_path, monkeypatch):
    (tmp_path / "stateful.py").write_text(HELPER)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("stateful")
    del sys.modules["stateful"]


def test_what_the_script_changed_in_a_module_travels_and_counts(lines, helper):
    helper.TABLE["a"] = helper.Config.limit = 7
    for helper.X in (5, 6):
        assert lines.map(helper.f).take(1) == [(helper.X, 1, 7, None)]
        result = lines.map(helper.f).write("out", resume=True)
        assert mr.read(result).collect()[0].startswith(f"{helper.X}\t1\t7")
    assert not list(pathlib.Path("out").rglob("*.pystep"))  # It holds what was captured.


CHANGES = {
    "deleted global": ("overridden", lambda module: delattr(module, "OVERRIDE")),
    "deleted class attribute": ("overridden", lambda module: delattr(module.Child, "limit")),
    "rebound closure variable": ("size", lambda module: module.size.__controls__[0](7)),
    "list in a closure": ("size", lambda module: module.size.__controls__[1](7)),
    "function attribute": ("size", lambda module: setattr(module.size, "extra", 7)),
    "wrapped default": (
        "size",
        lambda module: module.size.__wrapped__.__wrapped__.__defaults__[0].append(7),
    ),
    "registered overload": ("kind", lambda module: module.kind.register(str, len)),
    "registered method": ("kind", lambda module: module.kind.register(str, str.__len__)),
    "global of an overload": ("weight", lambda module: setattr(module, "WEIGHT", 7)),
}


@pytest.mark.parametrize(("name", "change"), CHANGES.values(), ids=CHANGES)
def test_a_resumed_job_gives_what_the_function_gives_here(lines, helper, name, change):
    function = getattr(helper, name)
    before = function("a")
    lines.map(function).write("out")
    change(helper)
    assert function("a") != before
    lines.map(function).write("out", resume=True)
    assert mr.read("out").collect() == [str(function("a"))] * 2


def test_what_a_function_loads_on_first_use_is_loaded_again_by_tasks(lines, helper):
    queried = lines.map(helper.query)
    assert queried.take(2) == queried.collect() == [False, False]


def test_a_wrapper_that_took_a_modules_name_stops_the_job(lines, helper):
    helper.inner = functools.wraps(helper.inner)(lambda: 7)
    with pytest.raises(TypeError, match=r"stateful\.inner has changed"):
        lines.map(helper.f).collect()


def test_a_name_that_an_edit_added_is_not_taken_for_deleted(lines, helper):
    edited = HELPER.replace("globals().get(", "ADDED + globals().get(") + "ADDED = 100\n"
    pathlib.Path(helper.__file__).write_text(edited)
    with pytest.warns(UserWarning, match="has changed since it was imported"):
        assert lines.map(helper.overridden).collect() == [122, 122]


def test_a_change_that_cannot_travel_stops_the_job(lines, helper):
    helper.HELD = helper.LOCK
    with pytest.raises(TypeError, match=r"stateful\.HELD has changed"):
        lines.map(helper.f).collect()


def test_each_task_starts_in_the_jobs_folder(lines, tmp_path):
    (tmp_path / "sub").mkdir()
    moved = lines.map(lambda _: (os.getcwd(), os.chdir("sub"))[0])
    assert moved.collect(slots=1, split_size=1) == [str(tmp_path)] * 2


def test_filters_of_one_step_share_their_rejects(lines):
    first = lines.filter(lambda line: line != "a", rejects="bad")
    first.filter(lambda line: line != "b", rejects="bad").write("out")
    assert mr.read("out/bad").collect() == ["a", "b"]
    with pytest.raises(ValueError, match="different steps"):
        first.sort().filter(bool, rejects="bad").write("other")


@pytest.mark.parametrize("record", ["a\r", ("k", "a\r")])
def test_text_that_would_read_back_without_its_cr_is_refused(lines, record):
    with pytest.raises(mr.JobError, match="holds a line end"):
        lines.map(lambda _: record).write("out")


def test_errors_show_no_marks_and_no_advice_on_headers(lines):
    with pytest.raises(mr.JobError, match="names and not numbers") as error:
        lines.map(lambda line: (line, (1, b"x"))).sort(2).collect()
    assert "udfff" not in str(error.value)
    with pytest.raises(mr.JobError, match="exited with status 3") as error:
        lines.map(lambda _: os._exit(3)).collect(attempts=1)
    assert "a header" not in str(error.value)
