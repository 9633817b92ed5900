/* Writes JSON records as one Parquet file, through the companion. The same records always give the
 * same bytes. Call order: start, put (any number), finish, free. */
#pragma once

#include "base/file.h"
#include "format/parquet/companion.h"
#include "job/job.h"

typedef struct {
    mr_file *file;
    const mr_schema *schema;
    mr_codec codec;
    mr_companion_handle handle; /* Closed until there is something to write. */
    mr_buffer batch;            /* Records that the companion has yet to get. */
    uint64_t row_weight;        /* What each record counts for, beside its text. */
    uint64_t group_weight;      /* Of the records in the open row group. */
    uint64_t written;           /* Bytes of the file. */
} mr_parquet_writer;

/* Fails with MR_USAGE unless pages can have this codec. MR__CODEC__PLAIN stands for the default. */
mr_status mr_parquet_check_codec(mr_codec codec, mr_error *err);

/* What a task needs for writing, beside the companion's library. */
uint64_t mr_parquet_writer_memory(const mr_schema *schema);

/* Borrows the file and the schema. */
void mr_parquet_writer_start(mr_parquet_writer *writer, mr_file *file, const mr_schema *schema,
                             mr_codec codec);
/* Adds a record that is on one line. One that does not fit the schema is MR_BAD_INPUT, from this
 * call or a later one. */
mr_status mr_parquet_writer_put(mr_parquet_writer *writer, mr_bytes record, mr_error *err);
/* Writes the last bytes, and leaves the file open. */
mr_status mr_parquet_writer_finish(mr_parquet_writer *writer, mr_error *err);
/* Accepts a zeroed one. */
void mr_parquet_writer_free(mr_parquet_writer *writer);
