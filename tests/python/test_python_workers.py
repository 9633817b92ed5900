"""Functions from anywhere reach tasks, on this machine's workers and on launched ones."""

import functools
import json
import operator
import os
import subprocess
import sys
import time
from pathlib import Path

import millrace as mr
import pytest
from millrace import _step

import scripts

LAUNCHED = {"launch": "nice {worker}", "hosts": "2", "slots": 1, "listen": "127.0.0.1:0"}


@pytest.fixture
def numbers(workdir):
    Path("in").mkdir()
    for number in range(8):
        Path("in", str(number)).write_text(f"{number}\n")
    return mr.read("in", split_size=2).map(int)


@pytest.mark.parametrize("options", [{}, LAUNCHED], ids=["local", "launched"])
def test_every_kind_of_callable_travels(numbers, options):
    class Scale:
        def __init__(self, factor=2):
            self.factor = factor

        def __call__(self, number):
            return number * self.factor

        def add(self, number):
            return number + self.factor

    offset = 7
    functions = [lambda n: n + offset, functools.partial(operator.sub, 100), Scale(3), Scale(5).add]
    dataset = functools.reduce(mr.Dataset.map, [*functions, Scale, abs], numbers)
    assert dataset.collect(**options) == [((93 - n) * 3 + 5) * 2 for n in range(8)]


def test_a_command_line_is_a_script_too(numbers):
    source = "import millrace as mr; k = 2; print(mr.read('in').map(lambda s: s * k).take(1), "
    source += "mr.read('in').map(lambda s: s * k).collect()[-1])"
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "['00'] 77\n"


def test_a_step_keeps_to_its_slots(numbers):
    class Place:
        """No task gets past this until two slots have come to it."""

        def __init__(self):
            Path(f"slot-{mr.slot()}").touch()
            deadline = time.monotonic() + 10
            while len(list(Path().glob("slot-*"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.01)

        def __call__(self, number):
            return mr.slot(), os.getpid()

    places = set(numbers.map(Place, slots=2).collect(slots=4, no_backups=True))
    assert sorted(slot for slot, _ in places) == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"python": "3.9"}, "is for Python 3.9, but"),
        ({"interpreter": "/no/env/bin/python"}, "cannot run the job's Python, /no/env/bin/python"),
    ],
    ids=["version", "missing"],
)
def test_another_python_is_refused_by_name(millrace, numbers, change, message):
    header, _, rest = _step.encode(_step.Step((_step.Map(str.upper),))).partition(b"\n")
    Path("a.pystep").write_bytes(json.dumps(json.loads(header) | change).encode() + b"\n" + rest)
    arguments = ["a.pystep", "in", "-o", "out", "--skip-bad-records", 100]
    assert message in millrace.run(*arguments, status=1).stderr


def test_typed_records_outlast_a_kill_on_launched_workers(millrace, numbers):
    source = f"""
        import os, time

        def show(row):
            while os.path.exists("hold"):
                open("held", "w").close()
                time.sleep(0.01)
            return repr(row)

        numbers = mr.read("in", split_size=2).map(int)
        rows = numbers.map(lambda n: dict(k=(n % 3, bytes([255])), v=n / 2)).dedup("k")
        rows.map(show).write("out", resume=True, **{LAUNCHED})
    """
    Path("hold").touch()
    job = scripts.start(millrace, source)
    scripts.wait_until(Path("held").exists)
    job.kill()
    Path("hold").unlink()
    scripts.start(millrace, source).wait()
    assert mr.read("out").collect() == [repr({"k": (n, b"\xff"), "v": n / 2}) for n in range(3)]
