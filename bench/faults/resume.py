"""Kills a job that has done 90% of its tasks, resumes it, and counts those that start again.

The count comes from the app's own notes, not from millrace's account of itself.
"""

from collections.abc import Iterator

from bench.faults.figure import Figure, Repeats, Target
from bench.faults.sleeper import Job, finish, started, wait_until

MAPS, REDUCES = 99, 1
DONE = 90


def tasks_rerun() -> int:
    job = Job(MAPS, REDUCES)
    done, held = job.tasks[:DONE], job.tasks[DONE:]
    command = ["run", *job.arguments, "-j", "2"]
    for task in held:
        job.hold(task)
    with started(*command) as first:
        wait_until(lambda: job.map_count("done") == DONE, f"{DONE} tasks to finish")
        first.kill()
    starts_before = len(job.starts())
    for task in held:
        job.release(task)
    with started(*command, "--resume") as second:
        finish(second)
    job.check_result()
    return sum(start.task in done for start in job.starts()[starts_before:])


def measure(repeats: Repeats) -> Iterator[Figure]:
    total = sum(tasks_rerun() for _ in range(repeats.runs))
    label = f"finished tasks rerun, of {DONE * repeats.runs}, after SIGKILL at 90%"
    yield Figure(label, [total], Target("at most", 0), decimals=0)
