"""Runs a graph as one job, for a folder or for this process."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from millrace._graph import Node
from millrace._job import Job
from millrace._options import Words
from millrace._plan import plan


@dataclass(frozen=True, repr=False)
class Result:
    """What `Dataset.write` wrote. As a path it is the folder, so `read(result)` reads it back."""

    __module__ = "millrace"

    folder: str
    paths: list[str]
    """The main parts, in order. Named outputs, such as `rejects=`, are folders beside them."""
    counters: dict[str, int]
    """The totals of `millrace.counter`, in which each record counts once."""

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        parts = f"{len(self.paths)} part{'s' * (len(self.paths) != 1)}"
        return f"<Result {self.folder!r}: {parts}, counters={self.counters}>"


def write(node: Node, folder: str, options: Words) -> Result:
    """Runs the job to its end."""
    with Job(shows_progress="quiet" not in options) as job:
        job.start(plan(node, options, folder, job.folder))
        if printed := b"".join(job.output()):  # By a dry run.
            sys.stdout.write(printed.decode(errors="replace"))
    names = [os.fsdecode(name.encode("latin-1")) for name in job.status.get("parts", ())]
    paths = [os.path.join(folder, name) for name in names]
    return Result(folder, paths, job.status.get("counters", {}))


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces that end where lines do."""
    begun: list[bytes] = []
    for piece in pieces:
        lines, end, rest = piece.rpartition(b"\n")
        if end:
            yield b"".join([*begun, lines, end])
            begun.clear()
        begun.append(rest)


def stream(node: Node, options: Words, is_trial: bool = False) -> Generator[Any, None, None]:
    """Yields the job's records. Closing or dropping the generator stops the job."""
    from millrace._native import load_records

    with Job(shows_progress="quiet" not in options, is_trial=is_trial) as job:
        if "verbose" not in options:
            options = {**options, "quiet": ("--quiet",)}
        job.start(plan(node, options, None, job.folder))
        for lines in whole_lines(job.output()):
            yield from load_records(lines)
