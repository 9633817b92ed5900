"""Runs the last release, and cuts its jobs short at a chosen task."""

import errno
import gzip
import json

from support.cluster import wait_until
from support.files import join_lines, numbered_lines, write
from support.steps import rounds, status

OUT = ["-o", "out"]
FILES = [f"in/{number}" for number in range(4)]
IN = ["in", "--split-size", 100]  # Each file is then one map.
# The files that the release creates, one for each attempt.
ATTEMPT_FILES = {"map": "*/map-*[0-9]", "reduce": "*/reduce-*[0-9]"}


def write_inputs():
    for number, path in enumerate(FILES):
        write(path, "".join(f"{key}\t{10 * number + 31}\n" for key in "abcdefghijkl"))
    write("large.gz", gzip.compress(join_lines(numbered_lines(20_000))))
    for number in range(4):
        write(f"bad/{number}", f"a\t{number}\nno number {number}\n")
        rows = [
            f'{n},"line\none\\n{n}\\"\n{n},back\\n\\\\slash\n' for n in range(number, number + 3)
        ]
        write(f"csv/{number}", "".join(rows))


def traced(name, command="cat"):
    """A mapper that adds its name and its input's to the notes."""
    return f"echo {name}:map:$MILLRACE_INPUT >>$HERE/notes; {command}"


class Release:
    """Has the `start` and `run` of the Runner that it is given, which owns the jobs."""

    def __init__(self, program, runner, fault, gate):
        self._runner, self._fault, self._gate = runner, fault, gate
        # The first argument of a wrapper is the current program.
        self._instead = ["sh", "-c", 'shift; exec "$0" "$@"', program]

    def start(self, *args, under=(), **options):
        return self._runner.start(*args, under=[*under, *self._instead], **options)

    def run(self, *args, status=0, **options):
        return self.start(*args, **options).wait(status)

    def cut_short(self, *args, before, how="kill", **options):
        """Runs a job into `out`, and ends it `before` a task, such as ("map", 3) for the third map
        of all its rounds. `how` is "kill", "stop" or "fail". Returns the status that it leaves."""
        phase, nth = before
        action = errno.EIO if how == "fail" else self._gate
        fault = self._fault("create", action, ATTEMPT_FILES[phase], nth, for_good=True)
        job = self.start(*args, under=fault.under, **options)
        if how == "fail":
            job.wait(1)
            return status(self)
        self._gate.wait(job, "held")
        wait_until(job, lambda: self._is_running(phase, nth))
        if how == "stop":
            self.run("out", verb="stop")
            job.wait(75)
        else:
            job.kill()
        return status(self)

    def _is_running(self, phase, nth):
        """The status is written after the journal, so what it shows as done is kept."""
        job = json.loads(self.run("out", "--json", verb="status").stdout)
        if "phases" not in job:
            return False
        done = sum(phases[phase]["done"] for phases in rounds(job))
        return done == nth - 1 and job["phases"][phase]["running"] > 0
