"""The program of a slot's interpreter. It makes a step's functions ready for the extension, which
calls them, and puts their exceptions into words.

Every slot starts this before its first task, so it imports little until it has to.
"""

import contextlib
import errno
import gc
import operator
import os
import pickle
import signal
import sys
from typing import Any

from millrace import _native, _step

# As mr_py_operation_kind and mr_py_shuffle.
_MAP, _FLAT_MAP, _FILTER, _MAP_BATCHES = range(4)
_NO_SHUFFLE, _TO_REDUCE, _TO_FOLD, _TO_COUNT, _TO_SORT, _TO_SORT_IN_REVERSE = range(6)

_FOLDS: dict[str, _step.Function] = {
    "sum": operator.add,
    "count": operator.add,
    "min": min,
    "max": max,
}

_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE}
_MAX_LINE, _MAX_TRACEBACK = 500, 2600  # With the engine's words, they fit in its message.
_PACKAGE = os.path.dirname(__file__) + os.sep

_Operation = tuple[int, _step.Function, int]
_Plan = tuple[list[_Operation], int, _step.Function | None, _step.Function | None]


class Code:
    """A step's functions, which last as long as the interpreter."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folder = os.open(".", os.O_PATH)
        self._step: _step.Step | None = None
        self._instances: dict[str, _step.Function] = {}

    def load(self) -> None:
        if self._step is None:
            with open(self._path, "rb") as file:
                _check_version(file.readline())
                self._step = pickle.load(file)
            gc.freeze()  # The modules stay to the end, so no collection need look at them.

    def plan(self, is_reduce: bool, echoes: bool) -> _Plan:
        """A task's operations, its kind of shuffle, the function for that, and its combiner."""
        step = self._step
        assert step is not None
        shuffle, function, combine = step.shuffle, None, None
        if isinstance(shuffle, _step.Reduce):
            kind = _TO_REDUCE
            if not is_reduce:
                combine = shuffle.combine and self._ready("combine", shuffle.combine)
            elif not echoes:
                function = self._ready("reduce", shuffle.function)
        elif isinstance(shuffle, _step.Fold):
            kind = _TO_COUNT if shuffle.name == "count" else _TO_FOLD
            if is_reduce and not echoes:
                function = _FOLDS[shuffle.name]
        elif isinstance(shuffle, _step.Sort):
            kind = _TO_SORT_IN_REVERSE if shuffle.reverse else _TO_SORT
            if shuffle.function is not None and not is_reduce:
                function = self._ready("sort", shuffle.function)
        else:
            kind = _NO_SHUFFLE

        parts = [*step.before, *step.after]
        outputs = _step.named_outputs(step)
        places = range(len(step.before), len(parts)) if is_reduce else range(len(step.before))
        if is_reduce and echoes:
            places = range(0)
        return [self._operation(f"{i}", parts[i], outputs) for i in places], kind, function, combine

    def flush(self) -> None:
        _flush()
        os.fchdir(self._folder)  # A function may have left it.
        sys.audit("millrace.end_task")  # For the observer, in observe/python.c.

    def _operation(self, place: str, part: _step.Operation, outputs: list[str]) -> _Operation:
        function = self._ready(place, part.function)
        if isinstance(part, _step.MapBatches):
            return _MAP_BATCHES, on_lists(part, function), part.size
        if isinstance(part, _step.Filter):
            return _FILTER, function, outputs.index(part.rejects) if part.rejects else -1
        return _MAP if isinstance(part, _step.Map) else _FLAT_MAP, function, 0

    def _ready(self, place: str, function: _step.Function) -> _step.Function:
        if not _step.is_made_in_slot(function):
            return function
        if place not in self._instances:
            self._instances[place] = function()
        return self._instances[place]


def on_lists(part: _step.MapBatches, function: _step.Function) -> _step.Function:
    """Makes a function from a list of records to records, whatever batches the user's deals in."""
    of_lists = _through_arrow(function) if part.arrow else function
    return lambda records: _records_of(of_lists(records))


