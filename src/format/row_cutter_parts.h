/* What row_cutter.c calls in the files beside it, once for each chunk or batch. */
#pragma once

#include "format/row_cutter.h"

/* How many rows of a chunk came as cells, and have not been taken. */
uint64_t mr_rows_of_cells(const mr_chunk *chunk);
/* Makes the batch of up to `most` such rows. */
void mr_row_cutter_take_cells(mr_row_cutter *cutter, size_t most);
/* Undoes what that left in the fields, before another chunk. */
void mr_row_cutter_forget_sources(mr_row_cutter *cutter);
/* Fills in the keys' columns, once the batch has its fields. */
void mr_row_cutter_make_keys(mr_row_cutter *cutter);
