#include "job/counters.h"

#include "base/log.h"
#include "base/memory.h"

#include <search.h>
#include <stdlib.h>

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const mr_counter *)a)->name, ((const mr_counter *)b)->name);
}

static mr_counter *find_or_insert(mr_counters *counters, const char *name) {
    mr_counter sought;
    sought.name = (char *)name;
    mr_counter **node = mr_allocated(tsearch(&sought, &counters->by_name, compare_names));
    if (*node != &sought) return *node;
    mr_counter *counter = *node = MR_NEW(mr_counter);
    mr__counter__init(counter);
    counter->name = mr_strdup(name);
    MR_PUSH(counters->items, counters->count, counter);
    return counter;
}

static unsigned_wide excess_of(const mr_counter *counter) {
    return (unsigned_wide)counter->excess_high << 64 | counter->excess_low;
}

static unsigned_wide exact_total(const mr_counter *counter) {
    return (unsigned_wide)counter->total + excess_of(counter);
}

static void add(mr_counter *counter, unsigned_wide amount) {
    const wide total = (wide)(exact_total(counter) + amount);
    counter->total = (int64_t)MR_CLAMP(total, INT64_MIN, INT64_MAX);
    const unsigned_wide excess = (unsigned_wide)(total - counter->total);
    counter->excess_low = (uint64_t)excess;
    counter->excess_high = (uint64_t)(excess >> 64);
}

void mr_counters_add(mr_counters *counters, const char *name, int64_t amount) {
    add(find_or_insert(counters, name), (unsigned_wide)amount);
}

void mr_counters_merge(mr_counters *counters, mr_counter *const *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        add(find_or_insert(counters, others[i]->name), exact_total(others[i]));
}

static int compare_items(const void *a, const void *b) {
    return compare_names(*(mr_counter *const *)a, *(mr_counter *const *)b);
}

void mr_counters_sort(const mr_counters *counters) {
    if (counters->count > 0)
        qsort(counters->items, counters->count, sizeof(mr_counter *), compare_items);
}

void mr_counters_free(mr_counters *counters) {
    tdestroy(counters->by_name, mr_message_free);
    free(counters->items);
    *counters = (mr_counters){0};
}

mr_status mr_counters_check(mr_counter *const *counters, size_t count, mr_error *err) {
    for (size_t i = 0; i < count; i++)
        if (excess_of(counters[i]) != 0)
            return mr_error_set(
                err, MR_BAD_INPUT,
                "the total of the counter %s does not fit in 64 bits; count in a larger unit",
                mr_quote(mr_str(counters[i]->name)).text);
    return MR_OK;
}
