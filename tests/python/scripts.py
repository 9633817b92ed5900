"""Runs a user's script, as Runner runs the program."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support.runner import TIME_LIMIT_S, Job


def start(runner, source, *arguments):
    """Starts the source, after `import millrace as mr`, with the runner's private TMPDIR."""
    Path("script.py").write_text("import millrace as mr\n" + textwrap.dedent(source))
    command = [sys.executable, "script.py", *map(str, arguments)]
    job = Job(command, {**os.environ, "TMPDIR": str(runner.tmpdir)}, subprocess.DEVNULL, None, ())
    runner.callback(job.close)
    return job


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
