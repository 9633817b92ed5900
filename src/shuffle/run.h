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

/* Where a block is, and as much of its first key as fits. */
typedef struct {
    uint64_t offset;
    uint8_t key_size;
    char key[183];
} mr_block_start;

/* Describes the block at *offset, in a run that ends at `end`, and moves *offset past it. Its
 * checksum is left for whoever reads the block. */
mr_status mr_run_peek(mr_file *file, uint64_t end, uint64_t *offset, mr_block_start *out,
                      mr_error *err);
