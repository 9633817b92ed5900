"""What a finished job printed, and the numbers in its summary."""

import re
from dataclasses import dataclass

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
# What a job prints only because it is slow: its progress, and advice on a task that holds it up.
PROGRESS_LINE = re.compile(
    r"^millrace: (\d.* running.*; \w+ \d+%|(step \d+, .*: )?(map \d+ is slow|hot key ).*\n  ).*\n",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Result:
    status: int  # Negative for a signal.
    stdout: bytes
    stderr: str

    @property
    def message(self):
        """Standard error, which must hold exactly one message, less a slow job's progress."""
        text = PROGRESS_LINE.sub("", self.stderr)
        assert len(re.findall(r"^millrace: ", text, re.MULTILINE)) == 1, self.stderr
        return text

    @property
    def counters(self):
        found = re.findall(r"^  (\S+)=(-?\d+)$", self.stderr, re.MULTILINE)
        return {name: int(total) for name, total in found}

    def records(self, direction):
        """How many records went "in" or "out"."""
        return int(self._find(rf"^  {direction}: +(\d+) record")[1])

    def size(self, direction):
        """How many bytes went "in" or "out", as rounded in the summary."""
        return self._bytes(rf"^  {direction}: .*, ([\d.]+) (\w+)")

    def ran(self, noun):
        """The number on the `ran:` line for "map", "reduce" or "slot"."""
        return int(self._find(rf"^  ran:.* (\d+) {noun}")[1])

    @property
    def memory(self):
        return self._bytes(r"^  ran:.* ([\d.]+) (\w+) of memory")

    def _bytes(self, pattern):
        number, unit = self._find(pattern).groups()
        return float(number) * UNITS[unit]

    def _find(self, pattern):
        match = re.search(pattern, self.stderr, re.MULTILINE)
        assert match, f"nothing matches {pattern} in:\n{self.stderr}"
        return match
