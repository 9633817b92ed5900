"""Every call of a small job fails in turn, or is its last. The job then gives the right result, or
a clear error from which --resume does, and _SUCCESS never marks anything but one whole result."""

import errno
import itertools
import os
import shutil
import signal

import pytest
from support.build import EXHAUSTIVE, SANITIZED
from support.faults import FILE_CALLS
from support.files import visible
from support.recovery import outcome, write_inputs

ERRORS = {
    "create": errno.EDQUOT,
    "write": errno.ENOSPC,
    "sync": errno.EIO,
    "close": errno.EIO,
    "rename": errno.EIO,
    "unlink": errno.EIO,
}
# What the folder holds at the start, and the option that goes with it.
STARTS = {"nothing": [], "a result": ["--overwrite"], "half a job": ["--resume"]}
STRIDE = 4 if SANITIZED and not EXHAUSTIVE else 1  # A sanitized job is slow to start.
DURATIONS = pytest.mark.parametrize("for_good", [False, True], ids=["once", "for good"])


class Sweep:
    def __init__(self, millrace, recovery, fault, relay, start, rng, options=()):
        self._millrace, self._recovery, self._fault = millrace, recovery, fault
        self._args = [*relay, *write_inputs(2), "-r", 2, "-j", 2, "--attempts", 2, *options]
        self._start = start
        self._first = rng.randint(1, STRIDE)
        self._clean = recovery.clean_run(*self._args)
        if start == "a result":
            millrace.run(*relay, *write_inputs(2, "old"), "-r", 3, "-o", "out", *options)
        elif start == "half a job":
            recovery.kill(*self._args, "-j", 1, before=("reduce", 2))
        self._earlier = visible("out")
        if start != "nothing":
            os.rename("out", "start")

    def failures(self, calls, action, *options, for_good=False, numbers=None):
        """Checks a run for each call in turn, and yields the results of those that failed."""
        args = [*self._args, *options]
        for nth in numbers or itertools.count(self._first, STRIDE):
            self._reset()
            fault = self._fault(calls, action, nth=nth, for_good=for_good)
            result = self._millrace.run(
                *args, "-o", "out", *STARTS[self._start], under=fault.under, status=None
            )
            if result.status == 0:
                assert outcome(result) == self._clean
            else:
                assert fault.struck, result.stderr
                self._check_folder(fault)
                yield result
                assert self._recovery.resume(*args)[0] == self._clean
            if not fault.struck:
                assert nth > 1
                return

    def _reset(self):
        shutil.rmtree("out", ignore_errors=True)
        if self._start != "nothing":
            # A part is known by its file, so it is linked. The journal is changed in place.
            shutil.copytree("start", "out", copy_function=link_or_copy)

    def _check_folder(self, fault):
        now = visible("out")
        if "_SUCCESS" in now:
            assert now in (self._earlier, self._clean[0])
        if not any(call.path == "out/_SUCCESS" for call in fault.log()):
            assert now == self._earlier


def link_or_copy(source, target):
    (shutil.copy if "journal" in os.path.basename(source) else os.link)(source, target)


@pytest.fixture(params=STARTS)
def sweep(millrace, recovery, fault, relay, request, rng):
    return Sweep(millrace, recovery, fault, relay, request.param, rng)


@DURATIONS
@pytest.mark.parametrize("call", ERRORS)
def test_any_call_on_a_file_may_fail(sweep, call, for_good):
    for result in sweep.failures(call, ERRORS[call], for_good=for_good):
        assert result.status == 1, result.stderr
        error = f"\n{result.stderr}".rpartition("\nmillrace: ")[2].splitlines()[0]
        assert " out" in error
        # SQLite has words of its own for what went wrong.
        assert os.strerror(ERRORS[call]) in error or "/journal" in error
        assert "damaged" not in error


@pytest.mark.parametrize("call", FILE_CALLS.split())
def test_any_call_on_a_file_may_be_the_last_of_its_process(sweep, call):
    for result in sweep.failures(call, "kill"):
        assert result.status == -signal.SIGKILL or "killed by SIGKILL" in result.stderr


@pytest.mark.parametrize("action", [errno.EIO, "kill"])
def test_any_call_may_upset_a_job_that_cuts_shards(millrace, recovery, fault, relay, rng, action):
    """The earlier result has other partitions, which must go."""
    options = ["--partition-by", 2, "--part-size", 100, "--compress", "gz"]
    sweep = Sweep(millrace, recovery, fault, relay, "a result", rng, options)
    step = 1 if EXHAUSTIVE else 23 * STRIDE
    numbers = itertools.count(rng.randint(1, step), step)
    for result in sweep.failures(" ".join(ERRORS), action, numbers=numbers):
        assert result.status in (1, -signal.SIGKILL), result.stderr
        assert "damaged" not in result.stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizer owns the allocator")
@DURATIONS
@pytest.mark.parametrize("options", [["--sequential"], []], ids=["sequential", "workers"])
def test_any_allocation_may_fail(sweep, options, for_good, rng):
    step = 1 if EXHAUSTIVE else 151
    numbers = itertools.count(rng.randint(1, step), step)
    for result in sweep.failures(
        "allocate", errno.ENOMEM, *options, for_good=for_good, numbers=numbers
    ):
        assert result.status == 1, result.stderr
        # The C library's loader does not always say that memory was what it lacked.
        assert "memory" in result.stderr or "cannot load it as a plugin" in result.stderr
        assert "damaged" not in result.stderr
