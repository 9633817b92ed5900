"""What is timed, and how fast it should be."""

import shlex
import sys
from dataclasses import dataclass, field, replace

from bench.inputs import Input
from bench.paths import SOURCES

THREADS = 2


@dataclass(frozen=True)
class Scripts:
    """An app made of shell commands."""

    mapper: str
    reducer: str
    fold: str | None = None  # If set, millrace uses this in place of the reducer.


@dataclass(frozen=True)
class Workload:
    name: str
    app: str | Scripts
    input: Input
    target: float | None = None  # The rival's time over ours should be at least this.
    memory_mb: int | None = None
    params: dict[str, str] = field(default_factory=dict)
    against_spark: bool = False
    classic_target: float | None = None  # Likewise for the usual way to do it in a shell.

    @property
    def ordered(self) -> bool:
        """Whether the order of the lines is part of the result."""
        return self.app in ("sort", "dedup")

    @property
    def targets(self) -> dict[str, float | None]:
        """By program."""
        rival = "pipeline" if isinstance(self.app, Scripts) else "duckdb"
        if self.app == "grep":
            rival = "ripgrep"
        if self.against_spark:
            rival = "spark"
        return {rival: self.target, "classic": self.classic_target}


def script(name: str, *interpreter: str) -> str:
    return shlex.join([*interpreter, str(SOURCES / "scripts" / name)])


# -E ignores PYTHONUNBUFFERED, with which every line would be a system call.
PYTHON = [sys.executable, "-E", "-X", "utf8"]
PYTHON_WC = Scripts(script("mapper.py", *PYTHON), script("reducer.py", *PYTHON))
AWK_SUM = Scripts("cat", script("sum.awk", "mawk", "-f"))

WORKLOADS = [
    Workload("wc", "wc", Input("text", 1024), target=7),
    Workload("index", "index", Input("text", 512, file_count=256), target=10),
    Workload("sum", "sum", Input("pairs", 1024), target=6),
    Workload("sort", "sort", Input("records", 2000), target=5),
    Workload("sort256", "sort", Input("records", 2000), target=5, memory_mb=256),
    Workload("tiny", "wc", Input("text", 3), target=3),
    Workload("grep", "grep", Input("text", 1024), target=0.5, params={"pattern": "millrace"}),
    Workload("wc-prose", "wc", Input("prose", 350), target=1),
    Workload("wc-foreign", "wc", Input("foreign", 512), target=4),
    Workload("sum-urls", "sum", Input("urls", 512), target=2.5),
    Workload("sum-distinct", "sum", Input("distinct", 256), target=1),
    Workload("sum-equal", "sum", Input("equal", 512), target=1),
    Workload("sort-urls", "sort", Input("urls", 512), target=1),
    Workload("sort-equal", "sort", Input("equal", 512), target=1),
    Workload("sort-sorted", "sort", Input("sorted", 512), target=1),
    Workload("wc-gz", "wc", Input("text", 512, gzipped=True), target=3),
    Workload("join", "join", Input("rows", 1000, file_count=2), target=2, classic_target=4),
    Workload("dedup", "dedup", Input("repeats", 1000), memory_mb=256, classic_target=5),
    Workload("shuffle", "shuffle", Input("records", 1000, 1), memory_mb=256, classic_target=1.5),
    Workload("stream", AWK_SUM, Input("pairs", 256), target=3),
    Workload("python", PYTHON_WC, Input("text", 128), target=2),
    Workload("python-fold", replace(PYTHON_WC, fold="sum"), Input("text", 128), target=4),
    Workload("spark-wc", "wc", Input("text", 1024), target=15, against_spark=True),
    Workload("spark-sum", "sum", Input("pairs", 1024), target=15, against_spark=True),
]
