/* Lets a few bytes stand for a record of a plain local file, so that a long record need not cross
 * the shuffle. They are its place, its size, its checksum and the file's path. */
#pragma once

#include "base/file.h"
#include "format/reader.h"

/* Replaces the contents of `out` with a reference to `record`, which `reader` has just given.
 * Returns false if the file does not hold those very bytes, or may not outlast the round. */
bool mr_reference_make(const mr_reader *reader, mr_bytes record, mr_buffer *out);

/* Reads records by reference, fastest in their file's order. It starts zeroed. */
typedef struct {
    mr_file file;
    uint64_t file_size;
    mr_buffer window; /* Some bytes of the file, from `window_offset` on. */
    uint64_t window_offset;
} mr_reference_reader;

/* Lends the record until the next call. If the file no longer holds it, that is MR_BAD_INPUT. */
mr_status mr_reference_read(mr_reference_reader *reader, mr_bytes reference, mr_bytes *record,
                            mr_error *err);
void mr_reference_reader_free(mr_reference_reader *reader);
