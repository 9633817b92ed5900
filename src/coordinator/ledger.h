/* The accepted result of each task. Totals are taken from here alone, which is why nothing that a
 * failed, late or repeated attempt did is ever counted. */
#pragma once

#include "coordinator/journal.h"
#include "job/counters.h"
#include "plan/plan.h"

#include <sys/stat.h>

typedef enum __attribute__((packed)) {
    MR_OUTPUT_GONE,     /* Or never made. */
    MR_OUTPUT_STAGED,   /* Where its attempt wrote it. */
    MR_OUTPUT_AWAY,     /* An earlier run left it with a worker, which has not come back yet. */
    MR_OUTPUT_PUBLISHED /* By an earlier run. */
} mr_output_state;

typedef struct {
    const mr_plan *plan;
    mr_journal *journal;   /* NULL if the job cannot be resumed. */
    uint32_t unknown_maps; /* That have no result, old or new. */
    uint64_t skipped;      /* Bad records, in all. */

    /* By task. A result stays when its output goes, since a job may finish without that map. */
    uint64_t *identities, *attempts, *digests;
    mr_task_result **results;
    mr_output_state *outputs;
} mr_ledger;

/* Borrows both. */
mr_ledger mr_ledger_new(const mr_plan *plan, mr_journal *journal);
/* Copies the result, and puts it in the journal. */
void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result);
/* Puts a task's result in the journal again. */
void mr_ledger_record(const mr_ledger *ledger, uint32_t task);
/* Deletes a task's output, which is lost or out of date. */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task);

/* The file that an attempt at a task writes. The caller frees it. */
char *mr_ledger_path(const mr_ledger *ledger, uint32_t task, uint64_t attempt);
void mr_ledger_delete_output(const mr_ledger *ledger, uint32_t task, uint64_t attempt);
/* Whether the file at `path` is still the one that a result describes. */
bool mr_output_is_intact(const char *path, const mr_task_result *result);
/* Tells one part from another, and survives a rename. Never 0. */
uint64_t mr_output_stamp(const struct stat *info);

/* For these, every map must have a result. The first is a digest of all their output, and the
 * second of what they give one reduce. */
uint64_t mr_ledger_digest(const mr_ledger *ledger);
uint64_t mr_ledger_shares_of(const mr_ledger *ledger, uint32_t reduce);
/* Whether a reduce has a part that was made from the same input as it would get now. */
bool mr_ledger_reduce_stands(const mr_ledger *ledger, uint32_t task, uint64_t digest);

/* Borrows from the ledger. Every map must have its output. */
mr_map_outputs mr_ledger_map_outputs(const mr_ledger *ledger);
/* Accepts a zeroed ledger. */
void mr_ledger_free(mr_ledger *ledger);
