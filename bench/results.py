"""Fingerprints that tell whether two programs gave the same result."""

import subprocess
from pathlib import Path

from bench.paths import OUTPUT
from bench.tools import compiled


def digest(files: list[Path], ordered: bool) -> str:
    mode = "ordered" if ordered else "unordered"
    return subprocess.check_output([compiled("digest"), mode, *files], text=True).strip()


def output_digest(ordered: bool) -> str:
    """Of the result that the last command left."""
    return digest(sorted(OUTPUT.glob("part-*")), ordered)
