"""What a function can ask of the task that runs it."""

from millrace import _native

_local_path: str | None = None


def counter(name: str, amount: int = 1) -> None:
    """Adds to one of the job's counters, which its result has in `counters`.

    Each record counts once, however often its task is tried, and a skipped record counts nothing.
    Outside a task this does nothing, so a function can be tried on its own.
    """
    _native.count(name, amount)


def slot() -> int:
    """Which of its worker's slots the task runs in, from 0: a GPU's number, say. Else 0."""
    return _native.slot()


def input_path() -> str | None:
    """The file that the record in hand was read from, or "step:N" for an earlier step's.

    After a shuffle, and outside a task, it is None.
    """
    return _native.input_path() or _local_path


def set_input_path(path: str | None) -> None:
    """For functions that run in the user's own process, as under `take`."""
    global _local_path
    _local_path = path
