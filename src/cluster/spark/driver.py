"""The driver behind `millrace run --on spark`, which spark.c describes.

    spark-submit millrace_driver.py ADDRESS TASK_ARGUMENT...

It runs each batch of the coordinator's orders as a Spark job, with one task for each order. It
only carries frames, and no record of the user's passes through it or through Spark.
"""

from __future__ import annotations

import hashlib
import os
import queue
import re
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import AccumulatorParam, SparkContext, SparkFiles, TaskContext

HEADER_SIZE = 4
TAIL_SIZE = 2000

# The fields of Reply, in rpc.proto.
MAP_OUTPUTS, RUN, WAIT, SETUP, STAGE_OVER = 4, 5, 6, 9, 12


def frames(link: socket.socket) -> Iterator[bytes]:
    """Yields whole frames, headers included, until the other end is gone."""
    with link.makefile("rb") as stream:
        try:
            while len(header := stream.read(HEADER_SIZE)) == HEADER_SIZE:
                size = int.from_bytes(header, "little")
                if len(body := stream.read(size)) == size:
                    yield header + body
        except ConnectionError:
            return


def field_of(frame: bytes) -> int:
    return frame[HEADER_SIZE] >> 3


def run_task(
    archives: list[str], arguments: list[str], max_retries: int, preamble: bytes, order: bytes
) -> bytes:
    """On a node: returns the order's report, or raises for Spark to try again."""
    task = TaskContext.get()
    assert task
    program, code = (os.path.abspath(SparkFiles.get(name)) for name in archives)
    command = [f"{program}/millrace", "spark-task", code, *arguments]
    command += map(str, [task.taskAttemptId(), task.attemptNumber(), max_retries])
    libraries = filter(None, [f"{program}/lib", os.environ.get("LD_LIBRARY_PATH")])
    environment = {**os.environ, "LD_LIBRARY_PATH": ":".join(libraries)}

    ours, theirs = socket.socketpair()
    with tempfile.TemporaryFile() as log:
        with theirs:
            child = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=log, stderr=log, env=environment
            )
        with child, ours:
            try:
                ours.sendall(preamble + order)
                report = next(frames(ours), None)
            except ConnectionError:
                report = None
        log.seek(0)
        tail = ""
        while text := log.read(1 << 16).decode(errors="backslashreplace"):
            sys.stderr.write(text)
            tail = (tail + text)[-TAIL_SIZE:]
    if report is None:
        raise RuntimeError(tail.strip() or f"millrace ended with status {child.returncode}")
    return report


class Outbox:
    """Sends reports to the coordinator, from any thread."""

    def __init__(self, link: socket.socket) -> None:
        self.link = link
        self.lock = threading.Lock()

    def extend(self, reports: list[bytes]) -> None:
        with self.lock:
            self.link.sendall(b"".join(reports))


class Forwarding(AccumulatorParam):  # type: ignore[misc]
    """An accumulator that is a list on the nodes, and the outbox on the driver.

    An action returns only when all of its tasks are done, but Spark merges an accumulator as each
    one ends. So a task is in the journal at once, whatever becomes of the others.
    """

    def zero(self, value: Any) -> list[bytes]:
        return []

    def addInPlace(self, value: Any, reports: list[bytes]) -> Any:
        value.extend(reports)
        return value


def run_batch(
    spark: SparkContext, outbox: Outbox, run: Callable[[bytes], bytes], orders: list[bytes]
) -> None:
    early = spark.accumulator(outbox, Forwarding())

    def run_and_report(order: bytes) -> bytes:
        report = run(order)
        early.add([report])
        return report

    # Spark only logs an update that it fails to merge, so each report is sent again here.
    outbox.extend(spark.parallelize(orders, len(orders)).map(run_and_report).collect())


def retries_allowed(spark: SparkContext) -> int:
    """A local master ignores spark.task.maxFailures."""
    if local := re.fullmatch(r"local(?:\[[^,]*(?:,\s*(\d+))?\])?", spark.master):
        return int(local[1] or 1) - 1
    return int(spark.getConf().get("spark.task.maxFailures", "4")) - 1


def ship(spark: SparkContext, part: str) -> str:
    """Gives the nodes a folder of the bundle, unless they have it, and returns its name there."""
    folder = Path(__file__).parent / part
    # The name of a file of code is made from its content.
    contents = hashlib.sha256(" ".join(sorted(os.listdir(folder))).encode()).hexdigest()[:16]
    # Spark would unpack a plain .tar without its files' modes.
    path = folder.with_name(f"millrace-{part}-{contents}.tgz")
    if not path.exists():
        with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(folder, ".")
        spark.addArchive(str(path))
    return path.name


def serve(
    spark: SparkContext, link: socket.socket, program: str, arguments: list[str]
) -> Exception | None:
    """Returns when the coordinator hangs up, or with the reason why Spark gave a batch up."""
    outcomes: queue.Queue[Exception | None] = queue.Queue()
    outbox = Outbox(link)
    max_retries = retries_allowed(spark)

    def in_background(action: Callable[[], None], is_moot: threading.Event) -> None:
        def watched() -> None:
            try:
                action()
            except Exception as error:
                if not is_moot.is_set():
                    outcomes.put(error)

        threading.Thread(target=watched, daemon=True).start()

    def run_stage(setup: bytes, rest: Iterator[bytes]) -> None:
        archives = [program, ship(spark, "code")]
        is_over = threading.Event()
        map_outputs = b""
        orders: list[bytes] = []
        for frame in rest:
            if field_of(frame) == RUN:
                orders.append(frame)
            elif field_of(frame) == WAIT:
                run = partial(run_task, archives, arguments, max_retries, setup + map_outputs)
                in_background(partial(run_batch, spark, outbox, run, orders), is_over)
                orders = []
            elif field_of(frame) == MAP_OUTPUTS:
                map_outputs = frame
            elif field_of(frame) == STAGE_OVER:
                is_over.set()
                spark.cancelAllJobs()
                return

    def run_stages() -> None:
        incoming = frames(link)
        for frame in incoming:
            if field_of(frame) == SETUP:
                run_stage(frame, incoming)
        outcomes.put(None)

    in_background(run_stages, threading.Event())
    outcome = outcomes.get()
    return None if isinstance(outcome, ConnectionError) else outcome


def main(address: str, *arguments: str) -> None:
    with SparkContext() as spark, socket.socket(socket.AF_UNIX) as link:
        program = ship(spark, "program")
        link.connect("\0" + address.partition("@")[2])
        error = serve(spark, link, program, list(arguments))
    if error:  # After Spark's own last words, since the coordinator shows the end of the log.
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
