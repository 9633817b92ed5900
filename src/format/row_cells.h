/* Cuts one record into all of its cells, or a JSON object into its members. */
#pragma once

#include "format/format.h"

/* A zeroed one is ready. What it holds lives until the next cut, and as long as the record. */
typedef struct {
    mr_cell *cells;
    const mr_bytes *names; /* Of an object's members; else NULL. */
    size_t count;

    size_t capacity;
    mr_buffer room;
} mr_row_cells;

/* Cuts a record of this format. One that is malformed is MR_APP_FAILED. */
mr_status mr_row_cells_cut(mr_row_cells *row, const mr_format_spec *format, mr_bytes record,
                           mr_error *err);
/* Frees its buffers. */
void mr_row_cells_free(mr_row_cells *row);
