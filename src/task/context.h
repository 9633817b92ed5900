/* The engine's side of an mr_task: what the functions of millrace.h act on. */
#pragma once

#include "base/file.h"
#include "format/fields.h"
#include "job/counters.h"
#include "output/named_outputs.h"
#include "shuffle/fold_table.h"
#include "task/progress.h"
#include "task/skips.h"

typedef struct {
    mr_task task;
    const mr_job *job;
    const mr_app *app;
    const mr_assignment *assignment;
    mr_progress *progress;
    mr_format_spec format;   /* The job's, as this app reads it. */
    uint64_t decoder_memory; /* Beside the arena. */

    mr_sink *sink;         /* Where emitted records go. */
    mr_fold_table *table;  /* The same, if it is a fold table; */
    mr_fold_table *folder; /* and again, if that takes numbers. */
    const char *input_path;
    size_t bom_size;                   /* The reader's. */
    uint32_t input_number, file_index; /* As in InputFile. */
    mr_field_finder fields, titles;
    mr_bytes preview;  /* Before the job: the input's first records, to check parameters by. */
    bool names_fields; /* As in AppInfo. */
    char position[24];
    mr_buffer order_key;
    bool needs_teardown;

    uint64_t records_in, bytes_in, emitted;
    uint64_t counted; /* Calls of mr_count and mr_emit_to. */
    mr_counters counters;
    mr_skips skips;
    mr_warning **warnings;
    size_t warning_count;
    mr_named_outputs named;
    Mr__Upload *upload; /* Of its part. */
    Mr__Load *load;     /* As in TaskResult. */
    mr_file log;        /* See command_log.h. */
    uint64_t logged;
    uint64_t *shares; /* As in TaskResult. */
    mr_error error;   /* The first failure. Task code passes this as `err`, so that it sticks. */
} mr_context;

extern const struct mr_calls mr_engine_calls;

/* Borrows its arguments. */
void mr_context_start(mr_context *context, const mr_job *job, const mr_app *app,
                      mr_progress *progress);
void mr_context_free(mr_context *context);

/* Only the first of each kind is kept. */
MR_PRINTF(3, 4)
void mr_context_warn(mr_context *context, Mr__Warning__Kind kind, const char *format, ...);

static inline bool mr_context_maps_chunks(const mr_context *context) {
    Mr__Framing framing = context->format.framing;
    return context->app->input == MR_INPUT_CHUNKS &&
           (framing == MR__FRAMING__RAW || framing == MR__FRAMING__FILES);
}

mr_status mr_context_blame_callback(mr_context *context, int returned);

/* Turns what a callback returned into the task's status. */
static inline mr_status mr_context_check(mr_context *context, int returned) {
    if (MR_LIKELY(!returned && context->error.code == MR_OK)) return MR_OK;
    return mr_context_blame_callback(context, returned);
}

mr_status mr_context_setup(mr_context *context);
/* Call it after a failure too, which it then returns. */
mr_status mr_context_teardown(mr_context *context);

/* Accepts every record and keeps none. */
extern mr_sink mr_null_sink;
