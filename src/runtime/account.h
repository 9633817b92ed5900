/* The account of one attempt: what it was asked to do, and what it has read, counted, skipped and
 * warned of so far. The task and the runtime both write to it. */
#pragma once

#include "format/reader.h"
#include "job/counters.h"
#include "job/sinks.h"
#include "runtime/intake.h"
#include "runtime/skips.h"
#include "shuffle/lookup_table.h"

typedef struct {
    const mr_job *job;
    const mr_assignment *assignment;
    mr_progress *progress;

    /* The owner may set these before the runtime starts. */
    uint32_t slot;         /* Which of its worker's slots the attempt runs in. */
    uint32_t input;        /* Which of the job's inputs is being mapped. */
    bool is_sample;        /* Map sees scraps of the input, and only its keys are kept. */
    mr_named_sink *named;  /* NULL discards the named outputs. */
    mr_lookup_table *side; /* The side input, if map can look up keys in it. */
    bool fills_side;       /* What map emits goes into such a table. */

    uint64_t records_in, bytes_in;
    uint64_t emitted; /* The records that map has emitted. Whole once the runtime has finished. */
    uint64_t logged;  /* As in TaskResult. */
    uint64_t titled_runs, untitled_runs; /* As in TaskResult. */
    uint32_t packable_runs;              /* As in TaskResult. */
    mr_shape *declared_shape; /* From a preview: that of the rows which the code will make. */
    mr_buffer mapper_titles;  /* From a preview: as in Job. */
    bool has_only_fields;     /* From a preview: the code wants nothing of a record but these. */
    mr_strings only_fields;
    mr_intake intake;
    mr_counters counters;
    mr_skips skips;
    mr_warning **warnings;
    size_t warning_count;
    mr_error error; /* The first failure. Task code passes this as `err`, so that it sticks. */
} mr_account;

/* Borrows its arguments, and clears `progress`. `assignment` is NULL for what runs before the job's
 * tasks. */
void mr_account_open(mr_account *account, const mr_job *job, const mr_assignment *assignment,
                     mr_progress *progress);
/* Frees what it holds. Its error stays readable. */
void mr_account_close(mr_account *account);

/* Whether it was opened with an assignment. */
bool mr_account_is_for_task(const mr_account *account);

/* Notes that `bytes` more of the input have been handed to the code, and updates the progress. */
void mr_account_advance(mr_account *account, uint64_t bytes);

/* Adds to a counter, or fails the attempt if that would pass a limit. */
mr_status mr_account_count(mr_account *account, const char *name, int64_t amount);
/* Adds to the counter of the values that totals and statistics have passed over. */
mr_status mr_account_count_missing(mr_account *account, uint64_t count);
/* Adds a warning, unless there is one of its kind already. */
MR_PRINTF(3, 4)
void mr_account_warn(mr_account *account, Mr__Warning__Kind kind, const char *format, ...);
/* Notes that the record at the progress's offset in the reader's file is left out. */
void mr_account_skip(mr_account *account, mr_reader *reader, mr_bytes record, const char *reason);

/* Fills in what a result says of the work. The result borrows from the account. */
void mr_account_report(mr_account *account, mr_task_result *result);
