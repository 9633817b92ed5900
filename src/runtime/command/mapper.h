/* Gives input records to the map command, as the text that it reads.
 * Set `filter` and `is_shared`, and zero the rest.
 * Call order: (begin a range, map any number, end the range) any number, finish, free. */
#pragma once

#include "base/decimal.h"
#include "runtime/command/filter.h"

typedef struct {
    mr_filter filter;
    bool is_shared; /* One run of the command reads all the ranges. */

    mr_reader *reader;
    uint32_t first_file; /* Of the command's current run, as an index into the split. */
    uint64_t started_ms; /* Of that run. */
    mr_number_text offset_key;
    mr_buffer cleaned; /* Room for a record that had to be copied. */
} mr_mapper;

/* Begins the range that the reader has just opened. */
mr_status mr_mapper_begin_range(mr_mapper *mapper, mr_reader *reader);
/* Gives the command the records of the reader's current chunk, less the known bad ones. */
mr_status mr_mapper_map(mr_mapper *mapper, mr_chunk chunk);
/* Ends the command's run, unless that is shared. */
mr_status mr_mapper_end_range(mr_mapper *mapper);
/* Ends the command's run, and waits for the rest of its output. */
mr_status mr_mapper_finish(mr_mapper *mapper);
/* Kills a run that is under way. Accepts a zeroed mapper. */
void mr_mapper_free(mr_mapper *mapper);

/* In pieces, so that a long record is not copied. */
typedef struct {
    mr_bytes pieces[4];
} mr_mapper_text;

/* The text for one record. It lives until the next call. */
mr_mapper_text mr_mapper_text_of(mr_mapper *mapper, mr_bytes record, uint64_t offset);
/* Writes such text, after the header if it is the run's first. A long piece of the reader's chunk
 * is given up as it goes, to make room for the line that the command may print for it. */
mr_status mr_mapper_write(mr_mapper *mapper, mr_bytes text, mr_error *err);
