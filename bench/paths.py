"""Where the benchmarks find and keep their files."""

import os
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
ROOT = SOURCES.parent
BUILD = Path(os.environ.get("MILLRACE_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("MILLRACE_BENCH_DATA", BUILD / "bench")).resolve()

MILLRACE = BUILD / "bin" / "millrace"
# Named for this process, so that two benchmarks can share the inputs.
WORK = DATA / f"work-{os.getpid()}"
OUTPUT = WORK / "output"
