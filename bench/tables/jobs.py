"""The jobs on tables, as each program spells them, and how fast they should be."""

from dataclasses import dataclass
from typing import TypedDict

from bench.tables.inputs import TableFile, as_crawl, as_parquet, doubled, generated


@dataclass(frozen=True)
class TableJob:
    """Every program reads `table` and writes the same rows, in the table's format."""

    name: str
    table: TableFile
    target: float  # The faster peer's time over ours should be at least this.
    millrace: str  # The app and its options.
    sql: str  # A query of `t`.
    polars: str  # An expression of the lazy frame `t`.
    ordered_by: str  # The column whose order is part of the result, if any.
    other: TableFile | None = None  # A second input, which the peers call `u`.
    partition_by: str = ""  # Only for documents in JSON Lines.

    @property
    def tables(self) -> dict[str, TableFile]:
        return {"t": self.table, "u": self.other} if self.other else {"t": self.table}


@dataclass(frozen=True)
class RelativeJob:
    """A job that no peer has, which is timed against a simpler one of ours with the same result."""

    name: str
    table: TableFile
    target: float  # The simpler job's time over this one's should be at least this.
    millrace: str
    simpler: str


class Spellings(TypedDict):
    """The fields of a TableJob that several share."""

    millrace: str
    sql: str
    polars: str
    ordered_by: str


ORDERS = generated("orders", 10_000_000, "csv")
DOCS = generated("docs", 200_000, "jsonl")
CRAWL = as_crawl(DOCS, 100_000)
TOTAL: Spellings = {
    "millrace": "group -p key=shop -p show=total=sum(price)",
    "sql": "SELECT shop, sum(price) AS total FROM t GROUP BY shop ORDER BY shop",
    "polars": "t.group_by('shop').agg(total=pl.sum('price')).sort('shop')",
    "ordered_by": "shop",
}
DEDUP: Spellings = {
    "millrace": "dedup -p key=text",
    "sql": "SELECT * FROM t WHERE id IN (SELECT min(id) FROM t GROUP BY text) ORDER BY id",
    "polars": "t.unique('text', keep='first', maintain_order=True)",
    "ordered_by": "id",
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
        generated("weather", 50_000_000, "csv"),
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
    TableJob("json-total", generated("orders", 5_000_000, "jsonl"), 2, **TOTAL),
    TableJob("json-dedup", DOCS, 2, **DEDUP),
    TableJob("parquet-total", generated("orders", 10_000_000, "parquet"), 0.8, **TOTAL),
    TableJob("parquet-dedup", as_parquet(DOCS), 1, **DEDUP),
    TableJob("json-partition", DOCS, 2, "select", "FROM t", "t", "", partition_by="lang"),
    TableJob(
        "json-anti",
        doubled(DOCS),
        2,
        "join -p key=domain -p how=anti -p order=left",
        "FROM t ANTI JOIN u USING (domain)",
        "t.join(u, on='domain', how='anti')",
        "",
        other=generated("domains", 540_000, "csv"),
    ),
]

EXACT = DEDUP["millrace"]
NEAR = f"{EXACT} -p near=0.8"
RELATIVE_JOBS = [
    RelativeJob("json-near", DOCS, 0.2, NEAR, EXACT),
    RelativeJob("json-near-256M", DOCS, 0.2, f"{NEAR} --memory 256M", f"{EXACT} --memory 256M"),
]
