"""`take`: runs a graph's functions in this process, on no more records than it is asked for.

The engine still reads the files, sorts, and runs the built-ins, so the records are a job's. What
functions gave goes back to it through a spool file.
"""

import functools
import itertools
import operator
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from millrace import _glue, _run, _task
from millrace._batches import on_lists
from millrace._errors import JobError
from millrace._graph import App, Call, Node, Pipe, Source, count_readers
from millrace._job import Job
from millrace._options import Words
from millrace._plan import CODEC_SUFFIX, plan
from millrace._step import (
    Filter,
    FlatMap,
    Fold,
    Function,
    Map,
    MapBatches,
    Reduce,
    Sort,
    is_made_in_slot,
)

_QUIET: Words = {"quiet": ("--quiet",)}
# One attempt at one task reads all the files, in order, and cuts none of them up beforehand.
_IN_ORDER: Words = {
    **_QUIET,
    "slots": ("--slots=1",),
    "attempts": ("--attempts=1",),
    "no_backups": ("--no-backups",),
}
_ONE_SPLIT: Words = {"split_size": ("--split-size=1P",)}
_RAW: Words = {"format": ("--format=raw",)}
_FIRST_LINES = 1000
_PREFIX_GROWTH = 4
# A table whose first lines are one too, and whose folders stand for no columns.
_TABLE_NAME = re.compile(rf"[^=]*\.([ct]sv|jsonl|ndjson){CODEC_SUFFIX}", re.I)


def _append(path: str, lines: Iterable[str]) -> int:
    """Returns how many there were."""
    with open(path, "a", encoding="utf-8", errors="surrogateescape") as file:
        return sum(file.write(f"{line}\n") > 0 for line in lines)


def _read(source: Source) -> Generator[tuple[str | None, Any], None, None]:
    """Yields each record with its file, while the engine reads just a little ahead."""
    with Job(is_trial=True) as job:
        path = os.path.join(job.folder, "records")
        os.mkfifo(path)
        job.listen(os.open(path, os.O_RDWR))
        whole = replace(source, options={**source.options, **_ONE_SPLIT})
        sender = Call((whole,), FlatMap(functools.partial(_glue.send, path)))
        job.start(plan(sender, _IN_ORDER, None, job.folder), reports_status=False)
        for lines in _run.whole_lines(job.output()):
            yield from map(_glue.unpack, lines.splitlines())


def _has_functions(node: Node) -> bool:
    return any(isinstance(each, Call) for each in count_readers(node))


def _keeps_prefixes(app: App) -> bool:
    """Whether its output for the start of its first input is the start of its whole output."""
    given = app.parameters
    if app.name == "join":
        return given["order"] == "left" and given["how"] not in ("right", "full")
    if app.name == "dedup":
        # A later text may link two that were not alike, and so remove the second.
        return "near" not in given and "order" not in given
    return app.name == "select"


def _callable(function: Function) -> Function:
    return function() if is_made_in_slot(function) else function


def _items(result: Iterable[Any], method: str) -> Iterable[Any]:
    """Refuses what a task does: one record, which would be taken apart."""
    is_pair = method == "reduce" and isinstance(result, tuple)
    is_table = hasattr(result, "columns")
    if result is None or is_pair or is_table or isinstance(result, str | bytes | dict):
        raise TypeError(
            f"the function of {method} must yield its records, or return a list of them, "
            f"but it returned a {type(result).__name__}"
        )
    return result


def _map_batches(operation: MapBatches, records: Iterator[Any]) -> Iterator[Any]:
    function = on_lists(operation, _callable(operation.function))
    while batch := list(itertools.islice(records, operation.size)):
        yield from _items(function(batch), "map_batches")


def _as_pair(record: object) -> tuple[Any, Any]:
    if not isinstance(record, tuple) or len(record) != 2:
        raise TypeError(f"reduce and fold take (key, value) tuples, not {record!r:.200}")
    return record[0], record[1]


def _as_it_is_now(value: Any) -> Any:
    """A function may change a record and yield it again. A task has written it by then."""
    if type(value) is dict:
        return {key: _as_it_is_now(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_as_it_is_now, value))
    return value


