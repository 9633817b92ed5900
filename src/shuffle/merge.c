/* A tournament tree. Each inner node holds the input that lost there, so replacing the winner
 * replays one path: log2(inputs) comparisons a record, most of them on cached key prefixes. */
#include "shuffle/merge.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
    mr_iter *iter;
    mr_batch batch; /* What is left of it. Empty between calls only at the input's end. */
    uint64_t prefix;
} merge_input;

typedef struct {
    mr_iter iter;
    merge_input *inputs;
    size_t count;
    uint32_t *losers; /* Node n has children 2n and 2n + 1; input i is leaf count + i. */
    uint32_t winner;
    bool started;
    mr_record batch[MR_BATCH_SIZE];
} merger;

static void cache_prefix(merge_input *input) {
    input->prefix = input->batch.count ? mr_bytes_prefix(input->batch.records->key) : UINT64_MAX;
}

static mr_status refill(merge_input *input, mr_error *err) {
    MR_TRY(input->iter->next(input->iter, &input->batch, err));
    cache_prefix(input);
    return MR_OK;
}

MR_HOT_INLINE bool beats(const merger *merge, uint32_t left, uint32_t right) {
    const merge_input *a = &merge->inputs[left], *b = &merge->inputs[right];
    if (a->prefix != b->prefix) return a->prefix < b->prefix;
    if (a->batch.count == 0 || b->batch.count == 0) return a->batch.count > 0;
    int order = mr_bytes_compare(a->batch.records->key, b->batch.records->key);
    return order ? order < 0 : left < right;
}

/* Returns the winner under `node`. */
static uint32_t play(merger *merge, size_t node) {
    if (node >= merge->count) return (uint32_t)(node - merge->count);
    uint32_t left = play(merge, 2 * node), right = play(merge, 2 * node + 1);
    bool left_wins = beats(merge, left, right);
    merge->losers[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

static void replay(merger *merge) {
    uint32_t winner = merge->winner;
    for (size_t node = (merge->count + winner) / 2; node > 0; node /= 2) {
        uint32_t rival = merge->losers[node];
        bool upset = beats(merge, rival, winner);
        merge->losers[node] = upset ? winner : rival;
        winner = upset ? rival : winner;
    }
    merge->winner = winner;
}

static mr_status next_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    merger *merge = (merger *)iter;
    *out = (mr_batch){merge->batch, 0};
    if (merge->count == 0) return MR_OK;
    if (!merge->started) {
        for (size_t i = 0; i < merge->count; i++) MR_TRY(refill(&merge->inputs[i], err));
        merge->winner = play(merge, 1);
        merge->started = true;
    } else if (merge->inputs[merge->winner].batch.count == 0) {
        MR_TRY(refill(&merge->inputs[merge->winner], err));
        replay(merge);
    }
    while (out->count < MR_BATCH_SIZE) {
        merge_input *input = &merge->inputs[merge->winner];
        if (input->batch.count == 0) break;
        merge->batch[out->count++] = *input->batch.records++;
        if (--input->batch.count == 0) break;
        cache_prefix(input);
        replay(merge);
    }
    return MR_OK;
}

static void close_merger(mr_iter *iter) {
    merger *merge = (merger *)iter;
    for (size_t i = 0; i < merge->count; i++) mr_iter_close(merge->inputs[i].iter);
    free(merge->inputs);
    free(merge->losers);
    free(merge);
}

mr_iter *mr_merge_open(mr_iter *const *inputs, size_t count) {
    merger *merge = MR_NEW(merger);
    merge->iter = (mr_iter){next_batch, close_merger};
    merge->inputs = mr_alloc(count, sizeof *merge->inputs);
    merge->losers = mr_alloc(count, sizeof *merge->losers);
    merge->count = count;
    for (size_t i = 0; i < count; i++) merge->inputs[i].iter = inputs[i];
    return &merge->iter;
}
