"""What a Dataset is: a graph of these nodes. Each is equal only to itself."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from millrace._options import Words
from millrace._step import Fold, Operation, Shuffle, name_of

_STATISTIC = re.compile(r"(?:([^=,()]+)=)?\s*([\w.]+)(?:\((.*?)\))?\s*(?:,|\Z)")


@dataclass(frozen=True, eq=False)
class Source:
    """The records of some files."""

    paths: tuple[str, ...]  # As the command line's INPUTs.
    options: Words = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    inputs: tuple[()] = ()


@dataclass(frozen=True, eq=False)
class Call:
    """One operation of a Python step, or its shuffle."""

    inputs: tuple[Node]
    operation: Operation | Shuffle
    slots: int | None = None


@dataclass(frozen=True, eq=False)
class App:
    """A built-in."""

    inputs: tuple[Node, ...]
    name: str
    parameters: dict[str, str]


@dataclass(frozen=True, eq=False)
class Pipe:
    """A command."""

    inputs: tuple[Node]
    command: str
    options: Words
    reading: Words  # For what it prints.


Node = Source | Call | App | Pipe


def count_readers(last: Node) -> Counter[Node]:
    """Every node that the last depends on, and itself, with how often each is read."""
    readers = Counter([last])
    waiting = [last]
    while waiting:
        for node in waiting.pop().inputs:
            readers[node] += 1
            if readers[node] == 1:
                waiting.append(node)
    return readers


def is_made_in_python(node: Node) -> bool:
    """Whether its records are values that a function gave, which built-ins may have passed on."""
    while isinstance(node, App):
        node = node.inputs[0]
    return isinstance(node, Call)


def computed_numbers(node: Node) -> set[str]:
    """The fields that hold the numbers of a `group`, which are text in a table between steps."""
    if not isinstance(node, App):
        return set()
    if node.name == "group":
        shown = _STATISTIC.findall(node.parameters.get("show", "count"))
        return {
            name.strip() or (f"{kind}_{of.strip().lstrip('.')}" if of else kind)
            for name, kind, of in shown
            if kind not in ("first", "last")
        }
    numbers = {name for each in node.inputs for name in computed_numbers(each)}
    if node.name != "select" or "fields" not in node.parameters:
        return numbers
    kept = [each.split("=") for each in node.parameters["fields"].split(",")]
    return {names[0] for names in kept if names[-1] in numbers}


def _describe_source(source: Source) -> str:
    shown = [repr(path) for path in source.paths[:3]]
    if len(source.paths) > len(shown):
        shown.append(f"and {len(source.paths) - len(shown)} more")
    if source.columns:
        shown.append(f"columns={list(source.columns)}")
    return f"read({', '.join(shown)})"


def _describe_call(call: Call) -> str:
    operation = call.operation
    method = re.sub(r"\B(?=[A-Z])", "_", type(operation).__name__).lower()
    if isinstance(operation, Fold):
        return f"{method}({operation.name!r})"
    return f"{method}({'' if operation.function is None else name_of(operation.function)})"


def describe(node: Node, is_nested: bool = False) -> str:
    """Much like the code that made it. A join within a join's other side is cut short."""
    calls = []
    while not isinstance(node, Source):
        if isinstance(node, Call):
            calls.append(_describe_call(node))
        elif isinstance(node, Pipe):
            calls.append(f"pipe({node.command!r})")
        else:
            shown = ["..." if is_nested else describe(other, True) for other in node.inputs[1:]]
            shown += [f"{name}={value!r}" for name, value in node.parameters.items()]
            calls.append(f"{node.name}({', '.join(shown)})")
        node = node.inputs[0]
    return ".".join([_describe_source(node), *reversed(calls)])
