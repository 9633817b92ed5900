"""Random chains are cut short, edited and run again, and must give what support/model.py says.

MILLRACE_CHAINS=N tries N chains. A failure prints the seed, each file that was written and each
command line.
"""

import bz2
import copy
import functools
import gzip
import os
import re
import signal
from pathlib import Path

import pytest
from support import model, processes
from support.cluster import wait_until
from support.faults import FILE_CALLS
from support.files import write
from support.gate import Gate
from support.steps import CHAIN_JOBS, compile_job, files_under, published, take_notes

CHAINS = int(os.environ.get("MILLRACE_CHAINS", 10))
RUNS = 6  # Of each chain.
OUT = ["-o", "out", "--no-sync"]
MODES = ["--resume", "--resume", "--incremental", "--incremental", "--overwrite"]
CUTS = [["--part-records", 50], ["--part-size", "1K"], ["--partition-by", 1, "--part-records", 99]]
DECOMPRESSORS = {"": bytes, ".gz": gzip.decompress, ".bz2": bz2.decompress}
# Where a run may be cut short: the calls and paths that count, and how many of them a step makes.
EVENTS = [(FILE_CALLS, "*", 80), ("rename unlink", "*", 10), ("create", "notes", 3)]


@pytest.fixture(scope="module")
def divide_plugin(tmp_path_factory):
    """divide_plugin(3) is the bytes of chain_jobs/divide.c, compiled with that divisor."""
    folder = tmp_path_factory.mktemp("divide")

    @functools.cache
    def compiled(divisor):
        library = folder / f"{divisor}.so"
        return compile_job(CHAIN_JOBS / "divide.c", library, DIVISOR=divisor).read_bytes()

    return compiled


def first_that_fits(make_chain):
    """Returns a chain and its outcome."""
    while True:
        chain = make_chain()
        try:
            return chain, chain.outcome()
        except model.TooLarge:
            continue


def read_lines(files):
    """The lines of each output in order, by name. The main output's is empty."""
    outputs = {}
    for name, data in files.items():
        if name != "_SUCCESS":
            lines = DECOMPRESSORS[Path(name).suffix](data).decode().splitlines()
            folder, _, value = name.rpartition("/")[0].partition("1=")
            assert not value or {line.split("\t")[0] for line in lines} == {value}
            outputs.setdefault(folder, []).extend(lines)
    return outputs


def counters_in(summary):
    found = re.findall(r"^  ([\w ]+)=(\d+)$", summary, re.MULTILINE)
    return {name: int(total) for name, total in found if int(total)}


class Trial:
    """One chain, as it changes from run to run in the folder `out`."""

    def __init__(self, millrace, fault, divide_plugin, rng):
        self._millrace, self._fault, self._rng = millrace, fault, rng
        self._divide_plugin = divide_plugin
        self._chain, self._expected = first_that_fits(lambda: model.Chain.random(rng))
        self._written = {}
        self._cut = self._choose_cut()
        self._last_result = None
        self._write_files()

    def _choose_cut(self):
        return self._rng.choice([[], [], [], *CUTS])

    def edit(self):
        if self._rng.random() < 0.3:
            self._cut = self._choose_cut()

        def edited():
            chain = copy.deepcopy(self._chain)
            chain.edit(self._rng)
            return chain

        self._chain, self._expected = first_that_fits(edited)
        self._write_files()

    def _write_files(self):
        """Touches only those that have changed."""
        files = {path: "\n".join([*lines, ""]) for path, lines in self._chain.files.items()}
        files["code/largest.awk"] = model.LARGEST_AWK
        for step in self._chain.steps:
            if step.kind in model.USER_CODE:
                files[step.code_path] = self._code_of(step)
        for path in sorted(self._written.keys() - files.keys()):
            print("# remove", path)
            os.remove(path)
        for path, data in files.items():
            if self._written.get(path) != data:
                print("# write", write(path, data))
        self._written = files

    def _code_of(self, step):
        if step.kind == "command":
            return model.DIVIDE_AWK % step.setting
        if step.kind == "plugin":
            return self._divide_plugin(step.setting)
        return f"#define DIVISOR {step.setting}\n" + (CHAIN_JOBS / "divide.c").read_text()

    def _arguments(self, modes=MODES):
        return [*self._chain.arguments(), *OUT, *self._cut, self._rng.choice(modes)]

    def cut_short(self, gate):
        """Ends a run at a random event, unless it finishes first."""
        calls, paths, per_step = self._rng.choice(EVENTS)
        nth = self._rng.randint(1, per_step * len(self._chain.steps))
        number = self._rng.choice([signal.SIGKILL, signal.SIGTERM])
        fault = self._fault(calls, gate, paths, nth)
        job = self._millrace.start(*self._arguments(), under=fault.under)
        wait_until(job, lambda: fault.struck or job.process.poll() is not None)
        print(f"# {number.name} at call {nth}, if there is one")
        if number == signal.SIGKILL:
            processes.signal_all(job.pid, signal.SIGSTOP)
            processes.kill_all(job.pid)
        else:
            job.process.send_signal(number)
        gate.open()
        result = job.wait(None)
        assert result.status in (0, 75, -number), result.stderr
        if result.status == 0:
            self._check(result)
        elif Path("out/_SUCCESS").exists() and published() != self._last_result:
            self._check_files()

    def finish(self):
        args = self._arguments()
        self._check(self._millrace.run(*args))
        if "--incremental" not in args:
            assert not files_under("scratch")
        if self._rng.random() < 0.3:
            self._millrace.run("out", verb="clean")
            assert not files_under("scratch")

        take_notes()
        finished = self._last_result
        self._check(self._millrace.run(*self._arguments(["--resume", "--incremental"])))
        assert not take_notes(), "a finished job ran user code"
        assert published() == finished

    def clean(self):
        """A job that was cut short very early has left nothing that `clean` accepts."""
        result = self._millrace.run("out", verb="clean", status=None)
        assert result.status == 0 or (result.status == 1 and not self._last_result), result.stderr

    def _check(self, result):
        self._check_files()
        assert counters_in(result.stderr) == self._expected.counters

    def _check_files(self):
        files = published()
        suffix = f".{self._chain.codec}" if self._chain.codec else ""
        assert {Path(name).suffix for name in files.keys() - {"_SUCCESS"}} <= {suffix}
        assert "_SUCCESS" in files
        outputs = read_lines(files)
        lines = outputs.pop("", []) if self._cut else outputs.pop("")
        assert sorted(lines) == self._expected.lines
        order = model.ORDERS.get(self._chain.steps[-1].kind)
        if order and "--partition-by" not in self._cut:
            assert lines == sorted(lines, key=order)
        declared = {step.output_name for step in self._chain.steps if step.has_named_output}
        assert outputs.keys() <= declared
        assert {name: sorted(got) for name, got in outputs.items() if got} == self._expected.named
        self._last_result = files


@pytest.mark.parametrize("number", range(CHAINS))
def test_a_random_chain_gives_the_models_result(
    millrace, fault, divide_plugin, rng, workdir, tmp_path, monkeypatch, number
):
    monkeypatch.setenv("HERE", str(workdir))
    rng.seed(rng.getrandbits(64) + number)  # Or one MILLRACE_SEED would give all the same chain.
    trial = Trial(millrace, fault, divide_plugin, rng)
    for run in range(RUNS - 1):
        if rng.random() < 0.6:
            with Gate(tmp_path / f"gate-{run}") as gate:
                trial.cut_short(gate)
        else:
            trial.finish()
        if rng.random() < 0.1:
            trial.clean()
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            trial.edit()
    trial.finish()
