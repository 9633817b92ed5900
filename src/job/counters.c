#include "job/counters.h"

#include "base/memory.h"

#include <stdlib.h>

static mr_counter *find_or_insert(mr_counters *counters, const char *name) {
    size_t low = 0, high = counters->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, counters->items[middle]->name);
        if (order == 0) return counters->items[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    mr_counter *counter = MR_NEW(mr_counter);
    mr__counter__init(counter);
    counter->name = mr_strdup(name);
    counters->items = mr_grow(counters->items, counters->count, sizeof(mr_counter *));
    memmove(counters->items + low + 1, counters->items + low,
            (counters->count++ - low) * sizeof(mr_counter *));
    return counters->items[low] = counter;
}

void mr_counters_add(mr_counters *counters, const char *name, int64_t amount) {
    mr_counter *counter = find_or_insert(counters, name);
    counter->total = (int64_t)((uint64_t)counter->total + (uint64_t)amount);
}

void mr_counters_free(mr_counters *counters) {
    mr_messages_free(counters->items, counters->count);
    *counters = (mr_counters){0};
}
