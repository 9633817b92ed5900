/* Reads what release 1 stored. Whatever is missing or damaged reads as empty, which only repeats
 * work. For migrate.c and outdated.c alone. */
#pragma once

#include "coordinator/job_folder.h"
#include "plan/steps.h"
#include "session/version1.pb-c.h"

#define MR_OLD_STEPS_FOLDER "steps"
#define MR_OLD_CHAIN_FILE "chain"

typedef struct {
    uint64_t identity; /* 0 for the job's choices. */
    mr_buffer message;
} mr_old_entry;

typedef struct {
    mr_old_entry *items;
    size_t count;
} mr_old_journal;

/* Reads the journal in a state folder. */
mr_old_journal mr_old_journal_read(const char *state_folder);
/* Frees its entries. */
void mr_old_journal_free(mr_old_journal *journal);
/* Reads the list of finished rounds. The caller frees it with mr_message_free. */
Mr__OldChain *mr_old_chain_read(const char *state_folder);

/* Sets *out to the part of a round's identity that came from its code, settings and own files. Its
 * step must still be described as it was checked. */
mr_status mr_old_stage_identity(const mr_steps *steps, mr_round_id id, uint64_t *out,
                                mr_error *err);
/* The digest that the list had for the result in a folder, or 0 if there is no whole one. */
uint64_t mr_old_result_digest(const char *folder);
