"""Starts millrace, and checks on every run that it ends in time and leaves no process."""

import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
from contextlib import ExitStack

from . import processes
from .build import PROGRAM, SANITIZED
from .result import Result

TIME_LIMIT_S = 180 if SANITIZED else 60  # Only a hang should reach it.


class Job:
    """A running command, which leads a POSIX session and a process group of its own."""

    def __init__(self, command, env, stdin, stdout, pass_fds):
        print("$", shlex.join(command))
        with ExitStack() as stack:
            self._stdout = stack.enter_context(tempfile.TemporaryFile())
            self._stderr = stack.enter_context(tempfile.TemporaryFile())
            self.process = subprocess.Popen(
                # A test runner in the background ignores SIGINT, and the job would inherit that.
                ["env", "--default-signal", *command],
                env=env,
                stdin=stdin,
                stdout=self._stdout if stdout is None else stdout,
                stderr=self._stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
            self._files = stack.pop_all()
        self.pid = self.process.pid
        self._ended = False

    def descendants(self):
        """The job's live processes by pid, less the first."""
        return {p.pid: p for p in processes.live_processes(self.pid) if p.pid != self.pid}

    def stderr(self):
        """What the job has printed on standard error so far."""
        return _contents(self._stderr).decode(errors="backslashreplace")

    def read_line(self):
        """The first line of output, for a job started with stdout=subprocess.PIPE."""
        assert select.select([self.process.stdout], [], [], TIME_LIMIT_S)[0], self.stderr()
        return self.process.stdout.readline()

    def wait(self, status=0, input=None):
        """Waits for the end, and checks the exit status unless `status` is None."""
        try:
            self.process.communicate(input, timeout=TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"the job hangs:\n{self.stderr()}") from None
        left = processes.survivors(self.pid)
        result = Result(self.process.returncode, _contents(self._stdout), self.stderr())
        assert not left, f"processes outlived the job:\n{result.stderr}"
        self._ended = True
        assert not re.search(r"\w+Sanitizer|runtime error:", result.stderr), result.stderr
        if status is not None:
            assert result.status == status, result.stderr
        return result

    def kill(self):
        """Ends all of the job's processes as if at once, so that none can tidy up."""
        processes.signal_all(self.pid, signal.SIGSTOP)
        processes.kill_all(self.pid)
        return self.wait(-signal.SIGKILL)

    def close(self):
        if not self._ended:
            processes.kill_all(self.pid)
            self.process.wait()
        self._files.close()


class Runner(ExitStack):
    """Owns the jobs of one test."""

    def __init__(self, folder):
        super().__init__()
        self.tmpdir = folder / "tmp"
        self.tmpdir.mkdir()

    def start(
        self, *args, verb="run", env=None, under=(), stdin=subprocess.DEVNULL, stdout=None, fds=()
    ):
        """Starts `millrace VERB ARGS`. `under` is a wrapper that execs it, such as taskset."""
        inherited = {k: v for k, v in os.environ.items() if not _steers_millrace(k)}
        environment = {**inherited, "TMPDIR": str(self.tmpdir), **(env or {})}
        words = [*under, PROGRAM, *([verb] if verb else []), *args]
        job = Job([str(word) for word in words], environment, stdin, stdout, fds)
        self.callback(job.close)
        return job

    def run(self, *args, status=0, input=None, **options):
        """As start, then waits for the exit status. `input` goes to standard input."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.start(*args, **options).wait(status, input)

    def temp_files(self):
        return sorted(self.tmpdir.iterdir())


def _steers_millrace(variable):
    return variable.startswith("SLURM_") or variable in ("CC", "CFLAGS", "LDLIBS")


def _contents(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
