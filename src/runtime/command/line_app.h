/* The app of a job that is only commands. It does what no command does: maps each line to its key
 * and value, and folds the columns that --fold names. */
#pragma once

#include "base/decimal.h"
#include "format/reader.h"
#include "job/record.h"

/* The app for the job's commands. */
mr_app mr_line_app(const mr_job *job);

/* The record at `offset` in the reader's file, as a key and a value. */
mr_record mr_input_pair(const mr_commands *commands, const mr_reader *reader, mr_bytes record,
                        uint64_t offset, mr_number_text *room);
