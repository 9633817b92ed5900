"""A job whose workers the coordinator launches, and whose maps a test can hold."""

import os
import re
import select
import time
from contextlib import suppress
from pathlib import Path

from .files import parts, write
from .runner import TIME_LIMIT_S

ODD_NAME = "it's $(touch injected) `touch injected`;\"é\\ {host}"


def cued_job(plugin, maps):
    """The arguments of a job into `out`, whose maps have the cues map-0, map-1 and so on."""
    write("in", "".join(f"map-{number}\n" for number in range(maps)))
    return [plugin("cued"), "in", "-o", "out", "--split-size", 6, "-r", 1, "--no-backups"]


def check_cued_job(maps):
    assert parts("out") == [b"".join(b"map-%d\t1\n" % number for number in range(maps))]


def write_words(rng):
    """Returns the arguments of a job with many maps and reduces."""
    words = ["".join(rng.choices("abcdefgh", k=4)) for _ in range(40_000)]
    write("words", "\n".join(words))
    return ["wc", "words", "--split-size", "16K", "-r", 5]


def joined(stderr):
    """The host and slots of each worker that has joined, in order of hosts."""
    found = re.findall(r"joined: process \d+ on (\S+), with (\d+) slot", stderr)
    return sorted((host, int(slots)) for host, slots in found)


def wait_until_gone(*pids):
    """Fails unless the processes end well before a worker would give up on its coordinator."""
    deadline = time.monotonic() + TIME_LIMIT_S / 4
    for pid in pids:
        with suppress(ProcessLookupError), open(os.pidfd_open(pid)) as handle:
            left_s = max(deadline - time.monotonic(), 0)
            assert select.select([handle], [], [], left_s)[0], f"{words_of(pid)} still runs"


def words_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
