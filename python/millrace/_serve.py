"""The program of a slot's interpreter. It makes a step's functions ready for the extension, which
calls them.

Every slot starts this before its first task, so it imports little until it has to.
"""

import gc
import operator
import os
import pickle
import signal
import sys

from millrace import _failure, _native, _step
from millrace._batches import on_lists

# As mr_py_operation_kind and mr_py_shuffle.
_MAP, _FLAT_MAP, _FILTER, _MAP_BATCHES = range(4)
_NO_SHUFFLE, _TO_REDUCE, _TO_FOLD, _TO_COUNT, _TO_SORT, _TO_SORT_IN_REVERSE = range(6)

_FOLDS: dict[str, _step.Function] = {
    "sum": operator.add,
    "count": operator.add,
    "min": min,
    "max": max,
}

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

        operations = [*step.before, *step.after]
        outputs = _step.named_outputs(step)
        places = range(len(step.before), len(operations)) if is_reduce else range(len(step.before))
        if is_reduce and echoes:
            places = range(0)
        ready = [self._operation(f"{i}", operations[i], outputs) for i in places]
        return ready, kind, function, combine

    def flush(self) -> None:
        _failure.flush_output()
        os.fchdir(self._folder)  # A function may have left it.
        sys.audit("millrace.end_task")  # For the observer, in observe/python.c.

    def _operation(self, place: str, operation: _step.Operation, outputs: list[str]) -> _Operation:
        function = self._ready(place, operation.function)
        if isinstance(operation, _step.MapBatches):
            return _MAP_BATCHES, on_lists(operation, function), operation.size
        if isinstance(operation, _step.Filter):
            return _FILTER, function, outputs.index(operation.rejects) if operation.rejects else -1
        return _MAP if isinstance(operation, _step.Map) else _FLAT_MAP, function, 0

    def _ready(self, place: str, function: _step.Function) -> _step.Function:
        if not _step.is_made_in_slot(function):
            return function
        if place not in self._instances:
            self._instances[place] = function()
        return self._instances[place]


def _check_version(header: bytes) -> None:
    """Bytecode of another version may crash, or quietly do something else."""
    import json

    wanted, own = json.loads(header)["python"], "{}.{}".format(*sys.version_info)
    if wanted != own:
        raise RuntimeError(
            f"the job is for Python {wanted}, but {sys.executable} on {os.uname().nodename} is "
            f"Python {own}"
        )


def main(protocol: str, path: str) -> None:
    if int(protocol) != _native.PROTOCOL:
        folder = _failure.PACKAGE
        sys.exit(
            f"millrace: the program speaks version {protocol} of its protocol with Python, and the "
            f"package in {folder} version {_native.PROTOCOL}; install both from one release"
        )
    del sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The job says that it was interrupted.
    # What was printed must outlast a crash, and any text must be fit to print.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    _native.serve(Code(path))
