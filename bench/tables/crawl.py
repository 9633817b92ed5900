"""Counts the records of a .warc.gz, against the CPU time of only decompressing it."""

import re
import subprocess
from collections.abc import Iterator

from bench.measure import Command
from bench.paths import DATA, OUTPUT
from bench.speed import Entrant, Plan, take_turns
from bench.table import Table
from bench.tables.jobs import CRAWL
from bench.tables.programs import app_command

NAME = "warc-count"
MOST_CPU = 1.5  # Ours over the decompressor's.


def run(table: Table, plan: Plan) -> Iterator[str]:
    """Prints the rows, and yields the failures. igzip has the decoder that millrace has."""
    decompress = ["igzip", "-dc", str(CRAWL.prepare())]
    ours, igzip = Entrant(app_command("group", CRAWL)), Entrant(Command(decompress, DATA))

    def counted() -> str:
        text = "".join(part.read_text() for part in OUTPUT.glob("part-*"))
        return " ".join(re.findall(r"\d+", text))

    take_turns({"millrace": ours, "igzip": igzip}, plan, counted)
    ratio = ours.cpu_seconds / igzip.cpu_seconds
    verdict = f"{MOST_CPU:g} {'met' if ratio <= MOST_CPU else 'MISSED'}"
    table.row(NAME, "millrace", *ours.cells(), "", "")
    table.row(NAME, "igzip", *igzip.cells(), f"{ratio:.2f}x CPU", verdict)
    if ratio > MOST_CPU:
        yield f"{NAME}: {ratio:.2f} times igzip's CPU time is above the target of {MOST_CPU:g}"
    with subprocess.Popen(decompress, stdout=subprocess.PIPE) as text:
        records = subprocess.check_output(["grep", "-ac", "^WARC/1"], stdin=text.stdout, text=True)
    if ours.digests != {records.strip()}:
        yield f"{NAME}: millrace counted {ours.digests}, and grep {records.strip()}"
