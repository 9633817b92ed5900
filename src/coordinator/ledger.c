#include "coordinator/ledger.h"

#include "base/hash.h"
#include "base/memory.h"
#include "coordinator/skip_files.h"
#include "output/attempt_files.h"
#include "output/part_name.h"
#include "plan/identity.h"
#include "scheduler/scheduler.h"

#include <stdlib.h>
#include <unistd.h>

mr_ledger mr_ledger_new(const mr_plan *plan, mr_journal *journal, uint64_t section,
                        uint64_t skipped) {
    size_t tasks = mr_plan_task_count(plan);
    return (mr_ledger){.plan = plan,
                       .journal = journal,
                       .section = section,
                       .capacity = (uint32_t)tasks,
                       .unknown_maps = mr_plan_maps(plan),
                       .skipped = skipped,
                       .identities = journal ? mr_task_identities(plan) : NULL,
                       .attempts = mr_alloc(tasks, sizeof(uint64_t)),
                       .digests = mr_alloc(tasks, sizeof(uint64_t)),
                       .is_outdated = mr_alloc(tasks, sizeof(bool)),
                       .results = mr_alloc(tasks, sizeof(mr_task_result *)),
                       .outputs = mr_alloc(tasks, sizeof(mr_output_state))};
}

static void forget(mr_ledger *ledger, uint32_t task) {
    ledger->skipped -= ledger->results[task]->skip_count;
    mr_message_free(ledger->results[task]);
    ledger->results[task] = NULL;
    ledger->outputs[task] = MR_OUTPUT_GONE;
}

void mr_ledger_follow_plan(mr_ledger *ledger, bool is_dry_run) {
    if (!ledger->journal) return;
    uint64_t *reduces = &ledger->identities[mr_plan_maps(ledger->plan)];
    const uint64_t expected = reduces[0];
    mr_reduce_identities(ledger->plan, reduces);
    for (uint32_t task = mr_plan_maps(ledger->plan); task < ledger->capacity; task++) {
        if (reduces[0] == expected || !ledger->results[task]) continue;
        if (!is_dry_run) mr_ledger_discard(ledger, ledger->attempts[task]);
        forget(ledger, task);
    }
    if (is_dry_run) return;
    mr_journal_put(ledger->journal, (mr_journal_key){ledger->section, MR_CHOICES_ENTRY},
                   &ledger->plan->choices);
}

static bool has_its_parts(const mr_job *job, const mr_task_result *result) {
    bool has_step_part = result->step_part && result->step_part->file;
    return (!job->writes_result || mr_result_part(result)) &&
           (job->handover == MR_NOT_HANDED_OVER || has_step_part);
}

mr_status mr_ledger_verify(const mr_ledger *ledger, uint32_t task, mr_task_result *result,
                           mr_error *err) {
    const mr_plan *plan = ledger->plan;
    const mr_destination to = mr_job_destination(&plan->job);
    if (mr_plan_writes_part(plan, task) && !has_its_parts(&plan->job, result))
        return mr_error_set(err, MR_FAILED, "the worker did not write the task's part");
    for (size_t i = 0; i < result->n_files; i++) {
        const char *name = result->files[i]->name;
        if (!mr_is_result_path(name) && (*name || !mr_job_writes_piles(&plan->job)))
            return mr_error_set(err, MR_FAILED, "the worker reports a file that is no part");
        MR_TRY(mr_staged_accept(&to, result->files[i], err));
    }
    if (result->step_part && result->step_part->file)
        MR_TRY(mr_staged_accept(&to, result->step_part->file, err));
    result->last_skipped = NULL;
    return mr_skip_file_save(ledger->state, plan->job.sync, result, err);
}

void mr_ledger_record(const mr_ledger *ledger, uint32_t task) {
    if (!ledger->journal) return;
    Mr__Accepted entry = MR__ACCEPTED__INIT;
    entry.attempt = ledger->attempts[task];
    entry.digest = ledger->digests[task];
    entry.result = ledger->results[task];
    mr_journal_key key = {.section = ledger->section, .identity = ledger->identities[task]};
    mr_journal_put(ledger->journal, key, &entry);
}

