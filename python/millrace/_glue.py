"""The functions that the package itself puts into steps.

They are apart from the front so that a slot's interpreter need not import that.
"""

import binascii
import functools
import os
import pickle
import re
from typing import Any

from millrace import _task

# As base/numeral.h has it. Infinity counts only alone, or it would be the start of "information".
_NUMBER = re.compile(
    r"[ \t\r]*([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?(?=[ \t\r]*\Z)))",
    re.ASCII | re.IGNORECASE,
)


def pack(value: object) -> str:
    """The value as a line."""
    return binascii.b2a_base64(pickle.dumps(value), newline=False).decode()


def unpack(line: str | bytes) -> Any:
    """The value that `pack` was given."""
    return pickle.loads(binascii.a2b_base64(line))


@functools.cache
def _pipe_at(path: str) -> int:
    return os.open(path, os.O_WRONLY)


def send(path: str, record: object) -> tuple[()]:
    """Runs in the engine's task, which it holds up for as long as the pipe is full."""
    line = memoryview(f"{pack((_task.input_path(), record))}\n".encode())
    while line:
        line = line[os.write(_pipe_at(path), line) :]
    return ()


def size_of(batch: list[object]) -> list[int]:
    """For `count`."""
    return [len(batch)]


def first_number(record: object) -> float:
    """A number, a tuple's first item, or the number that a text starts with, or else 0."""
    if isinstance(record, tuple | list) and record:
        record = record[0]
    if isinstance(record, int | float):
        return record
    if not isinstance(record, str):
        raise TypeError(f"sort(numeric=True) needs a field to sort a {type(record).__name__} by")
    found = _NUMBER.match(record)
    if not found:
        return 0
    return int(found[1]) if found[1].lstrip("+-").isdigit() else float(found[1])


def as_ranked_row(pair: object) -> dict[str, object]:
    """A pair, whatever its key is, or a number, as a row that `top` can rank."""
    if isinstance(pair, int | float):
        return {"key": "", "value": pair, "pair": pair}
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(
            f"top() takes pairs or numbers, not {type(pair).__name__}, unless value= names a field"
        )
    return {
        "key": pair[0] if isinstance(pair[0], str) else repr(pair[0]),
        "value": pair[1],
        "pair": pair,
    }


def pair_of_row(row: dict[str, object]) -> object:
    """The pair that `as_ranked_row` was given."""
    return row["pair"]


def pair_of_fields(count: int, row: dict[str, object]) -> tuple[object, object]:
    *key, value = (row.get(f"f{place}") for place in range(count))
    return key[0] if len(key) == 1 else tuple(key), value
