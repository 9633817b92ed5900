/* The payloads of the messages for reading: see wire.h. A lone number is a uint64_t.
 *
 * - OPEN: the file's size. The answer is its number of rows, and its schema as a packed Column.
 * - SELECT: an mr_parquet_range; an mr_parquet_column for each column; and then each one's "name":
 *   in JSON, with a NUL after it. A number beyond the file's columns is for a constant, which has
 *   its value after that colon, and no cells. The answer is the range's first row.
 * - NEXT: nothing. The answer is an mr_parquet_rows, and then a line of JSON for each row, or else
 *   each column's cells.
 * - MEASURE: nothing. The answer is the memory that the selected columns' pages take.
 * - READ_BYTES: an mr_parquet_extent. The answer is those bytes of the file. */
#pragma once

#include "base/base.h"

typedef struct {
    uint64_t offset, size;
} mr_parquet_extent;

/* It stands for the row groups whose middles lie in a range of the file's bytes. */
typedef struct {
    uint64_t offset, end;
    uint32_t column_count;
    uint16_t as_cells;
    uint16_t glances;        /* It stands instead for the row group in which `offset` lies. */
    uint64_t number_columns; /* A bit for each selected column that may be MR_PARQUET_NUMBERS. */
    uint64_t page_memory;    /* A row group that needs more is refused. 0 is no limit. */
} mr_parquet_range;

typedef struct {
    uint32_t number;
    uint32_t first_leaf,
        end_leaf; /* Which of its own leaves are wanted. A struct lacks the rest. */
} mr_parquet_column;

typedef struct {
    uint64_t first, count; /* A count of 0 is the range's end. */
    uint64_t weight;       /* Their share of the file's bytes. */
} mr_parquet_rows;

/* What follows an mr_parquet_cells. */
typedef enum {
    /* uint32_t ends[count + 1], uint8_t kinds[count], and the texts. Cell i lies from ends[i] to
     * ends[i + 1] in the answer. */
    MR_PARQUET_TEXTS,
    MR_PARQUET_CODES,   /* uint32_t codes[rows], which number each row's cell; then as above. */
    MR_PARQUET_NUMBERS, /* int64_t units[count] and uint8_t scales[count]: see mr_write_numbers. */
} mr_parquet_cell_form;

typedef struct {
    uint32_t count;
    uint32_t form;
} mr_parquet_cells;

/* Where in the answer a column starts, if what precedes it ends here. */
static inline size_t mr_parquet_cells_start(size_t end) {
    return (end + 7) / 8 * 8;
}
