/* A step as it has been checked, and what each of its rounds reads.
 *
 * A round is one run of map and reduce. A step has one for each stage of its app, and has all of
 * those again for each turn if it repeats. A stage with an `until` may take several. */
#pragma once

#include "format/inputs.h"
#include "plan/description.h"

/* Each number counts from 0. */
typedef struct {
    uint32_t step, turn, app_stage;
    uint32_t reruns; /* How often the step's stages have run again so far, in all its turns. */
} mr_round_id;

/* One INPUT: files, or the output of a step's latest round. */
typedef struct {
    char *argument; /* Borrowed. NULL if it is a step's output. */
    uint32_t step;
    uint64_t size, file_count; /* Of the argument's files, as mr_weigh_files found them. */
} mr_step_input;

typedef struct {
    mr_step_input *items;
    size_t count;
} mr_step_inputs;

typedef struct {
    const mr_step_settings *settings;
    uint32_t number;
    mr_step_inputs inputs; /* Of its first round. */
    char *code_folder;     /* For what is compiled or unpacked. */
    char *compiled;        /* Its job.c, which is compiled only once; or NULL. */
    mr_description **app_stages;
    size_t app_stage_count;
    uint32_t large_side; /* Its side input, if its app has been told that this is large; or 0. */
    uint32_t raw_app_stages; /* A bit for each that gets lines of text with their CRs still on. */

    /* Its own files, as they were when the job was checked. */
    uint64_t files_digest;
    size_t file_count;
    bool reads_parquet;
    mr_left_out left_out;
    mr_inputs files; /* Kept only if `keeps_files`. */
    bool keeps_files;
} mr_step;

/* What one of the step's rounds reads, in order. The caller frees the array. */
mr_step_inputs mr_round_inputs(const mr_step *step, mr_round_id id);
/* Whether any of these is the output of that step. */
bool mr_step_inputs_include(mr_step_inputs inputs, uint32_t step);
/* Whether any of these names files. */
bool mr_step_inputs_name_files(mr_step_inputs inputs);
/* Whether any of these is a step's output. */
bool mr_step_inputs_follow(mr_step_inputs inputs);

/* Lists the files that the step names. Each one's `input` is its place among the arguments that
 * name files. Free *out even on failure. */
mr_status mr_step_list_files(const mr_step *step, const mr_settings *settings, mr_inputs *out,
                             mr_error *err);

/* Describes a stage of the step's app as its code is now, in place of any earlier description.
 * `passed` has a value for each --pass, or is NULL if those are not known yet. */
mr_status mr_step_describe(mr_step *step, const mr_job_site *site, uint32_t app_stage,
                           const int64_t *passed, mr_error *err);

/* What the step is called: its app's name. */
static inline const char *mr_step_name(const mr_step *step) {
    return step->app_stages[0]->app->name;
}

/* The stage of its app that makes the step's output. */
static inline const mr_app_info *mr_step_last_app(const mr_step *step) {
    return step->app_stages[step->app_stage_count - 1]->app;
}

/* Frees what the step owns. */
void mr_step_free(mr_step *step);
