/* A job's steps, every one of which is checked before the first one runs.
 * Call order: link, check, then any of the rest; free in any case. */
#pragma once

#include "plan/step.h"

typedef struct {
    const mr_job_site *site; /* Set by check. */
    mr_step *items;
    uint32_t count;
    char *name;          /* The steps' names, joined. */
    uint64_t piped_size; /* What was read from standard input. */
    bool reads_standard_input;
} mr_steps;

/* Works out what each step reads, and lists the first one's files. It changes nothing on any disk.
 * Borrows the settings. */
mr_status mr_steps_link(const mr_settings *settings, mr_steps *out, mr_error *err);
/* Compiles and describes every step, lists its files, and copies any pipes to the shuffle folder.
 * Borrows the site. */
mr_status mr_steps_check(mr_steps *steps, const mr_job_site *site, mr_error *err);
/* Describes and checks all the stages of a step's app, in place of those that it had. */
mr_status mr_steps_describe(mr_steps *steps, mr_step *step, mr_error *err);
/* Accepts zeroed steps. */
void mr_steps_free(mr_steps *steps);

/* Names the step in an error, if there are several, and returns its code. */
mr_status mr_steps_blame(const mr_steps *steps, uint32_t step, mr_error *err);
/* Whether any step reads Parquet, or the result is asked for in it. */
bool mr_steps_use_parquet(const mr_steps *steps);
/* Whether the job may have more than one round. */
bool mr_steps_are_a_chain(const mr_steps *steps);

/* The code of a round. */
static inline const mr_description *mr_round_description(const mr_steps *steps, mr_round_id id) {
    return steps->items[id.step].app_stages[id.app_stage];
}
