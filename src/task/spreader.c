#include "task/spreader.h"

#include "base/log.h"
#include "base/memory.h"
#include "job/partners.h"

#include <stdlib.h>

enum { HELD_SIZE = 32 * MR_KIB };

typedef struct {
    mr_iter iter;
    const char *at, *end;
    mr_record batch[MR_BATCH_SIZE];
} held_records;

static mr_status next_held(mr_iter *iter, mr_batch *out, mr_error *err) {
    held_records *self = (held_records *)iter;
    *out = (mr_batch){.records = self->batch};
    while (self->at < self->end && out->count < MR_BATCH_SIZE) {
        self->at = mr_record_decode(self->at, self->end, &self->batch[out->count++]);
        assert(self->at);
    }
    return MR_OK;
}

static mr_status put_spread(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_spreader *self = (mr_spreader *)((char *)sink - offsetof(mr_spreader, checked));
    if (!mr_bytes_equal(key, self->groups.key))
        return mr_error_set(err, MR_APP_FAILED,
                            "spread emitted another key, %s; it may emit only its own",
                            mr_quote(key).text);
    return self->next->put(self->next, key, value, err);
}

static mr_status spread_held(mr_spreader *self, size_t hot) {
    mr_buffer *held = &self->held[hot];
    if (held->size == 0) return MR_OK;
    const Mr__Partners *found = self->account->job->spread_keys[hot]->partners;
    assert(found && found->n_values <= MR_MAX_PARTNERS);
    mr_bytes values[MR_MAX_PARTNERS];
    for (size_t i = 0; i < found->n_values; i++)
        values[i] = found->values[i].len > 0 ? mr_from_binary(found->values[i]) : mr_str("");
    const mr_partners partners = {values, found->n_values, found->has_more};
    held_records records = {
        .iter = {.next = next_held}, .at = held->data, .end = held->data + held->size};
    held->size = 0;
    mr_groups_read(&self->groups, &records.iter);
    return self->runtime->ops->spread(self->runtime, &self->groups, &partners, &self->checked);
}

static mr_status put_mapped(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_spreader *self = (mr_spreader *)sink;
    const size_t hot = mr_spread_key_find(self->account->job, key, self->account->input);
    if (hot == self->count || self->is_flushed) return self->next->put(self->next, key, value, err);
    mr_buffer *held = &self->held[hot];
    char *start = mr_buffer_reserve(held, mr_record_size_bound(key, value));
    held->size += (size_t)(mr_record_encode(start, key, value) - start);
    return held->size < HELD_SIZE ? MR_OK : spread_held(self, hot);
}

void mr_spreader_start(mr_spreader *spreader, mr_runtime *runtime, mr_account *account,
                       mr_sink *next) {
    const mr_job *job = account->job;
    *spreader = (mr_spreader){.sink = {put_mapped},
                              .checked = {put_spread},
                              .next = next,
                              .runtime = runtime,
                              .account = account};
    for (size_t i = 0; i < job->n_spread_keys && runtime->ops->spread; i++)
        if (job->spread_keys[i]->input == account->input) spreader->count = job->n_spread_keys;
    if (spreader->count > 0) spreader->held = mr_alloc(spreader->count, sizeof *spreader->held);
    mr_groups_start(&spreader->groups, &account->error);
}

mr_status mr_spreader_flush(mr_spreader *spreader) {
    spreader->is_flushed = true;
    for (size_t hot = 0; hot < spreader->count; hot++) MR_TRY(spread_held(spreader, hot));
    return MR_OK;
}

void mr_spreader_free(mr_spreader *spreader) {
    for (size_t hot = 0; hot < spreader->count; hot++) mr_buffer_free(&spreader->held[hot]);
    free(spreader->held);
    mr_groups_free(&spreader->groups);
}
