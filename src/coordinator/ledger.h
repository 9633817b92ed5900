/* The accepted result of each task of one stage. Totals are taken from here alone, which is why
 * nothing that a failed, late or repeated attempt did is ever counted. */
#pragma once

#include "coordinator/dependencies.h"
#include "job/counters.h"
#include "plan/plan.h"

typedef enum __attribute__((packed)) {
    MR_OUTPUT_GONE,    /* Or never made. */
    MR_OUTPUT_PRESENT, /* Where its attempt left it, or published by an earlier run. */
    MR_OUTPUT_AWAY,    /* An earlier run left it with a worker, which has not come back yet. */
} mr_output_state;

typedef struct {
    const mr_plan *plan;
    mr_journal *journal;   /* NULL if the job cannot be resumed. */
    uint64_t section;      /* The stage's, in that. */
    const char *state;     /* The folder for lists of skipped records. The owner sets it. */
    uint32_t capacity;     /* The plan's tasks, before it settled on its reduces. */
    uint32_t unknown_maps; /* That have no result, old or new. */
    uint64_t skipped;      /* Bad records, in this stage and in the job's earlier rounds. */

    /* The owner sets these, and they are borrowed. */
    mr_dependency_store *dependencies; /* Goes with the journal. */
    const mr_basis *inherited;         /* What the maps' input was unpacked with, or NULL. */

    /* By task. A result stays when its output goes, since a job may finish without that map. */
    uint64_t *identities, *attempts, *digests;
    mr_task_result **results;
    mr_output_state *outputs;
    bool *is_outdated; /* An earlier run did it, but what its code read has changed. */
} mr_ledger;

/* Borrows the plan and the journal. Earlier rounds have `skipped` so many records. */
mr_ledger mr_ledger_new(const mr_plan *plan, mr_journal *journal, uint64_t section,
                        uint64_t skipped);
/* Call it when the plan has settled on its reduces, before any has run. It forgets an earlier run's
 * if their number was another. Unless `is_dry_run`, it deletes those, and journals the choice. */
void mr_ledger_follow_plan(mr_ledger *ledger, bool is_dry_run);
/* Believes a result only if it has all its files and they can be published from here. It stamps
 * those files, and moves the list of skipped records to one. */
mr_status mr_ledger_verify(const mr_ledger *ledger, uint32_t task, mr_task_result *result,
                           mr_error *err);
/* Copies the result and puts it in the journal. Any earlier one's files are deleted. */
void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result);
/* Copies a result that the journal already has. */
void mr_ledger_restore(mr_ledger *ledger, uint32_t task, const Mr__Accepted *entry,
                       mr_output_state output);
/* Puts a task's result in the journal again. */
void mr_ledger_record(const mr_ledger *ledger, uint32_t task);
/* Deletes a task's output, which is lost, out of date or no longer needed. Its named outputs stay.
 */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task);
/* Deletes the files of an attempt that was not accepted. */
void mr_ledger_discard(const mr_ledger *ledger, uint64_t attempt);

/* The file that a map's accepted attempt left in the shuffle folder. The caller frees it. */
char *mr_ledger_path(const mr_ledger *ledger, uint32_t map);
/* Whether the result does without this task's part, which is empty. */
bool mr_part_is_omitted(const mr_plan *plan, const mr_task_result *result);

/* A digest of all the maps' output. Every map must have a result. */
uint64_t mr_ledger_digest(const mr_ledger *ledger);
/* A digest of what the maps give one reduce. Every map must have a result. */
uint64_t mr_ledger_shares_of(const mr_ledger *ledger, uint32_t reduce);
/* Whether a reduce has a part that was made from the same input as it would get now. */
bool mr_ledger_reduce_stands(const mr_ledger *ledger, uint32_t task, uint64_t digest);

/* Borrows from the ledger. Every map must have its output. */
mr_map_outputs mr_ledger_map_outputs(const mr_ledger *ledger);
/* Accepts a zeroed ledger. */
void mr_ledger_free(mr_ledger *ledger);

/* Whether the first run of a mapper, if there was any, began with the job's `mapper_titles`. */
bool mr_ledger_has_titles(const mr_ledger *ledger);
