"""A Python step: what its tasks do, and the file that describes it to the engine.

The file, STEP.pystep, is one line of JSON and then the pickled `Step`. The JSON tells the planner
all that it needs, so planning starts no interpreter.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

FORMAT_VERSION = 1
SUFFIX = ".pystep"

# A function, or a class whose instance is the function and is made once in each slot.
Function = Callable[..., Any]


@dataclass(frozen=True)
class Map:
    """Replaces each record with `function(record)`."""

    function: Function


@dataclass(frozen=True)
class FlatMap:
    """Replaces each record with the items of `function(record)`."""

    function: Function


@dataclass(frozen=True)
class Filter:
    """Keeps the records for which `function` is true. The others go to the output `rejects`."""

    function: Function
    rejects: str | None = None


@dataclass(frozen=True)
class MapBatches:
    """Replaces up to `size` records, as a list or an Arrow batch, with `function(batch)`'s."""

    function: Function
    size: int
    arrow: bool = False


@dataclass(frozen=True)
class Reduce:
    """Replaces each key's pairs with the items of `function(key, values)`.

    `combine` is called in the same way on some of a key's values, and yields pairs.
    """

    function: Function
    combine: Function | None = None


@dataclass(frozen=True)
class Fold:
    """Replaces each key's pairs with one, in the engine: sum, count, min or max."""

    name: str


@dataclass(frozen=True)
class Sort:
    """Orders records as `sorted(records, key=function, reverse=reverse)` does."""

    function: Function | None = None
    reverse: bool = False


Operation = Map | FlatMap | Filter | MapBatches
Shuffle = Reduce | Fold | Sort


@dataclass(frozen=True)
class Step:
    """Map tasks run `before`. With a shuffle, reduce tasks run it and then `after`.

    `after` takes no batches, and is empty after a sort.
    """

    before: tuple[Operation, ...] = ()
    shuffle: Shuffle | None = None
    after: tuple[Operation, ...] = ()
    slots: int | None = None  # The most tasks at once on each worker.
    columns: tuple[str, ...] | None = None  # The only fields of its input that it gets.


def is_made_in_slot(function: Function) -> bool:
    """Whether its instance is the function. Another class, such as `int`, is one itself."""
    return isinstance(function, type) and any("__call__" in vars(c) for c in function.__mro__)


def name_of(function: Function) -> str:
    """What messages call a function."""
    inner = getattr(function, "func", function)  # Of a functools.partial.
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def _name(step: Step) -> str:
    names = []
    for operation in (*step.before, step.shuffle, *step.after):
        if isinstance(operation, Fold):
            names.append(operation.name)
        elif isinstance(operation, Sort):
            names.append("sort")
        elif operation is not None:
            names.append(name_of(operation.function))
    return "+".join(names) or "read"


def named_outputs(step: Step) -> list[str]:
    """Each once, since its filters may share one."""
    filters = [
        operation for operation in (*step.before, *step.after) if isinstance(operation, Filter)
    ]
    return list(dict.fromkeys(operation.rejects for operation in filters if operation.rejects))


def _sides(step: Step) -> tuple[object, object]:
    """What its maps run, and what its reduces do."""
    shuffle = step.shuffle
    map_side: object = shuffle
    if isinstance(shuffle, Reduce):
        map_side = ("reduce", shuffle.combine)
    return (step.before, step.columns, map_side), (shuffle, step.after) if shuffle else None


def _header(step: Step, code: dict[str, object]) -> dict[str, Any]:
    shuffle = step.shuffle
    return {
        "version": FORMAT_VERSION,
        "interpreter": sys.executable,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "path": [entry for entry in sys.path if isinstance(entry, str)],
        "name": _name(step),
        **code,
        "reduces": isinstance(shuffle, Reduce),
        "combines": isinstance(shuffle, Reduce) and shuffle.combine is not None,
        "fold": shuffle.name if isinstance(shuffle, Fold) else None,
        "sorts": isinstance(shuffle, Sort),
        "batches": any(isinstance(operation, MapBatches) for operation in step.before),
        "named_outputs": named_outputs(step),
        "slots": step.slots,
        "columns": step.columns,
    }


def encode(step: Step) -> bytes:
    """The content of the step's file."""
    from millrace._assigned import changes
    from millrace._fingerprint import describe_code, examine
    from millrace._pickling import dumps

    for_maps, for_reduces = _sides(step)
    in_maps, in_reduces = changes(for_maps), changes(for_reduces)
    code = describe_code(
        examine(for_maps, in_maps.items()), examine(for_reduces, in_reduces.items())
    )
    return json.dumps(_header(step, code)).encode() + b"\n" + dumps(step, in_maps | in_reduces)
