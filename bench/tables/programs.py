"""The command with which each program does a job on tables."""

import shlex

from bench.measure import Command
from bench.paths import DATA, MILLRACE, OUTPUT
from bench.queries import literal
from bench.tables.inputs import TableFile, duckdb_program
from bench.tables.jobs import TableJob
from bench.tools import from_conda_forge
from bench.workloads import THREADS

DUCKDB_FORMATS = {"csv": "csv", "jsonl": "json", "parquet": "parquet"}
POLARS_FORMATS = {"csv": "csv", "jsonl": "ndjson", "parquet": "parquet"}


def sql_command(statements: str) -> list[str]:
    settings = f"SET threads = {THREADS}; SET autoinstall_known_extensions = false;"
    options = ["-bail", "-init", "/dev/null", "-csv", "-noheader"]
    return [duckdb_program(), *options, "-c", settings + statements]


def app_command(app: str, *tables: TableFile) -> Command:
    arguments = [str(MILLRACE), "run", *shlex.split(app), *(str(table.path) for table in tables)]
    return Command([*arguments, "-o", str(OUTPUT), "-j", str(THREADS), "--no-sync"], DATA)


def millrace(job: TableJob) -> Command:
    options = f" --partition-by {job.partition_by}" if job.partition_by else ""
    return app_command(job.millrace + options, *job.tables.values())


def duckdb(job: TableJob) -> Command:
    tables = (f"{name} AS (FROM {literal(table.path)})" for name, table in job.tables.items())
    query = f"WITH {', '.join(tables)} {job.sql}"
    written = f"{literal(OUTPUT / 'part-0')} (FORMAT {DUCKDB_FORMATS[job.table.suffix]})"
    if job.partition_by:  # Its JSON writer has no partitions, so the CSV writer takes the lines.
        query = f"SELECT to_json(r), {job.partition_by} FROM ({query}) AS r"
        written = (
            f"{literal(OUTPUT)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', "
            f"PARTITION_BY {job.partition_by})"
        )
    return Command(sql_command(f"COPY ({query}) TO {written}"), DATA)


def polars(job: TableJob) -> Command:
    scans = "".join(
        f"{name} = pl.scan_{POLARS_FORMATS[table.suffix]}({str(table.path)!r}); "
        for name, table in job.tables.items()
    )
    target = repr(str(OUTPUT / "part-0"))
    if job.partition_by:
        target = f"pl.PartitionBy({str(OUTPUT)!r}, key={job.partition_by!r}), mkdir=True"
    sink = f"sink_{POLARS_FORMATS[job.table.suffix]}({target})"
    script = f"import polars as pl; {scans}{job.polars}.{sink}"
    python = from_conda_forge("polars=1.44", "python")
    return Command([python, "-c", script], DATA, {"POLARS_MAX_THREADS": str(THREADS)})


PROGRAMS = {"millrace": millrace, "duckdb": duckdb, "polars": polars}
