"""`read`, and the `Dataset` that it gives."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, overload

from millrace import _arguments as check
from millrace import _glue, _options, _run, _step
from millrace._graph import (
    App,
    Call,
    Node,
    Pipe,
    Source,
    computed_numbers,
    describe,
    is_made_in_python,
)
from millrace._run import Result

if TYPE_CHECKING:
    import pyarrow

T = TypeVar("T", covariant=True)
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
In = TypeVar("In", contravariant=True)

Path = str | os.PathLike[str]
# A title, a JSON path such as ".user.id", or a column's number, from 1.
Field = str | int
Fields = Field | Sequence[Field]


class _Instance(Protocol[In, T]):
    def __call__(self, argument: In, /) -> T: ...


def read(
    *inputs: Path | Iterable[Path], columns: Fields | None = None, **reading_options: object
) -> Dataset[Any]:
    """The records of files, folders, globs and URLs: `str` for lines, `dict` for rows and objects.

    A file's suffix chooses its format. CSV has titles unless `header=False`, and its values are
    `str`. With `columns`, records have only those fields. The other keywords are the command line's
    options for reading, such as `format`, `separator`, `encoding` and `null`.
    """
    names = None if columns is None else tuple(check.fields("columns", columns))
    return Dataset(Source(check.inputs(inputs), _options.for_reading(reading_options), names))


class Dataset(Generic[T]):
    """Records that are yet to be computed. It never changes: each method gives a new one.

    Nothing runs until `write`, `collect`, `count`, `take`, `to_arrow` or a `for` loop.

    In place of a function, a method takes a class with `__call__`, which is made once in each slot.
    `slots=` is the most tasks of that step that a worker runs at once.
    """

    __slots__ = ("_node",)

    def __init__(self, node: Node) -> None:
        """Use `read` to make one."""
        if not isinstance(node, Source | Call | App | Pipe):
            raise TypeError("use millrace.read() to make a Dataset")
        self._node = node

    def __repr__(self) -> str:
        return f"<Dataset {describe(self._node)}>"

    def _call(self, operation: _step.Operation | _step.Shuffle, slots: int | None) -> Dataset[Any]:
        slots = None if slots is None else check.positive("slots", slots)
        return Dataset(Call((self._node,), operation, slots))

    def _app(self, name: str, *others: Node, **parameters: str | None) -> Dataset[Any]:
        given = {key: value for key, value in parameters.items() if value is not None}
        return Dataset(App((self._node, *others), name, given))

    # Functions

    @overload
    def map(self, function: type[_Instance[T, U]], *, slots: int | None = None) -> Dataset[U]: ...
    @overload
    def map(self, function: Callable[[T], U], *, slots: int | None = None) -> Dataset[U]: ...
    def map(self, function: _step.Function, *, slots: int | None = None) -> Dataset[Any]:
        """Replaces each record with `function(record)`."""
        return self._call(_step.Map(check.function("map", function, "record")), slots)

    @overload
    def flat_map(
        self, function: type[_Instance[T, Iterable[U]]], *, slots: int | None = None
    ) -> Dataset[U]: ...
    @overload
    def flat_map(
        self, function: Callable[[T], Iterable[U]], *, slots: int | None = None
    ) -> Dataset[U]: ...
    def flat_map(self, function: _step.Function, *, slots: int | None = None) -> Dataset[Any]:
        """Replaces each record with all that `function(record)` yields or returns."""
        return self._call(_step.FlatMap(check.function("flat_map", function, "record")), slots)

    def filter(
        self,
        function: Callable[[T], object] | type[_Instance[T, object]],
        *,
        rejects: str | None = None,
        slots: int | None = None,
    ) -> Dataset[T]:
        """Keeps the records for which `function(record)` is true.

        With `rejects`, `write` puts the others in a folder of that name within its own.
        """
        checked = check.function("filter", function, "record")
        if inspect.isgeneratorfunction(checked):  # A generator is always true.
            name = _step.name_of(checked)
            raise TypeError(f"filter needs true or false, but {name} yields; use flat_map")
        return self._call(_step.Filter(checked, check.output_name("rejects", rejects)), slots)

    @overload
    def map_batches(
        self,
        function: type[_Instance[list[T], Iterable[U]]],
        size: int = ...,
        *,
        arrow: Literal[False] = False,
        slots: int | None = None,
    ) -> Dataset[U]: ...
    @overload
    def map_batches(
        self,
        function: Callable[[list[T]], Iterable[U]],
        size: int = ...,
        *,
        arrow: Literal[False] = False,
        slots: int | None = None,
    ) -> Dataset[U]: ...
    @overload
    def map_batches(
        self, function: _step.Function, size: int = ..., *, arrow: bool, slots: int | None = None
    ) -> Dataset[Any]: ...
    def map_batches(
        self,
        function: _step.Function,
        size: int = 1024,
        *,
        arrow: bool = False,
        slots: int | None = None,
    ) -> Dataset[Any]:
        """Replaces each list of up to `size` records with the records of `function(batch)`.

        With `arrow=True`, a batch is a `pyarrow.RecordBatch`, and the function returns one or a
        table.
        """
        checked = check.function("map_batches", function, "batch")
        size, arrow = check.positive("size", size), _options.switch("arrow", arrow)
        return self._call(_step.MapBatches(checked, size, arrow), slots)

    def reduce(
        self: Dataset[tuple[K, V]],
        function: Callable[[K, Iterator[V]], Iterable[U]] | type[Any],
        combine: Callable[[K, Iterator[V]], Iterable[tuple[K, V]]] | type[Any] | None = None,
        *,
        slots: int | None = None,
    ) -> Dataset[U]:
        """Replaces each key's pairs with all that `function(key, values)` yields.

        `values` is an iterator, in input order, and may be longer than memory. `combine` is called
        in the same way on some of a key's values before the shuffle, and yields fewer pairs. It
        must not change the result.
        """
        reducer = check.function("reduce", function, "key", "values")
        combiner = None if combine is None else check.function("combine", combine, "key", "values")
        return self._call(_step.Reduce(reducer, combiner), slots)

    def fold(
        self: Dataset[tuple[K, Any]], name: Literal["sum", "count", "min", "max"]
    ) -> Dataset[tuple[K, Any]]:
        """Replaces each key's pairs with one, which is worked out in C."""
        folds = ("sum", "count", "min", "max")
        return self._call(_step.Fold(check.choice("fold's name", name, folds)), None)

    def pipe(self, command: str | Sequence[Path], **options: object) -> Dataset[Any]:
        """Runs a command on the records as text, and gives the lines that it prints.

        A `str` is run by bash, and a list is a program with its arguments. The keywords are
        `ok_status`, `pack_files`, `mapper_titles`, and those of `read` for what the command prints.
        """
        return Dataset(Pipe((self._node,), check.command(command), *_options.for_piping(options)))

    # Built-ins

    def group(
        self,
        /,
        *fields: Fields,
        key: Fields | None = None,
        show: str | Sequence[str] = (),
        **statistics: str,
    ) -> Dataset[dict[str, Any]]:
        """A row of statistics for each value of the fields, in order; with none, one for all.

        Each keyword names a statistic, as in `group("shop", n="count", usual="median(price)")`.
        They are `count`, and `count`, `sum`, `mean`, `min`, `max`, `stddev`, `distinct`, `median`,
        `p90` and the like, `first` and `last` of a field. Those in `show` get names such as
        `sum_price`. The default is `count`.
        """
        shown = check.statistics(show, statistics)
        names = check.either_key("key", fields, key)
        return self._app("group", key=names, show=shown, typed=names and "yes")

    def select(
        self,
        /,
        *names: Fields,
        fields: Fields | None = None,
        where: str | None = None,
        **renamed: Field,
    ) -> Dataset[Any]:
        """Keeps some fields of the records for which a condition holds.

        As in `select("shop", eur="price", where='price >= 100 and note ~ "^re"')`.
        """
        kept = [check.either_key("fields", names, fields)]
        kept += [f"{name}={check.field(name, field)}" for name, field in renamed.items()]
        where = None if where is None else _options.text("where", where)
        return self._app("select", fields=",".join(filter(None, kept)) or None, where=where)

    def sort(
        self,
        *fields: Fields | Callable[[T], object],
        key: Fields | Callable[[T], object] | None = None,
        numeric: bool = False,
        reverse: bool = False,
    ) -> Dataset[T]:
        """Sorts the records. Those that tie keep their order.

        Numbers are compared by value. Text, which all of CSV is, is read as a number after `:n` or
        with `numeric=True`, and `:r` reverses: `sort("shop", "price:nr")`. With a function or
        nothing, it sorts as `sorted`.
        """
        switches = {
            "numeric": check.yes("numeric", numeric),
            "reverse": check.yes("reverse", reverse),
        }
        given = [*fields] if key is None else [*fields, key]
        if any(callable(each) for each in given):
            if len(given) > 1 or numeric:
                raise TypeError("sort() takes a function with no field, and without numeric=True")
            return self._call(_step.Sort(check.function("sort", given[0], "record"), reverse), None)
        if not given and is_made_in_python(self._node):
            return self._call(_step.Sort(_glue.first_number if numeric else None, reverse), None)
        names = check.either_key("key", fields, key)
        if names is None:
            return self._app("sort", **switches)
        numbers = computed_numbers(self._node)
        orders = {name: f"{name}:n" for name in numbers}
        orders |= {f"{name}:r": f"{name}:nr" for name in numbers}
        names = ",".join(orders.get(name, name) for name in names.split(","))
        return self._app("sort", key=names, typed="yes", **switches)

    def top(
        self,
        n: int = 10,
        value: Field | None = None,
        *,
        key: Fields | None = None,
        per: Fields | None = None,
        reverse: bool = False,
        rows: bool | None = None,
    ) -> Dataset[Any]:
        """The `n` largest, in order: records by the field `value`, pairs by theirs, or numbers.

        With `per`, it is `n` for each value of those fields, and with `reverse=True` the smallest.
        With `key`, it gives only the key and the value, unless `rows=True`.
        """
        common = {"n": str(check.positive("n", n)), "reverse": check.yes("reverse", reverse)}
        if rows is None:
            rows = key is None and value is not None
        whole = check.yes("rows", rows)
        if value is None and key is None and per is None and is_made_in_python(self._node):
            ranked = self._call(_step.Map(_glue.as_ranked_row), None)
            best = ranked._app("top", key="key", value="value", rows="yes", **common)
            return best.map(_glue.pair_of_row)
        if not whole and is_made_in_python(self._node):
            # The app's own pairs are text, which would lose the keys' types.
            key, value = "key" if key is None else key, "value" if value is None else value
            names = [] if per is None else check.fields("per", per)
            names = [*names, *check.fields("key", key), check.field("value", value)]
            best = self.top(n, value, key=key, per=per, reverse=reverse, rows=True)
            fields = ",".join(f"f{place}={name}" for place, name in enumerate(names))
            return best._app("select", fields=fields).map(partial(_glue.pair_of_fields, len(names)))
        return self._app(
            "top",
            value=None if value is None else check.field("value", value),
            key=check.key("key", key),
            per=check.key("per", per),
            rows=whole,
            **common,
        )

    def join(
        self,
        other: Dataset[Any],
        key: Fields | None = None,
        how: Literal["inner", "left", "right", "full", "semi", "anti"] = "inner",
        *,
        left: Fields | None = None,
        right: Fields | None = None,
        order: Literal["left", "key"] = "left",
    ) -> Dataset[Any]:
        """Pairs these records with those of `other` that have the same `key`.

        `left` and `right` name the key where the two differ; by default it is a pair's key or a
        row's first field. A name on both sides gets `_right`.
        `how="semi"` keeps the records that have a match, and `how="anti"` those that have none.
        The records stay in this dataset's order, unless `order="key"`. Put the larger one first.
        """
        if not isinstance(other, Dataset):
            raise TypeError(f"join() takes a Dataset, as read() gives, not {type(other).__name__}")
        if key is None and left is None and right is None:
            left = "key" if is_made_in_python(self._node) else 1
            right = "key" if is_made_in_python(other._node) else 1
        return self._app(
            "join",
            other._node,
            key=check.key("key", key),
            left=check.key("left", left),
            right=check.key("right", right),
            how=check.choice("how", how, ("inner", "left", "right", "full", "semi", "anti")),
            order=check.choice("order", order, ("left", "key")),
        )

    def dedup(
        self,
        *fields: Fields,
        key: Fields | None = None,
        near: float | None = None,
        order: Literal["input", "key"] = "input",
        removed: str | None = None,
    ) -> Dataset[T]:
        """Keeps the first record with each value of the fields, or the first of each kind.

        With `near`, it also drops texts whose Jaccard similarity is about that or more, and `write`
        puts those in a folder called `removed`. The order is kept, unless `order="key"`.
        """
        by_key = check.choice("order", order, ("input", "key")) == "key"
        if near is None and removed is not None:
            raise ValueError("removed= needs near=")
        if near is not None and by_key:
            raise ValueError('near= keeps the order of the input; leave out order="key"')
        return self._app(
            "dedup",
            key=check.either_key("key", fields, key),
            near=None if near is None else check.share("near", near),
            order="key" if by_key else None,
            removed=check.output_name("removed", removed),
            typed="yes" if near is None else None,
        )

    def shuffle(self, seed: int | str = 0) -> Dataset[T]:
        """Puts the records in a random order, which the seed and the input settle."""
        if not isinstance(seed, str):
            seed = str(_options.integer("seed", seed))
        return self._app("shuffle", seed=_options.text("seed", seed))

    # Running

    def write(self, folder: Path, **options: object) -> Result:
        """Runs the job, and writes its result to a folder, which may be on S3.

        A pair is written as `key<TAB>value`, a `str` as a line and a `dict` as JSON Lines, unless
        `format` is "csv", "tsv", "jsonl" or "parquet". The other keywords are the command line's
        options, as in `resume=True, partition_by="lang", part_size="512M", slots=8, on="slurm"`.
        """
        return _run.write(
            self._node, _options.text("folder", folder), _options.for_writing(options)
        )

    def stream(self, **options: object) -> Generator[T, None, None]:
        """Runs the job, and yields its records without holding them all. `for` does the same.

        The keywords are those of `write` that do not concern a folder.
        """
        return _run.stream(self._node, _options.for_running("stream", options))

    def __iter__(self) -> Iterator[T]:
        return self.stream()

    def collect(self, **options: object) -> list[T]:
        """Runs the job, and returns its records. The keywords are those of `stream`."""
        with closing(_run.stream(self._node, _options.for_running("collect", options))) as records:
            return list(records)

    def count(self, **options: object) -> int:
        """Runs the job, and returns how many records it gives. The keywords are `stream`'s."""
        sizes = Call((self._node,), _step.MapBatches(_glue.size_of, 256))
        with closing(_run.stream(sizes, _options.for_running("count", options))) as records:
            return int(sum(records))

    def take(self, n: int) -> list[T]:
        """The first `n` records, for which it reads as little as it can.

        The functions run in this process, so `breakpoint()` works in them and an exception comes
        as it was raised.
        """
        from millrace import _take

        if _options.integer("n", n) < 0:
            raise ValueError("n cannot be negative")
        return _take.take(self._node, int(n))

    def to_arrow(self, **options: object) -> pyarrow.Table:
        """Runs the job, and returns a table for pandas or Polars. The keywords are `stream`'s.

        Pairs have the columns `key` and `value`, lines `line`, and other values `value`.
        """
        from millrace import _tables

        with closing(_run.stream(self._node, _options.for_running("to_arrow", options))) as records:
            return _tables.table_of(records)