def _records_of(batch: Any) -> Any:
    """A table's rows. To iterate over it would give its columns."""
    if hasattr(batch, "to_pylist"):  # Arrow
        return batch.to_pylist()
    if hasattr(batch, "to_dicts"):  # Polars
        return batch.to_dicts()
    if hasattr(batch, "itertuples"):  # pandas
        rows = batch.astype(object).where(batch.notna(), None).to_dict("records")
        return [{name: _plain(value) for name, value in row.items()} for row in rows]
    return _plain(batch)


def _plain(value: Any) -> Any:
    """Python's own value for an array or a scalar of numpy's."""
    return value.tolist() if hasattr(value, "tolist") else value


def _through_arrow(function: _step.Function) -> _step.Function:
    """Makes a function of lists of dicts out of one of Arrow batches."""
    import pyarrow

    def of_lists(rows: list[Any]) -> Any:
        for row in rows:
            if not isinstance(row, dict):
                raise TypeError(f"arrow=True takes records that are dict, not {type(row).__name__}")
        # from_pylist would keep only the first row's fields.
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in names}
        result = function(pyarrow.RecordBatch.from_pydict(columns))
        return pyarrow.table(result) if isinstance(result, dict) else result

    return of_lists


def _check_version(header: bytes) -> None:
    """Bytecode of another version may crash, or quietly do something else."""
    import json

    wanted, own = json.loads(header)["python"], "{}.{}".format(*sys.version_info)
    if wanted != own:
        raise RuntimeError(
            f"the job is for Python {wanted}, but {sys.executable} on {os.uname().nodename} is "
            f"Python {own}"
        )


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()


def blames_machine(error: BaseException) -> bool:
    """Whether the record is not at fault, so that it must not be skipped."""
    if isinstance(error, OSError):
        return error.errno in _MACHINE_FAULTS
    return isinstance(error, MemoryError)


def _encode(line: str) -> bytes:
    """A line of a message, which may quote the record: short, and harmless to a terminal."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line[: _MAX_LINE + 1]).encode()
    if len(shown) <= _MAX_LINE:
        return shown
    return shown[:_MAX_LINE].decode(errors="ignore").encode() + b"..."


def summarize(error: BaseException) -> bytes:
    """The exception in one line, as it is listed beside a skipped record."""
    try:
        text = str(error)
    except Exception:
        text = ""
    return _encode(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def _traceback(error: BaseException) -> str:
    """As Python prints it, less this package's frames. It is empty if no other remains."""
    import traceback

    whole = traceback.TracebackException.from_exception(error)
    has_frames, parts = False, [whole]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_PACKAGE)]
        has_frames = has_frames or bool(part.stack)
        parts += filter(None, (part.__cause__, part.__context__))
    return "".join(whole.format()).rstrip() if has_frames else ""


def explain(error: BaseException) -> bytes:
    """The message of a failed task: what was raised, and then where."""
    lines = _traceback(error).splitlines()
    shown = [b"\n    " + _encode(line) for line in lines]
    if sum(map(len, shown)) > _MAX_TRACEBACK:
        print(*lines, sep="\n", file=sys.stderr)
        while sum(map(len, shown)) > _MAX_TRACEBACK:
            del shown[0]
        shown.insert(0, b"\n    ... (the task's log has all of it)")
    with contextlib.suppress(OSError):
        _flush()
    return summarize(error) + b"".join(shown)


def main(protocol: str, path: str) -> None:
    if int(protocol) != _native.PROTOCOL:
        sys.exit(
            f"millrace: the program speaks version {protocol} of its protocol with Python, and the "
            f"package in {_PACKAGE} version {_native.PROTOCOL}; install both from one release"
        )
    del sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The job says that it was interrupted.
    # What was printed must outlast a crash, and any text must be fit to print.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    _native.serve(Code(path))
