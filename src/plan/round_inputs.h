/* What a round reads: its step's own files and the parts of earlier rounds, as one listing. */
#pragma once

#include "job/stored.pb-c.h"
#include "plan/steps.h"

typedef Mr__RoundRecord mr_round_record;

/* The latest finished round of each step, or NULL. */
typedef struct {
    const mr_round_record *of_step[MR_MAX_STEPS];
} mr_latest_rounds;

/* Gives the step's own files as they are now, or none if the round reads none. Free *out even on
 * failure. */
mr_status mr_round_take_files(mr_steps *steps, mr_round_id id, mr_inputs *out, mr_error *err);

/* Which of the app's inputs a step's INPUT belongs to, counting any earlier step that it reads. */
uint32_t mr_input_of_argument(const mr_step_settings *step, const mr_app_info *app,
                              uint32_t argument);

/* A hash of all that the round's output depends on: its code, its settings and what it reads.
 * `files_digest` is the mr_inputs_identity of its step's own files. */
uint64_t mr_round_identity(const mr_steps *steps, mr_round_id id, uint64_t files_digest,
                           const mr_latest_rounds *latest);
/* What a round's record gives as the digest of these parts. */
uint64_t mr_step_parts_digest(mr_step_part *const *parts, size_t count);

/* Adds the parts that the round reads to its own `files`, each in its place, and numbers every
 * file as the app asks. */
mr_status mr_round_list_inputs(const mr_steps *steps, mr_round_id id,
                               const mr_latest_rounds *latest, mr_inputs *files, mr_error *err);
