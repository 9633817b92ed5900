"""The jobs that have peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.inputs import Input
from bench.python_api.commands import command
from bench.results import output_digest
from bench.speed import Entrant, Plan, report, take_turns
from bench.table import Table
from bench.tables import result_digest
from bench.tables.jobs import DOCS

TEXT = Input("text", 100)


def text_files() -> list[Path]:
    TEXT.prepare()
    return TEXT.files()


@dataclass(frozen=True)
class Race:
    job: str
    files: Callable[[], list[Path]]
    digest: Callable[[], str]
    targets: dict[str, float | None]  # For each peer, the least of its time over ours.

    @property
    def name(self) -> str:
        return f"api-{self.job}"

    def run(self, table: Table, plan: Plan) -> Iterator[str]:
        files = self.files()
        programs = [name for name in ["millrace", *self.targets] if name in plan.programs]
        entrants = {name: Entrant(command(name, self.job, files)) for name in programs}
        take_turns(entrants, plan, self.digest)
        return report(table, self.name, self.targets, entrants)


RACES = [
    Race(
        "wc", text_files, lambda: output_digest(ordered=False), {"multiprocessing": 4, "spark": 10}
    ),
    Race(
        "filter",
        lambda: [DOCS.prepare()],
        lambda: result_digest("jsonl", ""),
        {"multiprocessing": 1.5, "mp-same-line": None, "dask": 1},
    ),
]
