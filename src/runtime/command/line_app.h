/* The app of a job that is only commands. It does what no command does: maps each line to its key
 * and value, and folds the columns that --fold names. */
#pragma once

#include "base/decimal.h"
#include "format/reader.h"
#include "job/record.h"

enum { MR_MAX_FOLDS = 64 };

/* The app for these commands. Its callbacks find them again in the job. */
mr_app mr_line_app(const mr_commands *commands);

/* Stands before the combiner of a job that folds several columns: refuses a value that does not fit
 * them, and turns each column that is counted into a 1. The owner frees `row`. */
typedef struct {
    mr_sink sink;
    const mr_commands *commands;
    mr_sink *next;
    mr_buffer row;
} mr_column_check;

/* Borrows its arguments. */
mr_column_check mr_column_check_new(const mr_commands *commands, mr_sink *next);

/* The record at `offset` in the reader's file, as a key and a value. */
mr_record mr_input_pair(const mr_commands *commands, const mr_reader *reader, mr_bytes record,
                        uint64_t offset, mr_number_text *room);
