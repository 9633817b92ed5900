"""A small job whose result shows any lost, repeated or misplaced record, and ways to upset it."""

import shutil

from .faults import TASK_OUTPUT
from .files import visible, write

KEYS = [f"key{number:02}" for number in range(24)]
# Each file from write_inputs is then one map. A backup would blur the count of attempts.
ONE_MAP_PER_FILE = ["--split-size", "1K", "--no-backups"]


def records(value):
    return "".join(f"{key}\t{value}\n" for key in KEYS)


def write_inputs(count, folder="in"):
    """Files of one size that each hold every key. Returns their paths."""
    return [write(f"{folder}/{n:02}", records(f"{folder}{n:02}")) for n in range(count)]


def outcome(result, folder="out"):
    """All that must be the same as after a clean run."""
    return visible(folder), result.counters, result.records("in"), result.records("out")


class Recovery:
    """Runs jobs into the folder `out`."""

    def __init__(self, millrace, fault, gate):
        self._millrace, self._fault, self._gate = millrace, fault, gate

    def clean_run(self, *args, **options):
        """The outcome of an undisturbed job, in another folder."""
        shutil.rmtree("clean", ignore_errors=True)
        result = self._millrace.run("-o", "clean", "--no-sync", *args, **options)
        return outcome(result, "clean")

    def hold(self, *args, before, **options):
        """Starts a job on one slot, and holds it `before` an attempt, such as ("map", 3) for the
        third at a map. Returns the job, and the Fault that watches it."""
        phase, nth = before
        fault = self._fault("create", self._gate, TASK_OUTPUT[phase], nth)
        job = self._millrace.start("-o", "out", "-j", 1, *args, under=fault.under, **options)
        self._gate.wait(job, "held")
        return job, fault

    def kill(self, *args, before, **options):
        """As hold, then kills all of the job's processes."""
        job, _ = self.hold(*args, before=before, **options)
        job.kill()

    def resume(self, *args, **options):
        """Returns the outcome, and the attempts that it took: (at maps, at reduces)."""
        watch = self._fault()
        result = self._millrace.run("-o", "out", "--resume", *args, under=watch.under, **options)
        return outcome(result), watch.attempts()
