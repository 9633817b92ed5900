"""Watches a job's calls on files, and makes chosen ones go wrong, through shims/faults.c."""

import os
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from .build import SANITIZED

FILE_CALLS = "create write sync close rename unlink"
TASK_OUTPUT = {"map": "*/map-*[0-9]", "reduce": "*/reduce-*[0-9]"}


class Call(NamedTuple):
    name: str
    path: str  # Relative to the test's folder.
    target: str = ""  # Of a rename.


class Fault:
    """One job's fault. Start the job with `under=fault.under`.

    It counts the `calls` (of FILE_CALLS, "open", "read", "lock" and "allocate") on `paths`, across
    all of the job's processes. It strikes just before the `nth`, and with `for_good` before each
    later one too.
    The `action` is one of:

        an errno     the call fails
        "kill"       the caller gets SIGKILL
        a Gate       the caller waits there, as the event "held"
        "delay"      the call takes a tenth of a second longer
        "backdate"   the file gets the same old time as all others
    """

    def __init__(self, shim, folder, calls="", action=0, paths="*", nth=1, for_good=False):
        folder = Path(tempfile.mkdtemp(prefix="fault-", dir=folder))
        self._nth, self._count, self._log = nth, folder / "count", folder / "log"
        self._count.write_bytes(bytes(8))
        self._log.touch()
        gate = getattr(action, "folder", "")
        settings = {
            "LD_PRELOAD": shim,
            "FAULT_ROOT": Path.cwd(),
            "FAULT_COUNT": self._count,
            "FAULT_LOG": self._log,
            "FAULT_GATE": gate,
            "FAULT_CALLS": calls,
            "FAULT_PATHS": paths,
            "FAULT_ACTION": "hold" if gate else action,
            "FAULT_FIRST": nth,
            "FAULT_LAST": 2**63 if for_good else nth,
        }
        if SANITIZED:
            inherited = os.environ.get("ASAN_OPTIONS", "")
            settings["ASAN_OPTIONS"] = f"{inherited}:verify_asan_link_order=0"
        self.under = ["env", *(f"{name}={value}" for name, value in settings.items())]

    @property
    def count(self):
        return int.from_bytes(self._count.read_bytes(), sys.byteorder)

    @property
    def struck(self):
        return self.count >= self._nth

    def log(self):
        """Every call on a file so far, counted or not, in order."""
        fields = os.fsdecode(self._log.read_bytes()).split("\0")[:-1]
        return [Call(*fields[at : at + 3]) for at in range(0, len(fields), 3)]

    def attempts(self):
        """How many attempts began: (at maps, at reduces)."""
        made = [call.path for call in self.log() if call.name == "create"]
        return tuple(sum(fnmatch(path, paths) for path in made) for paths in TASK_OUTPUT.values())
