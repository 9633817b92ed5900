"""What is timed, and how fast it should be."""

from dataclasses import dataclass, field

from bench.inputs import Input

THREADS = 2


@dataclass(frozen=True)
class Workload:
    name: str
    app: str
    input: Input
    target: float | None = None  # DuckDB's time over ours should be at least this.
    memory_mb: int | None = None
    params: dict[str, str] = field(default_factory=dict)

    @property
    def ordered(self) -> bool:
        """Whether the order of the lines is part of the result."""
        return self.app == "sort"


WORKLOADS = [
    Workload("wc", "wc", Input("text", 1024), target=3),
    Workload("index", "index", Input("text", 512, file_count=256), target=3),
    Workload("sum", "sum", Input("pairs", 1024), target=3),
    Workload("sort", "sort", Input("records", 2000), target=2),
    Workload("sort256", "sort", Input("records", 2000), target=2.5, memory_mb=256),
    Workload("tiny", "wc", Input("text", 3), target=1),
    Workload("grep", "grep", Input("text", 1024), params={"pattern": "millrace"}),
]
