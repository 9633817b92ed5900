"""Times the jobs on tables against the faster of DuckDB and Polars."""

import shlex
import subprocess
from collections.abc import Iterator

from bench.measure import Command
from bench.paths import DATA, MILLRACE, OUTPUT
from bench.queries import literal
from bench.speed import COLUMNS, Entrant, Plan, differences, take_turns
from bench.table import Table
from bench.tables.jobs import JOBS, RELATIVE_JOBS, RelativeJob, TableFile, TableJob, duckdb_program
from bench.tools import from_conda_forge
from bench.workloads import THREADS

NAMES = [job.name for job in JOBS] + [job.name for job in RELATIVE_JOBS]
PEERS = ["duckdb", "polars"]
DUCKDB_FORMATS = {"csv": "csv", "jsonl": "json"}
POLARS_FORMATS = {"csv": "csv", "jsonl": "ndjson"}


def sql_command(statements: str) -> list[str]:
    settings = f"SET threads = {THREADS}; SET autoinstall_known_extensions = false;"
    options = ["-bail", "-init", "/dev/null", "-csv", "-noheader"]
    return [duckdb_program(), *options, "-c", settings + statements]


def app_command(app: str, table: TableFile) -> Command:
    arguments = [str(MILLRACE), "run", *shlex.split(app), str(table.path)]
    return Command([*arguments, "-o", str(OUTPUT), "-j", str(THREADS), "--no-sync"], DATA)


def millrace(job: TableJob) -> Command:
    return app_command(job.millrace, job.table)


def duckdb(job: TableJob) -> Command:
    query = f"WITH t AS (FROM {literal(job.table.path)}) {job.sql}"
    written = f"{literal(OUTPUT / 'part-0')} (FORMAT {DUCKDB_FORMATS[job.table.suffix]})"
    return Command(sql_command(f"COPY ({query}) TO {written}"), DATA)


def polars(job: TableJob) -> Command:
    kind = POLARS_FORMATS[job.table.suffix]
    script = (
        f"import polars as pl; t = pl.scan_{kind}({str(job.table.path)!r}); "
        f"{job.polars}.sink_{kind}({str(OUTPUT / 'part-0')!r})"
    )
    python = from_conda_forge("polars=1.44", "python")
    return Command([python, "-c", script], DATA, {"POLARS_MAX_THREADS": str(THREADS)})


PROGRAMS = {"millrace": millrace, "duckdb": duckdb, "polars": polars}


def result_digest(job: TableJob) -> str:
    """Of the rows that the last command left, and of the order of one column. The peers add
    doubles, so numbers count to six decimals."""
    parts = [literal(part) for part in sorted(OUTPUT.glob("part-*"))]
    reader = {"csv": "read_csv", "jsonl": "read_json"}[job.table.suffix]
    cell = "COLUMNS(*)::VARCHAR"
    rounded = f"coalesce((round(try_cast({cell} AS DOUBLE) + 1.234e-5, 4))::VARCHAR, {cell})"
    query = f"""
        SELECT count(*), sum(hash(r)), sum(hash(place, r.{job.ordered_by})) FROM (
            SELECT r, row_number() OVER () AS place
            FROM (SELECT {rounded} FROM {reader}([{", ".join(parts)}])) AS r)"""
    return subprocess.check_output(sql_command(query), text=True).strip()


def race(job: TableJob, plan: Plan) -> dict[str, Entrant]:
    job.table.prepare()
    entrants = {name: Entrant(PROGRAMS[name](job)) for name in plan.programs if name in PROGRAMS}
    take_turns(entrants, plan, lambda: result_digest(job))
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
    """Times the job and its simpler one, prints their rows, and yields a missed target."""
    job.table.prepare()
    ours, simpler = (Entrant(app_command(app, job.table)) for app in (job.millrace, job.simpler))
    take_turns({"millrace": ours, "simpler": simpler}, plan, lambda: "")
    ratio = simpler.seconds / ours.seconds
    verdict = f"{job.target:g} {'met' if ratio >= job.target else 'MISSED'}"
    table.row(job.name, "millrace", *ours.cells(), "", "")
    table.row(job.name, "simpler", *simpler.cells(), f"{ratio:.2f}", verdict)
    if ratio < job.target:
        yield f"{job.name}: {ratio:.2f} is below the target of {job.target:g}"


def run(names: list[str], plan: Plan) -> Iterator[str]:
    """Prints the table, and yields the failures."""
    table = Table(COLUMNS)
    for job in JOBS:
        if job.name in names:
            yield from report(table, job, race(job, plan))
    for relative in RELATIVE_JOBS:
        if relative.name in names and "millrace" in plan.programs:
            yield from compare(table, relative, plan)
