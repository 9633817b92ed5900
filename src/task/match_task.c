/* split -> map -> the values of the keys that are hot in the other input
 *
 * The split has a map task of its own too. Only that counts its records and reports their faults.
 */
#include "task/kinds.h"

#include "base/memory.h"
#include "job/partners.h"
#include "task/feed.h"

typedef struct {
    mr_sink sink;
    const mr_job *job;
    uint32_t hot_input;
    Mr__Partners **partners;
} collector;

static mr_status keep_partner(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    collector *self = (collector *)sink;
    const size_t hot = mr_spread_key_find(self->job, key, self->hot_input);
    if (hot < self->job->n_spread_keys) mr_partners_add(self->partners[hot], value);
    return MR_OK;
}

static mr_status map_split(const mr_task_attempt *attempt, const mr_split *split, mr_sink *to) {
    mr_runtime *runtime = attempt->runtime;
    mr_account account;
    mr_account_open(&account, attempt->account.job, NULL, attempt->account.progress);
    account.input = split->files[0]->input;
    account.slot = attempt->account.slot;
    mr_feed feed = mr_feed_new(runtime, &account, attempt->decoder_memory);
    mr_status status = runtime->ops->start(runtime, &account, (mr_emit_target){.sink = to});
    for (size_t i = 0; i < split->n_files && status == MR_OK; i++)
        status = mr_feed_range(&feed, split->files[i], split->offset, split->length);
    if (status == MR_OK) status = runtime->ops->end_input(runtime);
    const mr_status finished = runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    mr_account_close(&account);
    return status == MR_OK ? finished : status;
}

mr_status mr_match_task_run(mr_task_attempt *attempt, mr_task_result *result) {
    const mr_job *job = attempt->account.job;
    const mr_split *split = attempt->account.assignment->split;
    assert(split && split->n_files > 0);
    while (attempt->partner_count < job->n_spread_keys)
        MR_PUSH(attempt->partners, attempt->partner_count, mr_partners_new());
    collector found = {.sink = {keep_partner},
                       .job = job,
                       .hot_input = !split->files[0]->input,
                       .partners = attempt->partners};
    result->bytes_in = split->length;
    if (map_split(attempt, split, &found.sink) != MR_OK) return MR_OK;
    result->partners = attempt->partners;
    result->n_partners = attempt->partner_count;
    return MR_OK;
}
