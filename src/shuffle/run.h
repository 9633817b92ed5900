/* A run is records in key order, stored as checksummed blocks. See docs/formats.md. */
#pragma once

#include "codec/writer.h"
#include "job/record.h"

/* A larger record is a block of its own. */
enum { MR_RUN_BLOCK_SIZE = 64 * MR_KIB };

/* Call order: start, put through the sink (any number), flush. */
typedef struct {
    mr_sink sink;
    mr_writer *out;
    char *block;
    size_t used;
} mr_run_writer;

/* Borrows `out`, and takes MR_RUN_BLOCK_SIZE from `memory`. */
mr_run_writer mr_run_writer_start(mr_writer *out, mr_arena *memory);
/* Also flushes `out`. */
mr_status mr_run_writer_flush(mr_run_writer *writer, mr_error *err);

/* Reads the run in a range of `file`, which it borrows. Takes MR_RUN_BLOCK_SIZE from `memory`. */
mr_iter *mr_run_reader_open(mr_file *file, uint64_t offset, uint64_t size, mr_arena *memory);
