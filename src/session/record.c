#include "session/record.h"

#include "job/skip_list.h"
#include "output/attempt_files.h"
#include "output/part_name.h"
#include "session/titles.h"

#include <stdlib.h>

enum { MAX_BAD_FILES = 20 };

static void append_skipped(mr_buffer *out, mr_skipped *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++) mr_skip_line_append(out, entries[i]);
}

static void add_skips(mr_round_record *record, mr_buffer *lines, const mr_task_result *result) {
    append_skipped(lines, result->skipped_files, result->n_skipped_files);
    append_skipped(lines, result->skipped, result->n_skipped);
    if (result->skip_file) MR_PUSH(record->skip_files, record->n_skip_files, result->skip_file);
    for (size_t i = 0; i < result->n_skipped_files && record->n_bad_files < MAX_BAD_FILES; i++)
        MR_PUSH(record->bad_files, record->n_bad_files, result->skipped_files[i]->reason);
}

/* A part that has a name keeps it, since small parts are packed into splits by their names. */
static mr_step_part *name_step_part(const mr_step_part *part, const mr_stage *stage,
                                    uint32_t number) {
    mr_step_part *named = mr_message_copy(part);
    if (*named->name) return named;
    char *last =
        mr_part_name_of((mr_part_id){.number = number, .last = stage->ledger.plan->job.last_part});
    char *name = mr_sprintf(MR_STEP_PREFIX "%u/%s", stage->round.step + 1, last);
    mr_message_set_text(&named->name, name);
    free(name);
    free(last);
    return named;
}

static void add_files(mr_round_record *record, const mr_stage *stage, uint32_t task) {
    const mr_plan *plan = stage->ledger.plan;
    const mr_task_result *result = stage->ledger.results[task];
    for (size_t i = 0; i < result->n_files; i++)
        if (mr_staged_is_named(result->files[i]))
            MR_PUSH(record->named_files, record->n_named_files, result->files[i]);
    if (!mr_plan_writes_part(plan, task)) return;
    if (plan->job.writes_result && !mr_part_is_omitted(plan, result))
        MR_PUSH(record->result_parts, record->n_result_parts, mr_result_part(result));
    if (plan->job.handover != MR_NOT_HANDED_OVER)
        MR_PUSH(record->step_parts, record->n_step_parts,
                name_step_part(result->step_part, stage, mr_plan_index(plan, task)));
}

static mr_round summarize(const mr_stage *stage, uint64_t elapsed_ms) {
    const mr_plan *plan = stage->ledger.plan;
    const mr_job_status *status = &stage->tally.status;
    mr_round round = MR__ROUND__INIT;
    round.name = plan->app->name;
    round.step = stage->round.step;
    round.app_stage = stage->round.app_stage;
    round.phases = status->phases;
    round.n_phases = status->n_phases;
    round.counters = status->counters;
    round.n_counters = status->n_counters;
    round.elapsed_ms = elapsed_ms;
    round.workers = (uint32_t)status->n_workers;
    round.slots = plan->budget.slots;
    round.memory = plan->memory;
    return round;
}

mr_round_record *mr_record_round(const mr_stage *stage, uint64_t identity, uint64_t elapsed_ms) {
    const mr_plan *plan = stage->ledger.plan;
    mr_round round = summarize(stage, elapsed_ms);
    mr_round_record record = MR__ROUND_RECORD__INIT;
    mr_buffer skipped = {0};
    for (uint32_t task = 0; task < mr_plan_task_count(plan); task++) {
        add_files(&record, stage, task);
        add_skips(&record, &skipped, stage->ledger.results[task]);
    }
    record.round = &round;
    record.identity = identity;
    record.basis = mr_basis_of_all(stage->ledger.results, mr_plan_task_count(plan));
    record.digest = mr_step_parts_digest(record.step_parts, record.n_step_parts);
    record.has_result = plan->job.writes_result;
    if (record.has_result) record.result_shape = mr_result_shape(&stage->ledger);
    record.keyed_parts = plan->job.keyed_parts;
    record.task_memory = plan->budget.task_memory;
    record.skipped = mr_to_binary(mr_buffer_bytes(&skipped));

    mr_round_record *copy = mr_message_copy(&record);
    mr_messages_free(record.step_parts, record.n_step_parts);
    mr_message_free(record.result_shape);
    mr_message_free(record.basis);
    free(record.result_parts);
    free(record.named_files);
    free(record.bad_files);
    free(record.skip_files);
    mr_buffer_free(&skipped);
    return copy;
}

void mr_copy_staged_files(const mr_ledger *ledger, mr_staged_files *out) {
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        const mr_task_result *result = ledger->results[task];
        for (size_t i = 0; result && i < result->n_files; i++)
            if (mr_staged_is_named(result->files[i]) || ledger->outputs[task] == MR_OUTPUT_PRESENT)
                MR_PUSH(out->items, out->count, mr_message_copy(result->files[i]));
    }
}
