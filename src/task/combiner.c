#include "task/combiner.h"

#include "base/log.h"

enum { MAX_BUFFER_SIZE = 32 * MR_MIB, BYPASS_FACTOR = 16 };

static bool holds_key(const mr_sort_buffer *buffer, mr_bytes key) {
    for (size_t low = 0, high = buffer->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = mr_bytes_compare(mr_sort_buffer_key(buffer, middle), key);
        if (order == 0) return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* A runtime that takes the records whole, and not key by key, may emit them in any order. */
static bool is_own_key(const mr_combiner *combiner, mr_bytes key) {
    if (combiner->groups.has_key) return mr_bytes_equal(key, combiner->groups.key);
    return holds_key(&combiner->buffer, key);
}

static mr_status put_combined(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_combiner *combiner = (mr_combiner *)((char *)sink - offsetof(mr_combiner, checked));
    if (!is_own_key(combiner, key))
        return mr_error_set(err, MR_APP_FAILED,
                            "the combiner emitted another key, %s; it may emit only its own",
                            mr_quote(key).text);
    combiner->combined++;
    return combiner->next->put(combiner->next, key, value, err);
}

mr_status mr_combiner_flush(mr_combiner *combiner, mr_error *err) {
    mr_runtime *runtime = combiner->runtime;
    MR_TRY(mr_sort_buffer_sort(&combiner->buffer, err));
    combiner->combined = 0;
    mr_groups_read(&combiner->groups, &combiner->buffer.iter);
    MR_TRY(runtime->ops->combine(runtime, &combiner->groups, &combiner->checked));
    const uint64_t buffered = combiner->buffer.count;
    if (combiner->combined > buffered / 4 * 3) combiner->bypass = BYPASS_FACTOR * buffered;
    mr_iter_close(&combiner->buffer.iter);
    return MR_OK;
}

static mr_status put_mapped(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_combiner *combiner = (mr_combiner *)sink;
    while (combiner->bypass == 0) {
        if (mr_sort_buffer_add(&combiner->buffer, key, value)) return MR_OK;
        if (combiner->buffer.count == 0) break; /* It is larger than the whole buffer. */
        MR_TRY(mr_combiner_flush(combiner, err));
    }
    if (combiner->bypass > 0) combiner->bypass--;
    return combiner->next->put(combiner->next, key, value, err);
}

void mr_combiner_start(mr_combiner *combiner, mr_runtime *runtime, mr_sink *next, mr_arena *memory,
                       mr_error *err) {
    assert(runtime->traits.combines);
    *combiner = (mr_combiner){.sink = {.put = put_mapped},
                              .checked = {.put = put_combined},
                              .next = next,
                              .runtime = runtime};
    mr_groups_start(&combiner->groups, err);
    size_t size = MR_MIN(memory->size / 2, (size_t)MAX_BUFFER_SIZE);
    mr_sort_buffer_start(&combiner->buffer, mr_arena_take(memory, size));
}

void mr_combiner_free(mr_combiner *combiner) {
    mr_groups_free(&combiner->groups);
}
