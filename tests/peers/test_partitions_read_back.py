"""DuckDB takes the names of partitions for the values that they were made from."""

import json

from support.duckdb import query
from support.files import write

VALUES = ["../x", ".", "", None, "__HIVE_DEFAULT_PARTITION__", "NULL", "a b+é", "%2F", "a=b\n'"]


def test_duckdb_reads_each_value_from_its_folder(millrace):
    rows = [{"n": n, "k": value} for n, value in enumerate(VALUES)]
    write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    millrace.run("select", "in.jsonl", "--partition-by", "k", "-o", "out")
    source = "read_json('out/*/part-*', hive_partitioning = true, columns = {n: 'int'})"
    assert query(f"SELECT n, k FROM {source} ORDER BY n") == rows
