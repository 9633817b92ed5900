"""A coordinator and workers that talk over TCP, on loopback or on test hosts."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .cluster import Cluster, wait_for_message, wait_until
from .files import sorted_lines, write


def write_secret(path="key", text="0123456789abcdef-for-tests\n", mode=0o600):
    Path(write(path, text)).chmod(mode)
    return path


def shuffle_address(worker):
    """Where a worker on loopback listens."""
    own = set()
    for descriptor in Path(f"/proc/{worker.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(os.readlink(descriptor))
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    (local,) = {row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own}
    return f"127.0.0.1:{int(local.split(':')[1], 16)}"


class TcpCluster(Cluster):
    """The secret is in `key`. A coordinator after the first listens where that one did."""

    def __init__(self, millrace, host="127.0.0.1", under=()):
        super().__init__(millrace)
        write_secret()
        self.address = f"{host}:0"
        self._under = under

    def coordinator(self, *args, output=("-o", "out", "--no-sync"), secret="key", **options):
        """Returns when it listens."""
        args = [*args, *output, "--listen", self.address, "--secret-file", secret]
        job = self._millrace.start(*args, verb="coordinator", under=self._under, **options)
        self.address = wait_until(job, lambda: re.search(r"workers at (\S+)\n", job.stderr()))[1]
        return job

    def worker(self, *args, slots=1, secret="key", **options):
        args = [self.address, "-j", slots, "--secret-file", secret, *args]
        return self._millrace.start(*args, verb="worker", **options)

    def add(self, job, *args, **options):
        """Starts a worker, and returns it when it has joined."""
        worker = self.worker(*args, **options)
        wait_for_message(job, f"joined: process {worker.pid} ")
        return worker


class SpreadJob:
    """A job of plugins/cued.c in which every worker holds output that every reducer needs."""

    def __init__(self, plugin, cues, maps, reducers=3, words_per_map=50):
        self._cues = cues
        for number in range(maps):
            words = "".join(f"w{word * 7919}\n" for word in range(words_per_map))
            write(f"in/{number:02}", f"map-{number}\n{words}")
        app = plugin("cued", INPUT="MR_INPUT_FILES")
        self.args = [app, "in", "--split-size", 1, "-r", reducers, "--no-backups"]
        counts = [(f"map-{number}", 1) for number in range(maps)]
        counts += [(f"w{word * 7919}", maps) for word in range(words_per_map)]
        self._lines = sorted(f"{word}\t{count}".encode() for word, count in counts)

    def hold_each(self, job, count):
        """Waits until so many slots are each inside a map. Returns their cues."""
        return [self._cues.next(job) for _ in range(count)]

    def finish(self, job, *held):
        """Checks the output. Returns the result, and the cues that came after those held."""
        for cue in held:
            cue.go()
        started = self._cues.let_all_go(job)
        result = job.wait()
        assert sorted_lines("out") == self._lines
        return result, started
