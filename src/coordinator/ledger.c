#include "coordinator/ledger.h"

#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

mr_ledger mr_ledger_new(const mr_plan *plan) {
    size_t tasks = mr_plan_task_count(plan);
    return (mr_ledger){plan, mr_alloc(tasks, sizeof(uint64_t)), mr_alloc(tasks, sizeof(uint64_t)),
                       mr_alloc(tasks, sizeof(mr_task_result *))};
}

void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result) {
    mr_message_free(ledger->results[task]);
    ledger->attempts[task] = attempt;
    ledger->digests[task] = digest;
    ledger->results[task] = mr_message_copy(result);
}

char *mr_ledger_path(const mr_ledger *ledger, uint32_t task, uint64_t attempt) {
    return mr_job_output_path(&ledger->plan->job, mr_plan_phase(ledger->plan, task), attempt);
}

void mr_ledger_delete_output(const mr_ledger *ledger, uint32_t task, uint64_t attempt) {
    char *path = mr_ledger_path(ledger, task, attempt);
    unlink(path);
    free(path);
}

/* The old result stays until it is replaced: the job may finish without running a map again. */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task) {
    mr_ledger_delete_output(ledger, task, ledger->attempts[task]);
    ledger->attempts[task] = 0;
}

mr_map_outputs mr_ledger_map_outputs(const mr_ledger *ledger) {
    mr_map_outputs outputs = MR__MAP_OUTPUTS__INIT;
    outputs.n_attempts = outputs.n_checksums = mr_plan_maps(ledger->plan);
    outputs.attempts = ledger->attempts;
    outputs.checksums = ledger->digests;
    return outputs;
}

mr_task_result mr_ledger_total(const mr_ledger *ledger, mr_phase phase, mr_counters *counters) {
    mr_task_result total = MR__TASK_RESULT__INIT;
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        const mr_task_result *result = ledger->results[task];
        if (!result || mr_plan_phase(ledger->plan, task) != phase) continue;
        total.records_in += result->records_in;
        total.bytes_in += result->bytes_in;
        total.records_out += result->records_out;
        total.bytes_out += result->bytes_out;
        for (size_t i = 0; i < result->n_counters; i++)
            mr_counters_add(counters, result->counters[i]->name, result->counters[i]->total);
    }
    return total;
}

void mr_ledger_free(mr_ledger *ledger) {
    for (uint32_t task = 0; ledger->plan && task < mr_plan_task_count(ledger->plan); task++)
        mr_message_free(ledger->results[task]);
    free(ledger->results);
    free(ledger->attempts);
    free(ledger->digests);
}
