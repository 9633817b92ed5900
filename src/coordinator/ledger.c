#include "coordinator/ledger.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "plan/identity.h"
#include "scheduler/scheduler.h"

#include <stdlib.h>
#include <unistd.h>

mr_ledger mr_ledger_new(const mr_plan *plan, mr_journal *journal) {
    size_t tasks = mr_plan_task_count(plan);
    return (mr_ledger){.plan = plan,
                       .journal = journal,
                       .unknown_maps = mr_plan_maps(plan),
                       .identities = journal ? mr_task_identities(plan) : NULL,
                       .attempts = mr_alloc(tasks, sizeof(uint64_t)),
                       .digests = mr_alloc(tasks, sizeof(uint64_t)),
                       .results = mr_alloc(tasks, sizeof(mr_task_result *)),
                       .outputs = mr_alloc(tasks, sizeof(mr_output_state))};
}

void mr_ledger_record(const mr_ledger *ledger, uint32_t task) {
    Mr__Accepted entry = MR__ACCEPTED__INIT;
    entry.attempt = ledger->attempts[task];
    entry.digest = ledger->digests[task];
    entry.result = ledger->results[task];
    if (ledger->journal) mr_journal_put(ledger->journal, ledger->identities[task], &entry);
}

void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result) {
    mr_task_result *earlier = ledger->results[task];
    ledger->skipped += result->n_skipped - (earlier ? earlier->n_skipped : 0);
    ledger->unknown_maps -= !earlier && task < mr_plan_maps(ledger->plan);
    mr_message_free(earlier);
    ledger->attempts[task] = attempt;
    ledger->digests[task] = digest;
    ledger->results[task] = mr_message_copy(result);
    ledger->outputs[task] = MR_OUTPUT_STAGED;
    mr_ledger_record(ledger, task);
}

char *mr_ledger_path(const mr_ledger *ledger, uint32_t task, uint64_t attempt) {
    return mr_job_output_path(&ledger->plan->job, mr_plan_phase(ledger->plan, task), attempt);
}

void mr_ledger_delete_output(const mr_ledger *ledger, uint32_t task, uint64_t attempt) {
    char *path = mr_ledger_path(ledger, task, attempt);
    unlink(path);
    free(path);
}

/* The time alone is not enough: parts that were written side by side often share it. */
uint64_t mr_output_stamp(const struct stat *info) {
    return mr_hash_number(mr_nanoseconds(info->st_mtim), info->st_ino) | 1;
}

bool mr_output_is_intact(const char *path, const mr_task_result *result) {
    struct stat info; /* Map output has no stamp, and needs none: it is checked as it is read. */
    return stat(path, &info) == 0 && (uint64_t)info.st_size == result->size &&
           (!result->stamp || mr_output_stamp(&info) == result->stamp);
}

/* The journal is left alone: it will not be believed without the file. */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task) {
    mr_ledger_delete_output(ledger, task, ledger->attempts[task]);
    ledger->outputs[task] = MR_OUTPUT_GONE;
}

/* Maps that give it nothing are left out, so adding or removing one of those changes nothing. */
uint64_t mr_ledger_shares_of(const mr_ledger *ledger, uint32_t reduce) {
    uint64_t digest = 0;
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan); map++) {
        const mr_task_result *result = ledger->results[map];
        uint64_t share = reduce < result->n_shares ? result->shares[reduce] : result->checksum;
        if (share) digest = mr_hash_number(digest, share);
    }
    return digest | 1;
}

uint64_t mr_ledger_digest(const mr_ledger *ledger) {
    uint64_t digest = 0;
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan); map++)
        digest += mr_sched_digest_term(map, ledger->digests[map]);
    return digest;
}

bool mr_ledger_reduce_stands(const mr_ledger *ledger, uint32_t task, uint64_t digest) {
    if (ledger->outputs[task] == MR_OUTPUT_GONE) return false;
    if (ledger->digests[task] == digest) return true;
    uint64_t read = ledger->results[task]->shares_read;
    return read && read == mr_ledger_shares_of(ledger, mr_plan_index(ledger->plan, task));
}

mr_map_outputs mr_ledger_map_outputs(const mr_ledger *ledger) {
    mr_map_outputs outputs = MR__MAP_OUTPUTS__INIT;
    outputs.n_attempts = outputs.n_checksums = mr_plan_maps(ledger->plan);
    outputs.attempts = ledger->attempts;
    outputs.checksums = ledger->digests;
    return outputs;
}

void mr_ledger_free(mr_ledger *ledger) {
    for (uint32_t task = 0; ledger->plan && task < mr_plan_task_count(ledger->plan); task++)
        mr_message_free(ledger->results[task]);
    free(ledger->results);
    free(ledger->attempts);
    free(ledger->digests);
    free(ledger->identities);
    free(ledger->outputs);
}
