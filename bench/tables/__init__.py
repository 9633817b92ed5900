"""Times the jobs on tables against the faster of DuckDB and Polars."""

import subprocess
from collections.abc import Iterator

from bench.paths import OUTPUT
from bench.queries import literal
from bench.speed import COLUMNS, Entrant, Plan, differences, take_turns
from bench.table import Table
from bench.tables import crawl
from bench.tables.jobs import JOBS, RELATIVE_JOBS, RelativeJob, TableJob
from bench.tables.programs import DUCKDB_FORMATS, PROGRAMS, app_command, sql_command

NAMES = [*(job.name for job in JOBS), *(job.name for job in RELATIVE_JOBS), crawl.NAME]
CORPUS_NAMES = NAMES[NAMES.index("parquet-total") :]
PEERS = ["duckdb", "polars"]


def sql_answer(query: str) -> str:
    return subprocess.check_output(sql_command(query), text=True).strip()


def result_digest(suffix: str, ordered_by: str) -> str:
    """Of the rows that the last command left, and of the order of one column. The peers add
    doubles, so numbers count to six decimals."""
    parts = [literal(part) for part in sorted(OUTPUT.glob("part-*")) if part.stat().st_size > 0]
    source = f"read_{DUCKDB_FORMATS[suffix]}([{', '.join(parts)}])"
    order = f"sum(hash(place, r.{ordered_by}))" if ordered_by else "0"
    cell = "COLUMNS(*)::VARCHAR"
    rounded = f"coalesce((round(try_cast({cell} AS DOUBLE) + 1.234e-5, 4))::VARCHAR, {cell})"
    return sql_answer(f"""
        SELECT count(*), sum(hash(r)), {order} FROM (
            SELECT r, row_number() OVER () AS place
            FROM (SELECT {rounded} FROM {source}) AS r)""")


def partitions_digest(column: str) -> str:
    """Of the documents in each folder, in any order, whether or not its files have the column."""
    files = literal(OUTPUT / f"{column}=*" / "*")
    return sql_answer(f"""
        SELECT count(*), sum(hash(parse_path(filename)[-2], id, domain, score, text))
        FROM read_json({files}, filename = true, hive_partitioning = false)""")


def job_digest(job: TableJob) -> str:
    if job.partition_by:
        return partitions_digest(job.partition_by)
    return result_digest(job.table.suffix, job.ordered_by)


def race(job: TableJob, plan: Plan) -> dict[str, Entrant]:
    for table in job.tables.values():
        table.prepare()
    entrants = {name: Entrant(PROGRAMS[name](job)) for name in plan.programs if name in PROGRAMS}
    take_turns(entrants, plan, lambda: job_digest(job))
    return entrants


def report(table: Table, job: TableJob, entrants: dict[str, Entrant]) -> Iterator[str]:
    """Prints the job's rows, and yields its failures."""
    ours = entrants.get("millrace")
    peers = [entrants[name] for name in PEERS if name in entrants]
    fastest = min(peers, key=lambda peer: peer.seconds, default=None)
    for name, entrant in entrants.items():
        ratio_cell = target_cell = ""
        if ours and entrant is not ours:
            ratio = entrant.seconds / ours.seconds
            ratio_cell = f"{ratio:.2f}"
            if entrant is fastest:
                target_cell = f"{job.target:g} {'met' if ratio >= job.target else 'MISSED'}"
                if ratio < job.target:
                    yield f"{job.name}, {name}: {ratio:.2f} is below the target of {job.target:g}"
        table.row(job.name, name, *entrant.cells(), ratio_cell, target_cell)
    yield from differences(job.name, entrants)


def compare(table: Table, job: RelativeJob, plan: Plan) -> Iterator[str]:
    """Times the job and its simpler one, prints their rows, and yields the failures."""
    job.table.prepare()
    ours, simpler = (Entrant(app_command(app, job.table)) for app in (job.millrace, job.simpler))
    entrants = {"millrace": ours, "simpler": simpler}
    take_turns(entrants, plan, lambda: result_digest(job.table.suffix, "id"))
    ratio = simpler.seconds / ours.seconds
    verdict = f"{job.target:g} {'met' if ratio >= job.target else 'MISSED'}"
    table.row(job.name, "millrace", *ours.cells(), "", "")
    table.row(job.name, "simpler", *simpler.cells(), f"{ratio:.2f}", verdict)
    if ratio < job.target:
        yield f"{job.name}: {ratio:.2f} is below the target of {job.target:g}"
    yield from differences(job.name, entrants)


def run(names: list[str], plan: Plan) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    table = Table(COLUMNS)
    for job in JOBS:
        if job.name in names:
            yield from report(table, job, race(job, plan))
    for relative in RELATIVE_JOBS:
        if relative.name in names and "millrace" in plan.programs:
            yield from compare(table, relative, plan)
    if crawl.NAME in names and "millrace" in plan.programs:
        yield from crawl.run(table, plan)
