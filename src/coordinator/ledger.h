/* The accepted result of each task. Totals are taken from here alone, which is why nothing that a
 * failed, late or repeated attempt did is ever counted. */
#pragma once

#include "coordinator/plan.h"
#include "job/counters.h"

typedef struct {
    const mr_plan *plan;
    /* By task. The attempt is 0 if there is no output. */
    uint64_t *attempts, *digests;
    mr_task_result **results;
} mr_ledger;

/* Borrows the plan. */
mr_ledger mr_ledger_new(const mr_plan *plan);
/* Copies the result. */
void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result);
/* Deletes a task's output, which is lost or out of date. */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task);
/* The file that an attempt at a task writes. The caller frees it. */
char *mr_ledger_path(const mr_ledger *ledger, uint32_t task, uint64_t attempt);
void mr_ledger_delete_output(const mr_ledger *ledger, uint32_t task, uint64_t attempt);
/* Borrows from the ledger. Every map must have a result. */
mr_map_outputs mr_ledger_map_outputs(const mr_ledger *ledger);
/* Sums one phase's results, and adds their counters to `counters`. */
mr_task_result mr_ledger_total(const mr_ledger *ledger, mr_phase phase, mr_counters *counters);
/* Accepts a zeroed ledger. */
void mr_ledger_free(mr_ledger *ledger);
