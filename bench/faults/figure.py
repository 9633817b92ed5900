"""What an experiment is given, and what it gives back."""

import operator
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Relation = Literal["at most", "under", "over"]
RELATIONS: dict[Relation, Callable[[float, float], bool]] = {
    "at most": operator.le,
    "under": operator.lt,
    "over": operator.gt,
}


class ExperimentError(Exception):
    """The experiment did not go as it must for its figures to mean anything."""


@dataclass(frozen=True)
class Repeats:
    runs: int  # Of an experiment that takes many seconds.
    samples: int  # Of a short or noisy one.


@dataclass(frozen=True)
class Target:
    relation: Relation
    bound: float

    def __str__(self) -> str:
        return f"{self.relation} {self.bound:g}"


@dataclass(frozen=True)
class Figure:
    label: str
    values: Sequence[float]
    target: Target | None = None  # For the median.
    decimals: int = 2

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def met(self) -> bool:
        return not self.target or RELATIONS[self.target.relation](self.median, self.target.bound)

    def cells(self) -> list[str]:
        median, low, high = (
            f"{value:.{self.decimals}f}"
            for value in (self.median, min(self.values), max(self.values))
        )
        verdict = f"{self.target} {'met' if self.met else 'MISSED'}" if self.target else ""
        return [self.label, median, f"{low} to {high}", str(len(self.values)), verdict]
