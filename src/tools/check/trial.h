/* The trial of one stage of a job.
 *
 * It runs the job's own tasks, each in a helper, on pieces of the input and with one partition. An
 * experiment runs them again with something left out, and compares what they write. */
#pragma once

#include "base/helper.h"
#include "cluster/pool.h"
#include "plan/job_site.h"
#include "plan/plan.h"

/* What a whole check has found so far. */
typedef struct {
    mr_buffer text; /* Not printed yet. */
    uint32_t findings;
    uint64_t attempts;
    /* Estimates for the real job: */
    double seconds, scratch;
    double between; /* Earlier stages' output that is on disk at once. */
    double output;  /* Of the latest stage. */
} mr_check_report;

typedef enum {
    MR_AS_GIVEN,
    MR_WITHOUT_COMBINER,
    MR_WITHOUT_REDUCER,
    MR_WITHOUT_SHUFFLE
} mr_variant;

/* Tasks of one phase that have run. A zeroed one is empty. */
typedef struct {
    uint64_t *attempts;
    mr_task_result **results;
    size_t count;
    uint64_t records_in, bytes_in, records_out, bytes_out, skipped;
    double seconds;
    char *path;    /* After mr_trial_reduce: the file that holds */
    mr_bytes text; /* all that they wrote. */
} mr_pass;

typedef struct {
    const mr_job_site *site;
    const mr_step_settings *step;
    mr_plan plan; /* The real job's. Sampling puts small files in the place of large ones. */
    mr_check_report *report;
    mr_job job;           /* As the trial runs it. */
    mr_splits pieces;     /* The sample, in input order. */
    uint64_t sample_size; /* Of those. */
    uint64_t full_size;   /* Of the input that they stand for. */
    double unpacked_size; /* What the real job would decode to disk. */
    mr_pass maps;
    mr_pass shuffled; /* What reduce is given, as text. */
    mr_pass result;
    double start_seconds; /* What a task takes on next to no input. */
} mr_trial;

/* tasks.c. The first two add to *pass, and say where a task failed. */
mr_status mr_trial_map(mr_trial *trial, mr_variant variant, mr_split_plan piece, mr_pass *pass,
                       mr_error *err);
/* Reads every `stride`th of the maps. In a map-only job, it just joins their parts. */
mr_status mr_trial_reduce(mr_trial *trial, mr_variant variant, const mr_pass *maps, size_t stride,
                          mr_pass *pass, mr_error *err);
/* Runs the reduce command on `input`, even if that is empty. */
mr_status mr_trial_pipe(mr_trial *trial, mr_bytes input, mr_buffer *out, mr_error *err);
/* As mr_helper_run, within the trial's time limit. */
mr_status mr_trial_ask(const mr_trial *trial, mr_helper_fn *function, void *argument,
                       mr_buffer *out, mr_error *err);
void mr_pass_free(mr_pass *pass);

/* sample.c. The first chooses the pieces as it maps them, since how many there is time for
 * depends on the mapper. The second appends the first records of a piece, as lines. */
mr_status mr_trial_map_sample(mr_trial *trial, mr_error *err);
mr_status mr_trial_first_records(mr_trial *trial, mr_split_plan piece, size_t count, mr_buffer *out,
                                 mr_error *err);

/* mistakes.c. The first needs only `shuffled`, and runs nothing. */
void mr_trial_examine_shuffle(mr_trial *trial);
void mr_trial_experiment(mr_trial *trial);

/* estimate.c: for one stage, and then for the whole job. */
void mr_trial_estimate(mr_trial *trial);
void mr_check_estimate_job(mr_check_report *report, const mr_settings *settings);

/* findings.c. Adds a warning to the report. Its later lines are indented under its first. */
MR_PRINTF(2, 3) void mr_check_warn(mr_check_report *report, const char *format, ...);

/* Takes a line off the front, less its LF. Unlike mr_take_line, it keeps a CR. */
static inline mr_bytes mr_take_raw_line(mr_bytes *text) {
    const char *end = memchr(text->data, '\n', text->size);
    mr_bytes line = end ? mr_bytes_between(text->data, end) : *text;
    *text = mr_bytes_after(*text, line.size + (end != NULL));
    return line;
}
