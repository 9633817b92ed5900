"""Times a task's return, from the SIGKILL of its executor to the app's map being called again.

That covers noticing the death, telling the coordinator, a new executor, and loading the app.
"""

import os
import signal
import time
from collections.abc import Iterator

from bench.faults.figure import Figure, Repeats, Target
from bench.faults.sleeper import Job, finish, started, wait_until


def restart_ms() -> float:
    job = Job(maps=1)
    (task,) = job.tasks
    job.hold(task)
    with started("run", *job.arguments, "-j", "1") as process:
        wait_until(job.starts, "the task to start")
        job.release(task)
        executor = job.starts()[0].pid
        killed_at = time.monotonic()
        os.kill(executor, signal.SIGKILL)
        finish(process)
    job.check_result()
    return 1000 * (job.starts()[1].time - killed_at)


def measure(repeats: Repeats) -> Iterator[Figure]:
    times = [restart_ms() for _ in range(repeats.samples)]
    yield Figure("ms from SIGKILL until the task runs again", times, Target("under", 10), 1)
