/* The engine's side of an mr_task: what the functions of millrace.h act on. */
#pragma once

#include "format/row_cutter.h"
#include "runtime/c/aggregate_calls.h"
#include "runtime/c/record_calls.h"
#include "runtime/c/row_calls.h"
#include "runtime/c/scout.h"
#include "runtime/c/side_calls.h"
#include "runtime/runtime.h"

/* What an app's calls can ask about its input. */
typedef struct {
    mr_format_spec format; /* Of the current file; before the first, the job's. */
    bool wants_chunks;  /* The app asks for many lines at a time, and the job's format has them. */
    bool gets_chunks;   /* What mr_maps_chunks says now. */
    mr_reader *reader;  /* NULL before the first range. */
    char step_name[16]; /* What `path` points to, if the file is a part of an earlier step. */
    const char *path;   /* Of the file that map is reading; "" outside map. */
    mr_bytes preview;   /* Before the job: the first records, to check parameters by. */
    mr_field_finder fields, titles;
    mr_buffer cleaned; /* Room for a record that had to be copied. */

    mr_row_cutter cutter;  /* It makes the batches for map_rows. */
    bool is_in_batch;      /* map_rows is running. */
    mr_strings named;      /* The FIELDs and KEYs that setup has named. */
    mr_strings *key_names; /* What mr_key_names has returned. */
    size_t key_name_count;
    mr_cell_list cells, key_cells; /* What mr_cells and mr_key_cells return. */
    mr_buffer key;                 /* What mr_make_key returns. */
} mr_app_input;

typedef struct {
    mr_task task;
    const mr_app *app;
    mr_account *account;
    mr_error *err;         /* The account's, which every record's path looks at. */
    mr_progress *progress; /* The account's, which every record's path writes to. */
    bool may_skip;         /* Whether the account allows any bad record to be skipped. */
    mr_scout scout;

    mr_emit_target to;
    mr_fold_table *number_table; /* The target's table, if that folds numbers. */
    uint64_t emitted;            /* The records that have gone to the target. */
    uint64_t side_effects;       /* The calls of mr_count and mr_emit_to. */

    mr_app_input input;
    mr_app_aggregates aggregates;
    mr_app_rows rows;
    char position[24]; /* Room for what mr_position returns. */
    mr_app_records records;
    mr_side_values side_values;
} mr_context;

/* As MR_TRY, in a function of millrace.h or a callback, which returns an int. */
#define MR_TRY_AS_INT(call)                                                                        \
    do {                                                                                           \
        const mr_status tried = (call);                                                            \
        if (MR_UNLIKELY(tried != MR_OK)) return (int)tried;                                        \
    } while (0)

/* The context of a task that the engine made. */
static inline mr_context *mr_context_of(mr_task *task) {
    return (mr_context *)task;
}

/* Borrows its arguments. What is emitted is discarded until there is a target. */
void mr_context_start(mr_context *context, const mr_app *app, mr_account *account);
/* Sends what is emitted from now on to `to`. */
void mr_context_direct(mr_context *context, mr_emit_target to);
/* Frees what the app's calls allocated. */
void mr_context_free(mr_context *context);

/* Within map_rows, makes one row of the batch the place of a failure. */
void mr_context_blame_row(mr_context *context, size_t row);

/* Fails the attempt for a callback that returned `returned`, unless it has failed already. */
mr_status mr_context_blame_callback(mr_context *context, int returned);

/* Turns what a callback returned into the attempt's status. */
static inline mr_status mr_context_check(mr_context *context, int returned) {
    if (MR_LIKELY(!returned && context->err->code == MR_OK)) return MR_OK;
    return mr_context_blame_callback(context, returned);
}
