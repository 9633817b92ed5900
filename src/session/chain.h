/* A job of several steps.
 *
 * Each round, which is one run of one step, is an ordinary job. The last writes the job's result,
 * and every other writes to a folder of its own within the job's, which the next round reads. So
 * each resumes, and reruns incrementally, as any job does. What the chain adds is a list of
 * finished rounds, which vouches for those whose output has been freed. */
#pragma once

#include "session/job_run.h"

enum { MR_DEFAULT_MAX_ROUNDS = 1000 };

/* A step, or one stage of an app that has several. It has been checked, and compiled if need be. */
typedef struct {
    mr_settings settings; /* Borrowed from the user's. */
    uint32_t step, stage;
    char *name, *compiled;
    mr_bytes line_end; /* Of the records that the step was given. */
    bool has_next_stage;
    bool keeps_order;  /* Its parts are printed one after another, not merged by key. */
    uint64_t identity; /* Of its code, settings and own inputs; 0 if one of those is a stream. */
} mr_stage_plan;

typedef struct {
    mr_stage_plan *items;
    size_t count;
    uint32_t steps;
    mr_buffer name; /* The steps' names, joined. */
} mr_chain_plan;

/* chain_plan.c. `whole` holds the job's folder. Free *out even on failure. */
mr_status mr_chain_plan_make(const mr_job_run *whole, mr_chain_plan *out, mr_error *err);
void mr_chain_plan_free(mr_chain_plan *plan);
/* The settings for one run of a stage. It reads `handed`, the output of the round before, and its
 * --pass parameters come from `rounds`. Either may be NULL. */
mr_settings mr_stage_settings(const mr_stage_plan *stage, const char *handed,
                              const mr_rounds *rounds);
void mr_stage_settings_free(mr_settings *settings);

/* chain.c. `whole` has claimed the job's folder, and may have begun. The caller ends it. */
mr_status mr_run_chain(mr_job_run *whole, mr_error *err);
