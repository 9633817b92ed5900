#include "shuffle/partition.h"

#include "base/memory.h"

#include <stdlib.h>

enum { GUIDE_BITS = 12, GUIDED_COUNT = 64, MAX_DEPTH = 4, MAX_PARTITIONERS = 16 };

static mr_partitioner *supplied[MAX_PARTITIONERS];

void mr_partitioner_supply(Mr__Partitioning number, mr_partitioner *partitioner) {
    assert(number > MR__PARTITIONING__BY_RANGE && number < MR_COUNT(supplied));
    supplied[number] = partitioner;
}

mr_status mr_partitioner_find(Mr__Partitioning number, mr_partitioner **out, mr_error *err) {
    *out = number < MR_COUNT(supplied) ? supplied[number] : NULL;
    if (*out) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT, "this millrace has no partitioner %u", (unsigned)number);
}

/* A span reaches back to the boundary before, since a search ends on one that is not too large. */
static void build_guide(mr_ranges *ranges) {
    ranges->starts = mr_alloc(1 << GUIDE_BITS, sizeof *ranges->starts);
    ranges->span = 0;
    for (uint32_t top = 0, end = 0; top < 1 << GUIDE_BITS; top++) {
        ranges->starts[top] = end - (end > 0);
        while (end < ranges->count && ranges->prefixes[end] >> (64 - GUIDE_BITS) == top) end++;
        ranges->span = MR_MAX(ranges->span, end - ranges->starts[top]);
    }
    for (uint32_t top = 0; top < 1 << GUIDE_BITS; top++)
        ranges->starts[top] = MR_MIN(ranges->starts[top], ranges->count - ranges->span);
}

static mr_ranges build(const ProtobufCBinaryData *boundaries, uint32_t count, int depth) {
    mr_ranges ranges = {boundaries,    count,
                        {"", 0},       mr_alloc(count, sizeof(uint64_t)),
                        .span = count, .ties = mr_alloc(count, sizeof(mr_ranges *))};
    if (count == 0) return ranges;
    mr_bytes first = mr_from_binary(boundaries[0]), last = mr_from_binary(boundaries[count - 1]);
    size_t shared = mr_shared_length(first.data, last.data, MR_MIN(first.size, last.size));
    ranges.shared = (mr_bytes){first.data, shared};
    for (size_t i = 0; i < count; i++)
        ranges.prefixes[i] = mr_bytes_prefix(mr_bytes_after(mr_from_binary(boundaries[i]), shared));
    if (count >= GUIDED_COUNT) build_guide(&ranges);
    for (uint32_t start = 0, end = 0; depth < MAX_DEPTH && start < count; start = end) {
        while (end < count && ranges.prefixes[end] == ranges.prefixes[start]) end++;
        if (end - start == 1 || end - start == count) continue;
        ranges.ties[end - 1] = MR_NEW(mr_ranges);
        *ranges.ties[end - 1] = build(boundaries + start, end - start, depth + 1);
    }
    return ranges;
}

mr_ranges mr_ranges_new(const ProtobufCBinaryData *boundaries, size_t count) {
    return build(boundaries, (uint32_t)count, 0);
}

/* The answer is at most `high`, and is seldom much less. */
static uint32_t find_by_whole_key(const mr_ranges *ranges, mr_bytes key, uint32_t high) {
    for (uint32_t low = 0, step = 1; low < high; step *= 2) {
        uint32_t middle = high - MR_MIN(step, (high - low + 1) / 2);
        if (mr_bytes_compare(mr_from_binary(ranges->boundaries[middle]), key) <= 0)
            low = middle + 1;
        else
            high = middle;
        step = MR_MIN(step, high);
    }
    return high;
}

uint32_t mr_ranges_find(const mr_ranges *ranges, mr_bytes key) {
    if (ranges->count == 0) return 0;
    if (!mr_bytes_start_with(key, ranges->shared))
        return mr_bytes_compare(key, ranges->shared) < 0 ? 0 : ranges->count;

    /* Branch-free, because on unsorted keys every branch would be a coin toss. */
    uint64_t prefix = mr_bytes_prefix(mr_bytes_after(key, ranges->shared.size));
    const uint64_t *at = ranges->prefixes;
    if (ranges->starts) at += ranges->starts[prefix >> (64 - GUIDE_BITS)];
    for (uint32_t left = ranges->span; left > 1; left -= left / 2)
        at = at[left / 2] <= prefix ? at + left / 2 : at;
    uint32_t found = (uint32_t)(at - ranges->prefixes) + (*at <= prefix);
    if (MR_LIKELY(*at != prefix)) return found;
    const mr_ranges *tied = ranges->ties[found - 1];
    return tied ? found - tied->count + mr_ranges_find(tied, key)
                : find_by_whole_key(ranges, key, found);
}

void mr_ranges_free(mr_ranges *ranges) {
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (ranges->ties[i]) mr_ranges_free(ranges->ties[i]);
        free(ranges->ties[i]);
    }
    free(ranges->ties);
    free(ranges->prefixes);
    free(ranges->starts);
}
