/* Gives the companion the bytes of an input, from its store or from a decoded copy.
 * Call order: open, serve any number, close. A zeroed source is closed. */
#pragma once

#include "base/file.h"
#include "format/reader.h"
#include "parquet/wire.h"

typedef struct {
    const mr_input_file *input;
    mr_file copy; /* Open if the content is not the stored bytes. */
    uint64_t size;
} mr_parquet_bytes;

/* Borrows the reader's input. Close the source even on failure. */
mr_status mr_parquet_bytes_open(mr_parquet_bytes *source, const mr_reader *reader, mr_error *err);
/* The `serve` of an mr_companion_request whose owner is a source. */
mr_status mr_parquet_bytes_serve(void *source, mr_parquet_kind kind, mr_bytes payload,
                                 mr_buffer *answer, mr_error *err);
void mr_parquet_bytes_close(mr_parquet_bytes *source);
