"""Times jobs in Python against the ways that Python's users have, and what a function costs."""

from collections.abc import Iterator

from bench.python_api import costs, races
from bench.speed import COLUMNS, Plan
from bench.table import Table

EXPERIMENTS = costs.EXPERIMENTS
NAMES = [race.name for race in races.RACES]
PROGRAM_NAMES = ["multiprocessing", "mp-same-line", "dask"]


def run(names: list[str], plan: Plan) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    table = Table(COLUMNS | {"program": 15})
    for race in races.RACES:
        if race.name in names:
            yield from race.run(table, plan)
