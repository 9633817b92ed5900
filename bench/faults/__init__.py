"""What faults cost, and what being ready for them costs."""

from collections.abc import Callable, Iterator

from bench.faults import executor, journal, paper, resume, straggler
from bench.faults.figure import ExperimentError, Figure, Repeats
from bench.table import Table

Experiment = Callable[[Repeats], Iterator[Figure]]
EXPERIMENTS: dict[str, Experiment] = {
    "straggler": straggler.measure,
    "paper-kills": paper.measure,
    "resume": resume.measure,
    "dead-executor": executor.measure,
    "journal": journal.measure,
}

COLUMNS = {"experiment": 13, "figure": 50, "median": 7, "range": 15, "of": 3, "target": 20}


def run(experiments: dict[str, Experiment], repeats: Repeats) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    table = Table(COLUMNS)
    for name, measure in experiments.items():
        try:
            for figure in measure(repeats):
                table.row(name, *figure.cells())
                if not figure.met:
                    yield f"{name}: {figure.label}: {figure.median:.3g} is not {figure.target}"
        except ExperimentError as error:
            yield f"{name}: {error}"
