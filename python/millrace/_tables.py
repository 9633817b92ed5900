"""Records as an Arrow table. Only this module needs pyarrow."""

import itertools
from collections.abc import Iterator

import pyarrow

_BATCH_RECORDS = 1 << 16


def _as_row(record: object) -> object:
    if isinstance(record, dict):
        return record
    if isinstance(record, tuple) and len(record) == 2:
        return {"key": record[0], "value": record[1]}
    return {"line" if isinstance(record, str) else "value": record}


def table_of(records: Iterator[object]) -> pyarrow.Table:
    """The table has a column for each field that any record has."""
    tables = []
    while rows := [_as_row(record) for record in itertools.islice(records, _BATCH_RECORDS)]:
        batch = pyarrow.RecordBatch.from_struct_array(pyarrow.array(rows))
        tables.append(pyarrow.Table.from_batches([batch]))
    if not tables:
        return pyarrow.table({})
    return pyarrow.concat_tables(tables, promote_options="permissive")
