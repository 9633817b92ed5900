"""The Parquet companion's backend, over pyarrow. src/parquet/backend.h says what each call does.

An `int` that stands for a source, a sink, a schema or a batch is the address of a C struct.
"""

import base64
import io
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from millrace import _parquet

DATA_ERRORS = (pa.ArrowException, OSError, UnicodeError)

FIRST_BATCH_ROWS = 16
BATCH_SIZE = 1 << 20
MAX_GROUP_SIZE = 24 << 20


class Source:
    closed = False

    def __init__(self, source: int, size: int) -> None:
        self._source = source
        self._size = size
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (self._size if whence == io.SEEK_END else 0)
        if not 0 <= position <= self._size:
            raise OSError("a page lies outside it")
        self._position = position
        return position

    def read(self, size: int) -> bytes:
        size = max(0, min(size, self._size - self._position))
        data = _parquet.read(self._source, self._position, size)
        self._position += size
        return data


class Batches:
    """The rows of one row group.

    pyarrow does not say how large text is once decoded, which may be far more than it takes in
    the file. So the first batch is small, and each tells how many rows the next may have.
    """

    def __init__(self, reader: Any, group: int, leaves: list[int], most_rows: int) -> None:
        self._reader = reader
        self._most_rows = most_rows
        rows = min(FIRST_BATCH_ROWS, most_rows)
        self._rest = reader.iter_batches(rows, [group], leaves, use_threads=False)
        self._first = next(self._rest, None)
        if self._first is None:
            raise OSError("a column has other rows than the footer says")
        self._schema = self._first.schema
        self._coded = [
            i for i, type in enumerate(self._schema.types) if pa.types.is_dictionary(type)
        ]

    def export_schema(self, out: int) -> None:
        self._schema._export_to_c(out)

    def export_next(self, out: int) -> None:
        batch = next(self._rest, None) if self._first is None else self._first
        self._first = None
        if batch is None:
            return
        size = batch.get_total_buffer_size()
        size -= sum(batch.column(i).dictionary.get_total_buffer_size() for i in self._coded)
        rows = batch.num_rows * BATCH_SIZE // max(size, 1)
        self._reader.set_batch_size(max(1, min(rows, self._most_rows)))
        batch._export_to_c(out)


class Reader:
    def __init__(self, source: int, size: int) -> None:
        self._source = pa.PythonFile(Source(source, size), mode="r")
        self._footer = parquet.ParquetReader()
        self._footer.open(self._source, arrow_extensions_enabled=True)
        self.group_count = self._footer.num_row_groups

    def export_schema(self, out: int) -> None:
        self._footer.schema_arrow._export_to_c(out)

    def chunk(self, group: int, leaf: int) -> tuple[int, int, int, int, int, int, bool]:
        rows = self._footer.metadata.row_group(group)
        if leaf >= rows.num_columns:
            raise OSError("a row group lacks a column")
        chunk = rows.column(leaf)
        return (
            rows.num_rows,
            chunk.total_compressed_size,
            chunk.total_uncompressed_size,
            chunk.num_values,
            chunk.data_page_offset,
            chunk.dictionary_page_offset or 0,
            chunk.has_dictionary_page,
        )

    def read(
        self, group: int, leaves: list[int], coded: list[int], batch_rows: int, buffer_size: int
    ) -> Batches:
        reader = parquet.ParquetReader()
        reader.open(
            self._source,
            metadata=self._footer.metadata,
            read_dictionary=coded,
            buffer_size=buffer_size,
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
        )
        return Batches(reader, group, leaves, batch_rows)


class Sink:
    closed = False

    def __init__(self, sink: int) -> None:
        self._sink = sink

    def write(self, data: bytes) -> int:
        _parquet.write(self._sink, data)
        return len(data)


def annotated(layout: Any, stated: Any) -> Any:
    """A field of the layout, with what else Parquet records of the stated one: UUID, JSON, ids."""
    kind, wanted = layout.type, stated.type
    if isinstance(wanted, pa.UuidType):
        kind = wanted
    elif isinstance(wanted, pa.JsonType):
        kind = pa.json_()
    elif isinstance(wanted, pa.BaseExtensionType):
        return annotated(layout, stated.with_type(wanted.storage_type))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(annotated, kind, wanted))
    elif pa.types.is_map(kind):
        key = annotated(kind.key_field, wanted.key_field)
        kind = pa.map_(key, annotated(kind.item_field, wanted.item_field), kind.keys_sorted)
    elif pa.types.is_list(kind):
        kind = pa.list_(annotated(kind.value_field, wanted.value_field))
    return pa.field(layout.name, kind, layout.nullable, stated.metadata)


class Writer:
    """pyarrow writes a row group in one call, so its batches are held until it ends."""

    def __init__(self, sink: int, schema: int, layout: int, codec: str, level: int) -> None:
        stated = pa.Schema._import_from_c(schema)
        self._layout = pa.schema(map(annotated, pa.Schema._import_from_c(layout), stated))
        self._batches: list[Any] = []
        self._size = 0
        self._file = parquet.ParquetWriter(
            pa.PythonFile(Sink(sink), mode="w"),
            self._layout,
            compression=codec,
            compression_level=level or None,
            write_page_checksum=True,
            store_schema=False,
        )
        # pyarrow would store the layout, and readers should get the stated types.
        stored = {b"ARROW:schema": base64.b64encode(stated.serialize())}
        self._file.add_key_value_metadata((stated.metadata or {}) | stored)

    def write(self, batch: int) -> None:
        # Nulls and small numbers take more room here than in the JSON that the engine counts.
        if self._size > MAX_GROUP_SIZE:
            self.end_group()
        lent = pa.RecordBatch._import_from_c(batch, self._layout)
        self._batches.append(lent.copy_to(pa.default_cpu_memory_manager()))
        self._size += lent.get_total_buffer_size()

    def end_group(self) -> None:
        if not self._batches:
            return
        table = pa.Table.from_batches(self._batches, self._layout)
        self._batches, self._size = [], 0
        self._file.write_table(table, row_group_size=max(table.num_rows, 1))

    def finish(self) -> None:
        self.end_group()
        self._file.close()
