/* Gives input records to the map command, as the text that it reads.
 * Set `filter` and zero the rest. Call order: (open, write any number) for each file, free; and
 * finish the filter after each file, or after the last if they share the mapper. */
#pragma once

#include "input/reader.h"
#include "task/filter.h"

typedef struct {
    mr_filter filter;
    uint32_t first_file; /* Of the command's current run, as an index into the split. */
    uint64_t started_ms; /* Of that run. */
    mr_buffer text;
} mr_mapper;

/* Begins the file that the reader has just opened. */
mr_status mr_mapper_open(mr_mapper *mapper, const mr_reader *reader, mr_error *err);
/* Whether a chunk is already the text that the command should read. */
bool mr_mapper_takes_as_is(const mr_mapper *mapper, mr_bytes chunk);
/* The text for one record. It lives until the next call. */
mr_bytes mr_mapper_text(mr_mapper *mapper, mr_bytes record, uint64_t offset);

/* Writes such text, after the header if it is the run's first. */
mr_status mr_mapper_write(mr_mapper *mapper, const mr_reader *reader, mr_bytes text, mr_error *err);
void mr_mapper_free(mr_mapper *mapper);
