/* Gives input records to the map command, as the text that it reads.
 * Set `filter` and zero the rest. Call order: (open, write any number) for each file.
 * Finish the filter after each file, or after the last if they share the mapper; then free it. */
#pragma once

#include "base/decimal.h"
#include "format/reader.h"
#include "task/filter.h"

typedef struct {
    mr_filter filter;
    uint32_t first_file; /* Of the command's current run, as an index into the split. */
    uint64_t started_ms; /* Of that run. */
    mr_number_text offset_key;
} mr_mapper;

/* In pieces, so that a long record is not copied. */
typedef struct {
    mr_bytes pieces[4];
} mr_mapper_text;

/* Begins the file that the reader has just opened. */
mr_status mr_mapper_open(mr_mapper *mapper, const mr_reader *reader, mr_error *err);
/* Whether a chunk is already the text that the command should read. */
bool mr_mapper_takes_as_is(const mr_mapper *mapper, mr_bytes chunk);
/* The text for one record. It lives until the next call. */
mr_mapper_text mr_mapper_text_of(mr_mapper *mapper, mr_bytes record, uint64_t offset);

/* Writes such text, after the header if it is the run's first. A long piece of the reader's chunk
 * is given up as it goes, to make room for the line that the command may print for it. */
mr_status mr_mapper_write(mr_mapper *mapper, mr_reader *reader, mr_bytes text, mr_error *err);
