/* Turns the Arrow batches of one row group into answers to NEXT: see read_messages.h.
 * Call order: start, write until no rows, end. A zeroed stream has ended. */
#pragma once

#include "parquet/values.h"

/* The `source` of a column whose label holds its value too. */
#define MR_CONSTANT_COLUMN SIZE_MAX

/* A column of the answers. */
typedef struct {
    size_t source;   /* Which of the batches' columns it is. */
    mr_buffer label; /* What precedes its value in a line of JSON. */
    bool needs_no_text;
} mr_shown_column;

typedef struct {
    struct ArrowArrayStream batches; /* With no `release`, there are no columns to read. */
    struct ArrowArray batch;
    mr_value_type **types;
    size_t type_count;
    int64_t next_row; /* In the batch. */
    uint64_t rows_left;
    mr_buffer tables; /* Room for a column's ends and kinds. */
} mr_row_stream;

/* Takes over `batches`, which must give just this many rows. End the stream even on failure. */
mr_status mr_row_stream_start(mr_row_stream *stream, struct ArrowArrayStream batches, uint64_t rows,
                              mr_error *err);
/* Appends the next rows, and says how many. Damage is MR_BAD_FILE. */
mr_status mr_row_stream_write(mr_row_stream *stream, const mr_shown_column *columns, size_t count,
                              bool as_cells, mr_buffer *out, uint64_t *rows, mr_error *err);
void mr_row_stream_end(mr_row_stream *stream);
