"""Converts between lists of records and the batches that a function of `map_batches` deals in."""

from typing import Any

from millrace import _step


def on_lists(operation: _step.MapBatches, function: _step.Function) -> _step.Function:
    """Makes a function from a list of records to records, whatever batches the user's deals in."""
    of_lists = _through_arrow(function) if operation.arrow else function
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
