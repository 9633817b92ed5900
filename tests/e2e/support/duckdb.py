"""DuckDB's command line, from conda-forge, as a second opinion on tables."""

import functools
import json
import subprocess
from pathlib import Path

CONDA_TOOL = Path(__file__).parents[3] / "scripts/conda-tool.sh"


@functools.cache
def program():
    return subprocess.check_output([CONDA_TOOL, "duckdb-cli=1.5", "duckdb"], text=True).strip()


def query(sql):
    """The rows, each as a dict."""
    settings = "SET autoinstall_known_extensions = false; SET threads = 1;"
    copy = f"COPY ({sql}) TO '/dev/stdout' (FORMAT json)"
    command = [program(), "-bail", "-init", "/dev/null", "-c", settings + copy]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]
