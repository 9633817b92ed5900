"""The files that the jobs on tables read, each made when it is first needed."""

import gzip
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.paths import DATA, WORK
from bench.queries import literal
from bench.tools import from_conda_forge


def duckdb_program() -> str:
    return from_conda_forge("duckdb-cli=1.5", "duckdb")


@dataclass(frozen=True)
class TableFile:
    name: str
    write: Callable[[Path], None]

    @property
    def path(self) -> Path:
        return DATA / self.name

    @property
    def suffix(self) -> str:
        return self.name.partition(".")[2]

    def prepare(self) -> Path:
        """Makes the file if need be, and brings it into the page cache."""
        if not self.path.exists():
            print(f"Generating {self.path}", file=sys.stderr)
            staged = WORK / self.name  # An interrupt must not leave half an input.
            self.write(staged)
            staged.rename(self.path)
        subprocess.run(["cat", self.path], stdout=subprocess.DEVNULL, check=True)
        return self.path


def generated(kind: str, rows: int, suffix: str) -> TableFile:
    """Takes the arguments of generate.sh."""

    def write(path: Path) -> None:
        search_path = f"{Path(duckdb_program()).parent}:{os.environ['PATH']}"
        subprocess.run(
            [Path(__file__).with_name("generate.sh"), kind, str(rows), path],
            env=os.environ | {"PATH": search_path},
            check=True,
        )

    return TableFile(f"{kind}-{rows}.{suffix}", write)


def as_parquet(table: TableFile) -> TableFile:
    def write(path: Path) -> None:
        copy = f"COPY (FROM {literal(table.prepare())}) TO {literal(path)}"
        subprocess.run([duckdb_program(), "-init", "/dev/null", "-c", copy], check=True)

    return TableFile(f"{table.path.stem}.parquet", write)


def doubled(table: TableFile) -> TableFile:
    def write(path: Path) -> None:
        with path.open("wb") as out:
            subprocess.run(["cat", table.prepare(), table.path], stdout=out, check=True)

    return TableFile(f"twice-{table.name}", write)


def as_crawl(docs: TableFile, records: int) -> TableFile:
    """A response for each of the first documents, in a gzip member of its own."""

    def response(doc: dict[str, object]) -> bytes:
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{doc['text']}".encode()
        head = (
            "WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: 2024-01-01T00:00:00Z\r\n"
            f"WARC-Record-ID: <urn:doc:{doc['id']}>\r\n"
            f"WARC-Target-URI: https://{doc['domain']}/{doc['id']}\r\n"
            "Content-Type: application/http; msgtype=response\r\n"
            f"Content-Length: {len(block)}\r\n\r\n"
        )
        return head.encode() + block + b"\r\n\r\n"

    def write(path: Path) -> None:
        with docs.prepare().open() as lines, path.open("wb") as out:
            for line in itertools.islice(lines, records):
                out.write(gzip.compress(response(json.loads(line)), 6, mtime=0))

    return TableFile(f"crawl-{records}.warc.gz", write)
