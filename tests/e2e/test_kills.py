"""SIGKILL and SIGSTOP at seeded moments leave the bytes and counters of a clean run."""

import shutil
import signal

import pytest
from support.build import EXHAUSTIVE
from support.faults import FILE_CALLS
from support.files import visible
from support.gate import Gate
from support.processes import signal_each
from support.recovery import outcome, write_inputs

ROUNDS = 100 if EXHAUSTIVE else 8
MAPS, REDUCES = 8, 4
# Calls and paths, and how many such calls every run makes at the least.
MOMENTS = [
    ("create write close", "*/map-*", 3 * MAPS),
    ("create write sync close rename", "*/reduce-*", 5 * REDUCES),
    ("write", "*/journal-wal", 12),
    (FILE_CALLS, "out/_SUCCESS", 4),
]


@pytest.fixture
def args(relay):
    return [*relay, *write_inputs(MAPS), "-r", REDUCES, "-j", 3]


@pytest.fixture
def held_jobs(millrace, fault, args, rng, tmp_path):
    """Yields jobs, each with the gate at which one of its processes waits. The others run on."""

    def start_each():
        for number in range(ROUNDS):
            shutil.rmtree("out", ignore_errors=True)
            with Gate(tmp_path / f"gate-{number}") as gate:
                calls, paths, count = rng.choice(MOMENTS)
                hold = fault(calls, gate, paths, rng.randint(1, count))
                job = millrace.start(*args, "-o", "out", under=hold.under)
                gate.wait(job, "held")
                yield job, gate

    return start_each()


def choose(job, victims, rng):
    others = job.descendants()
    workers = [pid for pid, process in others.items() if process.parent == job.pid]
    executors = [pid for pid in others if pid not in workers]
    everyone = [job.pid, *others]
    return {
        "coordinator": [job.pid],
        "worker": workers,
        "executors": executors,
        "worker and executors": list(others),
        "some": rng.sample(everyone, rng.randint(1, len(everyone))),
        "all": everyone,
    }[victims]


@pytest.mark.parametrize("victims", ["worker", "executors", "worker and executors"])
def test_a_job_outlives_all_but_its_coordinator(recovery, args, held_jobs, rng, victims):
    clean = recovery.clean_run(*args)
    for job, gate in held_jobs:
        signal_each(choose(job, victims, rng), signal.SIGKILL)
        gate.open()
        assert outcome(job.wait()) == clean


@pytest.mark.parametrize("victims", ["coordinator", "some", "all"])
def test_a_job_resumes_whatever_was_killed(recovery, args, held_jobs, rng, victims):
    clean = recovery.clean_run(*args)
    for job, gate in held_jobs:
        if victims == "all":
            job.kill()
        else:
            signal_each(choose(job, victims, rng), signal.SIGKILL)
            gate.open()
            assert job.wait(status=None).status in (0, -signal.SIGKILL)
        assert "_SUCCESS" not in visible("out") or visible("out") == clean[0]
        assert recovery.resume(*args)[0] == clean


@pytest.mark.parametrize("victims", ["coordinator", "worker", "executors", "some", "all"])
def test_a_pause_changes_nothing(millrace, recovery, args, held_jobs, rng, victims):
    clean = recovery.clean_run(*args)
    for job, gate in held_jobs:
        paused = choose(job, victims, rng)
        signal_each(paused, signal.SIGSTOP)
        gate.open()
        millrace.run("out", verb="status")  # Meanwhile the others get as far as they can.
        signal_each(rng.sample(paused, len(paused)), signal.SIGCONT)
        assert outcome(job.wait()) == clean


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_processes_that_wake_after_their_job_was_resumed_harm_nothing(recovery, args, gate, phase):
    job, _ = recovery.hold(*args, "-j", 1, before=(phase, 2))
    sleepers = list(job.descendants())
    signal_each(sleepers, signal.SIGSTOP)
    signal_each([job.pid], signal.SIGKILL)
    job.process.wait()
    resumed, _ = recovery.resume(*args)
    gate.open()
    signal_each(sleepers, signal.SIGCONT)
    job.wait(-signal.SIGKILL)
    assert resumed == recovery.clean_run(*args)
    assert recovery.resume(*args) == (resumed, (0, 0))
