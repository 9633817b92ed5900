#include "parquet/row_stream.h"

#include "base/memory.h"
#include "parquet/read_messages.h"

#include <stdlib.h>

enum { JSON_SIZE = 192 * MR_KIB, ROWS_OF_NO_COLUMNS = 65536 };

static mr_status library_failure(mr_row_stream *self, mr_error *err) {
    const char *message = self->batches.get_last_error(&self->batches);
    return mr_error_set(err, MR_BAD_FILE, "%s", message ? message : "it cannot be decoded");
}

mr_status mr_row_stream_start(mr_row_stream *stream, struct ArrowArrayStream batches, uint64_t rows,
                              mr_error *err) {
    *stream = (mr_row_stream){.batches = batches, .rows_left = rows};
    if (!batches.release) return MR_OK;
    struct ArrowSchema schema;
    if (batches.get_schema(&stream->batches, &schema) != 0) return library_failure(stream, err);
    stream->type_count = (size_t)schema.n_children;
    stream->types = mr_alloc(stream->type_count, sizeof(mr_value_type *));
    mr_status status = MR_OK;
    for (size_t i = 0; i < stream->type_count && status == MR_OK; i++)
        status = mr_value_type_new(schema.children[i], &stream->types[i], err);
    schema.release(&schema);
    return status;
}

static void drop_batch(mr_row_stream *self) {
    if (self->batch.release) self->batch.release(&self->batch);
    self->batch = (struct ArrowArray){0};
    self->next_row = 0;
}

/* Leaves an empty batch at the end. */
static mr_status load_batch(mr_row_stream *self, mr_error *err) {
    struct ArrowArray *batch = &self->batch;
    drop_batch(self);
    if (!self->batches.release)
        batch->length = (int64_t)MR_MIN(self->rows_left, ROWS_OF_NO_COLUMNS);
    while (self->batches.release && batch->length == 0) {
        drop_batch(self);
        struct ArrowArray next = {0};
        if (self->batches.get_next(&self->batches, &next) != 0) return library_failure(self, err);
        if (!next.release) break;
        *batch = next;
    }
    bool fits = batch->length > 0 ? (uint64_t)batch->length <= self->rows_left : !self->rows_left;
    for (int64_t i = 0; i < batch->n_children; i++)
        fits = fits && batch->children[i]->length == batch->length;
    if (!fits)
        return mr_error_set(err, MR_BAD_FILE, "a column has other rows than the footer says");
    self->rows_left -= (uint64_t)batch->length;
    return MR_OK;
}

static bool write_lines(mr_row_stream *self, const mr_shown_column *columns, size_t count,
                        mr_buffer *out) {
    for (; self->next_row < self->batch.length && out->size < JSON_SIZE; self->next_row++) {
        for (const mr_shown_column *column = columns; column < columns + count; column++) {
            mr_buffer_append(out, mr_buffer_bytes(&column->label));
            if (column->source == MR_CONSTANT_COLUMN) continue;
            assert(self->batch.children);
            if (!mr_write_value(self->types[column->source], self->batch.children[column->source],
                                self->next_row, out))
                return false;
        }
        mr_buffer_append(out, count > 0 ? mr_str("}\n") : mr_str("{}\n"));
    }
    return true;
}

/* Returns false, and appends nothing, if some value needs its text. */
static bool write_numbers(const mr_value_type *type, const struct ArrowArray *values,
                          mr_buffer *out) {
    const size_t count = (size_t)values->length;
    const size_t size = sizeof(mr_parquet_cells) + count * (sizeof(int64_t) + 1);
    mr_parquet_cells *head = (mr_parquet_cells *)mr_buffer_reserve(out, size);
    int64_t *units = (int64_t *)(head + 1);
    if (!mr_write_numbers(type, values, units, (uint8_t *)(units + count))) return false;
    *head = (mr_parquet_cells){.count = (uint32_t)count, .form = MR_PARQUET_NUMBERS};
    out->size += size;
    return true;
}

static bool write_texts(mr_row_stream *self, const mr_value_type *type,
                        const struct ArrowArray *values, mr_buffer *out) {
    const bool is_coded = mr_value_dictionary(type) && values->dictionary->length <= values->length;
    const size_t count = (size_t)(is_coded ? values->dictionary->length + 1 : values->length);
    const mr_parquet_cells head = {.count = (uint32_t)count,
                                   .form = is_coded ? MR_PARQUET_CODES : MR_PARQUET_TEXTS};
    mr_buffer_append(out, (mr_bytes){(const char *)&head, sizeof head});
    if (is_coded) {
        const size_t size = (size_t)values->length * sizeof(uint32_t);
        if (!mr_write_codes(type, values, (uint32_t *)mr_buffer_reserve(out, size))) return false;
        out->size += size;
        type = mr_value_dictionary(type);
        values = values->dictionary;
    }
    /* The tables precede the texts, whose buffer moves as they are written. */
    const size_t place = out->size, size = (count + 1) * sizeof(uint32_t) + count;
    uint32_t *ends = (uint32_t *)mr_buffer_reserve(&self->tables, size);
    uint8_t *kinds = (uint8_t *)(ends + count + 1);
    mr_buffer_reserve(out, size);
    out->size += size;
    ends[0] = (uint32_t)out->size;
    if (!mr_write_cells(type, values, out, ends + 1, kinds)) return false;
    if (is_coded) {
        ends[count] = (uint32_t)out->size;
        kinds[count - 1] = MR_CELL_NULL;
    }
    memcpy(out->data + place, ends, size);
    return true;
}

static bool write_columns(mr_row_stream *self, const mr_shown_column *columns, size_t count,
                          mr_buffer *out) {
    for (const mr_shown_column *column = columns; column < columns + count; column++) {
        if (column->source == MR_CONSTANT_COLUMN) continue;
        assert(self->batch.children);
        const mr_value_type *type = self->types[column->source];
        const struct ArrowArray *values = self->batch.children[column->source];
        static const char PADDING[sizeof(int64_t)];
        mr_buffer_append(out, (mr_bytes){PADDING, mr_parquet_cells_start(out->size) - out->size});
        if (column->needs_no_text && write_numbers(type, values, out)) continue;
        if (!write_texts(self, type, values, out)) return false;
    }
    self->next_row = self->batch.length;
    return true;
}

mr_status mr_row_stream_write(mr_row_stream *stream, const mr_shown_column *columns, size_t count,
                              bool as_cells, mr_buffer *out, uint64_t *rows, mr_error *err) {
    *rows = 0;
    if (stream->next_row == stream->batch.length) MR_TRY(load_batch(stream, err));
    if (stream->batch.length == 0) return MR_OK;
    const int64_t first = stream->next_row;
    if (!(as_cells ? write_columns : write_lines)(stream, columns, count, out))
        return mr_error_set(err, MR_BAD_FILE, "a value lies outside its dictionary or its list");
    if (out->size > MR_MAX_RECORD_SIZE + JSON_SIZE)
        return mr_error_set(err, MR_BAD_INPUT, "a row is larger than the limit of 1 GiB");
    *rows = (uint64_t)(stream->next_row - first);
    return MR_OK;
}

void mr_row_stream_end(mr_row_stream *stream) {
    drop_batch(stream);
    if (stream->batches.release) stream->batches.release(&stream->batches);
    for (size_t i = 0; i < stream->type_count; i++) mr_value_type_free(stream->types[i]);
    free(stream->types);
    mr_buffer_free(&stream->tables);
    *stream = (mr_row_stream){0};
}
