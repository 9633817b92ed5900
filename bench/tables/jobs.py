"""The jobs on tables, as each program spells them, and how fast they should be."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.paths import DATA, WORK
from bench.tools import from_conda_forge


def duckdb_program() -> str:
    return from_conda_forge("duckdb-cli=1.5", "duckdb")


@dataclass(frozen=True)
class TableFile:
    """The arguments of generate.sh."""

    kind: str
    rows: int
    suffix: str

    @property
    def path(self) -> Path:
        return DATA / f"{self.kind}-{self.rows}.{self.suffix}"

    def prepare(self) -> None:
        """Generates the file if need be, and brings it into the page cache."""
        if not self.path.exists():
            print(f"Generating {self.path}", file=sys.stderr)
            staged = WORK / self.path.name  # An interrupt must not leave half an input.
            search_path = f"{Path(duckdb_program()).parent}:{os.environ['PATH']}"
            subprocess.run(
                [Path(__file__).with_name("generate.sh"), self.kind, str(self.rows), staged],
                env=os.environ | {"PATH": search_path},
                check=True,
            )
            staged.rename(self.path)
        subprocess.run(["cat", self.path], stdout=subprocess.DEVNULL, check=True)


@dataclass(frozen=True)
class TableJob:
    """Every program reads `table` and writes the same rows, in the table's format."""

    name: str
    table: TableFile
    target: float  # The faster peer's time over ours should be at least this.
    millrace: str  # The app and its options.
    sql: str  # A query of `t`.
    polars: str  # An expression of the lazy frame `t`.
    ordered_by: str  # The column whose order is part of the result.


@dataclass(frozen=True)
class RelativeJob:
    """A job that no peer has, which is timed against a simpler one of ours."""

    name: str
    table: TableFile
    target: float  # The simpler job's time over this one's should be at least this.
    millrace: str
    simpler: str


ORDERS = TableFile("orders", 10_000_000, "csv")
DOCS = TableFile("docs", 200_000, "jsonl")
TOTAL = {
    "millrace": "group -p key=shop -p show=total=sum(price)",
    "sql": "SELECT shop, sum(price) AS total FROM t GROUP BY shop ORDER BY shop",
    "polars": "t.group_by('shop').agg(total=pl.sum('price')).sort('shop')",
    "ordered_by": "shop",
}

JOBS = [
    TableJob("csv-total", ORDERS, 3, **TOTAL),
    TableJob(
        "csv-items",
        ORDERS,
        3,
        "group -p key=item -p show=n=count,total=sum(price),mean=mean(price)",
        "SELECT item, count(*) AS n, sum(price) AS total, avg(price) AS mean FROM t "
        "GROUP BY item ORDER BY item",
        "t.group_by('item').agg(n=pl.len(), total=pl.sum('price'), mean=pl.mean('price'))"
        ".sort('item')",
        "item",
    ),
    TableJob(
        "csv-weather",
        TableFile("weather", 50_000_000, "csv"),
        3,
        "group -p key=station -p show=low=min(celsius),mean=mean(celsius),high=max(celsius)",
        "SELECT station, min(celsius) AS low, avg(celsius) AS mean, max(celsius) AS high FROM t "
        "GROUP BY station ORDER BY station",
        "t.group_by('station').agg(low=pl.min('celsius'), mean=pl.mean('celsius'), "
        "high=pl.max('celsius')).sort('station')",
        "station",
    ),
    TableJob(
        "csv-median",
        ORDERS,
        1,
        "group -p key=shop -p show=middle=median(price),items=distinct(item)",
        "SELECT shop, median(price) AS middle, count(DISTINCT item) AS items FROM t "
        "GROUP BY shop ORDER BY shop",
        "t.group_by('shop').agg(middle=pl.median('price'), items=pl.n_unique('item')).sort('shop')",
        "shop",
    ),
    TableJob(
        "csv-sort",
        ORDERS,
        3,
        "sort -p key=price:n",
        "SELECT * FROM t ORDER BY price",
        "t.sort('price')",
        "price",
    ),
    TableJob("json-total", TableFile("orders", 5_000_000, "jsonl"), 2, **TOTAL),
    TableJob(
        "json-dedup",
        DOCS,
        2,
        "dedup -p key=text",
        "SELECT * FROM t WHERE id IN (SELECT min(id) FROM t GROUP BY text) ORDER BY id",
        "t.unique('text', keep='first', maintain_order=True)",
        "id",
    ),
]

EXACT = "dedup -p key=text"
NEAR = f"{EXACT} -p near=0.8"
RELATIVE_JOBS = [
    RelativeJob("json-near", DOCS, 0.2, NEAR, EXACT),
    RelativeJob("json-near-256M", DOCS, 0.2, f"{NEAR} --memory 256M", f"{EXACT} --memory 256M"),
]
