"""Finds a job's processes by their POSIX session, which they keep even as orphans."""

import contextlib
import os
import signal
import time
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    parent: int
    group: int


def live_processes(sid):
    """The processes of POSIX session `sid`, less zombies."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            if fields and fields[0] not in (b"Z", b"X") and int(fields[3]) == sid:
                found.append(Process(int(pid), int(fields[1]), int(fields[2])))
    return found


def survivors(sid, limit_s=10):
    """Waits for the processes to end, since a kill is not instant. Returns those that did not."""
    deadline = time.monotonic() + limit_s
    while (left := live_processes(sid)) and time.monotonic() < deadline:
        time.sleep(0.005)
    return left


def signal_each(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def signal_all(sid, number):
    signal_each([process.pid for process in live_processes(sid)], number)


def kill_all(sid):
    """Goes on until none is left, since one may have been forking."""
    while live_processes(sid):
        signal_all(sid, signal.SIGKILL)