void mr_ledger_restore(mr_ledger *ledger, uint32_t task, const Mr__Accepted *entry,
                       mr_output_state output) {
    mr_task_result *earlier = ledger->results[task];
    if (earlier)
        ledger->skipped -= earlier->skip_count;
    else if (task < mr_plan_maps(ledger->plan))
        ledger->unknown_maps--;
    mr_message_free(earlier);
    ledger->skipped += entry->result->skip_count;
    ledger->attempts[task] = entry->attempt;
    ledger->digests[task] = entry->digest;
    ledger->results[task] = mr_message_copy(entry->result);
    ledger->outputs[task] = output;
}

void mr_ledger_accept(mr_ledger *ledger, uint32_t task, uint64_t attempt, uint64_t digest,
                      const mr_task_result *result) {
    if (ledger->results[task] && ledger->attempts[task] != attempt)
        mr_ledger_discard(ledger, ledger->attempts[task]);
    const mr_basis *inherited = task < mr_plan_maps(ledger->plan) ? ledger->inherited : NULL;
    mr_task_result kept = *result;
    kept.dependencies = NULL;
    kept.basis = NULL;
    kept.is_packed = mr_commands_pack(&ledger->plan->job);
    if (ledger->dependencies && result->dependencies)
        kept.basis = mr_dependencies_record(ledger->dependencies, result->dependencies, inherited);
    const Mr__Accepted entry = {.attempt = attempt, .digest = digest, .result = &kept};
    mr_ledger_restore(ledger, task, &entry, MR_OUTPUT_PRESENT);
    mr_message_free(kept.basis);
    mr_ledger_record(ledger, task);
}

void mr_ledger_discard(const mr_ledger *ledger, uint64_t attempt) {
    mr_attempt_remove_files(&ledger->plan->job, attempt);
}

char *mr_ledger_path(const mr_ledger *ledger, uint32_t map) {
    return mr_job_output_path(&ledger->plan->job, ledger->attempts[map]);
}

bool mr_part_is_omitted(const mr_plan *plan, const mr_task_result *result) {
    return plan->omits_empty_parts && result->records_out == 0;
}

/* The journal is left alone: it will not be believed without the files. */
void mr_ledger_reopen(mr_ledger *ledger, uint32_t task) {
    const mr_task_result *result = ledger->results[task];
    const mr_destination to = mr_job_destination(&ledger->plan->job);
    ledger->outputs[task] = MR_OUTPUT_GONE;
    if (!result) return;
    if (mr_result_part(result)) mr_staged_discard(&to, mr_result_part(result));
    if (result->step_part && result->step_part->file)
        mr_staged_discard(&to, result->step_part->file);
    if (mr_plan_writes_part(ledger->plan, task)) return;
    char *path = mr_ledger_path(ledger, task);
    unlink(path);
    free(path);
}

/* Maps that give it nothing are left out, so adding or removing one of those changes nothing. */
uint64_t mr_ledger_shares_of(const mr_ledger *ledger, uint32_t reduce) {
    const uint32_t gathered = mr_job_gathered(&ledger->plan->job);
    uint64_t digest = 0;
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan); map++) {
        const mr_task_result *result = ledger->results[map];
        for (uint32_t i = reduce * gathered; i < (reduce + 1) * gathered; i++) {
            uint64_t share = i < result->n_shares ? result->shares[i] : result->checksum;
            if (share) digest = mr_hash_number(digest, share);
        }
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

bool mr_ledger_has_titles(const mr_ledger *ledger) {
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan); map++) {
        const mr_task_result *result = ledger->results[map];
        if (result && result->titled_runs + result->untitled_runs > 0)
            return result->titled_runs > 0;
    }
    return true;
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
    free(ledger->is_outdated);
}
