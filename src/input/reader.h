/* Streams a byte range of a file as chunks of whole records.
 *
 * A record belongs to the range in which it starts: the reader skips the end of one that began
 * before the range, and reads past the range to finish its last. So however a file is cut, each
 * record is read exactly once.
 *
 * Start with a zeroed reader. Call order: (open, next until an empty chunk) any number, free. */
#pragma once

#include "job/job.h"
#include "storage/file.h"

/* This many bytes after a chunk may be read, though they mean nothing. */
enum { MR_CHUNK_PADDING = 32 };

typedef struct {
    mr_bytes bytes;  /* Lent until the next call. `data` is NULL after the last chunk. */
    uint64_t offset; /* In the file. */
} mr_chunk;

typedef struct {
    const mr_input_file *input;
    mr_file file;
    bool whole_file; /* The file is one record. */
    bool done;
    uint64_t end;
    mr_buffer buffer;
    uint64_t buffer_offset; /* In the file. */
    size_t lent;
} mr_reader;

/* Borrows `input`. The range may reach beyond the file's end. */
mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, bool whole_file, mr_error *err);
mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err);
void mr_reader_free(mr_reader *reader);

/* Remembers how far a file's lines have been counted. Starts zeroed. */
typedef struct {
    const mr_input_file *input;
    uint64_t offset, lines;
} mr_line_counter;

/* "PATH:LINE" for the record at `offset`, found by reading the file up to there. Just "PATH" if
 * that fails. The caller frees it. */
char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input, uint64_t offset);