class _Taking:
    """One call of take. `resources` stops the jobs that it starts."""

    def __init__(self, wanted: int, resources: ExitStack) -> None:
        self._wanted = wanted
        self._resources = resources
        self._spools = itertools.count()
        self.place: str | None = None  # Of the record that was read last.

    @functools.cached_property
    def _folder(self) -> str:
        return self._resources.enter_context(Job()).folder

    def _stream(self, node: Node) -> Iterator[Any]:
        for record in self._resources.enter_context(
            closing(_run.stream(node, _QUIET, is_trial=True))
        ):
            self.place = None
            _task.set_input_path(None)
            yield record

    def _new_spool(self) -> tuple[str, Node]:
        path = os.path.join(self._folder, f"{next(self._spools)}.spool")
        return path, Call((Source((path,), _RAW),), Map(_glue.unpack))

    def _spooled(self, records: Iterable[Any]) -> Node:
        path, node = self._new_spool()
        _append(path, map(_glue.pack, records))
        return node

    def _settled(self, node: Node) -> Node:
        """The same records, from a node that runs none of the user's functions."""
        return self._spooled(self.records(node)) if _has_functions(node) else node

    def records(self, node: Node) -> Iterator[Any]:
        if isinstance(node, Source):
            records = self._resources.enter_context(closing(_read(node)))
            for path, of_file in itertools.groupby(records, operator.itemgetter(0)):
                for number, (_, record) in enumerate(of_file, 1):
                    self.place = f"record {number} of {path}"
                    _task.set_input_path(path)
                    yield record
        elif isinstance(node, Call):
            yield from self._call(node.operation, self.records(node.inputs[0]))
        elif isinstance(node, Pipe):
            yield from self._stream(replace(node, inputs=(self._settled(node.inputs[0]),)))
        elif _keeps_prefixes(node) and _has_functions(node.inputs[0]):
            yield from self._by_prefixes(node)
        else:
            settled = replace(node, inputs=tuple(map(self._settled, node.inputs)))
            given = 0
            for run in itertools.chain(self._on_first_lines(settled), [self._stream(settled)]):
                for record in itertools.islice(run, given, None):
                    given += 1
                    yield record

    def _on_first_lines(self, app: App) -> Iterator[list[Any]]:
        """Yields what built-ins that read a table directly give for more and more of its lines."""
        apps: list[App] = []
        source: Node = app
        while isinstance(source, App) and _keeps_prefixes(source):
            apps.append(source)
            source = source.inputs[0]
        if not isinstance(source, Source) or source.options.keys() & {"format", "decode"}:
            return
        with closing(_read(Source(source.paths, _RAW))) as lines:
            name, first = next(lines, (None, ""))
            if not name or not (table := _TABLE_NAME.fullmatch(name)):
                return
            path = os.path.join(self._folder, f"{next(self._spools)}.{table[1]}")
            on_prefix: Node = replace(source, paths=(path,))
            for each in reversed(apps):
                on_prefix = replace(each, inputs=(on_prefix, *each.inputs[1:]))
            rest = (line for _, line in itertools.takewhile(lambda item: item[0] == name, lines))
            text, more = itertools.chain([first], rest), max(self._wanted, _FIRST_LINES)
            while _append(path, itertools.islice(text, more)) == more:
                try:
                    yield list(self._stream(on_prefix))
                except JobError:  # It may end within quotes. Any real fault shows in the whole.
                    return
                more *= _PREFIX_GROWTH

    def _by_prefixes(self, app: App) -> Iterator[Any]:
        """Runs a built-in on more and more of its input, and yields what each run adds."""
        first, *others = app.inputs
        path, prefix = self._new_spool()
        on_prefix = replace(app, inputs=(prefix, *map(self._settled, others)))
        records, more, given = self.records(first), self._wanted, 0
        while _append(path, map(_glue.pack, itertools.islice(records, more))):
            for record in itertools.islice(self._stream(on_prefix), given, None):
                given += 1
                yield record
            more *= _PREFIX_GROWTH

    def _sorted(self, pairs: Iterable[tuple[Any, Any]], reverse: bool = False) -> Iterator[Any]:
        return self._stream(Call((self._spooled(pairs),), Sort(operator.itemgetter(0), reverse)))

    def _call(self, operation: object, records: Iterator[Any]) -> Iterator[Any]:
        # Not map() or filter(), which would take a function's StopIteration for the end.
        match operation:
            case Map():
                function = _callable(operation.function)
                yield from (function(record) for record in records)
            case FlatMap():
                function = _callable(operation.function)
                for record in records:
                    yield from _items(function(record), "flat_map")
            case Filter():
                function = _callable(operation.function)
                yield from (record for record in records if function(record))
            case MapBatches():
                yield from _map_batches(operation, records)
            case Fold():
                yield from self._stream(Call((self._spooled(map(_as_pair, records)),), operation))
            case Sort():
                key_of: Callable[[Any], Any] = _callable(
                    operation.function or (lambda record: record)
                )
                pairs = self._sorted(((key_of(each), each) for each in records), operation.reverse)
                yield from (record for _, record in pairs)
            case Reduce():
                function = _callable(operation.function)
                pairs = self._sorted(map(_as_pair, records))
                for key, group in itertools.groupby(pairs, operator.itemgetter(0)):
                    yield from _items(function(key, (value for _, value in group)), "reduce")


def take(node: Node, n: int) -> list[Any]:
    """The node's first n records."""
    resources = ExitStack()
    with closing(resources):
        resources.callback(_task.set_input_path, None)
        taking = _Taking(n, resources)
        try:
            return [_as_it_is_now(each) for each in itertools.islice(taking.records(node), n)]
        except Exception as error:
            if taking.place and not isinstance(error, JobError) and hasattr(error, "add_note"):
                error.add_note(f"millrace: take() had read {taking.place}")
            raise
