"""Reading what only pyarrow writes: checksums, and each encoding and codec."""

import json
import subprocess
from pathlib import Path

from support.duckdb import CONDA_TOOL

TABLE = """
import pyarrow as pa, pyarrow.parquet as pq
table = pa.table({"n": range(5000), "text": [f"value {i % 1500}" for i in range(5000)]})
"""
ROWS = [{"n": i, "text": f"value {i % 1500}"} for i in range(5000)]


def pyarrow(script):
    python = subprocess.check_output([CONDA_TOOL, "pyarrow=25.0.0", "python"], text=True).strip()
    subprocess.run([python, "-c", TABLE + script], check=True)


def test_a_changed_value_fails_its_checksum(millrace):
    pyarrow('pq.write_table(table, "x.parquet", compression="none", write_page_checksum=True)')
    path = Path("x.parquet")
    path.write_bytes(path.read_bytes().replace(b"value 1234", b"value 4321"))
    failed = millrace.run("select", path, status=1)
    assert "x.parquet is damaged" in failed.stderr
    assert "checksum" in failed.stderr


def test_each_way_of_writing_gives_the_same_rows(millrace):
    delta = {"n": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY"}
    ways = [
        {"compression": "zstd", "data_page_version": "2.0"},
        {"compression": "gzip", "dictionary_pagesize_limit": 1000, "data_page_size": 1000},
        {"compression": "brotli", "use_dictionary": False, "column_encoding": delta},
        {"compression": "lz4", "version": "1.0", "row_group_size": 7},
    ]
    pyarrow(f"for i, way in enumerate({ways}): pq.write_table(table, f'{{i}}.parquet', **way)")
    for fields in ([], ["-p", "fields=n,text"]):
        result = millrace.run("select", "*.parquet", *fields)
        assert [json.loads(line) for line in result.stdout.splitlines()] == ROWS * len(ways)
