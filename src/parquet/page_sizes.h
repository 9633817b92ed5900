/* A reader holds a whole page of each leaf, and writers differ widely in how large those are:
 * pyarrow aims at 1 MiB, and DuckDB at 100. The footer does not say, so this looks at the pages'
 * headers. */
#pragma once

#include "parquet/backend.h"

/* The memory that reading a leaf of a row group takes. With no `source`, an upper bound. */
uint64_t mr_chunk_memory(const mr_parquet_chunk *chunk, mr_parquet_source *source);
